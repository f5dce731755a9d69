"""Turning a labelled file into a draft suite."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import orjson
import tomli_w
from attrs import frozen

from redbench.records.errors import InputError, Refusal, choices
from redbench.records.reading import bulk_allocation, shown
from redbench.records.text import counted
from redbench.records.writing import new_folder, replace_file
from redbench.registry.cases import CaseReader
from redbench.registry.draft import apply_external, gold_problems
from redbench.registry.layout import SUITE_FILE, find_registry
from redbench.registry.suite import make_task, parse_spec
from redbench.tasks.catalog import task_class, task_names
from redbench.tasks.importing import Imported, ImportSource, OtherTask


@frozen(kw_only=True)
class Import:
    """What `import_suite` did."""

    suite: str
    task: str
    cases: int
    notes: tuple[str, ...]  # what was read, changed or left out


def import_suite(
    format: str,
    path: Path | str,
    *,
    suite: str,
    source: str,
    licence: str,
    labelled_by: str,
    qrels: Path | str | None = None,
    revisions: str | None = None,
    limit: int | None = None,
    gold: Sequence[str] = (),
    task: str | None = None,
    retrieved: date | None = None,
    external: bool = False,
    root: Path | str | None = None,
) -> Import:
    """Write cases/SUITE, whole or not at all. The suite is a draft until it is frozen."""
    registry = find_registry(root)
    folder = registry.suite_folder(suite)
    taken = Refusal(f"{shown(folder)} already exists; give another --suite, or remove the folder")
    if any(folder.glob("*")):
        raise taken
    if format.lower() != "git" and (revisions or limit is not None or gold):
        raise InputError("--revisions, --limit and --gold are for the git format; drop them")
    if qrels is not None and format.lower() not in ("beir", "trec"):
        raise InputError("--qrels is for the beir and trec formats; drop it")
    judgments = None if qrels is None else Path(qrels)
    given = ImportSource(Path(path), judgments, registry.root, revisions, limit, tuple(gold))
    with bulk_allocation():
        task, imported = _read(format.lower(), given, task)
    if not imported.cases:
        raise InputError(f"{shown(given.path)}: holds no cases; check the path and the format")
    spec: dict[str, Any] = {
        "task": task,
        "source": source,
        "retrieved": retrieved or date.today(),
        "licence": licence,
        "labelled_by": labelled_by,
        **({"external": True} if external else {}),
        **imported.settings,
    }
    bound = make_task(parse_spec(spec, "import"))
    try:
        with new_folder(folder) as draft:
            apply_external(draft, external)
            for name, data in imported.files.items():
                replace_file(draft / name, data)
            reader = CaseReader(bound, draft).read_lines(imported.cases, shown(given.path))
            reader.checked()
            lines = (
                orjson.dumps(case, option=orjson.OPT_APPEND_NEWLINE) for case in imported.cases
            )
            replace_file(draft / "cases.jsonl", lines)
            replace_file(draft / SUITE_FILE, tomli_w.dumps(spec).encode())
    except FileExistsError:
        raise taken from None
    notes = list(imported.notes)
    if problems := gold_problems(reader):
        first = f"The first is {problems[0]}"
        notes.append(f"Freezing will list {counted(len(problems), 'problem')} to mend. {first}")
    return Import(suite=suite, task=task, cases=len(imported.cases), notes=tuple(notes))


def _read(format: str, source: ImportSource, task: str | None) -> tuple[str, Imported]:
    passed_on: list[str] = []
    formats: set[str] = set()
    for name in [task] if task else task_names():
        importers = task_class(name).importers
        formats.update(importers)
        if format in importers:
            try:
                return name, importers[format](source)
            except OtherTask as error:
                passed_on += [f"as {name}: {problem}" for problem in error.problems]
    if passed_on:
        raise InputError(*passed_on)
    owner = f"{task} has" if task else "there is"
    raise InputError(f"{owner} no format {format!r}; {choices(format, formats)}")
