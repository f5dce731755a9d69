"""A trial: one arm on one case, once. Every record is derived from these."""

from typing import Any

from attrs import Factory, frozen

from redbench.endpoint.call import Call
from redbench.records.convert import Json, parse
from redbench.records.profile import profile
from redbench.tasks.bench import Event, Failure
from redbench.tasks.task import AnyTask, Counts

TrialKey = tuple[int, str, str, int]


@profile("redbench-trial/1")
@frozen(kw_only=True)
class Trial:
    """One line of trials.jsonl."""

    position: int  # in the run's order
    arm: int
    subject: str
    suite: str
    case: str
    repeat: int
    skipped: str | None = None  # why it was not attempted
    failure: Failure | None = None
    answer: Json = None
    observed: dict[str, Json] = Factory(dict)
    blank: bool = False  # empty, although something was to be found
    reused: bool = False  # from an earlier run or the subject's cache: no sample, and no repeat
    counts: Counts = Factory(dict)
    slices: dict[str, Counts] = Factory(dict)
    structure: Counts | None = None
    wall_s: float | None = None
    cpu_s: float | None = None
    max_rss_bytes: int | None = None
    events: tuple[Event, ...] = ()
    samples: dict[str, list[float]] = Factory(dict)
    calls: tuple[Call, ...] = ()
    judge_calls: tuple[Call, ...] = ()
    loaded: dict[str, str] = Factory(dict)  # content that the subject loaded after its warm-up
    host: str | None = None  # where it ran, if not on the run's host

    @property
    def key(self) -> TrialKey:
        return self.arm, self.suite, self.case, self.repeat

    @property
    def subject_failed(self) -> bool:
        """Whether there is no answer to score. A scorer's failure leaves the answer standing."""
        return self.failure is not None and self.failure.kind != "scorer"

    @property
    def timed(self) -> bool:
        """Whether it gives a speed sample."""
        return not (self.wall_s is None or self.subject_failed or self.blank or self.reused)

    @property
    def cached(self) -> bool:
        """Whether the server took part of a prompt from its cache."""
        return any(call.cached_tokens for call in self.calls)


def parse_answer(task: AnyTask, raw: Any) -> Any:
    return parse(task.answer_type, raw, "answer", ignore_unknown=True)


def answer_of(task: AnyTask, trial: Trial) -> Any:
    """Return the trial's answer as the task's type, or None if it has none."""
    if trial.skipped or trial.subject_failed:
        return None
    return parse_answer(task, trial.answer)
