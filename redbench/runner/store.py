"""Writing a run's folder."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from redbench.records.digest import digest_bytes
from redbench.records.errors import InputError
from redbench.records.profile import write_record
from redbench.records.reading import shown
from redbench.records.writing import replace_file, write_once
from redbench.registry.layout import Registry
from redbench.registry.suite import Entry
from redbench.scoring.folder import OUTCOME_FILE, Results, kept_cases_bytes
from redbench.scoring.run import Outcome, RunSuite


def development_folder(registry: Registry, out: Path | str | None, name: str) -> Path:
    if out is None:
        return registry.runs / name
    folder = Path(out).resolve()
    kept = (registry.first_runs, registry.ledger, registry.claims)
    if any(folder.is_relative_to(evidence.resolve()) for evidence in kept):
        raise InputError(f"--out: {shown(folder)} is kept for evidence; choose another folder")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir()) or folder == Path.cwd()):
        raise folder_taken(folder)
    return folder


def folder_taken(folder: Path) -> InputError:
    return InputError(f"--out: {shown(folder)} is in use, and no run overwrites; name a new folder")


def keep_cases(
    results: Results, suite: RunSuite, entries: Sequence[Entry], shared: Path | None
) -> None:
    """Put the cases beside the trials. Runs of the same cases link to one file in `shared`."""
    path, data = results.cases_file(suite.name), kept_cases_bytes(entries)
    if suite.spec.external:
        with suppress(FileExistsError):
            write_once(path.with_name(".gitignore"), b"*\n")
    with suppress(FileExistsError):
        if shared is None:
            write_once(path, data)
            return
        original = shared / f"{digest_bytes(data)}.jsonl"
        if not original.exists() or original.read_bytes() != data:
            replace_file(original, data)
        path.parent.mkdir(exist_ok=True)
        os.link(original, path)


def write_records(folder: Path, records: Mapping[str, Any], outcome: Outcome) -> None:
    """The outcome comes last, and marks the run as finished."""
    for name, record in records.items():
        with suppress(FileExistsError):  # written from the same trials, just before a kill
            write_record(folder / f"{name}.json", record)
    write_record(folder / OUTCOME_FILE, outcome)
