"""Every verb on every task, in a user's order, through the command line and the library."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import inputs
from timing import redbench, table, timed

import redbench as library

SIZES = (10, 1_000, 100_000)
# Each task's built-in subject, the gate that it is frozen with, and a trivial subject's answer.
TASKS = {
    "extraction": (
        "rules",
        "entity_f1",
        '{"entities": [{"name": request["text"][:6], "type": "person"}]}',
    ),
    "retrieval": ("bm25", "map", '{"results": ["d1", "d2"]}'),
    "qa": ("overlap", "exact_match", '{"answer": "Paris"}'),
    "review": ("cite-stem", "precision", '{"citations": ["tests/test_part1.py"]}'),
    "ingestion": ("sqlite", None, None),
}
_MOST_COMMITS = 1_000  # each trial of a review makes a working copy
_SOURCES = {"retrieval": ("beir", "beir"), "review": ("git", "project")}
_CONFIG = """
[subjects.base]
task = "{task}"
builtin = "{builtin}"
version = "1"

[subjects.trivial]
task = "{task}"
python = "trivial:answer"
"""
_INGESTION_SUITE = """
task = "ingestion"
source = "generated"
retrieved = 2027-01-02
licence = "CC0-1.0"
labelled_by = "generator"
tier = "smoke"
"""


class Step(NamedTuple):
    label: str
    words: str
    call: Callable[[], object]


def _steps(task: str) -> Iterator[Step]:
    held, dev = "bench-held-out", "--partition development"
    graded = task != "ingestion"
    yield Step("init", "init", library.init)
    if graded:
        format, source = _SOURCES.get(task, ("jsonl", f"{task}.jsonl"))
        given = inputs.PROVENANCE | ({"limit": _MOST_COMMITS} if task == "review" else {})
        yield Step(
            "import",
            f"import {format} {source} --suite bench {' '.join(inputs.options(given))}",
            lambda: library.import_suite(format, source, suite="bench", **given),
        )
        suite = Path("cases/bench/suite.toml")
        suite.write_text(f"gates.{TASKS[task][1]}.min = 0\n{suite.read_text()}")
        yield Step("split", "split bench --held-out 0.2", lambda: library.split("bench", 0.2))
    yield Step("freeze", f"freeze bench {dev}", lambda: library.freeze("bench", "development"))
    yield Step("list", "list", library.list_suites)
    yield Step("run --estimate", "run --suite bench --estimate", _run(library.estimate, "base"))
    yield Step("run, built-in", "run --suite bench --subject base", _run(library.run, "base"))
    yield Step("show", "show", lambda: library.show().render())
    yield Step("show, HTML", "show --format html", lambda: library.show().render("html"))
    (first,) = map(str, Path("results/runs").glob("[0-9]*"))
    yield Step("rescore", f"rescore {first} --out b", lambda: library.rescore(first, out="b"))
    if graded:
        words = "run --suite bench --subject trivial --out c"
        yield Step("run, Python", words, _run(library.run, "trivial", out="c"))
    second = "c" if graded else "b"
    yield Step("compare", f"compare {first} {second}", lambda: library.compare(first, second))
    if graded:
        yield Step(
            "freeze, held-out",
            f"freeze {held} --partition held-out --target-version 1 --accept-near-duplicates",
            lambda: library.freeze(
                held, "held-out", target_version="1", accept_near_duplicates=True
            ),
        )
        yield Step(
            "run, held-out",
            f"run --suite {held} --subject base --partition held-out --yes",
            _run(library.run, "base", suite=held, partition="held-out", yes=True),
        )
    yield Step("audit", "audit", library.audit)
    if graded:
        yield Step("claim", "claim --subject base --version 1", lambda: library.claim("base", "1"))
        yield Step("retire", f"retire {held} --reason read", lambda: library.retire(held, "read"))
        yield Step("folds freeze", "folds freeze bench", lambda: library.freeze_folds("bench"))
    else:  # these two take no cases, so one task is enough
        yield Step("measure", "measure --command true", lambda: library.measure(commands=["true"]))
        yield Step("schema", "schema accuracy", lambda: library.schema("accuracy"))


def _run(verb: Callable, subject: str, suite: str = "bench", **more: object) -> Callable:
    return lambda: verb(suites=[suite], subjects=[subject], **more)


def _prepare(folder: Path, task: str, size: int) -> Path:
    builtin, _, answer = TASKS[task]
    (folder / "redbench.toml").write_text(_CONFIG.format(task=task, builtin=builtin))
    (folder / "trivial.py").write_text(f"def answer(request):\n    return {answer}\n")
    if task != "ingestion":
        getattr(inputs, task)(folder, size)
        return folder
    from redbench.tasks.ingestion.corpus import Corpus

    case = {"seed": 1, "documents": size, "document_bytes": 1000, "gates": []}
    case |= {"id": "load", "fingerprint": Corpus(1, size, 1000).fingerprint}
    inputs.write_lines(folder / "cases/bench/cases.jsonl", [case])
    (folder / "cases/bench/suite.toml").write_text(_INGESTION_SUITE)
    return folder


def _through_the_library(task: str) -> dict[str, float]:
    """Each verb's CPU time in one process, which pays for an import only once."""
    spent = {}
    for step in _steps(task):
        began = sum(os.times()[:4])
        step.call()
        spent[step.label] = sum(os.times()[:4]) - began
    return spent


def _column(scratch: Path, task: str, size: int) -> dict[str, str]:
    folder = _prepare(inputs.subfolder(scratch, task, size, "library"), task, size)
    called = timed((sys.executable, __file__, task), folder).json
    os.chdir(folder := _prepare(inputs.subfolder(scratch, task, size), task, size))
    usages = {step.label: redbench(folder, *step.words.split()) for step in _steps(task)}
    os.chdir(scratch.parent)
    return {
        label: f"{usage.cpu_s:.2f} / {called[label]:.2f} / {usage.peak_mb:,.0f}"
        for label, usage in usages.items()
    }


def every_verb(scratch: Path, tasks: Sequence[str], sizes: Sequence[int]) -> None:
    for task in tasks:
        own = [size for size in sizes if task != "review" or size <= _MOST_COMMITS]
        if not own:
            continue
        columns = [_column(scratch, task, size) for size in own]
        rows = [[f"`{label}`", *(column[label] for column in columns)] for label in columns[0]]
        title = f"{task}: CPU s of the command / CPU s of the function / peak MB of the command"
        table(title, ["Verb", *(f"{size:,}" for size in own)], rows)


if __name__ == "__main__":
    print(json.dumps(_through_the_library(sys.argv[1])))
