"""Carrying out one trial."""

import asyncio
import json
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import orjson

from redbench.endpoint.errors import EndpointFault
from redbench.records.convert import Json, parse
from redbench.records.errors import InputError
from redbench.records.text import public_line
from redbench.records.writing import replace_file
from redbench.runner.rig import Rig
from redbench.runner.schedule import Slot
from redbench.runner.stages import Feeds, fed
from redbench.scoring.grading import grade, malformed
from redbench.scoring.host import this_host
from redbench.scoring.run import Run
from redbench.scoring.speed import progress_samples
from redbench.scoring.trial import Trial, parse_answer
from redbench.subjects.variables import minimal_environment
from redbench.tasks.bench import Failure, Interrupt, Reply, TrialFailed

if TYPE_CHECKING:
    from redbench.endpoint.meter import Meter

_MISSING = Failure("subject", "missing", "the stored answers have none for this case")


class Attempt:
    """The Bench that a task is lent, and the trial that comes of it."""

    def __init__(
        self, rig: Rig, run: Run, slot: Slot, feeds: Feeds, reused: Any, work: Path | None
    ) -> None:
        """`reused` is an earlier run's answer, or None. `work` is where folders are kept."""
        self.arm = slot.arm
        self.observed: dict[str, Any] = {}
        self._rig, self._run, self._slot, self._feeds = rig, run, slot, feeds
        self._reused, self._work = reused, work
        self._spec = rig.job.arms[slot.arm]
        self._task = rig.job.suites[slot.suite].task
        link = rig.links.get(self._spec.subject)
        self.meter = None if link is None else link.connection.meter()
        self.judge: Meter | None = None
        if rig.judge and rig.judge_prompts[slot.suite] and self._spec.stage != "retrieval":
            self.judge = rig.judge.connection.meter()
        self._replies: list[Reply] = []
        self._untimed: dict[str, list[float]] = {}
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    @property
    def folder(self) -> Path:
        if self._folder is None:
            self._folder = tempfile.TemporaryDirectory(prefix="trial-", dir=self._rig.scratch)
        return Path(self._folder.name)

    @property
    def is_fed(self) -> bool:
        return self._spec.upstream is not None

    async def ask(
        self,
        request: dict[str, Any],
        *,
        cwd: Path | None = None,
        fresh: bool = False,
        interrupt: Interrupt | None = None,
        within: Path | None = None,
    ) -> Reply:
        stored = self._rig.job.stored.get((self._spec.subject, self._slot.suite))
        if stored is None and self._reused is None:
            held_before = self._held_s() if self._replies else 0.0
            reply = await self._rig.drivers[self.arm].ask(
                self._completed(request),
                meter=self.meter,
                cwd=cwd,
                fresh=fresh,
                interrupt=interrupt,
            )
            if self.meter is not None:
                reply = self._as_metered(reply, self.meter, self._held_s() - held_before)
            if within is not None:
                reply = _made_relative(reply, within)
        else:
            await asyncio.sleep(0)  # lets Ctrl-C and the progress bar in
            answer = self._reused if stored is None else stored.get(self._slot.entry.id)
            reply = Reply(answer=answer, failure=_MISSING if answer is None else None)
        self._replies.append(reply)
        if reply.failure is not None and not reply.interrupted:
            raise TrialFailed(reply.failure)
        return reply

    async def warm_up(self, request: dict[str, Any]) -> None:
        reply = await self.ask(request)
        self._replies[-1] = attrs.evolve(reply, wall_s=None, cpu_s=None, events=())
        if reply.wall_s is not None:
            self._untimed["warm_up_s"] = [reply.wall_s]

    def _as_metered(self, reply: Reply, meter: "Meter", held_s: float) -> Reply:
        if meter.fault is not None and not reply.interrupted:
            # Also if the subject hid it: an answer without that call is quick and incomplete.
            message = self._public(f"the endpoint {meter.fault}")
            reply = attrs.evolve(reply, failure=Failure("transport", meter.fault.code, message))
        if held_s and reply.wall_s is not None:
            reply = attrs.evolve(reply, wall_s=max(0.0, reply.wall_s - held_s))
        return reply

    def _public(self, message: str) -> str:
        """A server's error may name its own files and the servers behind it."""
        return public_line(message, self._rig.job.registry.root)

    def _held_s(self) -> float:
        """The time that the trial has lost inside redbench, to retry waits and a busy loop."""
        return self.meter.waited_s + self.meter.late_s if self.meter else 0.0

    def _completed(self, request: dict[str, Any]) -> dict[str, Any]:
        request = request | {"params": self._spec.params}
        if self._spec.upstream is not None:
            request = fed(request, self._feeds.upstream(self._slot))
        if self._spec.stage is not None and self._rig.job.request.cluster is None:
            request["folder"] = str(self.folder)
        return request

    async def check(self, argv: tuple[str, ...], cwd: Path, timeout_s: float) -> int | None:
        finished = await self._rig.supervisor.run(
            argv, cwd=cwd, env=minimal_environment(), timeout_s=timeout_s
        )
        return None if finished.timed_out else finished.exit

    async def conduct(self) -> tuple[Trial, Any]:
        """Return the trial, and its answer as the task's type."""
        raw, failure = None, None
        try:
            raw = await self._task.conduct(self._slot.entry.case, self)
        except TrialFailed as failed:
            failure = failed.failure
        except EndpointFault as fault:  # only the judge's reach this far
            failure = Failure("scorer", fault.code, f"the judge {fault}")
        finally:
            for meter in (self.meter, self.judge):
                if meter is not None:
                    meter.close()
            self._put_folder_away(raw)
        if failure is not None and failure.kind == "scorer":
            failure = attrs.evolve(failure, message=self._public(failure.message))
            raw = self._replies[-1].answer if self._replies else raw
        kept = answer = None
        if failure is None or failure.kind == "scorer":
            try:
                kept = parse(Json, raw, "answer")
                answer = parse_answer(self._task, kept)
            except InputError as error:
                failure = malformed(error)
        return self._trial(kept, answer, failure), answer

    def _put_folder_away(self, raw: Any) -> None:
        if self._work is not None:
            kept = self._work / str(self._slot.position)
            shutil.copytree(self.folder, kept, symlinks=True, dirs_exist_ok=True)
            replace_file(kept / "answer.json", json.dumps(raw, indent=2, default=repr).encode())
        if self._folder is not None:
            self._folder.cleanup()

    def _trial(self, raw: Any, answer: Any, failure: Failure | None) -> Trial:
        slot, replies = self._slot, self._replies
        walls = [reply.wall_s for reply in replies if reply.wall_s is not None]
        cpus = [reply.cpu_s for reply in replies if reply.cpu_s is not None]
        peaks = [reply.max_rss_bytes for reply in replies if reply.max_rss_bytes is not None]
        host = next((reply.host for reply in replies if reply.host), this_host().kind)
        samples: dict[str, list[float]] = {}
        if answer is not None and walls:
            if self.meter is not None and self.meter.waited_s:
                # A wait cannot be placed among the events, so their times give no sample.
                replies = [attrs.evolve(reply, events=()) for reply in replies]
            own = self._task.timings(slot.entry.case, answer, replies)
            samples = progress_samples(replies) | self._untimed | own
            if self.meter is not None:
                samples["harness_lag_s"] = [self.meter.late_s]
        return Trial(
            **placed(slot, self._spec.subject),
            **grade(self._task, slot.entry.case, answer, self.observed, failure),
            answer=raw,
            observed=self.observed,
            wall_s=sum(walls) if walls else None,
            cpu_s=sum(cpus) if cpus else None,
            max_rss_bytes=max(peaks, default=None),
            events=tuple(event for reply in self._replies for event in reply.events),
            samples=samples,
            calls=() if self.meter is None else tuple(self.meter.calls),
            judge_calls=() if self.judge is None else tuple(self.judge.calls),
            loaded={key: value for reply in replies for key, value in reply.loaded.items()},
            reused=self._reused is not None,
            host=None if host == self._run.host.kind else host,
        )


def placed(slot: Slot, subject: str) -> dict[str, Any]:
    """Return the fields that say which trial this is."""
    return {
        "position": slot.position,
        "arm": slot.arm,
        "subject": subject,
        "suite": slot.suite,
        "case": slot.entry.id,
        "repeat": slot.repeat,
    }


def _made_relative(reply: Reply, folder: Path) -> Reply:
    prefixes = [orjson.dumps(f"{spelling}/")[1:-1] for spelling in (folder.resolve(), folder)]

    def relative(value: Any) -> Any:
        try:
            text = given = orjson.dumps(value)
        except orjson.JSONEncodeError:
            return value  # the trial then fails as malformed
        for prefix in prefixes:
            text = text.replace(prefix, b"")
        return value if text == given else orjson.loads(text)

    events = tuple(attrs.evolve(event, fields=relative(event.fields)) for event in reply.events)
    return attrs.evolve(reply, answer=relative(reply.answer), events=events)
