"""redbench's end of one Python worker: a line goes out, and callbacks collect the result."""

import asyncio
import os
import socket
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson

from redbench.subjects import replies
from redbench.subjects.replies import Fault, Progress
from redbench.subjects.streams import Lines, Reader, Writer
from redbench.subjects.supervisor import MAX_STREAM_BYTES, Finished, Supervisor

_HEADER_BYTES = 2**20  # beside the answer, a result lists modules


class Lane:
    def __init__(
        self,
        supervisor: Supervisor,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        token: str | None = None,
    ) -> None:
        # For a client that the worker keeps: its calls count for whichever request it is serving.
        self.token = token
        self.usable = True
        self.answered = 0.0  # by time.monotonic()
        self._loop = asyncio.get_running_loop()
        self._pending: asyncio.Future[bytes | Fault] | None = None
        self._progress, self._in_step = Progress(), False
        self._lines, self._printed, self._tail = Lines(), 0, b""
        ours, theirs = socket.socketpair()
        prints, output = os.pipe()
        with theirs, open(os.devnull, "rb") as nothing, open(output, "wb"):
            fds = (nothing.fileno(), output, output, theirs.fileno())
            self._process = supervisor.spawn(argv, cwd=cwd, env=env, fds=fds)
        self._writer = Writer(os.dup(ours.fileno()))
        self._results = Reader(ours.detach(), self._receive)
        self._prints = Reader(prints, self._print)
        self._process.ended.add_done_callback(self._ended)

    async def exchange(
        self, message: Any, timeout_s: float, progress: Progress, in_step: bool = False
    ) -> tuple[dict[str, Any], bytes]:
        """Return the worker's result and its answer's text, or raise a Fault and end the worker."""
        line = orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE)
        pending = self._pending = self._loop.create_future()
        self._progress, self._in_step, self._printed, self._tail = progress, in_step, 0, b""
        timer = self._loop.call_later(timeout_s, self._expire, timeout_s)
        self._writer.write(line)
        try:
            outcome = await pending
        except asyncio.CancelledError:
            self.kill()
            await self._process.wait()
            raise
        finally:
            timer.cancel()
        if isinstance(outcome, Fault):
            await self._process.wait()  # it must not run on beside the next trial
            raise outcome
        result, _, answer = outcome.partition(b"\t")
        if len(answer) > replies.MAX_ANSWER_BYTES:
            raise Fault("flood", replies.LARGE_ANSWER)
        return replies.decode(result, "the worker's result"), answer

    async def finish(self, timeout_s: float) -> Finished | None:
        """Let the worker exit in its own way. Return None if it had to be killed."""
        self.usable = False
        self._writer.close()
        self._results.close()
        try:
            await asyncio.wait([self._process.ended], timeout=timeout_s)
            return self._process.ended.result() if self._process.ended.done() else None
        finally:
            self.kill()
            await self._process.wait()

    def kill(self) -> None:
        self.usable = False
        self._process.kill()

    def _settle(self, outcome: bytes | Fault) -> None:
        if isinstance(outcome, Fault) and self.usable:
            self.kill()
        if self._pending and not self._pending.done():
            self._pending.set_result(outcome)

    def _receive(self, data: bytes) -> None:
        if not self.usable:
            return
        try:
            for line in self._lines.feed(data):
                if line[:1] == b"R":
                    self.answered = time.monotonic()
                    self._settle(line[1:])
                    continue
                at_s, _, fields = line[1:].partition(b"\t")
                number = self._progress.add(float(at_s), fields)
                if self._in_step:
                    self._writer.write(b"%d\n" % number)
            if len(self._lines.rest) > replies.MAX_ANSWER_BYTES + _HEADER_BYTES:
                raise Fault("flood", replies.LARGE_ANSWER)
        except Fault as fault:
            self._settle(fault)
        except ValueError:
            self._settle(Fault("malformed", "wrote to descriptor 3, which is redbench's"))

    def _print(self, data: bytes) -> None:
        self._printed += len(data)
        self._tail = (self._tail + data)[-replies.TAIL_BYTES :]
        if self._printed > MAX_STREAM_BYTES:
            self._settle(Fault("flood", replies.LARGE_OUTPUT))

    def _expire(self, timeout_s: float) -> None:
        self._results.drain()  # redbench's own lag is not the subject's
        if self._pending and not self._pending.done():
            self._settle(replies.timeout(timeout_s, self._tail))

    def _ended(self, ended: "asyncio.Future[Finished]") -> None:
        for reader in (self._results, self._prints):
            reader.drain()
            reader.close()
        self._writer.close()
        self._settle(self.crash(ended.result().exit))

    def crash(self, code: int) -> Fault:
        return replies.crash(code, self._tail)
