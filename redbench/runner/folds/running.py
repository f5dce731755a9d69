"""The runner's part in the rule that a choice meets fold B once, and only after it is declared."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from redbench.records.digest import digest_folder
from redbench.records.errors import Refusal
from redbench.records.profile import write_record
from redbench.records.reading import shown
from redbench.records.writing import write_once
from redbench.registry.layout import Registry
from redbench.runner.folds.narrowing import already_run, unlike, with_declared_arms
from redbench.runner.folds.record import Kept
from redbench.runner.folds.sightings import identity, marks_folder
from redbench.runner.folds.store import KEPT_FILE, Declared, Folds, read_declared
from redbench.runner.folds.verify import require_sound
from redbench.runner.identity import served_changes, subject_changes
from redbench.runner.job import Job
from redbench.scoring.folder import Results
from redbench.scoring.run import Fold, Run


def _declared(registry: Registry, suite: str, fold: Fold | None) -> Declared | None:
    """Return the choice that a run checks, if it is one on fold B."""
    if fold is None or fold.choice is None:
        return None
    return read_declared(Folds(registry, suite).folder / fold.choice)


def _checked_by(job: Job) -> Declared | None:
    return _declared(job.registry, next(iter(job.suites)), job.options.fold)


def fold_b_folder(job: Job) -> Path | None:
    declared = _checked_by(job)
    return declared.results("B").folder if declared else None


async def check_folds(job: Job, run: Run) -> None:
    """Refuse a run on fold B that differs from its choice, or any other that would forestall it."""
    if declared := _checked_by(job):
        require_sound(Folds(job.registry, declared.choice.suite))
        before = declared.results("A")
        if changes := await subject_changes(job, before) or list(served_changes(before.run, run)):
            raise unlike(declared, *changes)
        return
    for folds, arms in _meeting_fold_b(job, run):
        for waiting in (one for one in folds.choices()[-1:] if not one.begun):
            chosen = waiting.choice.chosen
            if chosen.identity in arms and not (marks_folder(folds) / chosen.identity).exists():
                raise Refusal(
                    f"{folds.suite}: {chosen.label} awaits its first run on fold B; begin with"
                    f" `redbench run --suite {folds.suite} --fold B`"
                )


def note_sightings(job: Job, run: Run, folder: Path) -> None:
    """Mark the arms that are about to meet fold B. The chosen arm's mark is its one run."""
    declared = _checked_by(job)
    for folds, arms in _meeting_fold_b(job, run):
        marks = marks_folder(folds)
        if declared:
            try:
                write_once(marks / declared.choice.chosen.identity, run.name.encode())
            except OSError as error:
                shutil.rmtree(folder)  # it holds no trial
                raise (
                    already_run(declared) if isinstance(error, FileExistsError) else error
                ) from None
        for arm in arms:
            with suppress(OSError):  # marked before; and a read-only .git stops no ordinary run
                write_once(marks / arm, run.name.encode())


def _meeting_fold_b(job: Job, run: Run) -> Iterator[tuple[Folds, set[str]]]:
    for suite, entries in job.entries.items():
        folds = Folds(job.registry, suite)
        if any(fold_map.on("B", entries) for fold_map in folds.maps()[-1:]):
            yield folds, {identity(run, n) for n, arm in enumerate(run.arms) if suite in arm.suites}


def resumed_on_fold(job: Job, results: Results) -> Job:
    if (declared := _checked_by(job)) is None:
        return job
    if results.folder.resolve() != declared.results("B").folder.resolve():
        raise Refusal(f"{shown(results.folder)}: a copy of a first run cannot be resumed")
    return with_declared_arms(job, declared)


def close_fold(registry: Registry, results: Results) -> None:
    """Pin the files of a first run on fold B that has ended."""
    declared = _declared(registry, results.run.suites[0].name, results.run.options.fold)
    if declared and (kept := declared.results("B")).finished:
        with suppress(FileExistsError):
            write_record(declared.folder / KEPT_FILE, Kept(digest_folder(kept.folder)))
