"""The workers of a run: who is in, who joins later, and whose turn it is."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, TypeVar

from redbench.records.errors import InputError, RedbenchError, Refusal
from redbench.records.text import counted
from redbench.runner.cluster.member import Lost, Member
from redbench.runner.guards import Stop
from redbench.runner.job import Job

T = TypeVar("T")
Step = Callable[[Member], Awaitable[T]]

CONNECT_S = 10.0
PATIENCE_S = 60.0  # for a worker to appear, when there is none
_LOOK_S = 0.5


class Pool:
    def __init__(self, client: Any, job: Job) -> None:
        self._client, self._job = client, job
        self._note = job.request.listener.note
        self._members: dict[str, Member] = {}  # by address
        self._refused: set[str] = set()
        self._steps: list[Step[Any]] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._line, self._changed = asyncio.Lock(), asyncio.Event()
        self._trouble: Exception | None = None
        self._last_loss = ""

    @property
    def ready(self) -> list[Member]:
        return [member for member in self._members.values() if member.ready]

    async def open(self) -> None:
        deadline = time.monotonic() + PATIENCE_S
        if not (threads := await self._threads()):
            self._note(f"the cluster has no worker yet; waiting up to {PATIENCE_S:g} s")
        while not threads and time.monotonic() < deadline:
            await asyncio.sleep(_LOOK_S)
            threads = await self._threads()
        if not threads:
            raise Refusal("--cluster: it has no worker, and nothing was run; start one")
        for member in self._enlist(threads):
            member.ready = True  # unless a step refuses it, which refuses the run
        self._spawn(self._watch(admit=False))
        await self.prepare(lambda member: member.open(self._job.registry.root))
        offered, jobs = sum(threads.values()), self._job.options.jobs
        self._note(
            f"the cluster has {counted(len(threads), 'worker')} with {counted(offered, 'thread')},"
            f" and --jobs is {jobs}: {counted(min(offered, jobs), 'trial')} at a time"
        )

    async def prepare(self, step: Step[T]) -> T:
        """Take a step on every worker now, and on each that joins. Return one's result."""
        self._steps.append(step)
        if results := await self.survey(step):
            return results[0]
        raise Refusal(
            f"--cluster: every worker was lost while the run was prepared ({self._last_loss}),"
            " and nothing was run; see the workers' logs"
        )

    async def survey(self, step: Step[T]) -> list[T]:
        """Return the results of the workers that live through a step."""
        members, results = self.ready, []
        outcomes = await asyncio.gather(*map(step, members), return_exceptions=True)
        for member, outcome in zip(members, outcomes, strict=True):
            if isinstance(outcome, Lost):
                self._last_loss = str(outcome)
            elif isinstance(outcome, BaseException):
                raise member.blame(outcome) if isinstance(outcome, RedbenchError) else outcome
            else:
                results.append(outcome)
        return results

    def begin(self) -> None:
        """The steps are complete, so that others can now follow them."""
        for task in self._tasks:
            task.cancel()
        self._spawn(self._watch(admit=True))

    @asynccontextmanager
    async def seat(self, *, alone: bool) -> AsyncIterator[Member]:
        """Wait for a thread of the least busy worker, or for all of one worker's."""
        async with self._line:  # first come, first served, so that the arms stay interleaved
            while not (free := [m for m in self.ready if m.busy < m.slots and not m.reserved]):
                await self._change()
        member = min(free, key=lambda m: (m.busy / m.slots, m.served))
        member.busy, member.served, member.reserved = member.busy + 1, member.served + 1, alone
        try:
            while alone and member.busy > 1:
                await self._change()
            yield member
        finally:
            member.busy -= 1
            if alone:
                member.reserved = False
            self._changed.set()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.gather(*(member.close() for member in self._members.values()))

    async def _change(self) -> None:
        if self._trouble is not None:
            raise self._trouble
        self._changed.clear()
        await self._changed.wait()

    async def _threads(self) -> dict[str, int]:
        try:
            return dict(await self._client.nthreads())
        except Exception:  # Dask has no one class for a broken connection
            raise Refusal("--cluster: the scheduler is gone") from None

    def _enlist(self, threads: dict[str, int]) -> list[Member]:
        """Call in new workers. More than --jobs of them would only be warmed up in vain."""
        self._refused &= threads.keys()  # one that was restarted may have been mended
        new = [a for a in threads if a not in self._members and a not in self._refused]
        wanted = new[: self._job.options.jobs - len(self._members)]
        self._members |= {at: Member(self._client, at, threads[at]) for at in wanted}
        return [self._members[address] for address in wanted]

    async def _watch(self, *, admit: bool) -> None:
        manned = time.monotonic()
        while True:
            await asyncio.sleep(_LOOK_S)
            try:
                threads = await self._threads()
            except Refusal:
                raise Stop("the cluster's scheduler is gone") from None
            for address, member in list(self._members.items()):
                if member.lost or address not in threads:
                    self._members.pop(address).lose()
                    self._note(f"worker {address} was lost")
            if self.ready or not admit:
                manned = time.monotonic()
            if time.monotonic() - manned < PATIENCE_S:
                for member in self._enlist(threads) if admit else ():
                    self._spawn(self._admit(member))
            elif not self._members:  # one that is still warming up is waited for
                raise Stop(f"the cluster has had no usable worker for {PATIENCE_S:g} s")

    async def _admit(self, member: Member) -> None:
        try:
            with suppress(Lost):
                for step in self._steps:
                    await step(member)
                member.ready = not member.lost
                self._note(f"worker {member.address} joined")
        except (RedbenchError, OSError) as error:
            self._note(f"worker {member.address} is left out: {error}")
            self._refused.add(member.address)
            self._members.pop(member.address, None)
            await member.close()
        self._changed.set()

    def _spawn(self, work: Awaitable[None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self._trouble = error  # the trials that wait for a seat raise it
                for member in self._members.values():
                    member.lose()
                self._changed.set()

        self._tasks.add(task := asyncio.ensure_future(work))
        task.add_done_callback(ended)


@asynccontextmanager
async def open_pool(address: str, job: Job) -> AsyncIterator[Pool]:
    try:
        import distributed
    except ImportError:
        raise InputError("--cluster needs Dask; install 'redbench[cluster]'") from None
    example = "give the scheduler's address, like tcp://10.0.0.5:8786"
    if not (isinstance(address, str) and address.strip()):  # Dask would start a cluster itself
        raise InputError(f"--cluster: {example}")
    async with AsyncExitStack() as stack:
        try:
            dask: Any = distributed  # its client has no types
            client = dask.Client(
                address, asynchronous=True, set_as_default=False, timeout=CONNECT_S
            )
            stack.push_async_callback(client.close)
            await client
        except OSError:
            mend = "start it, or correct the address"
            raise Refusal(f"--cluster: no scheduler answers at {address}; {mend}") from None
        except (ValueError, TypeError) as error:
            raise InputError(f"--cluster: {error}; {example}") from None
        pool = Pool(client, job)
        stack.push_async_callback(pool.close)
        await pool.open()
        yield pool
