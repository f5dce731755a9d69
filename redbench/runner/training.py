"""Refusing a subject that was trained or tuned on the cases."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from redbench.records.errors import refuse
from redbench.records.reading import read_json, read_json_lines, read_text, shown
from redbench.records.text import counted, fold
from redbench.registry.frozen import FrozenSuite
from redbench.subjects.config import Subject
from redbench.subjects.identity import expanded


def check_training(root: Path, name: str, subject: Subject, suites: Iterable[FrozenSuite]) -> None:
    named = (found for entry in subject.training for found in expanded(entry, root) or [entry])
    paths = list(dict.fromkeys(path for found in named for path in _files(root / found)))
    if not paths:
        return
    texts = {path: {fold(text) for text in _texts(path)} for path in paths}
    problems = []
    for suite in suites:
        cases = {entry.id: entry.case for entry in suite.entries}
        wordings = {case_id: fold(suite.task.wording(case)) for case_id, case in cases.items()}
        for path in paths:
            shared = {case_id for case_id, wording in wordings.items() if wording in texts[path]}
            shared.update(suite.task.training_overlap(cases, path))
            if shared:
                ids = ", ".join(sorted(shared)[:5])
                which = f" ({ids})" if suite.partition == "development" else ""
                problems.append(
                    f"subject {name}: its training file {shown(path)} overlaps"
                    f" {counted(len(shared), 'case')} of {suite.name}{which};"
                    " train it without them, or use other cases"
                )
    refuse(problems)


def _files(path: Path) -> list[Path]:
    return sorted(p for p in path.rglob("[!.]*") if p.is_file()) if path.is_dir() else [path]


def _texts(path: Path) -> Iterator[str]:
    """Yield every string of a JSON or JSONL file. Of any other, the whole, each line and cell."""
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    if kind in (".jsonl", ".ndjson"):
        yield from _strings([value for _, value in read_json_lines(path)])
    elif kind == ".json":
        yield from _strings(read_json(path))
    else:
        text = read_text(path)
        yield from (text, *text.split("\n\n"), *text.splitlines())
        for delimiter in ",;\t" if kind in (".csv", ".tsv") else "":
            with suppress(csv.Error):  # a stray quote, with another delimiter than the file's
                yield from chain.from_iterable(csv.reader(io.StringIO(text), delimiter=delimiter))
        yield from (cell for line in text.splitlines() if "\t" in line for cell in line.split("\t"))


def _strings(document: Any) -> Iterator[str]:
    waiting = [document]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | dict):
            waiting += value.values() if isinstance(value, dict) else value
