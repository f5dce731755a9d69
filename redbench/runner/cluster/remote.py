"""A driver, a connection and a meter that stand for those on the workers."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import evolve

from redbench.endpoint.config import Endpoint
from redbench.endpoint.connection import Connection
from redbench.endpoint.errors import EndpointFault
from redbench.endpoint.meter import Meter
from redbench.records.digest import changed_keys
from redbench.records.errors import Refusal
from redbench.records.text import first_few
from redbench.runner.cluster.member import Lost, Member
from redbench.runner.cluster.pool import Pool
from redbench.runner.cluster.station import Posting, Reading, Station
from redbench.runner.guards import Stop
from redbench.subjects.base import Driver, Request
from redbench.subjects.target import portable, target_of
from redbench.tasks.bench import Failure, Interrupt, Reply

MAX_LOSSES = 3
_KILLER = Failure("subject", "crash", f"the machine's worker was lost {MAX_LOSSES} times in a row")


class RemoteMeter(Meter):
    """Adds up what the workers' meters showed."""

    _late_s = 0.0
    _fault: EndpointFault | None = None

    @property
    def fault(self) -> EndpointFault | None:
        return self._fault

    @property
    def late_s(self) -> float:
        return self._late_s

    def add(self, reading: Reading) -> None:
        self.calls += reading.calls
        self.waited_s += reading.waited_s
        self._late_s += reading.late_s
        self._fault = reading.fault or self._fault


class RemoteConnection(Connection):
    """Each worker reaches the endpoint by itself, with the key in its own environment."""

    def __init__(self, pool: Pool, endpoint: Endpoint, **forced: Any) -> None:
        super().__init__(endpoint, **forced)
        self._pool = pool
        self._facts: dict[str, Any] | None = None

    async def preflight(self) -> dict[str, Any]:
        if self._facts is None:
            return await self._pool.prepare(self._check)
        await self._pool.survey(self._check)
        return self._facts

    def meter(self) -> Meter:
        return RemoteMeter(self)

    async def _check(self, member: Member) -> dict[str, Any]:
        facts = await member.call(Station.preflight, self.endpoint, self._forced)
        self._facts = facts if self._facts is None else self._facts
        if keys := changed_keys(self._facts, facts):
            raise Refusal(
                f"endpoint {self.endpoint.url}: another worker found another server there"
                f" ({', '.join(keys)}); serve the same model in the same way to all"
            )
        return facts


class RemoteDriver(Driver):
    """`local` is the subject as the coordinator has it, which every worker must match."""

    def __init__(
        self, pool: Pool, arm: int, local: Driver, staged: bool, vet: Callable[[list[Reply]], None]
    ) -> None:
        super().__init__(local.name, local.subject, local.root)
        self._pool, self._arm, self._local, self._vet = pool, arm, local, vet
        subject, target = local.subject, None
        if callable(subject.python):
            target = portable(target_of(subject, None, local.root), local.root)
            subject = evolve(subject, python="sent:function")
        self._posting = Posting(name=local.name, subject=subject, target=target, staged=staged)
        self._declared = local.known_content()
        self._expected: dict[str, str | None] = dict(self._declared)
        self._looking = asyncio.Lock()
        self._unreported: dict[str, str] = {}  # what only a worker that joined later loaded
        self._started = False

    async def start(
        self, lanes: int, warm_ups: Sequence[Request], *, meter: Meter | None = None
    ) -> list[Reply]:
        async def start_on(member: Member) -> list[Reply]:
            arguments = (self._arm, self._posting, min(lanes, member.slots), warm_ups)
            content, replies = await member.call(Station.start, *arguments)
            keys = await self._unlike(content) + sorted(self._declared.keys() - content.keys())
            if keys:
                raise Refusal(self._mismatch(keys))
            self._vet(replies)
            news = {key: value for key, value in content.items() if key not in self.content}
            (self._unreported if self._started else self.content).update(news)
            return replies

        replies = await self._pool.prepare(start_on)
        self._started = True
        return replies

    async def ask(
        self,
        request: Request,
        *,
        meter: Meter | None = None,
        cwd: Path | None = None,
        fresh: bool = False,
        interrupt: Interrupt | None = None,
    ) -> Reply:
        if cwd is not None or interrupt is not None:
            raise Stop("the task needs a folder or a signal on this machine; drop --cluster")
        losses = 0
        while losses < MAX_LOSSES:
            # After a loss it runs alone, so that it is not blamed for a neighbour's deed.
            async with self._pool.seat(alone=losses > 0) as member:
                with suppress(Lost):
                    if losses:
                        await member.greet()  # nor for a worker that was dead already
                    losses += 1
                    reply, reading = await member.call(Station.ask, self._arm, request, fresh)
                    if reading and isinstance(meter, RemoteMeter):
                        meter.add(reading)
                    return await self._checked(reply, member)
        return Reply(failure=_KILLER, host=member.host)

    async def recheck(self, keys: Iterable[str]) -> dict[str, str]:
        now = await self._local.recheck(keys)
        if self.subject.command:  # it reads its files again for every trial
            asked = list(now)
            for theirs in await self._pool.survey(
                lambda m: m.call(Station.recheck, self._arm, asked)
            ):
                now = dict(now.items() & theirs.items())
        return now

    async def _checked(self, reply: Reply, member: Member) -> Reply:
        # A module that the coordinator lacks may have been generated; it is only recorded.
        if keys := [key for key in await self._unlike(reply.loaded) if self._expected[key]]:
            raise Stop(f"worker {member.address}: {self._mismatch(keys)}")
        news, self._unreported = self._unreported, {}
        return evolve(reply, loaded=news | reply.loaded)

    async def _unlike(self, content: Mapping[str, str]) -> list[str]:
        """Return the keys of a worker's content that are not so on the coordinator."""
        if content.keys() - self._expected.keys():
            async with self._looking:
                if new := content.keys() - self._expected.keys():
                    self._expected |= dict.fromkeys(new) | await self._local.recheck(new)
        return sorted(key for key, value in content.items() if self._expected[key] != value)

    def _mismatch(self, keys: Sequence[str]) -> str:
        return (
            f"subject {self.name} is not the same as here ({first_few(keys)});"
            " give both machines the same files and packages"
        )
