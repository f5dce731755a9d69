"""Starting a run."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

from redbench.records.errors import Refusal
from redbench.records.profile import write_record
from redbench.records.reading import shown
from redbench.records.text import counted
from redbench.records.writing import new_folder
from redbench.registry.observation import observe
from redbench.runner.config import Plan
from redbench.runner.execution import Execution
from redbench.runner.finish import finish, resumable
from redbench.runner.first_run import check_first_run, check_whole, observer
from redbench.runner.folds.running import check_folds, fold_b_folder, note_sightings
from redbench.runner.identity import describe_run
from redbench.runner.job import Job, resolve
from redbench.runner.journal import Journal
from redbench.runner.loop import complete
from redbench.runner.request import RunOptions, request_of
from redbench.runner.rig import open_rig
from redbench.runner.store import development_folder, folder_taken, keep_cases, new_run_name
from redbench.scoring.folder import JOURNAL_FILE, RUN_FILE, Results
from redbench.scoring.run import Run


def run(
    plan: str | Plan | None = None,
    *,
    yes: bool | Callable[[str], bool] = False,
    **options: Unpack[RunOptions],
) -> Results:
    """Run subjects on frozen suites, and return the stored results, whether or not they pass.

    A held-out or challenge run needs `yes`: True, or a function that answers the question.
    """
    job = resolve(request_of(plan, options, RunOptions))
    if job.request.partition == "development":
        name = new_run_name()
        folder = fold_b_folder(job) or development_folder(job.registry, job.request.out, name)
    else:
        name = check_first_run(job).name
        folder = job.registry.first_runs / name
        _confirm(job, name, yes)
    with resumable(folder, job) as begun:
        return complete(_start(job, name, folder, begun))


def _confirm(job: Job, suite: str, yes: bool | Callable[[str], bool]) -> None:
    question = (
        f"{suite} ({counted(len(job.entries[suite]), 'case')}) can be run only once, and the result"
        f" stays, pass or fail. Run it with {', '.join(job.subjects)}?"
    )
    if not (yes(question) if callable(yes) else yes):
        raise Refusal(f"{suite} can be run only once, and nothing was run; confirm with --yes")


async def _start(job: Job, name: str, folder: Path, begun: Callable[[], None]) -> Results:
    with ExitStack() as held:
        async with open_rig(job) as rig:
            check_whole(job)
            described = describe_run(rig, name)
            await check_folds(job, described)
            journal = _create(job, described, folder, held)
            note_sightings(job, described, folder)
            results = Results(folder)
            if described.partition != "development":
                _observe(job, described, results)
            begun()
            return await finish(Execution(rig, described, journal, folder), results)


def _create(job: Job, described: Run, folder: Path, held: ExitStack) -> Journal:
    """The folder appears whole, and with its journal already locked."""
    development = described.partition == "development"
    try:
        with new_folder(folder) as draft:
            journal = held.enter_context(Journal(draft / JOURNAL_FILE, create=True))
            write_record(draft / RUN_FILE, described)
            shared = job.registry.runs / ".cases" if folder.parent == job.registry.runs else None
            for suite in described.suites if development else ():
                keep_cases(Results(draft), suite, job.entries[suite.name], shared)
    except FileExistsError:
        if development and job.request.fold != "B":
            raise folder_taken(folder) from None
        raise Refusal(
            f"{shown(folder)}: the first run has already begun, and there is no second;"
            f" if it was interrupted, run `redbench run --resume {shown(folder)}`"
        ) from None
    return journal


def _observe(job: Job, described: Run, results: Results) -> None:
    (suite,) = job.suites.values()
    try:
        observe(job.registry, suite, **observer(described))
    except Refusal:  # another worktree was first, and this folder holds no trial
        shutil.rmtree(results.folder)
        raise
    keep_cases(results, described.suites[0], suite.entries, None)
