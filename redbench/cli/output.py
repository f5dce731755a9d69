"""What every verb prints: text or one JSON document on stdout, and the rest on stderr."""

import json
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from redbench.records.errors import RedbenchError
from redbench.records.text import printable

if TYPE_CHECKING:
    from redbench.report.table import Block

_JSON = "redbench.json"


def _remember_json(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    ctx.meta[_JSON] = wanted


json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=_remember_json,
    help="Print one JSON document.",
)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(_JSON))


def emit(document: Callable[[], Any], text: Callable[[], str], *, passed: bool = True) -> None:
    """Print a verb's result in the form asked for, and exit 1 unless it passed."""
    if wants_json():
        click.echo(json.dumps(document(), indent=2, default=str))
    else:
        click.echo(printable(text()))
    if not passed:
        click.get_current_context().exit(1)


def emit_record(
    record: object, blocks: Callable[[], "list[Block]"], form: str = "text", *, passed: bool = True
) -> None:
    """Print a record as JSON, or its tables as text or Markdown."""
    from redbench.records.profile import dump_record
    from redbench.report.table import blocks_as_markdown, blocks_as_text

    render = blocks_as_text if form == "text" else blocks_as_markdown
    emit(lambda: dump_record(record), lambda: render(blocks()), passed=passed)


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def confirm(question: str) -> bool:
    """Ask on the terminal. Without one, the answer is no."""
    return sys.stdin.isatty() and click.confirm(printable(question), err=True)


def report_error(error: RedbenchError) -> None:
    note(f"error: {error}" if len(error.problems) == 1 else f"errors:\n{error}")
    if wants_json():
        click.echo(error_document(error.problems, error.exit_code))


def error_document(problems: Sequence[str], exit_code: int) -> str:
    return json.dumps({"errors": problems, "exit": exit_code}, indent=2)
