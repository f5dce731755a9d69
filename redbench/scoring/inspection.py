"""What of a run may be looked at, and one case with what each trial made of it."""

from collections.abc import Iterator

from attrs import frozen

from redbench.records.digest import digest
from redbench.records.errors import InputError, Refusal, choices
from redbench.records.reading import shown
from redbench.registry.events import Finished
from redbench.registry.suite import make_task
from redbench.scoring.folder import Results
from redbench.scoring.trial import Trial, answer_of
from redbench.tasks.task import Explanation


@frozen
class Explained:
    trial: Trial
    explanation: Explanation


def disclosed(results: Results) -> bool:
    """Return whether anything of a run may be shown: of a first run, only once it has ended."""
    run = results.run
    if run.partition == "development":
        return results.finished or not (run.options.fold and run.options.fold.choice)
    if not results.finished or (history := results.history()) is None:
        return results.finished
    # A kill can fall between the outcome and the ledger's event, and the cases are then still held.
    return any(event.run_digest == digest(run) for event in history.every(Finished))


def require_disclosed(results: Results) -> None:
    if not disclosed(results):
        results.require_finished()
        results.refuse_if_retired()
        where = shown(results.folder)
        raise Refusal(
            f"{where}: the ledger lacks the end of this first run; restore results/ledger from"
            f" git, or run `redbench run --resume {where}`"
        )


def explain(results: Results, case: str | None = None) -> Iterator[Explained]:
    """Yield the trials of one case, named as ID or SUITE/ID, or else of every case."""
    results.require_finished()
    require_disclosed(results)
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
