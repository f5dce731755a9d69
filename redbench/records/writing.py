"""Writing files whole or not at all, and evidence only once."""

import errno
import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

# A killed writer can leave a draft behind. Readers skip names that start with a dot.
DRAFT_SUFFIX = ".partial"


def write_once(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Create `path` atomically and durably, or raise FileExistsError."""
    with _draft(path, data) as draft:
        os.link(draft, path)


def replace_file(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Create or replace `path` atomically and durably. Never for evidence."""
    with _draft(path, data) as draft:
        draft.replace(path)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a draft folder that becomes `path` at the end, or raise FileExistsError.

    An empty folder at `path` is taken over.
    """
    draft = _draft_path(path)
    draft.mkdir()
    try:
        yield draft
        try:
            draft.rename(path)
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
                raise FileExistsError(errno.EEXIST, "already exists", str(path)) from None
            raise
        _sync_folder(path.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold an existing file or folder against other processes, or raise BlockingIOError."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _draft(path: Path, data: bytes | Iterable[bytes]) -> Iterator[Path]:
    draft = _draft_path(path)
    try:
        with draft.open("xb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(path.parent)


def _draft_path(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.parent / f".{os.urandom(8).hex()}{DRAFT_SUFFIX}"


def _sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
