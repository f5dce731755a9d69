"""What a finished phase left behind: its answer, its dump, its files and its processes."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from attrs import evolve

from redbench.records.convert import parse
from redbench.records.digest import digest_bytes
from redbench.records.text import public_line
from redbench.tasks.bench import Reply
from redbench.tasks.ingestion.corpus import Corpus, item_digest
from redbench.tasks.ingestion.dump import Contents
from redbench.tasks.ingestion.model import MODES, Evidence, Flaw, IngestionCase, Report

STORE, DOCUMENTS, DUMP = "store", "documents.jsonl", "dump.jsonl"
_TRANSIENT = ("lock", "*.lock", "*.lck", "*.pid", "*.tmp", "*.temp", "*.part", "*.partial")
_TRANSIENT_SQLITE = ("*-journal", "*-wal", "*-shm")
_NAME_CHARS = 200


def gather(case: IngestionCase, corpus: Corpus, folder: Path, reply: Reply) -> Evidence:
    """Raise an InputError if the answer or the dump cannot be read."""
    report = parse(Report, reply.answer, "answer", ignore_unknown=True)
    contents = Contents(corpus, report.dimensions)
    contents.read(folder / DUMP)
    for mode in MODES:
        if mode in report.probes:
            contents.probe(mode, report.probes[mode])
    store_bytes = 0
    for path in _files(folder):
        name = path.relative_to(folder).as_posix()
        in_store = name.startswith(f"{STORE}/")
        if in_store:
            store_bytes += path.lstat().st_size
        if _is_leftover(path, case.allowed_files) if in_store else name not in (DOCUMENTS, DUMP):
            contents.flaws.note("shutdown.files", public(name, folder))
    if reply.leftovers:
        contents.flaws["shutdown.processes"] = Flaw(reply.leftovers, "")
    return Evidence(
        report=_public_report(report, folder),
        chunks=contents.chunks,
        vectors=contents.vectors,
        flaws=dict(contents.flaws),
        fingerprints={"identity": _identity(report)} | contents.fingerprints(),
        store_bytes=store_bytes,
    )


def public(text: str, folder: Path) -> str:
    return public_line(text, folder)[:_NAME_CHARS]


def _identity(report: Report) -> str:
    declared = (report.model, report.recipe, report.dimensions, *sorted(set(report.features or ())))
    return digest_bytes(item_digest(*map(str, declared)))


def _public_report(report: Report, folder: Path) -> Report:
    def renamed(table: dict[str, Any]) -> dict[str, Any]:
        return {public(name, folder): value for name, value in table.items()}

    return evolve(
        report,
        model=report.model and public(report.model, folder),
        recipe=report.recipe and public(report.recipe, folder),
        features=report.features and tuple(sorted({public(f, folder) for f in report.features})),
        work=renamed(report.work),
        expected=renamed(report.expected),
        queues=report.queues and renamed(report.queues),
        probes={},
    )


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders.sort()
        locks = [name for name in folders if _matches(name, _TRANSIENT)]  # mkdir is a common lock
        yield from (Path(parent, name) for name in sorted(names + locks))


def _is_leftover(path: Path, allowed: Sequence[str]) -> bool:
    transient = _matches(path.name, _TRANSIENT + _TRANSIENT_SQLITE)
    return (transient or path.is_socket() or path.is_fifo()) and not _matches(path.name, allowed)


def _matches(name: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(name.lower(), glob.lower()) for glob in globs)
