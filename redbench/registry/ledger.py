"""The ledger on disk: in the registry, mirrored in git's common directory, and in git's history."""

import fcntl
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

import orjson
from attrs import evolve, frozen

from redbench.records.digest import canonical, digest_bytes
from redbench.records.errors import InputError
from redbench.records.git import git, git_bytes
from redbench.records.profile import dump_record, json_bytes, parse_record
from redbench.records.text import timestamp
from redbench.records.writing import replace_file, write_once
from redbench.registry.events import EVENT_TYPES, Event, Exposed, Held, Retired
from redbench.registry.layout import SUITE_NAME, Registry
from redbench.registry.rules import History

E = TypeVar("E", bound=Event)

_FILE_NAME = re.compile(rf"\d+-({'|'.join(EVENT_TYPES)})-({SUITE_NAME})-([0-9a-f]{{64}})\.json")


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
        named = _FILE_NAME.fullmatch(path.name)
        if named and (exposures or named[1] != Exposed.kind):
            if event := _decode(path.name, path.read_bytes()):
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
        self._mirror = mirror_folder(registry)
        ledger = read_ledger(registry, exposures=exposures)
        self._faults = ledger.faults
        self.local = ledger.events
        self.events = dict(self.local)
        if self._mirror:
            paths = [path for path in self._mirror.glob("*.json") if self._wanted(path.name)]
            self._take((path.name, path.read_bytes()) for path in paths)
            self._take(self._committed())

    @property
    def history(self) -> History:
        return History(self.events.values())

    def losses(self) -> list[Fault]:
        """Return the faults that no copy makes up for, and that no retirement has disclosed."""
        disclosed = {key for event in self.history.every(Retired) for key in event.lost_events}
        known = self.events.keys() | disclosed
        return [fault for fault in self._faults if fault.event not in known]

    def loss_problems(self) -> Iterator[str]:
        for fault in self.losses():
            yield f"{fault.message}, or run: redbench retire {fault.suite or 'SUITE'} --reason TEXT"

    def append(self, event: E) -> tuple[str, E]:
        """Write an event durably, after all the local tips. Call it while `locked`."""
        self.adopt(event.suite)
        tips = self.local.keys() - {key for old in self.local.values() for key in old.parents}
        number = 1 + max((self.local[tip].number for tip in tips), default=0)
        event = evolve(event, number=number, at=timestamp(), parents=tuple(sorted(tips)))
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
        waiting = [
            key
            for key, event in self.events.items()
            if event.suite == suite and not isinstance(event, Exposed)
        ]
        reached = set()
        while waiting:
            if (key := waiting.pop()) in self.events and key not in reached:
                reached.add(key)
                waiting += self.events[key].parents
        for key in sorted(reached - self.local.keys(), key=lambda key: self.events[key].number):
            self.local[key] = self.events[key]
            self._copy(key, self.registry.ledger)
        return len(self.local) > before

    def latest(self, frozen_digest: str) -> str:
        """Return the digest of the last event about a frozen suite."""
        about = [key for key, event in self.events.items() if event.frozen_digest == frozen_digest]
        return max(about, key=lambda key: (self.events[key].number, key))

    def _update_mirror(self) -> None:
        if self._mirror:
            for key, event in self.local.items():
                if not (self._mirror / event_file_name(key, event)).exists():
                    self._copy(key, self._mirror)

    def _copy(self, key: str, folder: Path) -> None:
        # The name holds the digest, so only a damaged copy can ever be replaced.
        event = self.events[key]
        replace_file(folder / event_file_name(key, event), json_bytes(dump_record(event)))

    def _wanted(self, name: str) -> bool:
        named = _FILE_NAME.fullmatch(name)
        if not named or named[3] in self.events:
            return False
        return self._exposures or named[1] != Exposed.kind

    def _take(self, files: Iterable[tuple[str, bytes]]) -> None:
        for name, data in files:
            if event := _decode(name, data):
                self.events[name.removesuffix(".json")[-64:]] = event

    def _committed(self) -> Iterator[tuple[str, bytes]]:
        root = self.registry.root
        listing = git(
            root, "log", "--all", "--full-history", "-m", "--root", "--raw", "--no-abbrev", "-z",
            "--no-renames", "--diff-filter=AM", "--format=", "--", "results/ledger",
        )  # fmt: skip
        found = re.findall(r"([0-9a-f]+) [AM]\0[^\0]*/([^/\0]+)\0", listing or "")
        blobs = {blob: name for blob, name in found if self._wanted(name)}
        if not blobs:
            return
        output = git_bytes(root, "cat-file", "--batch", stdin="\n".join([*blobs, ""]).encode())
        start = 0
        for name in blobs.values() if output else ():
            assert output is not None
            end = output.index(b"\n", start)
            size = output[start:end].split()[-1]
            start = end + 1
            if size.isdigit():
                yield name, output[start : start + int(size)]
                start += int(size) + 1


@contextmanager
def locked(registry: Registry) -> Iterator[Archive]:
    """Keep out every other writer, in every worktree. The lock ends with its process."""
    mirror = mirror_folder(registry)
    descriptor = os.open(mirror.parents[1] if mirror else registry.root, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield Archive(registry)
    finally:
        os.close(descriptor)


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


def _decode(name: str, data: bytes) -> Event | None:
    """Return the event, unless its content differs from what its name says."""
    try:
        plain = orjson.loads(data)
        event = parse_record(EVENT_TYPES[name.split("-")[1]], plain, name)
    except (orjson.JSONDecodeError, InputError):
        return None
    return event if event_file_name(digest_bytes(canonical(plain)), event) == name else None
