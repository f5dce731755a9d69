"""From an answer to the counts that its trial keeps."""

from typing import Any

import attrs

from redbench.records.errors import InputError
from redbench.scoring.trial import Trial, answer_of
from redbench.tasks.bench import Failure
from redbench.tasks.task import AnyTask


def grade(
    task: AnyTask, case: Any, answer: Any, observed: dict[str, Any], failure: Failure | None
) -> dict[str, Any]:
    """Return the fields of a Trial that the scorer decides."""
    try:
        score = task.score(case, answer, observed)
        return {
            "failure": failure,
            "counts": score.counts,
            "slices": score.slices,
            "blank": answer is not None and task.is_blank(case, answer),
            "structure": None if answer is None else task.structure(case, answer),
        }
    except Exception as error:
        if answer is None:  # a scorer that cannot count a miss can give no denominator
            raise
        # The error's text could quote the case.
        failure = Failure("scorer", "exception", type(error).__name__)
        return {"failure": failure, "counts": {}, "slices": {}, "blank": False, "structure": None}


def regrade(task: AnyTask, case: Any, trial: Trial) -> Trial:
    """Return the trial with its counts worked out again from its answer."""
    if trial.skipped:
        return trial
    failure = trial.failure
    if failure is not None and (failure.kind, failure.code) == ("scorer", "exception"):
        failure = None
    try:
        answer = answer_of(task, trial)
    except InputError as error:
        answer, failure = None, malformed(error)
    return attrs.evolve(trial, **grade(task, case, answer, trial.observed, failure))


def malformed(error: InputError) -> Failure:
    return Failure("subject", "malformed", "; ".join(error.problems[:3])[:500])
