"""Starting a registry, with an example that runs at once."""

from contextlib import suppress
from datetime import date
from pathlib import Path

from attrs import frozen

from redbench.records.writing import new_folder, write_once
from redbench.registry.draft import read_draft
from redbench.registry.freezing import expose
from redbench.registry.layout import CONFIG_FILE, SUITE_FILE, Registry
from redbench.registry.ledger import locked_archive

EXAMPLE = "example"

_GIT_RULES = {
    ".gitignore": ("/results/runs/", ".*.partial", "__pycache__/"),
    ".gitattributes": (
        "/manifests/** text=auto eol=lf",
        "/results/** text=auto eol=lf linguist-generated",
        "/cases/**/*.age binary",
    ),
}

_CONFIG = """\
# A subject is a system under test. `redbench run` gives it each development suite of its task.
[subjects.example]
task = "extraction"
python = "example_subject:extract"  # module:function, importable from this folder
version = "0.1"                     # a held-out run needs it to equal the suite's target version
# timeout_s = 600
# params = { shortest = 2 }         # the subject gets them as request["params"]

# Any program can be a subject: one JSON request on stdin, one JSON answer on stdout.
# [subjects.tool]
# task = "extraction"
# command = ["./extract", "--json"]

# So can a model behind an OpenAI-compatible endpoint.
# [subjects.local]
# task = "extraction"
# builtin = "llm"
# endpoint = { url = "http://127.0.0.1:8080/v1", model = "qwen3-8b" }

# A plan is a saved run: `redbench run shortest`.
# [plans.shortest]
# subjects = ["example"]
# suites = ["example"]
# repeats = 3
# sweep = { shortest = [1, 2] }
"""

_SUBJECT = '''\
"""An example subject. Put a call to your own pipeline in its place."""

import re

COMPANY_WORDS = ("Ferries", "Bank", "Works")


def extract(request):
    """Take each run of capitalised words for a name."""
    shortest = request["params"].get("shortest", 2)
    entities = []
    for name in re.findall(r"[A-Z][a-z]+(?: [A-Z][a-z]+)*", request["text"]):
        if len(name.split()) >= shortest:
            kind = "organization" if name.endswith(COMPANY_WORDS) else "person"
            entities.append({"name": name, "type": kind})
    return {"entities": entities, "relations": []}
'''

_SUITE = """\
task = "extraction"
source = "original"
retrieved = {today}
licence = "CC0-1.0"
labelled_by = "model"
entity_types = ["person", "organization"]  # told to the subject
warm_up = "Last week Dara Wexley left Pellam Bank."  # asked before any case, and never scored

# A run exits 1 if it misses a gate. After any change here or in a case, freeze again:
#   redbench freeze example --partition development
gates = {{ entity_f1 = {{ min = 0.5 }} }}
"""

_CASES = {
    "harbour.toml": """\
# The file's name is the case's id.
text = "Since May, Oda Renning has chaired Sellick Ferries. Renning was once a deckhand."
entities = [
  { name = "Oda Renning", type = "person", aliases = ["Renning"] },
  { name = "Sellick Ferries", type = "organization" },
]
""",
    "loan.toml": """\
text = "A loan from Tarnby Bank let Emeka Voll buy Quillon, a maker of rope."
entities = [
  { name = "Tarnby Bank", type = "organization" },
  { name = "Emeka Voll", type = "person" },
  { name = "Quillon", type = "organization" },
]
""",
    "weather.toml": """\
text = "It rained all week, and the lower road stayed shut."
entities = []  # nothing to find; without this key the case would be ungraded
""",
}


@frozen(kw_only=True)
class Init:
    """What `init` did, by relative path."""

    written: tuple[str, ...]
    kept: tuple[str, ...]  # already there, and left as they were


def init(*, root: Path | str | None = None) -> Init:
    """Make this folder a registry. No file is overwritten, and git rules are only added."""
    registry = Registry(Path(root or ".").resolve())
    registry.root.mkdir(parents=True, exist_ok=True)
    done = {name: _add_rules(registry.root / name, rules) for name, rules in _GIT_RULES.items()}
    if registry.config.exists():
        done[CONFIG_FILE] = False
    else:
        done[f"cases/{EXAMPLE}"] = _write_example(registry)
        done["example_subject.py"] = _create(registry.root / "example_subject.py", _SUBJECT)
        # Last, so that init starts over after a kill.
        done[CONFIG_FILE] = _create(registry.config, _CONFIG)
    return Init(
        written=tuple(name for name in sorted(done) if done[name]),
        kept=tuple(name for name in sorted(done) if not done[name]),
    )


def _write_example(registry: Registry) -> bool:
    folder = registry.suite_folder(EXAMPLE)
    files = {SUITE_FILE: _SUITE.format(today=date.today()), **_CASES}
    with locked_archive(registry) as archive:
        if registry.manifest_file(EXAMPLE).exists() or archive.history.holds_named(EXAMPLE):
            return False
        with suppress(FileExistsError), new_folder(folder) as draft:
            for name, text in files.items():
                _create(draft / name, text)
        # Freezing exposes cases, so a user's own suite of this name is left alone.
        found = {path.name: path.is_file() and path.read_bytes() for path in folder.glob("*")}
        if found != {name: text.encode() for name, text in files.items()}:
            return False
        example = read_draft(registry, EXAMPLE, {}, False)
        expose(archive, example, example.terms("development", None), accept=False)
    return True


def _create(path: Path, text: str) -> bool:
    try:
        write_once(path, text.encode())
    except FileExistsError:
        return False
    return True


def _add_rules(path: Path, rules: tuple[str, ...]) -> bool:
    old = path.read_bytes() if path.exists() else b""
    present = {line.strip() for line in old.splitlines()}
    missing = [rule for rule in rules if rule.encode() not in present]
    if missing:
        with path.open("ab") as file:
            file.write(b"\n" * bool(old) + "\n".join(["# redbench", *missing, ""]).encode())
    return bool(missing)
