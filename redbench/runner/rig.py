"""Everything that a run holds open, made ready and checked before the first trial."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from redbench.endpoint.config import Endpoint
from redbench.records.cache import cache_folder, scratch_folder
from redbench.records.errors import InputError, Refusal
from redbench.records.text import fold
from redbench.runner.job import Job
from redbench.runner.stages import EMPTY_GRAPH, fed
from redbench.scoring.labels import arm_labels
from redbench.scoring.run import Served
from redbench.scoring.trial import parse_answer
from redbench.subjects.base import Driver
from redbench.subjects.driver import open_driver
from redbench.subjects.supervisor import Supervisor
from redbench.tasks.bench import Reply, Workspace
from redbench.tasks.task import AnyTask

if TYPE_CHECKING:
    from redbench.endpoint.connection import Connection
    from redbench.runner.cluster.pool import Pool

WarmUp = tuple[AnyTask, dict[str, Any]]


class Link:
    """A connection that has passed preflight."""

    def __init__(self, connection: "Connection", served: Served) -> None:
        self.connection = connection
        self.served = served


class Rig:
    def __init__(self, job: Job, stack: AsyncExitStack) -> None:
        self.job = job
        self.drivers: list[Driver] = []  # by arm
        self.links: dict[str, Link] = {}  # by subject
        self.judge: Link | None = None
        self.judge_prompts: dict[str, dict[str, str]] = {}  # by suite
        self.supervisor = Supervisor()  # for the cases' own commands
        self._stack = stack
        self._pool: Pool | None = None
        self._warm_answers: list[Any] = []  # by arm
        self._shared: dict[tuple[Endpoint, bool], Link] = {}

    @cached_property
    def scratch(self) -> Path:
        """The parent of the trials' own folders."""
        return self._stack.enter_context(scratch_folder())

    async def _open(self) -> None:
        job, request = self.job, self.job.request
        self._stack.push_async_callback(self.supervisor.close)
        for arm in job.arms:
            driver = open_driver(arm.subject, job.subjects[arm.subject], job.registry.root)
            self._stack.push_async_callback(driver.close)
            self.drivers.append(driver)
        if request.cluster is not None:
            self._pool = await self._open_pool(request.cluster)
        for name, cases in job.cases().items():
            workspace = Workspace(
                root=job.registry.root,
                folder=job.suites[name].folder,
                cache=cache_folder(),
                checkouts=request.checkouts,
                prepare=request.prepare,
                live=any(
                    name in a.suites and not job.subjects[a.subject].answers for a in job.arms
                ),
            )
            self._stack.enter_context(job.suites[name].task.open(cases, workspace))
        for name, subject in job.subjects.items():
            if subject.endpoint is not None:
                self.links[name] = await self._link(subject.endpoint, judge=False)
        if job.judge is not None:
            self.judge = await self._link(job.judge, judge=True)
            await self._vet_judge(self.judge)
        for number, label in enumerate(arm_labels(job.public_arms())):
            await self._warm_up(number, label)
        if self._pool is not None:
            self._pool.begin()

    async def _open_pool(self, address: str) -> "Pool":
        from redbench.runner.cluster.limits import check_hosts, check_portable
        from redbench.runner.cluster.pool import open_pool

        check_portable(self.job)
        pool = await self._stack.enter_async_context(open_pool(address, self.job))
        await check_hosts(pool, self.job)
        return pool

    async def _link(self, endpoint: Endpoint, *, judge: bool) -> Link:
        if (endpoint, judge) not in self._shared:
            options, prices = self.job.options, self.job.prices()
            models = {"chat": endpoint.model, "embedding": endpoint.embedding_model}
            found = {kind: prices.rate(endpoint, model) for kind, model in models.items() if model}
            rates = {kind: rate for kind, rate in found.items() if rate is not None}
            if options.max_usd is not None and (unpriced := found.keys() - rates):
                raise Refusal(
                    f"--max-usd: {models[min(unpriced)]} has no price, so the limit cannot be kept;"
                    " add it to a price file, and name that as `prices` in redbench.toml"
                )
            connection = await self._connect(endpoint, judge=judge)
            server = await connection.preflight()
            served = Served(endpoint=endpoint.described(), server=server, rates=rates)
            self._shared[endpoint, judge] = Link(connection, served)
        return self._shared[endpoint, judge]

    async def _connect(self, endpoint: Endpoint, *, judge: bool) -> "Connection":
        from redbench.endpoint.connection import Connection

        options = self.job.options
        seed, temperature = (None, None) if judge else (options.seed, options.temperature)
        if self._pool is None or judge:  # the judge is shown gold, so it stays here
            connection = Connection(endpoint, seed=seed, temperature=temperature)
            return await self._stack.enter_async_context(connection)
        from redbench.runner.cluster.remote import RemoteConnection

        return RemoteConnection(self._pool, endpoint, seed=seed, temperature=temperature)

    async def _vet_judge(self, judge: Link) -> None:
        by_task: dict[str, dict[str, str]] = {}
        meter = judge.connection.meter()
        self._stack.callback(meter.close)
        for name, suite in self.job.suites.items():
            if suite.spec.task not in by_task:
                by_task[suite.spec.task] = await suite.task.vet_judge(meter)
            self.judge_prompts[name] = by_task[suite.spec.task]

    def _as_sent(self, request: dict[str, Any], number: int) -> dict[str, Any]:
        """A stage's warm-up has the shape of its real requests, fed by the warm-up before."""
        arm = self.job.arms[number]
        if arm.upstream is not None:
            request = fed(request, self._warm_answers[arm.upstream])
        if arm.stage is not None and self.job.request.cluster is None:
            request = request | {"folder": tempfile.mkdtemp(dir=self.scratch)}
        return request | {"params": arm.params}

    async def _warm_up(self, number: int, label: str) -> None:
        job, arm = self.job, self.job.arms[number]
        subject = job.subjects[arm.subject]
        warm_ups: dict[bytes, WarmUp] = {}
        for name in () if subject.answers else arm.suites:
            suite = job.suites[name]
            text = subject.warm_up or suite.spec.warm_up
            if text and fold(text) in (fold(suite.task.wording(e.case)) for e in suite.entries):
                raise InputError(f"warm_up: the text is a case of {name}; write another")
            for request in suite.task.warm_ups(text, number):
                warm_ups[orjson.dumps(request)] = suite.task, self._as_sent(request, number)
        # It stays open, since a worker that replaces a dead one is warmed again.
        meter = self.links[arm.subject].connection.meter() if subject.endpoint else None
        if meter is not None:
            self._stack.callback(meter.close)
        lanes = min(job.options.jobs, job.trials_of(arm))
        requests = [request for _, request in warm_ups.values()]
        where = f" on {subject.endpoint.base}" if subject.endpoint else ""
        vet = partial(_vet, label + where, list(warm_ups.values()))
        if self._pool is not None and not subject.answers:
            from redbench.runner.cluster.remote import RemoteDriver

            local, staged = self.drivers[number], arm.stage is not None
            self.drivers[number] = RemoteDriver(self._pool, number, local, staged, vet)
        replies = await self.drivers[number].start(lanes, requests, meter=meter)
        self._warm_answers.append(replies[-1].answer if replies else EMPTY_GRAPH)
        vet(replies)


def _vet(who: str, warm_ups: list[WarmUp], replies: list[Reply]) -> None:
    for (task, request), reply in zip(warm_ups, replies, strict=False):
        if problem := _warm_up_problem(task, request, reply):
            raise Refusal(f"subject {who} failed its warm-up, so nothing was run: {problem}")


def _warm_up_problem(task: AnyTask, request: dict[str, Any], reply: Reply) -> str | None:
    if reply.failure is not None:
        return reply.failure.message
    try:
        return task.warm_up_problem(request, parse_answer(task, reply.answer))
    except InputError as error:
        return "; ".join(error.problems[:3])


@asynccontextmanager
async def open_rig(job: Job) -> AsyncIterator[Rig]:
    async with AsyncExitStack() as stack:
        rig = Rig(job, stack)
        await rig._open()
        yield rig
