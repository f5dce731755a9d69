"""The claim record: a verdict on one subject as one version, with its evidence."""

from typing import Literal

from attrs import evolve, frozen

from redbench.records.digest import digest
from redbench.records.profile import profile
from redbench.records.values import Figure
from redbench.registry.manifest import Terms
from redbench.scoring.gates import GateCheck
from redbench.scoring.run import RunSubject

ShortfallCode = Literal[
    "version-differs",
    "audit-failed",
    "development-missing",
    "development-failed",
    "development-damaged",
    "training-overlap",
    "held-out-missing",
    "held-out-failed",
    "held-out-unfinished",
    "attempt-elsewhere",
]


@frozen(kw_only=True)
class Result:
    """One subject on one suite, as a run's records have it."""

    run: str  # its folder: from the registry for a first run, from the claim's for a carried one
    scorer_version: int
    trials: int
    failed: int
    checks: tuple[GateCheck, ...]
    metrics: dict[str, Figure]  # those that the gates read, and the task's headline ones
    model_judged: tuple[str, ...]
    problems: tuple[str, ...]  # why it did not pass


@frozen(kw_only=True)
class Development:
    """A suite that was frozen as development for the subject's task."""

    terms: Terms  # with who labelled and reviewed the cases, and whether blind
    result: Result | None  # None if no run counts


@frozen(kw_only=True)
class Attempt:
    """One subject's first run of a held-out suite for the claimed version."""

    suite: str
    terms: Terms | None  # None if the ledger has lost the freeze
    at: str
    run_digest: str
    subject: str
    identity: str
    finished: bool
    passed: bool
    retired: bool
    resumed: int
    near_duplicates: int
    same_subject: bool
    changes: tuple[str, ...]  # the settings and content in which the claimed subject differs
    result: Result | None  # None if the run is unfinished, lost or damaged


@frozen(kw_only=True)
class Disclosure:
    """A retirement that bears on the claimed version."""

    suite: str
    at: str
    reason: str


@frozen
class Shortfall:
    code: ShortfallCode
    text: str


@profile("redbench-claim/1")
@frozen(kw_only=True)
class Claim:
    name: str | None = None  # its folder in results/claims; None if it is not stored
    at: str
    redbench_version: str
    subject: str
    version: str
    ready: bool
    missing: tuple[Shortfall, ...]
    paragraph: str = ""  # Markdown, for release notes
    identity: RunSubject  # the subject as it was in the config
    attempts: tuple[Attempt, ...]
    development: tuple[Development, ...]
    retirements: tuple[Disclosure, ...]
    unobserved: tuple[str, ...]  # held-out suites for this version that had no first run
    removed: tuple[str, ...]  # suites once frozen as development for the task, and since deleted
    ledger: tuple[str, ...]  # the digests of the ledger's tips
    files: dict[str, str]  # the digests of the carried runs, by path from the claim's folder
    digest: str = ""  # of all the rest

    @property
    def content_digest(self) -> str:
        return digest(evolve(self, digest=""))
