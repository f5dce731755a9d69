"""Rendering a template into one page that can load nothing else."""

import base64
import hashlib
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from redbench.records.text import counted, printable
from redbench.records.values import Distribution, Estimate, NotObserved
from redbench.records.version import __version__
from redbench.report import figures, leaderboard
from redbench.report.run_tables import speed_notes
from redbench.report.table import Table

MOST_ROWS = 1_000  # of one table
GENERATOR = '<meta name="generator" content="redbench">'

_TONES = {
    "good": ("PASS", "better", "beats", "faster", "passed", "ready", "valid", "promotable"),
    "bad": (
        "FAIL",
        "FAILED",
        "NO",
        "worse",
        "loses",
        "slower",
        "failed",
        "regressed",
        "not ready",
        "not valid",
        "not promotable",
    ),
    "unsure": ("NOT_RUN", "INCOMPLETE", "inconclusive", "refused", "unfinished"),
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words}


def render(template: str, **context: Any) -> str:
    return _environment().get_template(f"{template}.html").render(**context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style, script = (
        Markup(files(__package__).joinpath("templates", name).read_text(encoding="utf-8"))
        for name in ("page.css", "cases.js")
    )
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)};"
        " img-src data:; base-uri 'none'; form-action 'none'"
    )
    environment.globals.update(
        style=style,
        script=script,
        policy=Markup(policy),
        generator=Markup(GENERATOR),
        version=__version__,
        most_rows=MOST_ROWS,
        figures=figures,
        words=leaderboard,
        counted=counted,
        speed_notes=speed_notes,
        tone=_TONE_OF.get,
    )
    environment.tests.update(
        estimate=_is(Estimate),
        distribution=_is(Distribution),
        unobserved=_is(NotObserved),
        table=_is(Table),
        observing=lambda view, record: bool(view.observed(record)),
    )
    environment.filters["percent"] = "{:.2%}".format
    return environment


def _is(kind: type) -> Callable[[object], bool]:
    return lambda value: isinstance(value, kind)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
