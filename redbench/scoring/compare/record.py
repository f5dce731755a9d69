"""The comparison record. Every difference is second minus first."""

from typing import Literal

from attrs import Factory, frozen

from redbench.records.convert import Json
from redbench.records.profile import profile
from redbench.records.values import NotObserved
from redbench.registry.suite import Partition
from redbench.scoring.run import FoldName
from redbench.tasks.registration import Reading
from redbench.tasks.task import Check

Verdict = Literal["better", "worse", "inconclusive"]

FAILED_SHARE = "failed_share"
P95 = "@p95"  # ends the name of a time's 95th percentile; the bare name is its median


@frozen
class Ratio:
    """Second over first."""

    value: float
    low: float | None
    high: float | None


@frozen(kw_only=True)
class Change:
    """One metric on two sides. Where there is no interval, `reason` says why."""

    first: float
    second: float
    difference: float
    low: float | None
    high: float | None
    verdict: Verdict
    n: int
    method: str
    reason: str | None = None
    detectable: float | None = None
    cases_needed: int | None = None  # to detect the comparison's `wanted`
    ratio: Ratio | None = None  # times and memory: `low` and `high` are its ends, in units of first
    against: str | None = None  # the strongest baseline in this cell


Changes = dict[str, Change | NotObserved]


def verdict_of(low: float | None, high: float | None, higher_is_better: bool) -> Verdict:
    if low is None or high is None or low <= 0 <= high:
        return "inconclusive"
    return "better" if (low > 0) == higher_is_better else "worse"


@frozen(kw_only=True)
class Side:
    run: str
    label: str
    subject: str | None = None
    arm: int | None = None
    params: dict[str, Json] = Factory(dict)
    trials: int
    failed: int


@frozen
class CaseChange:
    """The first headline metric in which a case differs. None is 0/0."""

    case: str
    metric: str
    first: float | None
    second: float | None


@frozen(kw_only=True)
class SpeedVerdict:
    verdict: Literal["faster", "slower", "inconclusive", "refused", "not_observed"]
    metric: str | None = None
    reasons: tuple[str, ...] = ()  # why there is no verdict, or what qualifies it
    p95_ratios: dict[str, float] = Factory(dict)  # by repository or corpus


@frozen
class Optimisation:
    """Whether a faster ingestion lost nothing."""

    verdict: Literal["accepted", "rejected", "inconclusive"]
    checks: tuple[Check, ...]


@frozen
class Registered:
    """How a paired trial reads by its own rule: always of the treatment against the control."""

    control: str
    treatment: str
    reading: Reading
    reason: str


@frozen(kw_only=True)
class ComparisonRow:
    """Two arms on one suite, or two workloads in one phase."""

    suite: str | None = None
    partition: Partition | None = None
    target_version: str | None = None
    fold: FoldName | None = None
    phase: str | None = None
    first: Side
    second: Side
    cases: int | None = None
    comparisons: int  # that share the 5% of error
    metrics: Changes
    headline: tuple[str, ...] = ()  # of accuracy; the first one ranks
    model_judged: tuple[str, ...] = ()
    better: tuple[CaseChange, ...] = ()
    worse: tuple[CaseChange, ...] = ()
    speed: SpeedVerdict
    optimisation: Optimisation | None = None
    registered: Registered | None = None
    regressions: tuple[str, ...] = ()


@frozen(kw_only=True)
class Standing:
    """One arm against the strongest built-in baseline in each cell: `better` beats it."""

    suite: str
    second: Side
    metrics: dict[str, Change]
    slices: dict[str, dict[str, Change]] = Factory(dict)


@profile("redbench-comparison/1")
@frozen(kw_only=True)
class Comparison:
    rows: tuple[ComparisonRow, ...]
    baselines: tuple[Standing, ...] = ()
    left_out: tuple[str, ...] = ()
    wanted: float | None = None

    @property
    def regressed(self) -> bool:
        return any(row.regressions for row in self.rows)
