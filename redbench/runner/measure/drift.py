"""Whether the files and the checkout stay as they were while commands are measured."""

import hashlib
import os
import stat
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from redbench.records.errors import InputError, Refusal
from redbench.records.git import git, git_bytes
from redbench.records.reading import shown
from redbench.records.text import first_few
from redbench.runner.measure.protocol import Protocol
from redbench.scoring.measurement import Fingerprint

_GIT_PAUSE = 20  # times as long as git last took, so that it gets a twentieth of the time at most


class WatchedFile:
    """Costs one lstat a look, and is hashed again only if that shows a change."""

    def __init__(self, path: Path) -> None:
        self._path = os.fspath(path)
        self._status = self._look()
        self.before = self.now = self._hash()

    def changed(self, *, thorough: bool) -> bool:
        status = self._look()
        if thorough or status != self._status:
            self._status = status
            self.now = self._hash()
        return self.now != self.before

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.before, self.now)

    def _look(self) -> tuple[int, ...] | None:
        try:
            found = os.lstat(self._path)
        except OSError:
            return None
        return found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns

    def _hash(self) -> str | None:
        if self._status is None or not stat.S_ISREG(self._status[0]):
            return None
        try:
            with open(self._path, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            return None


class Watch:
    """Refuses a start that differs from the protocol, and then reports what drifts from it."""

    def __init__(
        self,
        protocol: Protocol,
        programs: Sequence[Path],
        *,
        root: Path,
        where: str,
        exempt: Sequence[Path],
    ) -> None:
        self._root, self._pinned = root, protocol.pins_checkout
        self._exempt = tuple(f"{os.path.relpath(path.resolve(), root)}/" for path in exempt)
        self._next_git = 0.0
        self.inputs = {os.path.normpath(name): WatchedFile(root / name) for name in protocol.inputs}
        self.programs = {path: WatchedFile(path.resolve()) for path in dict.fromkeys(programs)}
        if problems := list(self._unreadable(where)):
            raise InputError(*problems)
        self.head = git(root, "rev-parse", "HEAD")
        self.dirty: dict[str, WatchedFile] = {}
        if self._pinned:
            if (top := git(root, "rev-parse", "--show-cdup")) is None or self.head is None:
                raise InputError(
                    f"{where}: head, dirty: git finds no commit in {shown(root)!r}; remove them,"
                    " or measure in the repository"
                )
            self._top = root / top
            names = sorted(self._kept(protocol.dirty or ()))
            self.dirty = {name: WatchedFile(root / name) for name in names}
            if differences := list(self._checkout_differences(protocol.head)):
                mend = "restore the checkout, or change the protocol"
                raise Refusal(*(f"{where}: {found}; {mend}" for found in differences))

    def drift(self, *, last: bool = False) -> list[str]:
        """Return what has changed. The last look hashes every file, and always asks git."""
        files = [
            *((f"the input {name}", file) for name, file in self.inputs.items()),
            *((f"the dirty file {name}", file) for name, file in self.dirty.items()),
            *((f"the executable {path.name}", file) for path, file in self.programs.items()),
        ]
        found = [f"{label} changed" for label, file in files if file.changed(thorough=last)]
        if self._pinned and (last or time.monotonic() >= self._next_git):
            found += self._checkout_differences(self.head)
        return found

    def _unreadable(self, where: str) -> Iterator[str]:
        for name, file in self.inputs.items():
            if file.before is None:
                yield (
                    f"{where}: inputs: {name!r} is no regular file that can be read; name the file"
                    " itself, from the registry's folder, not a folder, link or pipe"
                )
        for path, file in self.programs.items():
            if file.before is None:
                yield f"{shown(path)}: cannot be read to be hashed; check its permissions"

    def _checkout_differences(self, expected_head: str | None) -> Iterator[str]:
        began = time.monotonic()
        head = git(self._root, "rev-parse", "HEAD")
        status = git_bytes(self._root, "status", "--porcelain", "-z", "-uall", "--no-renames")
        self._next_git = time.monotonic() + _GIT_PAUSE * (time.monotonic() - began)
        if head is None or status is None:
            yield "git cannot read the checkout"
            return
        if expected_head and not head.startswith(expected_head.lower()):
            yield f"HEAD is {head[:12]}, not {expected_head[:12]}"
        entries = filter(None, status.decode(errors="replace").split("\0"))
        dirty = self._kept([os.path.relpath(self._top / e[3:], self._root) for e in entries])
        for state, names in (
            ("dirty, but not listed in `dirty`", sorted(dirty - self.dirty.keys())),
            ("clean, but listed in `dirty`", sorted(self.dirty.keys() - dirty)),
        ):
            if names:
                yield f"{state}: {first_few(names)}"

    def _kept(self, names: Sequence[str]) -> set[str]:
        normal = map(os.path.normpath, names)
        return {name for name in normal if not f"{name}/".startswith(self._exempt)}
