"""The coordinator's end of one station."""

import asyncio
import pickle
import secrets
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from redbench.records.errors import RedbenchError, Refusal
from redbench.records.version import __version__
from redbench.runner.cluster.station import Station, close_station, open_station, serve

P = ParamSpec("P")
T = TypeVar("T")

_CLOSING_S = 10.0


class Lost(Exception):
    """The worker, or the way to it, is gone."""


class Member:
    """A Dask worker that has been called into the run."""

    def __init__(self, client: Any, address: str, slots: int) -> None:
        self.address, self.slots = address, slots
        self.host = ""  # its kind
        self.ready = False  # it has passed every check
        self.reserved = False  # for a trial that must run alone
        self.busy = self.served = 0
        self._client, self._key = client, f"redbench-{secrets.token_hex(16)}"
        self._tether: Any = None
        self._lost: asyncio.Future[None] = asyncio.Future()

    @property
    def lost(self) -> bool:
        return self._lost.done()

    def lose(self) -> None:
        """Give up on the calls in flight. A station that still lives then closes by itself."""
        self.ready = False
        if not self.lost:
            self._lost.set_result(None)
        if self._tether is not None:
            self._tether.release()

    async def open(self, root: Path) -> None:
        place = {"workers": [self.address], "direct": False}
        self._tether = (await self._reach(self._client.scatter({self._key: 0}, **place)))[self._key]
        await self._run(open_station, str(root))
        await self.greet()

    async def greet(self) -> None:
        self.host = await self.call(Station.greet, __version__)

    async def call(
        self,
        method: Callable[Concatenate[Station, P], Coroutine[Any, Any, T]],
        *arguments: P.args,
        **_: P.kwargs,
    ) -> T:
        """Call a method of the station. Raise its error, or Lost."""
        data = await self._run(serve, pickle.dumps((method, *arguments)))
        if data is None:
            self.lose()
            raise Lost("it left the run")
        if isinstance(outcome := pickle.loads(data), Exception):
            raise outcome
        return cast(T, outcome)

    def blame(self, error: RedbenchError) -> RedbenchError:
        return type(error)(*(f"worker {self.address}: {problem}" for problem in error.problems))

    async def close(self) -> None:
        with suppress(Lost, Refusal, TimeoutError):
            if not self.lost:
                await asyncio.wait_for(self._run(close_station), _CLOSING_S)
        self.lose()

    async def _run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Unlike a submitted task, this is never queued, and never run again behind our back."""
        asked = self._client.run(function, self._key, *arguments, workers=[self.address])
        return (await self._reach(asked))[self.address]

    async def _reach(self, asked: Coroutine[Any, Any, Any]) -> Any:
        call = asyncio.ensure_future(asked)
        try:
            await asyncio.wait([call, self._lost], return_when=asyncio.FIRST_COMPLETED)
        finally:
            call.cancel()
        if not call.done() or call.cancelled():
            self.lose()
            raise Lost("it left the cluster")
        if isinstance(error := call.exception(), ImportError):
            raise Refusal(f"{error}; install redbench {__version__} there")
        if error is not None:  # Dask has no one class for a broken connection
            self.lose()
            raise Lost(str(error) or type(error).__name__)
        return call.result()
