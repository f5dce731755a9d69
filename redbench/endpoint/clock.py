"""Timing a call at its socket, so that a busy event loop does not lengthen it.

Linux stamps each packet as it arrives, and that time is right however late it is read.
Without a stamp, a heartbeat tells how late the loop may have been.
"""

import asyncio
import socket
import struct
import sys
from collections.abc import Coroutine
from contextvars import ContextVar
from time import perf_counter, time
from typing import Any

from aiohttp import ClientRequest, ClientResponse

KERNEL_STAMPS = sys.platform == "linux"
TOLERATED_LAG = 0.03  # as a share of the call
_LEAST_LAG_S = 0.002  # timers are no more punctual than this
_BEAT_S = 0.005
_SO_TIMESTAMP = 29  # Python does not name it
_TIMEVAL = struct.Struct("ll")
_STAMP_SPACE = socket.CMSG_SPACE(_TIMEVAL.size)
_READ_BYTES = 65536

Span = tuple[float, float]


class Stopwatch:
    """One attempt. The socket that carries it notes when bytes really left and came."""

    __slots__ = ("began", "lag_s", "received", "running", "sent")

    def __init__(self) -> None:
        self.began = perf_counter()
        self.sent: float | None = None
        self.received: float | None = None
        self.lag_s = 0.0
        self.running = True

    def span(self) -> Span:
        return self.sent or self.began, self.received or perf_counter()

    def to_last_byte(self) -> float:
        first, last = self.span()
        return last - first

    def to_now(self) -> float:
        return perf_counter() - (self.sent or self.began)

    def doubt(self) -> float | None:
        """Return the lateness that the time may hold, if it is too much to overlook."""
        tolerated = max(_LEAST_LAG_S, TOLERATED_LAG * self.to_last_byte())
        return self.lag_s if self.lag_s > tolerated else None


# A socket sends in the context of the task that asked, which is how it finds the stopwatch.
_current: ContextVar[Stopwatch | None] = ContextVar("stopwatch", default=None)


class Clock:
    """The stopwatches and sockets of one connection."""

    def __init__(self) -> None:
        self.stamped = False  # whether the last read bore the kernel's time
        self._running = 0
        self._due: float | None = None

    def start(self) -> Stopwatch:
        watch = Stopwatch()
        _current.set(watch)
        self._running += 1
        if self._due is None:
            self._beat()
        return watch

    def stop(self, watch: Stopwatch) -> None:
        watch.running = False
        self._running -= 1

    def lateness(self) -> float:
        return 0.0 if self._due is None else perf_counter() - self._due

    def open_socket(self, address: tuple[Any, ...]) -> socket.socket:
        opened = _TimedSocket(*address[:3])
        opened.clock = self
        if KERNEL_STAMPS:
            opened.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
        return opened

    def _beat(self) -> None:
        self._due = None
        if self._running and not self.stamped:
            self._due = perf_counter() + _BEAT_S
            asyncio.get_running_loop().call_later(_BEAT_S, self._beat)


class TimedRequest(ClientRequest):
    def send(self, conn: Any) -> Coroutine[Any, Any, ClientResponse]:
        # What has passed so far is a handshake, which a late loop would have drawn out.
        if (watch := _current.get()) and watch.running:
            watch.sent = watch.received = None
        return super().send(conn)


class _TimedSocket(socket.socket):
    """Overrides the four methods that asyncio's transports use."""

    clock: Clock
    watch: Stopwatch | None = None

    def send(self, *arguments: Any) -> int:
        self._leaving()
        return super().send(*arguments)

    def sendmsg(self, *arguments: Any) -> int:
        self._leaving()
        return super().sendmsg(*arguments)

    def recv(self, size: int, flags: int = 0) -> bytes:
        data, stamps, _, _ = self.recvmsg(min(size, _READ_BYTES), _STAMP_SPACE, flags)
        if data:
            self._arrived(stamps)
        return data

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        size, stamps, _, _ = self.recvmsg_into([buffer], _STAMP_SPACE, flags)
        if size:
            self._arrived(stamps)
        return size

    def _leaving(self) -> None:
        watch = _current.get()
        if watch is not None and watch.running:
            self.watch = watch
            if watch.sent is None:
                watch.sent = perf_counter()

    def _arrived(self, stamps: list[tuple[int, int, bytes]]) -> None:
        self.clock.stamped = bool(stamps)
        watch = self.watch
        if watch is None or not watch.running:
            return
        now = perf_counter()
        if stamps:
            seconds, microseconds = _TIMEVAL.unpack(stamps[0][2])
            arrived = now - (time() - seconds - microseconds / 1e6)
            # The stamp is on the wall clock, which can be set at any moment.
            watch.received = arrived if (watch.sent or now) < arrived < now else now
            watch.lag_s = 0.0
        else:
            watch.received, watch.lag_s = now, self.clock.lateness()
