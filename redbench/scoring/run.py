"""run.json, which is written before the first trial, and outcome.json, written after the last."""

from collections.abc import Mapping
from typing import Literal

from attrs import Factory, frozen

from redbench.endpoint.prices import Rate
from redbench.records.convert import Json
from redbench.records.digest import digest
from redbench.records.profile import profile
from redbench.registry.suite import Origin, Partition, SuiteSpec
from redbench.scoring.host import Host
from redbench.tasks.task import AnyTask

Stage = Literal["extraction", "retrieval", "answers"]
FoldName = Literal["A", "B"]

FOLD_LABEL = "development, cross-fitted"


@frozen
class Formula:
    """A metric as weights of counts, so that it can be checked once its scorer is gone."""

    numerator: dict[str, float]
    denominator: dict[str, float] | None = None


def formulas_of(task: AnyTask) -> dict[str, Formula]:
    def weights(given: Mapping[str, float]) -> dict[str, float]:
        return {name: float(weight) for name, weight in given.items()}  # as they are read back

    return {
        metric.name: Formula(
            weights(metric.numerator), weights(metric.denominator) if metric.denominator else None
        )
        for metric in task.metrics()
    }


@frozen(kw_only=True)
class RunSuite:
    name: str
    origin: Origin
    partition: Partition
    target_version: str | None = None
    digest: str  # the manifest's frozen digest
    files: dict[str, str] = Factory(dict)  # the digests of what is pinned beside the cases
    cases: int  # in the manifest; a subset run uses fewer
    scorer_version: int
    frozen_scorer_version: int
    spec: SuiteSpec
    judge_prompts: dict[str, str] = Factory(dict)
    formulas: dict[str, Formula] = Factory(dict)  # by accuracy metric


@frozen(kw_only=True)
class Served:
    """An endpoint as the run found it."""

    endpoint: dict[str, Json]
    server: dict[str, Json]  # what it tells of itself
    rates: dict[str, Rate] = Factory(dict)  # by kind of call; an unpriced model has none


@frozen(kw_only=True)
class RunSubject:
    version: str | None = None
    config: dict[str, Json]
    content: dict[str, str]
    served: Served | None = None

    @property
    def digest(self) -> str:
        """The subject's identity."""
        return digest({"config": self.config, "content": self.content})

    @property
    def stored(self) -> bool:
        return "answers" in self.config

    def is_baseline(self, task: AnyTask) -> bool:
        builtin = task.builtins.get(self.config.get("builtin", ""))
        return builtin is not None and builtin.baseline


@frozen(kw_only=True)
class Arm:
    """A subject with one setting of its parameters, and the suites that it meets."""

    subject: str
    params: dict[str, Json] = Factory(dict)
    suites: tuple[str, ...]
    repeats: int
    round: int = 0  # a round ends before the next begins
    below: int | None = None  # the arm with the next lower concurrency
    ablates: int | None = None  # the arm whose oracle must pass first
    stage: Stage | None = None  # in a staged plan
    upstream: int | None = None  # the arm of the stage before, whose answers it is given


@frozen(kw_only=True)
class Fold:
    name: FoldName
    map: str  # the digest of the map of groups to folds
    choice: str | None = None  # on fold B, the declared choice that the run checks


@frozen(kw_only=True)
class Options:
    plan: str | None = None
    repeats: int
    jobs: int
    order_seed: int  # the arms meet each case in turn, in an order drawn from this seed
    seed: int | None = None
    temperature: float | None = None
    max_usd: float | None = None
    subset: bool = False
    fold: Fold | None = None
    rebuild_graphs: bool = False
    keep_folders: bool = False


@frozen(kw_only=True)
class Revision:
    commit: str | None
    dirty: bool


@profile("redbench-run/1")
@frozen(kw_only=True)
class Run:
    name: str
    started_at: str
    partition: Partition
    redbench_version: str
    options: Options
    suites: tuple[RunSuite, ...]
    subjects: dict[str, RunSubject]
    arms: tuple[Arm, ...]
    judge: Served | None = None
    host: Host
    git: Revision | None = None
    rescored_from: str | None = None


@profile("redbench-resumption/1")
@frozen(kw_only=True)
class Resumption:
    at: str
    trials: int  # journalled by then


@frozen
class Problem:
    """Why a run did not pass."""

    subject: str
    text: str


@profile("redbench-outcome/1")
@frozen(kw_only=True)
class Outcome:
    finished_at: str
    passed: bool
    problems: tuple[Problem, ...]
    resumed: int = 0
    changed: dict[str, tuple[str, ...]] = Factory(dict)  # by subject, content edited in mid-run
