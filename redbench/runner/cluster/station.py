"""One run's drivers and connections on one Dask worker. It is sent requests, and never gold."""

import asyncio
import os
import pickle
import tempfile
from collections.abc import Sequence
from contextlib import AsyncExitStack, ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from redbench.endpoint.call import Call
from redbench.endpoint.config import Endpoint
from redbench.endpoint.connection import Connection
from redbench.endpoint.errors import EndpointFault
from redbench.endpoint.meter import Meter
from redbench.records.cache import scratch_folder
from redbench.records.errors import Refusal
from redbench.records.version import __version__
from redbench.scoring.host import this_host
from redbench.subjects.base import Driver, Request
from redbench.subjects.config import Subject
from redbench.subjects.driver import open_driver
from redbench.subjects.target import Target
from redbench.tasks.bench import Reply

ROOT_VARIABLE = "REDBENCH_WORKER_ROOT"
_LOOK_S = 0.25

_stations: dict[str, "Station"] = {}


@frozen(kw_only=True)
class Posting:
    """What a worker needs to know of an arm."""

    name: str
    subject: Subject
    target: Target | None  # stands for a function object, which only the subject's process loads
    staged: bool  # each request gets a folder


@frozen
class Reading:
    """What a worker's meter showed after one request."""

    calls: list[Call]
    waited_s: float
    late_s: float
    fault: EndpointFault | None


class Station:
    def __init__(self, key: str, dask_worker: Any, origin: Path) -> None:
        self.tasks: set[asyncio.Task[Any]] = set()
        self._key = key
        found = origin if origin.is_dir() else Path()
        self._root = Path(os.environ.get(ROOT_VARIABLE) or found).absolute()
        self._stack = AsyncExitStack()
        self._connections: dict[Endpoint, Connection] = {}
        self._arms: dict[int, tuple[Posting, Driver]] = {}
        self._dismissed: asyncio.Future[None] = asyncio.Future()
        self._life = asyncio.create_task(self._live(dask_worker))

    async def _live(self, dask_worker: Any) -> None:
        """The scheduler drops the key when the coordinator goes, even by kill -9."""
        async with self._stack:
            try:
                while self._key in dask_worker.data and not self._dismissed.done():
                    await asyncio.wait([self._dismissed], timeout=_LOOK_S)
            finally:
                del _stations[self._key]
                for task in self.tasks:
                    task.cancel()
                await asyncio.gather(*self.tasks, return_exceptions=True)

    async def close(self) -> None:
        self._dismissed.set_result(None)
        await self._life

    async def greet(self, version: str) -> str:
        """Return the kind of this host."""
        if version != __version__:
            raise Refusal(f"it has redbench {__version__}; install {version} there")
        if not self._root.is_dir():
            raise Refusal(f"{ROOT_VARIABLE} names no folder; point it at the subjects' files")
        return this_host().kind

    async def preflight(self, endpoint: Endpoint, forced: dict[str, Any]) -> dict[str, Any]:
        if endpoint not in self._connections:
            opened = await self._stack.enter_async_context(Connection(endpoint, **forced))
            self._connections[endpoint] = opened
        return await self._connections[endpoint].preflight()

    async def start(
        self, arm: int, posting: Posting, lanes: int, warm_ups: Sequence[Request]
    ) -> tuple[dict[str, str], list[Reply]]:
        """Return the subject's content on this host, and its replies to the warm-ups."""
        driver = open_driver(posting.name, posting.subject, self._root, posting.target)
        self._stack.push_async_callback(driver.close)
        self._arms[arm] = posting, driver
        if posting.staged:
            warm_ups = [each | {"folder": tempfile.mkdtemp(dir=self._scratch)} for each in warm_ups]
        replies = await driver.start(lanes, warm_ups, meter=self._meter(posting, self._stack))
        return driver.content, replies

    async def ask(self, arm: int, request: Request, fresh: bool) -> tuple[Reply, Reading | None]:
        posting, driver = self._arms[arm]
        with ExitStack() as stack:
            if posting.staged:
                folder = tempfile.TemporaryDirectory(prefix="trial-", dir=self._scratch)
                request = request | {"folder": stack.enter_context(folder)}
            meter = self._meter(posting, stack)
            reply = await driver.ask(request, meter=meter, fresh=fresh)
        reading = Reading(meter.calls, meter.waited_s, meter.late_s, meter.fault) if meter else None
        return evolve(reply, host=this_host().kind), reading

    async def recheck(self, arm: int, keys: Sequence[str]) -> dict[str, str]:
        return await self._arms[arm][1].recheck(keys)

    @cached_property
    def _scratch(self) -> Path:
        return self._stack.enter_context(scratch_folder())

    def _meter(self, posting: Posting, owner: ExitStack | AsyncExitStack) -> Meter | None:
        if posting.subject.endpoint is None:
            return None
        meter = self._connections[posting.subject.endpoint].meter()
        owner.callback(meter.close)
        return meter


async def open_station(key: str, origin: str, dask_worker: Any) -> None:
    _stations[key] = Station(key, dask_worker, Path(origin))


async def close_station(key: str) -> None:
    if key in _stations:
        await _stations[key].close()


async def serve(key: str, order: bytes) -> bytes | None:
    """Call a station's method. Return its pickled result or error, or None if it has closed.

    Nothing is raised, since Dask would log the arguments, and those hold a case.
    """

    async def obey() -> bytes:
        try:
            method, *arguments = pickle.loads(order)
            return pickle.dumps(await method(station, *arguments))
        except Exception as error:
            return pickle.dumps(error)

    if (station := _stations.get(key)) is None:
        return None
    station.tasks.add(task := asyncio.create_task(obey()))
    task.add_done_callback(station.tasks.discard)
    await asyncio.wait([task])
    return None if task.cancelled() else task.result()
