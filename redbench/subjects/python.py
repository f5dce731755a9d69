"""A Python function as a subject, in long-lived workers."""

import asyncio
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson
from attrs import evolve

from redbench.endpoint.call import new_token
from redbench.records.errors import InputError, Refusal
from redbench.subjects import replies
from redbench.subjects.base import Driver, Request, openai_variables, with_endpoint
from redbench.subjects.config import Subject
from redbench.subjects.identity import content_digest, find_program
from redbench.subjects.lane import Lane
from redbench.subjects.modules import Modules
from redbench.subjects.replies import Fault, Progress
from redbench.subjects.target import Target
from redbench.tasks.bench import Interrupt, Reply
from redbench.tasks.task import Builtin

if TYPE_CHECKING:
    from redbench.endpoint.meter import Meter

_WORKER = str(Path(__file__).with_name("worker.py"))
_LEAST_IMPORT_S = 60.0  # a short `timeout_s` is meant for trials
_CLOSING_S = 2.0
# Lets a module that builds a client be imported outside a run. No server has port 0.
_NO_GATEWAY = {"url": "http://127.0.0.1:0/v1", "api_key": "none"}


class PythonDriver(Driver):
    def __init__(
        self, name: str, subject: Subject, root: Path, builtin: Builtin | None, target: Target
    ) -> None:
        super().__init__(name, subject, root)
        self._target = target
        self._requires = subject.requires or (builtin.requires if builtin else ())
        self._env = {"PYTHONUTF8": "1"} | self._env
        self._python = Path(sys.executable)
        self._modules = Modules(root)
        self._seen: dict[str, str] = {}  # the content, and what was loaded since
        self._unreported: dict[str, str] = {}
        self._changed: dict[str, str] = {}  # what one worker loaded unlike another
        self._idle: list[Lane] = []
        self._importing = asyncio.Semaphore(os.cpu_count() or 1)
        self._warm_ups: Sequence[Request] = ()
        self._warm_up_meter: Meter | None = None

    async def start(
        self, lanes: int, warm_ups: Sequence[Request], *, meter: "Meter | None" = None
    ) -> list[Reply]:
        self._warm_ups, self._warm_up_meter = warm_ups, meter
        self._seen = self.known_content() | await self._prepare()

        async def add() -> list[Reply]:
            lane, answers = await self._warmed()
            self._idle.append(lane)
            return answers

        try:
            rounds = [await add()]  # alone, so that a broken subject fails once
            if not _failed(rounds[0]):
                async with asyncio.TaskGroup() as group:
                    others = [group.create_task(add()) for _ in range(lanes - 1)]
                rounds += [task.result() for task in others]
        except (Fault, ExceptionGroup) as caught:
            error = caught.exceptions[0] if isinstance(caught, ExceptionGroup) else caught
            if isinstance(error, Fault):
                raise InputError(f"subjects.{self.name}: {self._public(error.message)}") from None
            raise error from None
        if self._changed:
            keys = ", ".join(self._changed)
            raise Refusal(f"subjects.{self.name}: {keys} changed while it started; run again")
        self.content = dict(sorted(self._seen.items()))
        return next(filter(_failed, rounds), rounds[0])

    async def ask(
        self,
        request: Request,
        *,
        meter: "Meter | None" = None,
        cwd: Path | None = None,
        fresh: bool = False,
        interrupt: Interrupt | None = None,
    ) -> Reply:
        try:
            lane = await self._loaded() if fresh else await self._ready()
        except Fault as fault:
            return Reply(failure=self._failure(fault, request), loaded=self._news())
        try:
            reply = await self._ask(lane, request, meter, cwd, interrupt)
        except BaseException:
            lane.kill()
            raise
        if fresh or reply.interrupted:
            reply = await self._finish(lane, reply)
        else:
            self._idle.append(lane)
        return evolve(reply, loaded=news) if (news := self._news()) else reply

    async def recheck(self, keys: Iterable[str]) -> dict[str, str]:
        now, keys = self.known_content(), list(keys)
        unknown = [key.partition(":") for key in keys if key not in now]
        files = {f"file:{name}": self.root / name for kind, _, name in unknown if kind == "file"}
        if any(kind in ("python", "module", "package") for kind, _, _ in unknown):
            await self._prepare()
            names = [name for kind, _, name in unknown if kind == "module"]
            try:  # it is imported, since that may change where modules are found
                lane, _, facts = await self._open(names)
            except Fault as fault:
                raise InputError(f"subjects.{self.name}: {self._public(fault.message)}") from None
            await lane.finish(_CLOSING_S)
            now["python"] = facts["python"]
            for folder in facts["path"]:
                now = Modules(self.root).site(folder).versions | now
            files |= {f"module:{name}": Path(at) for name, at in facts["located"].items() if at}
        now |= {key: content_digest(path) for key, path in files.items() if path.is_file()}
        return {key: now[key] for key in keys if key in now}

    async def close(self) -> None:
        idle, self._idle = self._idle, []
        try:
            await asyncio.gather(*(lane.finish(_CLOSING_S) for lane in idle))
        finally:
            await super().close()

    def known_content(self) -> dict[str, str]:
        return super().known_content() | self._target.content

    async def _prepare(self) -> dict[str, str]:
        """Choose the interpreter. Return the versions that `requires` resolved to."""
        chosen = self.subject.interpreter
        base = find_program(chosen, self.subject, self.root) if chosen else None
        if not self._requires:
            self._python = base or self._python
            return {}
        from redbench.subjects.requires import environment

        try:
            folder = await environment(self._requires, base, self.root, self._supervisor)
        except Fault as fault:
            reason = self._public(fault.message)
            raise InputError(f"subjects.{self.name}: requires: cannot install: {reason}") from None
        self._python = folder / "bin/python"
        return self._modules.site(str(next(folder.glob("lib/*/site-packages")))).versions

    async def _open(self, locate: Sequence[str] = ()) -> tuple[Lane, dict[str, Any], Any]:
        async with self._importing:
            env, token = self._env, None
            if self._warm_up_meter is not None:
                token = new_token()
                env = env | openai_variables(await self._warm_up_meter.access(token))
            elif self.subject.endpoint is not None:
                env = env | openai_variables(_NO_GATEWAY)
            lane = Lane(self._supervisor, [str(self._python), _WORKER], self.root, env, token)
            limit_s = max(self.subject.timeout_s, _LEAST_IMPORT_S)
            setup = self._target.setup | {"locate": locate}
            try:
                result, facts = await lane.exchange(setup, limit_s, Progress())
            except Fault as fault:
                raise self._unloadable(fault.code, fault.message) from None
        return lane, result, orjson.loads(facts)

    async def _loaded(self) -> Lane:
        lane, result, facts = await self._open()
        try:
            self._note(self._modules.content(result["modules"]) | {"python": facts["python"]})
            if error := result.get("exception"):
                raise self._unloadable("exception", error)
        except BaseException:
            lane.kill()
            raise
        return lane

    def _unloadable(self, code: str, reason: str) -> Fault:
        if reason.startswith("ModuleNotFoundError"):
            reason += "; put it in the registry's folder, or set interpreter or requires"
        return Fault(code, f"cannot load {self._target.name}: {reason}")

    async def _warmed(self) -> tuple[Lane, list[Reply]]:
        lane = await self._loaded()
        answers: list[Reply] = []
        try:
            for request in self._warm_ups:
                if not _failed(answers):
                    answers.append(await self._ask(lane, request, self._warm_up_meter))
        except BaseException:
            lane.kill()
            raise
        return lane, answers

    async def _ready(self) -> Lane:
        while self._idle:
            if (lane := self._idle.pop()).usable:
                return lane
        lane, answers = await self._warmed()
        if answers and (failure := answers[-1].failure):
            lane.kill()
            raise Fault(failure.code, f"a new worker failed its warm-up: {failure.message}")
        return lane

    async def _ask(
        self,
        lane: Lane,
        request: Request,
        meter: "Meter | None",
        cwd: Path | None = None,
        interrupt: Interrupt | None = None,
    ) -> Reply:
        if meter is not None and lane.token is not None:
            await meter.access(lane.token)
        # A client that is built from the first request, and kept, must get the lasting token.
        token = lane.token if meter is self._warm_up_meter else None
        request = await with_endpoint(request, meter, token)
        progress = Progress(interrupt, self._hidden)
        in_step = interrupt is not None
        message = (request, cwd and os.path.abspath(cwd), in_step)
        result: dict[str, Any] = {}
        answer = failure = None
        try:
            result, text = await lane.exchange(message, self.subject.timeout_s, progress, in_step)
            for code in ("exception", "malformed"):
                if code in result:
                    raise Fault(code, result[code])
            answer = replies.decode(text, "the answer", self._hidden)
        except Fault as fault:
            failure = self._failure(fault, request)
        used = result.get("used")
        if modules := result.get("modules"):
            self._note(self._modules.content(modules))
        return Reply(
            answer=answer,
            failure=failure,
            wall_s=used and used[0] / 1e9,
            cpu_s=used and used[1] / 1e9,
            max_rss_bytes=used and used[2],
            events=tuple(progress.events),
            interrupted=progress.interrupted,
        )

    async def _finish(self, lane: Lane, reply: Reply) -> Reply:
        """End a worker after its one answer, and add how that went."""
        finished, fault = await lane.finish(self.subject.timeout_s), None
        if finished is None:
            limit = f"{self.subject.timeout_s:g} s"
            fault = Fault("timeout", f"still ran {limit} after its answer; end its threads")
        else:
            reply = evolve(reply, leftovers=finished.leftovers)
            if finished.exit:
                fault = lane.crash(finished.exit)
            elif not reply.failure:
                ended = finished.started + finished.wall_s
                reply = evolve(reply, shutdown_s=max(0, ended - lane.answered))
        if fault and not reply.failure:
            return evolve(reply, answer=None, failure=self._failure(fault, {}))
        return reply

    def _note(self, loaded: dict[str, str]) -> None:
        for key, value in loaded.items():
            if self._seen.setdefault(key, value) != value:
                self._changed[key] = value
            elif self.content and key not in self.content:
                self._unreported[key] = value

    def _news(self) -> dict[str, str]:
        """Return what the content lacks, once, and what contradicts it, in every reply."""
        news, self._unreported = self._unreported, {}
        return news | self._changed


def _failed(answers: list[Reply]) -> bool:
    return any(reply.failure for reply in answers)
