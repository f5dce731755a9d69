"""An ingestion case, what a subject answers, and what redbench keeps of each phase."""

from typing import Literal

from attrs import Factory, frozen

from redbench.tasks.task import Case, Settings

Gate = Literal["restart", "term", "kill"]
Mode = Literal["keyword", "semantic", "hybrid"]

GATES: tuple[Gate, ...] = ("restart", "term", "kill")
MODES: tuple[Mode, ...] = ("keyword", "semantic", "hybrid")
MAX_DOCUMENTS = 100_000
MIN_DOCUMENT_BYTES, MAX_DOCUMENT_BYTES = 100, 2**20
MAX_CORPUS_BYTES = 256 * 2**20
MAX_NAMES = 32
DECISION_DOCUMENTS, DECISION_BYTES, DECISION_REPEATS = 100, 8192, 3


@frozen(kw_only=True)
class IngestionSettings(Settings):
    tier: Literal["smoke", "decision"] = "decision"


@frozen(kw_only=True)
class IngestionCase(Case):
    seed: int
    documents: int
    document_bytes: int
    fingerprint: str | None = None  # freezing requires it, and says what it is
    gates: tuple[Gate, ...] = GATES
    features: tuple[str, ...] = ()  # those that a subject must declare
    allowed_files: tuple[str, ...] = ()  # globs for lock files that a store rightly keeps

    def __attrs_post_init__(self) -> None:
        if not 2 <= self.documents <= MAX_DOCUMENTS:
            raise ValueError(f"documents: expected 2 to {MAX_DOCUMENTS:,}")
        if not MIN_DOCUMENT_BYTES <= self.document_bytes <= MAX_DOCUMENT_BYTES:
            sizes = f"{MIN_DOCUMENT_BYTES} to {MAX_DOCUMENT_BYTES:,}"
            raise ValueError(f"document_bytes: expected {sizes}")
        if self.documents * self.document_bytes > MAX_CORPUS_BYTES:
            limit = f"{MAX_CORPUS_BYTES >> 20} MiB"
            raise ValueError(f"documents: the corpus is over {limit}; use fewer or smaller ones")


@frozen(kw_only=True)
class Queue:
    pending: int | None = None
    dropped: int | None = None
    peak: int | None = None


@frozen(kw_only=True)
class Report:
    """A subject's answer to one phase. None is missing evidence."""

    model: str | None = None
    recipe: str | None = None
    features: tuple[str, ...] | None = None
    dimensions: int | None = None
    work: dict[str, int] = Factory(dict)  # what this process did, by stage
    expected: dict[str, int] = Factory(dict)  # read only for stages that redbench does not know
    queues: dict[str, Queue] | None = None
    probes: dict[str, tuple[tuple[str, ...], ...]] = Factory(dict)

    def __attrs_post_init__(self) -> None:
        for field in ("features", "work", "expected", "queues"):
            if len(getattr(self, field) or ()) > MAX_NAMES:
                raise ValueError(f"{field}: over {MAX_NAMES} names; report fewer")
        if any(count < 0 for count in self.work.values()):
            raise ValueError("work: expected counts from 0 up")


@frozen
class Flaw:
    """How often one thing is wrong, and where first."""

    count: int
    first: str


@frozen(kw_only=True)
class Evidence:
    """What one finished phase left. It is journalled, so it holds no text and no vector."""

    report: Report  # without its probes
    chunks: int
    vectors: int
    flaws: dict[str, Flaw] = Factory(dict)  # by the name of the check
    fingerprints: dict[str, str]
    store_bytes: int


@frozen(kw_only=True)
class Interruption:
    signalled: bool
    stopped: bool = True  # False if it ran on until its timeout
    acknowledged: int = 0  # documents that it had reported as stored


@frozen(kw_only=True)
class Breakdown:
    """The phase that ended a trial early."""

    phase: str
    status: Literal["FAIL", "INCOMPLETE"]
    message: str


@frozen(kw_only=True)
class Observed:
    # By phase: initial, reopen and replay; and the resume after each of term and kill.
    phases: dict[str, Evidence] = Factory(dict)
    interruptions: dict[str, Interruption] = Factory(dict)
    breakdown: Breakdown | None = None


@frozen(kw_only=True)
class Ingested:
    """The answer of a trial that passed its own checks."""

    steps: tuple[str, ...]  # the name of each reply
    reported_progress: bool
    fingerprints: dict[str, str]
    store_bytes: int
    queue_peaks: dict[str, int] = Factory(dict)
