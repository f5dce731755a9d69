"""Deriving records again from stored trials, into a new folder."""

from pathlib import Path

import attrs

from redbench.records.errors import Refusal
from redbench.records.profile import write_record
from redbench.records.text import timestamp
from redbench.records.version import __version__
from redbench.records.writing import new_folder
from redbench.registry.frozen import load_frozen
from redbench.registry.layout import Registry, find_registry
from redbench.registry.suite import Entry, make_task
from redbench.runner.journal import Journal
from redbench.runner.store import (
    development_folder,
    folder_taken,
    keep_cases,
    new_run_name,
    write_records,
)
from redbench.scoring.folder import JOURNAL_FILE, RUN_FILE, Results, find_run
from redbench.scoring.grading import regrade
from redbench.scoring.run import RunSuite, formulas_of
from redbench.scoring.scoreboard import Scoreboard


def rescore(
    run: Results | Path | str,
    *,
    current_gold: bool = False,
    out: Path | str | None = None,
    root: Path | str | None = None,
) -> Results:
    """Score a run's stored answers with today's scorer. No subject runs.

    `current_gold` uses the suites as they are frozen now, to see the effect of a mended label.
    """
    registry = find_registry(root)
    source = find_run(registry, run)
    source.require_finished()
    suites, entries = [], {}
    for suite in source.run.suites:
        entries[suite.name] = source.entries(suite)
        if current_gold:
            suite, entries[suite.name] = _with_current_gold(registry, suite, entries[suite.name])
        task = make_task(suite.spec)
        suite = attrs.evolve(suite, scorer_version=task.scorer_version, formulas=formulas_of(task))
        # Only the first run itself is held-out evidence.
        suites.append(attrs.evolve(suite, partition="development"))
    described = attrs.evolve(
        source.run,
        name=new_run_name(),
        partition="development",
        redbench_version=__version__,
        suites=tuple(suites),
        rescored_from=source.run.name,
    )
    tasks = {suite.name: make_task(suite.spec) for suite in suites}
    cases = {name: {entry.id: entry.case for entry in kept} for name, kept in entries.items()}
    scoreboard = Scoreboard(described, cases)
    folder = development_folder(registry, out, described.name)
    try:
        with new_folder(folder) as draft, Journal(draft / JOURNAL_FILE, create=True) as journal:
            write_record(draft / RUN_FILE, described)
            for suite in suites:
                keep_cases(Results(draft), suite, entries[suite.name], None)
            for trial in source.trials():
                regraded = regrade(tasks[trial.suite], cases[trial.suite][trial.case], trial)
                journal.append(regraded)
                scoreboard.replay(regraded)
            journal.sync()
            records = scoreboard.records()
            problems = scoreboard.problems(records, source.outcome.changed)
            outcome = attrs.evolve(
                source.outcome, finished_at=timestamp(), passed=not problems, problems=problems
            )
            write_records(draft, records, outcome)
    except FileExistsError:
        raise folder_taken(folder) from None
    return Results(folder)


def _with_current_gold(
    registry: Registry, suite: RunSuite, kept: list[Entry]
) -> tuple[RunSuite, list[Entry]]:
    frozen, then = load_frozen(registry, suite.name), make_task(suite.spec)
    now = {entry.id: entry for entry in frozen.entries}
    stale = [
        entry.id
        for entry in kept
        if entry.id not in now
        or then.request(entry.case) != frozen.task.request(now[entry.id].case)
    ]
    if stale:
        raise Refusal(
            f"suite {suite.name}: the input of {', '.join(stale[:5])} has changed or is gone,"
            " so the stored answers do not apply; run the subject again"
        )
    if suite.judge_prompts and any(entry.digest != now[entry.id].digest for entry in kept):
        raise Refusal(f"suite {suite.name}: the judge's verdicts are on the old gold; run it again")
    current = attrs.evolve(
        suite,
        digest=frozen.digest,
        files=frozen.manifest.files,
        cases=len(now),
        spec=frozen.spec,
        frozen_scorer_version=frozen.scorer_version,
    )
    return current, [now[entry.id] for entry in kept]
