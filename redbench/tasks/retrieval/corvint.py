"""Importing Corvint's benchmark: a manifest of repositories, or one repository's cases."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from attrs import Factory, frozen

from redbench.records.convert import dump, parse
from redbench.records.errors import InputError
from redbench.records.reading import read_json, shown
from redbench.records.text import counted
from redbench.tasks.importing import Imported, ImportSource
from redbench.tasks.retrieval.model import Line, RetrievalCase
from redbench.tasks.revision import Repository

_FILE_KINDS = ("path", "spec", "decision", "reference", "reverse-import", "learned-path")


@frozen(kw_only=True)
class _Expected:
    state: Literal["READY", "OUT_OF_SCOPE", "NEEDS_WIDENING"] = "READY"
    critical: tuple[str, ...] = ()
    must_include: tuple[str, ...] = ()
    relevant: tuple[str, ...] = ()
    must_exclude: tuple[str, ...] = ()


@frozen(kw_only=True)
class _Case:
    id: str
    mode: Literal["query", "feature", "impact"]
    text: str = ""
    feature_id: str = ""
    paths: tuple[str, ...] = ()
    limit: int | None = None
    budget_bytes: int | None = None
    rationale: str | None = None
    ground_truth: tuple[Line, ...] = ()
    expected: _Expected = Factory(_Expected)


@frozen(kw_only=True)
class _CaseFile:
    cases: tuple[_Case, ...]
    repository: str | None = None
    commit: str | None = None


@frozen(kw_only=True)
class _Entry:
    id: str
    url: str
    commit: str
    cases: str


@frozen
class _Manifest:
    repositories: tuple[_Entry, ...]


def import_corvint(source: ImportSource) -> Imported:
    cases: dict[str, dict[str, Any]] = {}
    repositories, notes = {}, list[str]()
    for entry, path in _entries(source.path, notes):
        pin = {"url": entry.url, "commit": entry.commit}
        if entry.id in repositories:
            raise InputError(f"{shown(source.path)}: {entry.id!r} is listed twice; keep one")
        repositories[entry.id] = dump(parse(Repository, pin, f"{shown(source.path)}: {entry.id}"))
        file = parse(_CaseFile, read_json(path), shown(path), ignore_unknown=True)
        if file.commit not in (None, entry.commit):
            raise InputError(f"{shown(path)}: commit: not the manifest's; correct one of them")
        for case in file.cases:
            where = f"{shown(path)}: {case.id}"
            if case.id in cases:
                raise InputError(f"{where}: id: used twice; rename one case")
            if fields := _fields(case, where, notes):
                fields |= {"repository": entry.id, "group": entry.id}
                cases[case.id] = {"id": case.id, **dump(parse(RetrievalCase, fields, where))}
    if not cases:
        raise InputError(*notes, f"{shown(source.path)}: no cases to import; check the file")
    places = counted(len(repositories), "repository", "repositories")
    notes.insert(0, f"read {counted(len(cases), 'case')} in {places}, without their partitions")
    return Imported(
        cases=list(cases.values()), notes=notes, settings={"repositories": repositories}
    )


def _entries(path: Path, notes: list[str]) -> Iterator[tuple[_Entry, Path]]:
    document = read_json(path)
    if isinstance(document, dict) and "repositories" in document:
        for entry in parse(_Manifest, document, shown(path), ignore_unknown=True).repositories:
            # Paths start at the root of the project that holds the manifest.
            places = (folder / entry.cases for folder in path.absolute().parents)
            if found := next(filter(Path.is_file, places), None):
                yield entry, found
            else:
                notes.append(f"left out the repository {entry.id}: found no {entry.cases}")
        return
    file = parse(_CaseFile, document, shown(path), ignore_unknown=True)
    if not file.repository or not file.commit:
        raise InputError(f"{shown(path)}: names no repository and commit; import its manifest")
    url = file.repository if ":" in file.repository else f"https://github.com/{file.repository}.git"
    name = file.repository.removesuffix(".git").rpartition("/")[2]
    yield _Entry(id=name, url=url, commit=file.commit, cases=path.name), path


def _fields(case: _Case, where: str, notes: list[str]) -> dict[str, Any] | None:
    expected = case.expected
    gold = {
        "critical": expected.critical,
        "required": expected.must_include,
        "relevant": expected.relevant,
        "forbidden": expected.must_exclude,
    }
    selectors = {text: _selector(text, case, where) for texts in gold.values() for text in texts}
    for text in (text for text, placed in selectors.items() if placed is None):
        if text in (*expected.critical, *expected.must_include):
            notes.append(f"left out the case {case.id}: no ground-truth line places {text}")
            return None
        notes.append(f"left {text} out of {case.id}: no ground-truth line places it")
    if case.text and case.mode != "query":
        notes.append(f"left out the text of {case.id}: Corvint reads none in {case.mode} mode")
    return {
        "query": {"query": case.text, "feature": case.feature_id, "impact": ""}[case.mode],
        "mode": case.mode,
        "paths": case.paths,
        "limit": case.limit,
        "budget_bytes": case.budget_bytes,
        "state": expected.state.lower(),
        "rationale": case.rationale,
        "ground_truth": list(map(dump, case.ground_truth)),
        **{
            field: list(dict.fromkeys(filter(None, map(selectors.get, texts))))
            for field, texts in gold.items()
        },
    }


def _selector(text: str, case: _Case, where: str) -> str | None:
    """Return redbench's selector. A record becomes a symbol of the file that declares it."""
    kind, _, rest = text.partition(":")
    if kind in ("symbol", "test"):
        return text
    if kind in _FILE_KINDS:
        return f"file:{rest}"
    if kind in ("feature", "scenario"):
        paths = (truth.path for truth in case.ground_truth if rest in truth.contains)
        return next((f"symbol:{path}:{rest}" for path in paths), None)
    raise InputError(f"{where}: {text!r} is no Corvint selector; start it like path: or symbol:")
