"""What stops a run half way, so that it can be resumed instead of wasted."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from redbench.endpoint.call import Call
from redbench.records.errors import Refusal
from redbench.runner.rig import Link
from redbench.scoring.cost import call_usd
from redbench.scoring.run import Run, Served
from redbench.scoring.trial import Trial

if TYPE_CHECKING:
    from redbench.endpoint.meter import Meter

MAX_FAULTS_IN_A_ROW = 10
LEAST_PATIENCE_S = 30.0  # for the preflight after a timeout or a rejected call


class Stop(Exception):
    """The trial that met this is not journalled, and runs again on resuming."""


class Health:
    """Tells an endpoint that has died from one bad request, by running its preflight again."""

    def __init__(self) -> None:
        self._probes: dict[Link, asyncio.Task[str | None]] = {}
        self._streaks: Counter[Link] = Counter()

    async def check(self, link: Link, meter: "Meter", gave_up_s: float | None = None) -> None:
        """`gave_up_s` is the subject's time limit, if the trial gave no usable answer."""
        if meter.fault is None and not (meter.calls and all(call.blank for call in meter.calls)):
            self._streaks[link] = 0
            # To a subject that gives up first, a hung endpoint looks like a slow one.
            # And some answer 400 to everything once the credit is spent or the model is gone.
            if gave_up_s and any(call.fault in ("abandoned", "rejected") for call in meter.calls):
                await self._require(link, max(gave_up_s, LEAST_PATIENCE_S))
            return
        await self._require(link, None)
        self._streaks[link] += 1
        if self._streaks[link] > MAX_FAULTS_IN_A_ROW:
            last = meter.fault or "gave empty replies"
            raise Stop(f"the endpoint failed {MAX_FAULTS_IN_A_ROW} trials in a row: it {last}")

    async def _require(self, link: Link, within_s: float | None) -> None:
        if link not in self._probes or self._probes[link].done():
            self._probes[link] = asyncio.create_task(_probe(link, within_s))
        if problem := await self._probes[link]:
            raise Stop(f"the endpoint has stopped working: {problem}")


async def _probe(link: Link, within_s: float | None) -> str | None:
    try:
        await asyncio.wait_for(link.connection.preflight(), within_s)
    except TimeoutError:
        url = link.connection.endpoint.url
        return f"endpoint {url}: its preflight did not end within {within_s:g} s; check the server"
    except Refusal as refusal:
        return str(refusal)
    return None


class Budget:
    def __init__(self, run: Run, max_usd: float | None) -> None:
        self._run, self._max_usd = run, max_usd
        self._spent = 0.0
        self._unknown = False

    def add(self, trial: Trial, *, earlier: bool = False) -> None:
        if self._max_usd is not None:
            self._charge(self._run.subjects[trial.subject].served, trial.calls, earlier)
            self._charge(self._run.judge, trial.judge_calls, earlier)

    def _charge(self, served: Served | None, calls: Sequence[Call], earlier: bool) -> None:
        for call in calls:
            usd = None if served is None else call_usd(served, call)
            self._spent += usd or 0.0
            self._unknown |= usd is None and call.fault is None and not earlier

    def check(self) -> None:
        if self._unknown:
            raise Stop("the endpoint reports no usage, so --max-usd cannot be kept")
        if self._max_usd is not None and self._spent and self._spent >= self._max_usd:
            raise Stop(
                f"${self._spent:.4f} is spent, and --max-usd is {self._max_usd:g};"
                " give a higher --max-usd when you resume"
            )
