"""The ledger on disk: in the registry, mirrored in git's common directory, and in git's history."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

import orjson
from attrs import evolve, frozen

from redbench.records.digest import canonical, digest_bytes
from redbench.records.errors import InputError
from redbench.records.git import blobs, changes, git
from redbench.records.profile import dump_record, json_bytes, parse_record
from redbench.records.text import timestamp
from redbench.records.writing import locked, replace_file, write_once
from redbench.registry.events import EVENT_TYPES, Event, Exposed, Held
from redbench.registry.layout import SUITE_NAME, Registry
from redbench.registry.rules import History, ancestry, retire_command, tips_of

E = TypeVar("E", bound=Event)

EVENT_FILE = re.compile(rf"\d+-({'|'.join(EVENT_TYPES)})-({SUITE_NAME})-([0-9a-f]{{64}})\.json")


@frozen
class Fault:
    kind: Literal["event-edited", "event-missing"]
    event: str  # its digest
    suite: str | None  # unknown for a missing parent
    message: str


@frozen
class Ledger:
    """The sound events by digest, and what is wrong with the others."""

    events: dict[str, Event]
    faults: tuple[Fault, ...]


def read_ledger(registry: Registry, *, exposures: bool = True) -> Ledger:
    """Read the registry's own ledger, as a new clone would see it.

    Without `exposures`, development freezes stay unread and gaps are not looked for.
    """
    events: dict[str, Event] = {}
    faults: dict[str, Fault] = {}
    for path in sorted(registry.ledger.glob("*.json")):
        named = EVENT_FILE.fullmatch(path.name)
        if named and (exposures or named[1] != Exposed.kind):
            if event := decode_event(path.name, path.read_bytes()):
                events[named[3]] = event
            else:
                message = f"results/ledger/{path.name} was edited; restore it from git"
                faults[named[3]] = Fault("event-edited", named[3], named[2], message)
    if exposures:
        for key, event in events.items():
            for parent in set(event.parents) - events.keys() - faults.keys():
                message = (
                    f"results/ledger lacks event {parent[:12]}, a parent of"
                    f" {event_file_name(key, event)}; restore it from git"
                )
                faults[parent] = Fault("event-missing", parent, None, message)
    return Ledger(events, tuple(faults.values()))


class Archive:
    """All events that can be found: in the registry, in the mirror, or in any commit."""

    def __init__(self, registry: Registry, *, exposures: bool = True) -> None:
        self.registry = registry
        self._exposures = exposures
        self.mirror = mirror_folder(registry)
        self.ledger = read_ledger(registry, exposures=exposures)
        self.local = self.ledger.events
        self.events = dict(self.local)
        self.only_mirrored: set[str] = set()
        if self.mirror:
            self.events |= _decoded(self._committed())
            mirrored = self._mirrored(self.mirror)
            self.events |= mirrored
            self.only_mirrored = set(mirrored)
            for other in sorted(set(self.mirror.parent.glob("ledger*")) - {self.mirror}):
                self._take_spent(self._mirrored(other))

    @property
    def history(self) -> History:
        return History(self.events.values())

    def losses(self) -> list[Fault]:
        """Return the faults that no copy makes up for, and that no retirement has disclosed."""
        known = self.events.keys() | self.history.disclosed()
        return [fault for fault in self.ledger.faults if fault.event not in known]

    def loss_problems(self) -> Iterator[str]:
        for fault in self.losses():
            yield f"{fault.message}, or run: {retire_command(fault.suite)}"

    def append(self, event: E) -> tuple[str, E]:
        """Write an event durably, after all the local tips. Call it in `locked_archive`."""
        self.adopt(event.suite)
        tips = tips_of(self.local)
        number = 1 + max((self.local[tip].number for tip in tips), default=0)
        event = evolve(event, number=number, at=timestamp(), parents=tips)
        plain = dump_record(event)
        key = digest_bytes(canonical(plain))
        self.events[key] = self.local[key] = event
        try:
            self._update_mirror()
        except OSError:
            if not isinstance(event, Exposed | Held):  # a read-only .git stops no freeze
                raise
        write_once(self.registry.ledger / event_file_name(key, event), json_bytes(plain))
        return key, event

    def adopt(self, suite: str) -> bool:
        """Copy a held suite's events and their ancestors into the registry; say if any lacked."""
        before = len(self.local)
        own = [
            key
            for key, event in self.events.items()
            if event.suite == suite and not isinstance(event, Exposed)
        ]
        reached = ancestry(self.events, own).keys()
        for key in sorted(reached - self.local.keys(), key=lambda key: self.events[key].number):
            self.local[key] = self.events[key]
            self._copy(key, self.registry.ledger)
        return len(self.local) > before

    def latest(self, frozen_digest: str) -> str:
        """Return the digest of the last event about a frozen suite."""
        about = [key for key, event in self.events.items() if event.frozen_digest == frozen_digest]
        return max(about, key=lambda key: (self.events[key].number, key))

    def _update_mirror(self) -> None:
        if self.mirror:
            for key, event in self.local.items():
                if not (self.mirror / event_file_name(key, event)).exists():
                    self._copy(key, self.mirror)

    def _copy(self, key: str, folder: Path) -> None:
        # The name holds the digest, so only a damaged copy can ever be replaced.
        event = self.events[key]
        replace_file(folder / event_file_name(key, event), json_bytes(dump_record(event)))

    def _wanted(self, name: str) -> bool:
        named = EVENT_FILE.fullmatch(name)
        if not named or named[3] in self.events:
            return False
        return self._exposures or named[1] != Exposed.kind

    def _mirrored(self, folder: Path) -> dict[str, Event]:
        paths = (path for path in folder.glob("*.json") if self._wanted(path.name))
        return _decoded((path.name, path.read_bytes()) for path in paths)

    def _take_spent(self, theirs: dict[str, Event]) -> None:
        """Take what became of our held suites in another folder, before a move or after a copy."""
        held = {event.frozen_digest for event in self.events.values() if isinstance(event, Held)}
        spent = [
            k for k, e in theirs.items() if e.frozen_digest in held and not isinstance(e, Held)
        ]
        self.events |= ancestry(theirs, spent)

    def _committed(self) -> Iterator[tuple[str, bytes]]:
        root = self.registry.root
        written = (c for c in changes(root, "--all", "results/ledger") or () if c.status != "D")
        files = {(change.path.rpartition("/")[2], change.new) for change in written}
        wanted = [(name, blob) for name, blob in files if self._wanted(name)]
        content = blobs(root, (blob for _, blob in wanted))
        return ((name, content[blob]) for name, blob in wanted if blob in content)


