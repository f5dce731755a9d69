"""A command as a subject: the request on stdin, the answer on stdout, a new process each time."""

import glob
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import orjson

from redbench.records.cache import scratch_folder
from redbench.subjects import replies
from redbench.subjects.base import Driver, Request, openai_variables, with_endpoint
from redbench.subjects.config import Subject
from redbench.subjects.identity import declared_files, find_program, named_file
from redbench.subjects.replies import Fault, Progress
from redbench.subjects.streams import Lines
from redbench.subjects.supervisor import Finished, Process
from redbench.tasks.bench import Event, Interrupt, Reply

if TYPE_CHECKING:
    from redbench.endpoint.meter import Meter

_EVENT_MARK = b"redbench: {"


class CommandDriver(Driver):
    def __init__(self, name: str, subject: Subject, root: Path) -> None:
        super().__init__(name, subject, root)
        first, *words = (word.replace("{root}", str(root)) for word in subject.command or ())
        program = str(find_program(first, subject, root))
        self._argv = [program, *words]
        self._argv_elsewhere = [program, *(_anchored(word, root) for word in words)]
        self._kept = ExitStack()
        self._scratch: Path | None = None

    async def start(
        self, lanes: int, warm_ups: Sequence[Request], *, meter: "Meter | None" = None
    ) -> list[Reply]:
        for path in declared_files(self.subject, self.root):
            if path.suffix == ".py":  # Python trusts bytecode whose source has its size and second
                for stale in path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*.pyc"):
                    with suppress(OSError):
                        stale.unlink()
        if self.subject.cache_env:
            self._scratch = self._kept.enter_context(scratch_folder())
        if self.subject.cache == "PRIMED_SHARED":
            self._env |= self._new_cache(self._kept)
        return await super().start(lanes, warm_ups, meter=meter)

    async def ask(
        self,
        request: Request,
        *,
        meter: "Meter | None" = None,
        cwd: Path | None = None,
        fresh: bool = False,
        interrupt: Interrupt | None = None,
    ) -> Reply:
        request, env = await with_endpoint(request, meter), dict(self._env)
        if meter:
            env |= openai_variables(request["endpoint"])
        watch = _Watch(Progress(interrupt, self._hidden))
        with ExitStack() as folders:
            if self.subject.cache == "COLD_UNIQUE":
                env |= self._new_cache(folders)
            finished = await self._supervisor.run(
                self._argv if cwd is None else self._argv_elsewhere,
                cwd=cwd or self.root,
                env=env,
                stdin=orjson.dumps(request, option=orjson.OPT_APPEND_NEWLINE),
                timeout_s=self.subject.timeout_s,
                max_stdout_bytes=replies.MAX_ANSWER_BYTES,
                on_stdout=watch.stdout,
                on_stderr=watch.stderr,
            )
        answer = failure = None
        try:
            answer = self._answer(finished, watch)
        except Fault as fault:
            failure = self._failure(fault, request)
        late_s = finished.started - watch.asked
        return Reply(
            answer=answer,
            failure=failure,
            wall_s=finished.wall_s,
            cpu_s=finished.user_s + finished.system_s,
            max_rss_bytes=finished.max_rss_bytes,
            events=tuple(
                Event(min(max(event.at_s - late_s, 0), finished.wall_s), event.fields)
                for event in watch.progress.events
            ),
            interrupted=watch.progress.interrupted,
            shutdown_s=None
            if failure
            else max(0, finished.started + finished.wall_s - watch.answered),
            leftovers=finished.leftovers,
        )

    async def close(self) -> None:
        with self._kept:
            await super().close()

    def _answer(self, finished: Finished, watch: "_Watch") -> object:
        if finished.overflowed:
            large = len(finished.stdout) == replies.MAX_ANSWER_BYTES
            raise Fault("flood", replies.LARGE_ANSWER if large else replies.LARGE_OUTPUT)
        if watch.fault:
            raise watch.fault
        if finished.timed_out:
            raise replies.timeout(self.subject.timeout_s, finished.stderr)
        if finished.exit:
            raise replies.crash(finished.exit, finished.stderr or finished.stdout)
        return replies.decode(finished.stdout.removeprefix(b"\xef\xbb\xbf"), "stdout", self._hidden)

    def _new_cache(self, owner: ExitStack) -> dict[str, str]:
        folder = TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True)
        return {str(self.subject.cache_env): owner.enter_context(folder)}


class _Watch:
    """Notes when a command's output arrives, and reads the progress lines in it."""

    def __init__(self, progress: Progress) -> None:
        self.asked = self.answered = time.monotonic()
        self.progress = progress
        self.fault: Fault | None = None
        self._lines = Lines()

    def stdout(self, _: bytes, __: Process) -> None:
        self.answered = time.monotonic()

    def stderr(self, data: bytes, process: Process) -> None:
        at_s = time.monotonic() - self.asked
        for line in self._lines.feed(data):
            if line.startswith(_EVENT_MARK) and not self.fault:
                try:
                    if number := self.progress.add(at_s, line[len(_EVENT_MARK) - 1 :]):
                        process.signal(number)
                except Fault as fault:
                    self.fault = fault
                    process.kill()


def _anchored(word: str, root: Path) -> str:
    """Return an argument that names the same file from any folder."""
    if (path := named_file(word, root)) is None:
        return word
    return f"{word.partition('=')[0]}={path}" if word.startswith("-") else os.fspath(path)
