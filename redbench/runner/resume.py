"""Going on with an interrupted run, if its cases and subjects are still the same."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Unpack

import attrs

from redbench.records.errors import InputError, Refusal
from redbench.records.profile import write_record
from redbench.records.reading import shown
from redbench.records.text import timestamp
from redbench.records.version import __version__
from redbench.registry.frozen import load_frozen
from redbench.registry.layout import Registry, find_registry
from redbench.registry.observation import resume_observation
from redbench.registry.rules import retire_command
from redbench.runner.arms import make_arms
from redbench.runner.choosing import subject_called
from redbench.runner.config import Plan, load_config
from redbench.runner.execution import Execution
from redbench.runner.finish import finish, resumable
from redbench.runner.first_run import check_whole, close_observation, observer
from redbench.runner.folds.running import close_fold, resumed_on_fold
from redbench.runner.identity import describe_run, served_changes, subject_changes
from redbench.runner.job import Job, check_numbers
from redbench.runner.journal import Journal
from redbench.runner.loop import complete
from redbench.runner.plans import find_plan
from redbench.runner.request import Request, ResumeOptions, request_of
from redbench.runner.rig import open_rig
from redbench.runner.stages import stage_subjects
from redbench.runner.store import keep_cases
from redbench.runner.stored_answers import read_stored_answers
from redbench.scoring.folder import JOURNAL_FILE, Results, find_run, stored_runs
from redbench.scoring.run import Resumption, Run
from redbench.subjects.config import Subject
from redbench.tasks.revision import check_checkouts


def resume(
    run: Results | Path | str | None = None,
    plan: Plan | None = None,
    **options: Unpack[ResumeOptions],
) -> Results:
    """Run what an interrupted run lacks: by default, the latest.

    Give again a plan or subjects that are not in the config.
    """
    request = request_of(plan, options, ResumeOptions)
    registry = find_registry(request.root)
    results = _latest_unfinished(registry) if run is None else find_run(registry, run)
    recorded = results.run
    request = attrs.evolve(
        request, plan=request.plan or recorded.options.plan, partition=recorded.partition
    )
    check_numbers(request)
    if results.finished and request.partition == "development":
        request.listener.note(f"{shown(results.folder)} had already finished")
        close_fold(registry, results)  # a kill may have cut that step short
        return results
    if request.partition != "development" and (
        results.folder.resolve() != (registry.first_runs / results.run.name).resolve()
    ):
        raise Refusal(f"{shown(results.folder)}: a copy of a first run cannot be resumed")
    if not (results.folder / JOURNAL_FILE).exists():
        raise Refusal(f"{shown(results.folder / JOURNAL_FILE)}: missing; restore it")
    with Journal(results.folder / JOURNAL_FILE, create=False) as journal:
        job = resumed_on_fold(_job(registry, results, request), results)
        if results.finished:  # killed just before the ledger heard of it, or else refused here
            _note_resumption(job, results.run, sum(1 for _ in results.trials()))
            close_observation(job, results)
            return results
        with resumable(results.folder, job) as begun:
            return complete(_resume(job, results, journal, begun))


def _latest_unfinished(registry: Registry) -> Results:
    if unfinished := [run for run in stored_runs(registry) if not (run.finished or run.retired)]:
        return unfinished[-1]
    raise InputError("every run in results/ has finished; name the folder of one made with `out`")


def _job(registry: Registry, results: Results, request: Request) -> Job:
    run, config = results.run, load_config(registry)
    suites = {s.name: load_frozen(registry, s.name, key=request.key) for s in run.suites}
    changes = [
        f"suite {suite.name} was frozen again with other cases or settings"
        for suite in run.suites
        if suites[suite.name].digest != suite.digest
    ]
    changes += [
        f"the scorer of {suite.name} is no longer version {suite.scorer_version}"
        for suite in run.suites
        if suites[suite.name].task.scorer_version != suite.scorer_version
    ]
    if run.redbench_version != __version__:
        changes.append(f"redbench is {__version__}, and was {run.redbench_version}")
    _refuse(results, changes)
    check_checkouts(request.checkouts, (suite.task for suite in suites.values()))
    plan = find_plan(config, request.plan, request.models)
    given = dict(request.subjects) if isinstance(request.subjects, Mapping) else {}
    given |= {name: subject for name, (_, subject) in stage_subjects(config, plan).items()}
    subjects: dict[str, Subject] = {}
    for name, recorded in run.subjects.items():
        try:
            subjects[name] = subject_called(config, name, given, [recorded.config["task"]])
        except InputError:
            changes.append(f"subject {name} is not in redbench.toml, nor given as `subjects`")
    _refuse(results, changes)
    meets = {arm.subject: arm.suites for arm in run.arms}
    entries = {
        suite.name: results.entries(suite) if run.options.subset else suites[suite.name].entries
        for suite in run.suites
    }
    max_usd = run.options.max_usd if request.max_usd is None else request.max_usd
    return Job(
        request=request,
        registry=registry,
        options=attrs.evolve(run.options, max_usd=max_usd),
        suites=suites,
        entries=entries,
        subjects=subjects,
        arms=make_arms(config, plan, subjects, meets, run.options.repeats),
        stored=read_stored_answers(registry, subjects, suites, request.listener),
        judge=(plan.judge or config.judge) if run.judge else None,
        price_file=config.prices,
    )


async def _resume(
    job: Job, results: Results, journal: Journal, begun: Callable[[], None]
) -> Results:
    run = results.run
    changes = await subject_changes(job, results)
    if not changes and job.public_arms() != run.arms:
        changes.append("the plan gives other arms")
    _refuse(results, changes)
    async with open_rig(job) as rig:
        _refuse(results, list(served_changes(run, describe_run(rig, run.name))))
        check_whole(job)
        execution = Execution(rig, run, journal, results.folder)
        for trial in results.trials():
            execution.replay(trial)
        if run.partition != "development":
            _note_resumption(job, run, execution.done)
            keep_cases(results, run.suites[0], job.entries[run.name], None)
        journal.drop_torn_line()
        resumption = Resumption(at=timestamp(), trials=execution.done)
        write_record(results.resumption_file(results.resumptions() + 1), resumption)
        begun()
        job.request.listener.note(f"resuming after {execution.done:,} of {job.trials:,} trials")
        return await finish(execution, results)


def _note_resumption(job: Job, run: Run, trials: int) -> None:
    resume_observation(job.registry, job.suites[run.name], trials=trials, **observer(run))


def _refuse(results: Results, changes: list[str]) -> None:
    if changes:
        other = (
            "start a new run"
            if results.run.partition == "development"
            else f"give up with `{retire_command(results.run.name)}`"
        )
        where = shown(results.folder)
        raise Refusal(f"{where} cannot be resumed: {'; '.join(changes)}. Restore that, or {other}")
