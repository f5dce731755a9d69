"""The partition rules, as pure functions of a set of events.

Nothing here depends on the events' order, so merging two ledgers is taking their union. Each
`*_problems` function yields the reasons why a step is refused, and nothing if it is allowed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, TypeVar

from attrs import frozen

from redbench.registry.events import Event, Exposed, Finished, Held, Observed, Resumed, Retired
from redbench.registry.manifest import Terms

E = TypeVar("E", bound=Event)
State = Literal["unobserved", "unfinished", "observed", "retired"]
GUARDED: tuple[State, ...] = ("unobserved", "unfinished")


@frozen
class Hold:
    """A held-out or challenge suite, and all that has happened to it."""

    held: Held
    observations: tuple[Observed, ...]  # more than one only after a merge
    resumptions: tuple[Resumed, ...]
    finishes: tuple[Finished, ...]
    retirements: tuple[Retired, ...]
    state: State
    near_duplicates: int  # accepted at its freeze, and at later development freezes

    @property
    def guarded(self) -> bool:
        """Whether its cases may be neither shown nor run as development."""
        return self.state in GUARDED


class History:
    """Events, indexed for the rules."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.events = sorted(events, key=_place)
        self._about: dict[str, list[Event]] = defaultdict(list)
        for event in self.events:
            self._about[event.frozen_digest].append(event)
        self.holds = {held.frozen_digest: self._hold(held) for held in self.every(Held)}

    def every(self, kind: type[E], frozen_digest: str | None = None) -> tuple[E, ...]:
        events = self.events if frozen_digest is None else self._about.get(frozen_digest, ())
        return tuple(event for event in events if isinstance(event, kind))

    def state(self, frozen_digest: str) -> State:
        if self.every(Retired, frozen_digest):
            return "retired"
        if self.every(Finished, frozen_digest):
            return "observed"
        return "unfinished" if self.every(Observed, frozen_digest) else "unobserved"

    def terms(self, frozen_digest: str) -> Terms | None:
        about = self._about.get(frozen_digest, ())
        return next((event.terms for event in about if isinstance(event, Exposed | Held)), None)

    def disclosed(self) -> set[str]:
        """Return the digests of the events whose loss or damage a retirement has recorded."""
        return {key for event in self.every(Retired) for key in event.lost_events}

    def given_up(self, name: str) -> bool:
        """Return whether a held suite or a claim of this name was retired."""
        if holds := self.holds_named(name):
            return all(hold.state == "retired" for hold in holds)
        return any(
            event.suite == name and not self.every(Exposed, event.frozen_digest)
            for event in self.every(Retired)
        )

    def holds_named(self, suite: str) -> list[Hold]:
        return [hold for hold in self.holds.values() if hold.held.suite.lower() == suite.lower()]

    def holds_guard(self, suite: str) -> bool:
        return any(hold.guarded for hold in self.holds_named(suite))

    def exposed(self, *, apart_from: str | None = None) -> dict[str, str]:
        """Return each exposed input with a suite that exposed it."""
        seen = [hold.held for hold in self.holds.values() if hold.state != "unobserved"]
        events: list[Exposed | Held | Retired] = [*self.every(Retired), *seen, *self.every(Exposed)]
        return _suites_by_input(event for event in events if event.frozen_digest != apart_from)

    def guarded(self) -> dict[str, str]:
        """Return each input that awaits the end of a first run, with its suite."""
        return _suites_by_input(hold.held for hold in self.holds.values() if hold.guarded)

    def _hold(self, held: Held) -> Hold:
        key = held.frozen_digest
        later = sum(event.near_duplicates.get(key, 0) for event in self.every(Exposed))
        return Hold(
            held,
            self.every(Observed, key),
            self.every(Resumed, key),
            self.every(Finished, key),
            self.every(Retired, key),
            self.state(key),
            held.terms.near_duplicates + later,
        )


def tips_of(events: Mapping[str, Event]) -> tuple[str, ...]:
    """Return the digests of the events that no other names as its parent."""
    return tuple(sorted(events.keys() - {key for e in events.values() for key in e.parents}))


def ancestry(events: Mapping[str, Event], tips: Iterable[str]) -> dict[str, Event]:
    """Return the ledger as it was when these were its tips."""
    reached: dict[str, Event] = {}
    waiting = list(tips)
    while waiting:
        if (key := waiting.pop()) in events and key not in reached:
            reached[key] = events[key]
            waiting += events[key].parents
    return reached


def name_problems(history: History, suite: str, *, development: bool) -> Iterator[str]:
    """A held suite is frozen once, and as development only after its first run."""
    for hold in history.holds_named(suite):
        already = f"{suite} is already frozen as {hold.held.terms.partition}"
        if not development:
            yield f"{already}, which happens once; put fresh cases in a suite with a new name"
        elif hold.guarded:
            yield f"{already} and {hold.state}; {_release(hold.held.suite, hold.state)}"


def development_problems(history: History, suite: str, inputs: Mapping[str, str]) -> Iterator[str]:
    """No guarded input is frozen or run as development. `inputs` are keys by case id."""
    guarded = history.guarded()
    for case_id, key in inputs.items():
        if other := guarded.get(key):
            yield (
                f"{suite}: case {case_id} has the input of a case that {other} holds out; remove"
                f" it from {suite}, or run: {retire_command(other)}"
            )


