"""A built-in subject that only waits for a model, and so can run inside redbench."""

import asyncio
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import evolve

from redbench.endpoint.errors import EndpointFault
from redbench.records.errors import RedbenchError
from redbench.subjects import replies
from redbench.subjects.base import Driver, Request
from redbench.subjects.builtin import for_one_arm
from redbench.subjects.config import Subject
from redbench.subjects.modules import sources_beside
from redbench.tasks.bench import Event, Failure, Interrupt, Reply, TrialFailed
from redbench.tasks.task import Builtin

if TYPE_CHECKING:
    from redbench.endpoint.meter import Meter


class InProcessDriver(Driver):
    def __init__(self, name: str, subject: Subject, root: Path, builtin: Builtin) -> None:
        super().__init__(name, subject, root)
        self._module = builtin.function.partition(":")[0]
        self._function = for_one_arm(builtin.function)

    async def ask(
        self,
        request: Request,
        *,
        meter: "Meter | None" = None,
        cwd: Path | None = None,
        fresh: bool = False,
        interrupt: Interrupt | None = None,
    ) -> Reply:
        events: list[Event] = []

        def progress(**fields: Any) -> None:
            events.append(Event(time.perf_counter() - started, fields))

        answer = failure = None
        started = time.perf_counter()
        try:
            async with asyncio.timeout(self.subject.timeout_s) as limit:
                answer = await self._function(request, meter, progress)
        except Exception as error:
            failure = self._blame(error, limit.expired())
        wall_s = time.perf_counter() - started
        return Reply(answer=answer, failure=failure, wall_s=wall_s, events=tuple(events))

    def _blame(self, error: Exception, expired: bool) -> Failure:
        from redbench.subjects.worker import explain

        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if expired:
            return self._failure(replies.timeout(self.subject.timeout_s), {})
        if isinstance(error, TrialFailed):
            return evolve(error.failure, message=self._public(error.failure.message))
        if isinstance(error, EndpointFault):
            return Failure("transport", error.code, self._public(f"the endpoint {error}"))
        if isinstance(error, RedbenchError):  # meant to stop the run, as a spent budget is
            raise error
        return Failure("subject", "exception", self._public(explain(error)))

    def known_content(self) -> dict[str, str]:
        return super().known_content() | sources_beside(self._module)
