"""Descriptors that the event loop reads and writes by callback."""

import asyncio
import os
from collections.abc import Callable

_CHUNK = 1 << 16
_DRAINED_CHUNKS = 256  # more than a pipe holds, but an end if something still writes


class Reader:
    """Owns a descriptor, and hands on whatever arrives until it closes."""

    def __init__(
        self, fd: int, receive: Callable[[bytes], None], end: Callable[[], None] | None = None
    ) -> None:
        self._fd, self._receive, self._end = fd, receive, end
        self._loop = asyncio.get_running_loop()
        os.set_blocking(fd, False)
        self._loop.add_reader(fd, self._read)

    def _read(self) -> bool:
        try:
            data = os.read(self._fd, _CHUNK)
        except BlockingIOError:
            return False
        except ConnectionError:
            data = b""
        if data:
            self._receive(data)
        else:
            self.close()
            if self._end:
                self._end()
        return bool(data)

    def drain(self) -> None:
        """Hand on what has arrived already."""
        for _ in range(_DRAINED_CHUNKS):
            if self._fd < 0 or not self._read():
                break

    def close(self) -> None:
        if self._fd >= 0:
            self._loop.remove_reader(self._fd)
            os.close(self._fd)
            self._fd = -1


class Writer:
    """Owns a descriptor, and writes without blocking. A reader that has gone is no error."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._loop = asyncio.get_running_loop()
        self._pending = bytearray()
        self._waiting = self._last = False
        os.set_blocking(fd, False)

    def write(self, data: bytes, *, last: bool = False) -> None:
        if self._fd >= 0:
            self._pending += data
            self._last = last
            self._flush()

    def _flush(self) -> None:
        try:
            del self._pending[: os.write(self._fd, self._pending)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self._pending.clear()
        if self._pending and not self._waiting:
            self._loop.add_writer(self._fd, self._flush)
        elif self._waiting and not self._pending:
            self._loop.remove_writer(self._fd)
        self._waiting = bool(self._pending)
        if self._last and not self._pending:
            self.close()

    def close(self) -> None:
        if self._fd >= 0:
            if self._waiting:
                self._loop.remove_writer(self._fd)
            os.close(self._fd)
            self._fd = -1


class Lines:
    """Cuts chunks into lines, in time that is linear in their length."""

    def __init__(self) -> None:
        self.rest = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        *lines, rest = data.split(b"\n")
        if lines and self.rest:
            lines[0] = bytes(self.rest) + lines[0]
            self.rest.clear()
        self.rest += rest
        return lines
