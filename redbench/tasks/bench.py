"""What the runner lends a task for one trial, and what a subject sends back."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from attrs import Factory, frozen

if TYPE_CHECKING:
    from redbench.endpoint.meter import Meter


@frozen
class Failure:
    """Why a trial has no answer, and whose fault that is."""

    kind: Literal["subject", "transport", "scorer"]
    code: str  # such as exception, crash, timeout, flood, malformed, truncated, missing
    message: str


class TrialFailed(Exception):
    """Ends one trial as a failure."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure


@frozen
class Event:
    """Progress that a subject reported, `at_s` seconds after it was asked.

    The field `phase` starts a named phase. Tasks give other fields their meaning.
    """

    at_s: float
    fields: dict[str, Any]


@frozen
class Interrupt:
    """Send `signal` to the subject at the first event for which `when` holds."""

    signal: int
    when: Callable[[Event], bool]


@frozen(kw_only=True)
class Reply:
    """The outcome of one request. What was not measured is None."""

    answer: Any = None
    failure: Failure | None = None
    wall_s: float | None = None
    cpu_s: float | None = None
    max_rss_bytes: int | None = None
    events: tuple[Event, ...] = ()
    loaded: dict[str, str] = Factory(dict)  # content that the subject first loaded in this request
    interrupted: bool = False  # the requested signal was sent
    shutdown_s: float | None = None  # from the answer to the end of a fresh process
    host: str | None = None  # the kind of machine that answered, if not this one
    leftovers: int = 0  # processes that outlived a fresh process, and were killed


@frozen(kw_only=True)
class Workspace:
    """Where a task finds what its cases refer to, such as a corpus."""

    root: Path  # the registry
    folder: Path  # the suite
    cache: Path  # kept between runs, outside the registry
    checkouts: Mapping[str, Path] = Factory(dict)  # local clones, by repository id
    prepare: bool = False  # whether repositories may be fetched into the cache
    live: bool = True  # False if every subject is stored answers, which need no corpus


class Bench(Protocol):
    """One trial's access to its subject."""

    arm: int  # tells the arms of a run apart
    observed: dict[str, Any]  # JSON facts that the task establishes; journalled, given to `score`

    @property
    def folder(self) -> Path:
        """An empty folder for this trial alone, made on first use and removed afterwards."""

    @property
    def is_fed(self) -> bool:
        """Whether an earlier stage's answer takes the place of the request's `context`."""

    @property
    def judge(self) -> "Meter | None":
        """The judge's endpoint, metered apart from the subject's, if the run has one."""

    async def ask(
        self,
        request: dict[str, Any],
        *,
        cwd: Path | None = None,
        fresh: bool = False,
        interrupt: Interrupt | None = None,
        within: Path | None = None,
    ) -> Reply:
        """Send a request, with the arm's `params` added.

        `fresh` uses a new process that ends after its answer. A failure raises TrialFailed,
        unless the requested interrupt caused it. The trial's time is that of all its replies.
        Paths into the folder `within` come back relative to it, in the answer and the events.
        """

    async def warm_up(self, request: dict[str, Any]) -> None:
        """Send a request whose time is kept out of the trial's, as the sample `warm_up_s`.

        An `ask` that follows at once goes to the same process. Model calls count as the trial's.
        """

    async def check(self, argv: tuple[str, ...], cwd: Path, timeout_s: float) -> int | None:
        """Run a case's own command, untimed. Return its exit code, or None after a timeout."""
