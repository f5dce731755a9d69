"""Agent Retrieval Bench: its samples as cases, and its details files as stored answers."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from attrs import Factory, frozen

from redbench.records.convert import dump, parse
from redbench.records.errors import InputError
from redbench.records.reading import read_json_lines, shown
from redbench.records.text import counted
from redbench.tasks.importing import Imported, ImportSource
from redbench.tasks.retrieval.model import RetrievalCase

T = TypeVar("T")

_HEADLINE = ["ndcg@10", "recall@5", "recall@20", "mrr"]


@frozen
class _File:
    path: str


_Files = tuple[str | _File, ...] | None


@frozen(kw_only=True)
class _Gold:
    no_gold: bool = False
    files: _Files = None
    related_tests: _Files = None
    must_context_files: _Files = None
    context_files: _Files = None
    root_cause_files: _Files = None
    given_files: _Files = None
    fix_commit: str | None = None


@frozen(kw_only=True)
class _Sample:
    """A sample, or a line of a details file, which has the gold but not the query."""

    id: str | None = None
    sample_id: str | None = None
    task_type: str
    repo: str
    base_commit: str
    query: dict[str, Any] | str = ""
    gold: _Gold = Factory(_Gold)
    gold_files: _Files = None

    def wanted(self) -> list[str]:
        gold = self.gold
        own = {
            "code2test": gold.related_tests,
            "comment2context": gold.must_context_files or gold.context_files,
        }
        first = self.gold_files or gold.files or own.get(self.task_type)
        if gold.no_gold or (self.task_type == "code2test" and not first):
            return []
        return _paths(first or gold.root_cause_files or gold.related_tests)


@frozen
class _Details:
    sample_id: str
    top_files: tuple[str, ...]


def import_arb(source: ImportSource) -> Imported:
    path = source.path / "samples.jsonl" if source.path.is_dir() else source.path
    cases: dict[str, dict[str, Any]] = {}
    for where, sample in _lines(_Sample, path):
        case_id = sample.id or sample.sample_id
        if not case_id or case_id in cases:
            raise InputError(f"{where}: id: missing or used twice; give each sample its own")
        if not sample.wanted() and not sample.gold.no_gold:
            raise InputError(f"{where}: gold: names no file; add files, or no_gold")
        fields = {
            "query": sample.query,
            "topic": None if sample.query else case_id,
            "task_type": sample.task_type,
            "repository": sample.repo,
            "group": sample.repo,
            "commit": sample.base_commit,
            "outcome_commit": sample.gold.fix_commit or None,
            "given": _paths(sample.gold.given_files),
            "judgments": dict.fromkeys(sample.wanted(), 1) or None,
            "state": "out_of_scope" if sample.gold.no_gold else "ready",
        }
        cases[case_id] = {"id": case_id, **dump(parse(RetrievalCase, fields, where))}
    if not cases:
        raise InputError(f"{shown(path)}: no samples; give a samples.jsonl")
    names = sorted({case["repository"] for case in cases.values()})
    repositories = counted(len(names), "repository", "repositories")
    notes = [f"read {counted(len(cases), 'sample')} from {repositories}, without their metadata"]
    if textless := sum("topic" in case for case in cases.values()):
        notes.append(f"{textless:,} have no query, so the suite can only score stored answers")
    urls = {name: {"url": f"https://github.com/{name}.git"} for name in names}
    settings = {"headline": _HEADLINE, "repositories": urls}
    return Imported(cases=list(cases.values()), notes=notes, settings=settings)


def read_details(path: Path, cases: Mapping[str, Any]) -> dict[str, dict[str, list[str]]]:
    answers = {}
    for where, details in _lines(_Details, path):
        if details.sample_id in answers:
            raise InputError(f"{where}: sample_id: answered twice; keep one line")
        answers[details.sample_id] = {"results": list(details.top_files)}
    return answers


def _lines(cls: type[T], path: Path) -> Iterator[tuple[str, T]]:
    name = shown(path)
    for number, line in read_json_lines(path):
        yield f"{name}:{number}", parse(cls, line, f"{name}:{number}", ignore_unknown=True)


def _paths(files: _Files) -> list[str]:
    return [file if isinstance(file, str) else file.path for file in files or ()]