def hold_problems(
    history: History, suite: str, inputs: Mapping[str, str], also_exposed: Mapping[str, str]
) -> Iterator[str]:
    """Only inputs that were never exposed, and are held nowhere else, can be held."""
    exposed, guarded = history.exposed(), history.guarded()
    for case_id, key in inputs.items():
        if other := exposed.get(key) or also_exposed.get(key):
            yield f"{suite}: case {case_id} was already exposed in {other}; remove it"
        elif other := guarded.get(key):
            yield f"{suite}: case {case_id} is already held out in {other}; remove it"


def observation_problems(history: History, suite: str, frozen_digest: str) -> Iterator[str]:
    """A held suite is observed once, and only while all its inputs are unexposed."""
    hold = history.holds.get(frozen_digest)
    if hold is None:
        yield (
            f"{suite}: the ledger has no freeze with this manifest's digest; restore"
            f" manifests/ and results/ledger/ from git, or run: {retire_command(suite)}"
        )
    elif hold.state != "unobserved":
        yield _spent(hold)
    else:
        retire = retire_command(suite)
        for other, count in overlaps(history, hold).items():
            yield f"{suite}: {count:,} of its cases were exposed in {other}; run: {retire}"


def continuation_problems(
    hold: Hold, run_digest: str, subjects: Mapping[str, str] | None = None
) -> Iterator[str]:
    """Only the run that observed a suite resumes or finishes it, and only until it has ended."""
    suite, retire = hold.held.suite, retire_command(hold.held.suite)
    if hold.state != "unfinished":
        yield _spent(hold)
    elif any(seen.run_digest != run_digest for seen in hold.observations):
        yield f"{suite} was observed by another run; resume that one, or run: {retire}"
    elif subjects is not None and any(seen.subjects != subjects for seen in hold.observations):
        yield f"{suite} was observed by other subjects; restore them, or run: {retire}"


def resumption_problems(
    hold: Hold, run_digest: str, subjects: Mapping[str, str], trials: int
) -> Iterator[str]:
    """A journal only grows: a shorter one would give some cases a second try."""
    yield from continuation_problems(hold, run_digest, subjects)
    most = max((resumed.trials for resumed in hold.resumptions), default=0)
    if hold.state == "unfinished" and trials < most:
        yield (
            f"{hold.held.suite}: the journal had {most:,} trials and now has {trials:,};"
            f" restore it, or run: {retire_command(hold.held.suite)}"
        )


def overlaps(history: History, hold: Hold) -> dict[str, int]:
    """Return how many of a held suite's inputs each other suite has exposed."""
    exposed = history.exposed(apart_from=hold.held.frozen_digest)
    counts: dict[str, int] = defaultdict(int)
    for key in hold.held.inputs:
        if key in exposed:
            counts[exposed[key]] += 1
    return dict(counts)


def trespasses(history: History) -> Counter[tuple[str, str]]:
    """Count the inputs that another suite had before a held suite's first run was over.

    The keys are the held suite's frozen digest and the other's name. Only a merge leads here.
    """
    owners: dict[str, list[str]] = defaultdict(list)
    for key, hold in history.holds.items():
        for item in hold.held.inputs:
            owners[item].append(key)
    found: set[tuple[str, str, str]] = set()
    for event in history.events if owners else ():
        if not isinstance(event, Exposed | Held | Retired):
            continue
        other = history.holds[event.frozen_digest] if isinstance(event, Held) else None
        since = (
            min((*other.observations, *other.retirements), key=_when, default=None)
            if other
            else event
        )
        for item in owners.keys() & event.inputs:
            for key in owners[item]:
                end = min(history.holds[key].finishes, key=_when, default=None)
                early = end is None or (since is not None and _when(since) <= _when(end))
                if early and key != event.frozen_digest:
                    found.add((key, event.suite, item))
    return Counter((key, suite) for key, suite, _ in found)


def retire_command(name: str | None) -> str:
    return f"redbench retire {name or 'SUITE'} --reason TEXT"


def _place(event: Event) -> tuple[object, ...]:
    """Two branches can write in the same second, and a claim must list their events alike."""
    detail = getattr(event, "run_digest", None) or getattr(event, "reason", "")
    return event.number, event.at, event.suite, event.frozen_digest, detail


def _when(event: Event) -> tuple[str, int]:
    return event.at, event.number


def _suites_by_input(events: Iterable[Exposed | Held | Retired]) -> dict[str, str]:
    suites: dict[str, str] = {}
    for event in events:
        suites.update(dict.fromkeys(event.inputs, event.suite))
    return suites


def _spent(hold: Hold) -> str:
    suite = hold.held.suite
    if hold.state == "unobserved":
        return f"{suite} has not been observed; {_release(suite, hold.state)}"
    if hold.state == "unfinished":
        return f"{suite} was already observed, by an unfinished run; {_release(suite, hold.state)}"
    last = (hold.retirements or hold.finishes)[0]
    return (
        f"{suite} was already {hold.state} at {last.at}, so its cases are development now;"
        " freeze fresh cases for another first run"
    )


def _release(suite: str, state: State) -> str:
    if state == "unfinished":
        return f"run: redbench run --resume results/first-run/{suite}, or: {retire_command(suite)}"
    return f"give it its first run, or run: {retire_command(suite)}"
