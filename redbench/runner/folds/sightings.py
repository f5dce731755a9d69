"""Which arms have met fold B, and so can no longer be chosen."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from redbench.records.digest import digest
from redbench.records.errors import InputError
from redbench.records.reading import shown
from redbench.registry.ledger import mirror_folder
from redbench.runner.folds.store import Folds
from redbench.scoring.folder import stored_runs
from redbench.scoring.run import Run

# The arm has the parameters. The others change no answer.
_BESIDE_THE_POINT = ("params", "version", "timeout_s")


def identity(run: Run, number: int) -> str:
    """Return what an arm is, under any name and whether a sweep or the config set it."""
    arm = run.arms[number]
    subject = run.subjects[arm.subject]
    config = {key: value for key, value in subject.config.items() if key not in _BESIDE_THE_POINT}
    return digest({"config": config, "content": subject.content, "params": arm.params})


def marks_folder(folds: Folds) -> Path:
    """Return the folder with a file for each such arm, where no clean or reset removes it."""
    if mirror := mirror_folder(folds.registry):
        return mirror.with_name(mirror.name.replace("ledger", "folds")) / folds.suite
    return folds.registry.runs / ".folds" / folds.suite


def sighting(folds: Folds, arm: str, cases: Collection[str]) -> str | None:
    """Return the run in which the arm of this identity met fold B, whose `cases` are given."""
    for results in stored_runs(folds.registry):  # these go back to before the map
        with suppress(InputError):  # a damaged development run is no obstacle
            same = {n for n in range(len(results.run.arms)) if identity(results.run, n) == arm}
            trials = results.trials() if same else ()
            if any(t.arm in same and t.suite == folds.suite and t.case in cases for t in trials):
                return shown(results.folder)
    mark = marks_folder(folds) / arm
    return f"the run {mark.read_text(encoding='utf-8')}" if mark.exists() else None
