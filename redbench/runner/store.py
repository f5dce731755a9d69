"""Writing a run's folder."""

import filecmp
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from redbench.records.digest import digest_file
from redbench.records.errors import InputError
from redbench.records.profile import write_record
from redbench.records.reading import shown
from redbench.records.writing import write_once
from redbench.registry.layout import Registry
from redbench.registry.suite import Entry
from redbench.scoring.folder import OUTCOME_FILE, Results, kept_case_lines
from redbench.scoring.run import Outcome, RunSuite


def new_run_name() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"


def development_folder(registry: Registry, out: Path | str | None, name: str) -> Path:
    if out is None:
        return registry.runs / name
    folder = Path(out).resolve()
    if any(folder.is_relative_to(evidence.resolve()) for evidence in registry.evidence):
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
    path = results.cases_file(suite.name)
    if suite.spec.external:
        with suppress(FileExistsError):
            write_once(path.with_name(".gitignore"), b"*\n")
    with suppress(FileExistsError):
        write_once(path, kept_case_lines(entries))
    if shared is not None:
        _share(path, shared / f"{digest_file(path)}.jsonl")


def _share(path: Path, original: Path) -> None:
    original.parent.mkdir(exist_ok=True)
    if original.exists() and filecmp.cmp(path, original, shallow=False):
        source, target = original, path
    else:
        source, target = path, original
    link = path.with_name(".link")
    os.link(source, link)
    link.replace(target)


def write_records(folder: Path, records: Mapping[str, Any], outcome: Outcome) -> None:
    """The outcome comes last, and marks the run as finished."""
    for name, record in records.items():
        with suppress(FileExistsError):  # written from the same trials, just before a kill
            write_record(folder / f"{name}.json", record)
    write_record(folder / OUTCOME_FILE, outcome)
