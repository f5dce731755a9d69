"""The events of the ledger."""

from typing import ClassVar

from attrs import Factory, frozen

from redbench.records.profile import profile
from redbench.registry.manifest import Terms


@frozen(kw_only=True)
class Event:
    kind: ClassVar[str]

    suite: str
    frozen_digest: str
    # The ledger fills these in. `number` is one more than the highest among the parents.
    number: int = 0
    at: str = ""
    parents: tuple[str, ...] = ()


@profile("redbench-event-exposed/1")
@frozen(kw_only=True)
class Exposed(Event):
    """A suite was frozen as development."""

    kind = "exposed"

    terms: Terms
    near_duplicates: dict[str, int] = Factory(dict)  # accepted, by the held suite's frozen digest
    inputs: tuple[str, ...] = ()  # those that no earlier revision exposed


@profile("redbench-event-held/1")
@frozen(kw_only=True)
class Held(Event):
    """A suite was frozen as held-out or challenge."""

    kind = "held"

    terms: Terms
    inputs: tuple[str, ...]


@profile("redbench-event-observed/1")
@frozen(kw_only=True)
class Observed(Event):
    """A first run was about to show the cases to these subjects."""

    kind = "observed"

    run_digest: str
    subjects: dict[str, str]  # identity digests by name
    scorer_version: int  # the one that ran, which may be later than the pinned one


@profile("redbench-event-resumed/1")
@frozen(kw_only=True)
class Resumed(Event):
    kind = "resumed"

    run_digest: str
    trials: int  # journalled by then


@profile("redbench-event-finished/1")
@frozen(kw_only=True)
class Finished(Event):
    kind = "finished"

    run_digest: str
    files: dict[str, str]  # digests by name within the first run's folder
    passed: dict[str, bool]  # by subject


@profile("redbench-event-retired/1")
@frozen(kw_only=True)
class Retired(Event):
    """A suite was read, abandoned or damaged."""

    kind = "retired"

    reason: str
    target_version: str | None = None
    lost_events: tuple[str, ...] = ()  # damaged or missing by then, and hereby disclosed
    inputs: tuple[str, ...] = ()  # in its folder by then, beyond the frozen ones


EVENT_TYPES: dict[str, type[Event]] = {
    cls.kind: cls for cls in (Exposed, Held, Observed, Resumed, Finished, Retired)
}
