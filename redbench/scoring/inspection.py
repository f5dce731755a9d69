"""One case of a run, with what each trial made of it."""

from collections.abc import Iterator

from attrs import frozen

from redbench.records.errors import InputError, choices
from redbench.registry.suite import make_task
from redbench.scoring.folder import Results
from redbench.scoring.trial import Trial, answer_of
from redbench.tasks.task import Explanation


@frozen
class Explained:
    trial: Trial
    explanation: Explanation


def explain(results: Results, case: str | None = None) -> Iterator[Explained]:
    """Yield the trials of one case, named as ID or SUITE/ID, or else of every case."""
    results.require_finished()
    names = {(s, i): (i, f"{s}/{i}") for s, cases in results.cases.items() for i in cases}
    wanted = {key for key, spellings in names.items() if case is None or case in spellings}
    if not wanted:
        ids = [case_id for _, case_id in names]
        mend = choices(str(case), ids) if len(ids) <= 20 else f"its ids are like {ids[0]!r}"
        raise InputError(f"--case: this run has no case {case!r}; {mend}")
    tasks = {suite.name: make_task(suite.spec) for suite in results.run.suites}
    for trial in results.trials():
        if (trial.suite, trial.case) in wanted:
            task, gold = tasks[trial.suite], results.cases[trial.suite][trial.case]
            yield Explained(trial, task.explain(gold, answer_of(task, trial), trial.observed))
