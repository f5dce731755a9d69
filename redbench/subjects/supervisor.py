"""The one process supervisor: exact times and memory, bounded output, and nothing left behind.

Each running command has a warden (see warden.py), which is kept for the next command. Wardens and
commands are outside the terminal's session, so Ctrl-C reaches redbench alone.
"""

import asyncio
import marshal
import math
import os
import resource
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from attrs import evolve, frozen

from redbench.subjects.streams import Lines, Reader, Writer
from redbench.subjects.warden import ORDER_BYTES

MAX_STREAM_BYTES = 8 * 2**20
_OPEN_FILES = 10_240  # the most that macOS grants; each running command takes several


@frozen(kw_only=True)
class Finished:
    """How a command ended. Times and memory cover it and the children that it waited for."""

    exit: int  # a negated number if a signal ended it; 126 or 127 if it could not start
    timed_out: bool = False
    overflowed: bool = False  # a stream passed its limit, and holds only its beginning
    started: float = 0.0  # by time.monotonic()
    wall_s: float = 0.0
    user_s: float = 0.0
    system_s: float = 0.0
    max_rss_bytes: int = 0
    stdout: bytes = b""
    stderr: bytes = b""
    leftovers: int = 0  # processes that outlived it, and were killed


class Process:
    """A command that was started. `ended` is set once it and all its descendants are gone."""

    def __init__(self, warden: "_Warden") -> None:
        self._warden = warden
        self.ended: asyncio.Future[Finished] = asyncio.get_running_loop().create_future()

    def signal(self, number: int) -> None:
        """Signal the command's process group."""
        if self._warden.process is self:
            self._warden.order(-number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)

    async def wait(self) -> Finished:
        return await asyncio.shield(self.ended)


# Told of each chunk of a stream as it arrives.
Watcher = Callable[[bytes, Process], None]


class _Warden:
    def __init__(self, adopt: bool, idle: list["_Warden"]) -> None:
        self._socket, theirs = socket.socketpair()
        script = Path(__file__).with_name("warden.py")
        with theirs:
            self.popen = subprocess.Popen(
                [sys.executable, "-I", "-S", script, "adopt" if adopt else "plain"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
        self.process: Process | None = None
        self._idle, self._group, self._lines = idle, 0, Lines()
        self._reader = Reader(os.dup(self._socket.fileno()), self._report, self._lost)

    def order(self, number: int, job: bytes = b"", fds: Sequence[int] = ()) -> None:
        head = number.to_bytes(ORDER_BYTES, signed=True)
        self._socket.setblocking(True)  # a job can be larger than the socket's buffer
        with suppress(ConnectionError):  # `_lost` follows
            if fds:
                socket.send_fds(self._socket, [head], fds)
            self._socket.sendall(job if fds else head)
        self._socket.setblocking(False)

    def _report(self, data: bytes) -> None:
        for line in self._lines.feed(data):
            kind, *words = line.split()
            if kind == b"started":
                self._group = int(words[0])
                continue
            code, timed_out, rss, leftovers = map(int, words[:4])
            started, wall_s, user_s, system_s = map(float, words[4:])
            self._idle.append(self)
            self._end(
                Finished(
                    exit=code,
                    timed_out=bool(timed_out),
                    started=started,
                    wall_s=wall_s,
                    user_s=user_s,
                    system_s=system_s,
                    max_rss_bytes=rss,
                    leftovers=leftovers,
                )
            )

    def _lost(self) -> None:
        """Somebody killed the warden, so its command goes too."""
        self._socket.close()
        if self in self._idle:
            self._idle.remove(self)
        if self._group:
            with suppress(OSError):
                os.killpg(self._group, signal.SIGKILL)
        self._end(Finished(exit=-signal.SIGKILL))

    def _end(self, finished: Finished) -> None:
        process, self.process, self._group = self.process, None, 0
        if process:
            process.ended.set_result(finished)

    def dismiss(self) -> None:
        self._reader.close()
        self._socket.close()


class Supervisor:
    """Runs any number of commands, also at once, on one event loop. Close it afterwards.

    `adopt` needs Linux. Without it, peak RSS is at least the warden's own few MiB, and a
    descendant that leaves the command's process group is not found.
    """

    def __init__(self, *, adopt: bool = sys.platform == "linux") -> None:
        self._adopt = adopt
        self._wardens: list[_Warden] = []
        self._idle: list[_Warden] = []

    def spawn(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        fds: Sequence[int],
        timeout_s: float = math.inf,
    ) -> Process:
        """Start a command with `fds` as its descriptors 0, 1, 2 and so on. They stay yours."""
        job = marshal.dumps(([*map(str, argv)], os.path.abspath(cwd), dict(env), timeout_s))
        if self._idle:
            warden = self._idle.pop()
        else:
            _allow_open_files()
            self._wardens.append(warden := _Warden(self._adopt, self._idle))
        warden.process = Process(warden)
        warden.order(len(job), job, fds)
        return warden.process

    async def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        stdin: bytes = b"",
        timeout_s: float,
        max_stdout_bytes: int = MAX_STREAM_BYTES,
        on_stdout: Watcher | None = None,
        on_stderr: Watcher | None = None,
    ) -> Finished:
        """Run a command to its end, in exactly `env`. Cancelling kills it."""
        overflowed = False

        def collect(fd: int, kept: bytearray, limit: int, watcher: Watcher | None) -> Reader:
            def receive(data: bytes) -> None:
                nonlocal overflowed
                if len(kept) + len(data) <= limit:
                    kept.extend(data)
                    if watcher:
                        watcher(data, process)
                else:
                    kept.extend(data[: limit - len(kept)])
                    if not overflowed:
                        process.kill()
                    overflowed = True

            return Reader(fd, receive)

        # Not an empty pipe: ripgrep and others would search that instead of their folder.
        in_read, in_write = os.pipe() if stdin else (os.open(os.devnull, os.O_RDONLY), None)
        (out_read, out_write), (err_read, err_write) = os.pipe(), os.pipe()
        theirs, stdout, stderr = (in_read, out_write, err_write), bytearray(), bytearray()
        writers = () if in_write is None else (Writer(in_write),)
        readers = (
            collect(out_read, stdout, max_stdout_bytes, on_stdout),
            collect(err_read, stderr, MAX_STREAM_BYTES, on_stderr),
        )
        try:
            for writer in writers:
                writer.write(stdin, last=True)
            process = self.spawn(argv, cwd=cwd, env=env, fds=theirs, timeout_s=timeout_s)
            try:
                finished = await process.wait()
            except asyncio.CancelledError:
                process.kill()
                await process.wait()  # the caller may now remove the command's folder
                raise
            for reader in readers:
                reader.drain()
        finally:
            for stream in (*writers, *readers):
                stream.close()
            for fd in theirs:
                os.close(fd)
        return evolve(finished, overflowed=overflowed, stdout=bytes(stdout), stderr=bytes(stderr))

    async def close(self) -> None:
        """Kill whatever still runs, and wait until it is gone."""
        wardens, self._wardens = self._wardens, []
        running = [warden.process for warden in wardens if warden.process]
        try:
            for process in running:
                process.kill()
            for process in running:
                await process.wait()
        finally:
            self._idle.clear()
            for warden in wardens:
                warden.dismiss()
            for warden in wardens:
                warden.popen.wait()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
