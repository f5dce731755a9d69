"""What a run would take, worked out without starting a subject or calling a model."""

from collections.abc import Iterator, Sequence
from typing import Unpack

from attrs import frozen

from redbench.endpoint.config import Endpoint
from redbench.records.convert import Json
from redbench.records.profile import profile
from redbench.records.values import NotObserved, Value
from redbench.runner.config import Plan
from redbench.runner.first_run import check_first_run
from redbench.runner.job import Job, resolve
from redbench.runner.request import RunOptions, request_of
from redbench.scoring.labels import arm_labels
from redbench.scoring.run import Arm
from redbench.subjects.builtin import builtin_of, for_one_arm

_NAMES = ("calls", "input_tokens", "max_output_tokens", "usd_low", "usd_high")


@frozen(kw_only=True)
class ForecastRow:
    """The low price allows for no output, and the high one for every reply at its token limit."""

    suite: str
    subject: str
    label: str
    params: dict[str, Json]
    stage: str  # the task, the stage of a staged plan, or "judge"
    trials: int
    metrics: dict[str, Value | NotObserved]


@profile("redbench-estimate/1")
@frozen
class Forecast:
    rows: tuple[ForecastRow, ...]


def estimate(plan: str | Plan | None = None, **options: Unpack[RunOptions]) -> Forecast:
    """Return the trials, model calls, tokens and price range of the same call to `run`."""
    job = resolve(request_of(plan, options, RunOptions))
    if job.request.partition != "development":
        check_first_run(job)
    return Forecast(tuple(forecast_rows(job)))


def forecast_rows(job: Job) -> Iterator[ForecastRow]:
    public = job.public_arms()
    for arm, told, label in zip(job.arms, public, arm_labels(public), strict=True):
        for name in arm.suites:
            task, entries = job.suites[name].task, job.entries[name]
            stages = {arm.stage or task.name: _subject_metrics(job, arm, name)}
            if job.judge is not None and arm.stage != "retrieval":
                staged = arm.upstream is not None
                if calls := [c for e in entries for c in task.estimate_judge(e.case, staged)]:
                    stages["judge"] = _priced(job, job.judge, calls, arm.repeats)
            for stage, metrics in stages.items():
                yield ForecastRow(
                    suite=name,
                    subject=arm.subject,
                    label=label,
                    params=told.params,
                    stage=stage,
                    trials=len(entries) * arm.repeats,
                    metrics=metrics,
                )


def _subject_metrics(job: Job, arm: Arm, suite: str) -> dict[str, Value | NotObserved]:
    subject, task = job.subjects[arm.subject], job.suites[suite].task
    builtin = builtin_of(subject)
    if subject.answers or (builtin is not None and subject.endpoint is None):
        return dict.fromkeys(_NAMES, Value(0))
    if builtin is None or builtin.estimate is None or subject.endpoint is None:
        where = "" if job.request.partition == "development" else " on a development suite"
        unknown = NotObserved(f"the subject decides its own calls; try it with --limit 5{where}")
        return dict.fromkeys(_NAMES, unknown)
    calls_for = for_one_arm(builtin.estimate)
    requests = (task.request(entry.case) | {"params": arm.params} for entry in job.entries[suite])
    calls = [call for request in requests for call in calls_for(request)]
    return _priced(job, subject.endpoint, calls, arm.repeats)


def _priced(
    job: Job, endpoint: Endpoint, calls: Sequence[tuple[int, int]], repeats: int
) -> dict[str, Value | NotObserved]:
    sent, most = (repeats * sum(call[side] for call in calls) for side in (0, 1))
    rate = job.prices().rate(endpoint, endpoint.model or endpoint.embedding_model or "")
    unpriced = NotObserved("the model has no price; add it to the price file")
    prices = [unpriced if rate is None else Value(rate.usd(sent, output)) for output in (0, most)]
    figures = [Value(repeats * len(calls)), Value(sent), Value(most), *prices]
    return dict(zip(_NAMES, figures, strict=True))
