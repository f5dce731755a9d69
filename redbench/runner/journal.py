"""An append-only file of records, one a line, held by one process at a time."""

import fcntl
import os
from pathlib import Path
from types import TracebackType
from typing import Self

from redbench.records.errors import Refusal
from redbench.records.profile import record_line
from redbench.records.reading import shown

_BLOCK = 1 << 16


class Journal:
    """Each line reaches the kernel before `append` returns, so a killed process loses none."""

    def __init__(self, path: Path, *, create: bool) -> None:
        flags = os.O_RDWR | os.O_APPEND | (os.O_CREAT | os.O_EXCL if create else 0)
        self._descriptor = os.open(path, flags, 0o666)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._descriptor)
            raise Refusal(
                f"{shown(path.parent)}: another redbench is running it; wait for that one"
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        os.close(self._descriptor)

    def append(self, record: object) -> None:
        line = record_line(record)
        try:
            while line:
                line = line[os.write(self._descriptor, line) :]
        except OSError:
            self.drop_torn_line()
            raise

    def sync(self) -> None:
        os.fsync(self._descriptor)

    def drop_torn_line(self) -> None:
        """Cut off a last line that a kill or a full disk left unfinished."""
        size = end = os.fstat(self._descriptor).st_size
        while end:
            start = max(0, end - _BLOCK)
            newline = os.pread(self._descriptor, end - start, start).rfind(b"\n")
            end = start + newline + 1
            if newline >= 0:
                break
        if end < size:
            os.ftruncate(self._descriptor, end)