@contextmanager
def locked_archive(registry: Registry) -> Iterator[Archive]:
    """Keep out every other writer, in every worktree. The lock ends with its process."""
    mirror = mirror_folder(registry)
    with locked(mirror.parents[1] if mirror else registry.root):
        yield Archive(registry)


def mirror_folder(registry: Registry) -> Path | None:
    """Return the folder that no checkout, reset or clean touches. There is none without git."""
    output = git(registry.root, "rev-parse", "--git-common-dir", "--show-prefix")
    if output is None:
        return None
    common, _, prefix = output.partition("\n")
    name = f"ledger-{digest_bytes(prefix.encode())[:12]}" if prefix else "ledger"
    return (registry.root / common).resolve() / "redbench" / name


def event_file_name(key: str, event: Event) -> str:
    return f"{event.number:04}-{event.kind}-{event.suite}-{key}.json"


def _decoded(files: Iterable[tuple[str, bytes]]) -> dict[str, Event]:
    events = ((name, decode_event(name, data)) for name, data in files)
    return {name.removesuffix(".json")[-64:]: event for name, event in events if event}


def decode_event(name: str, data: bytes) -> Event | None:
    """Return the event, unless its content differs from what its name says."""
    try:
        plain = orjson.loads(data)
        event = parse_record(EVENT_TYPES[name.split("-")[1]], plain, name)
    except (orjson.JSONDecodeError, InputError):
        return None
    return event if event_file_name(digest_bytes(canonical(plain)), event) == name else None
