"""Running the trials that a journal still lacks."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import attrs

from redbench.records.text import counted
from redbench.runner.attempt import Attempt, placed
from redbench.runner.graphs import Graphs
from redbench.runner.guards import Budget, Health, Stop
from redbench.runner.journal import Journal
from redbench.runner.rig import Rig
from redbench.runner.schedule import Skips, Slot, rounds
from redbench.runner.stages import Feeds
from redbench.scoring.run import Run
from redbench.scoring.scoreboard import Scoreboard
from redbench.scoring.trial import Trial, TrialKey

_TICK_S = 0.25
_TICKS_BETWEEN_SYNCS = 4


class Execution:
    def __init__(self, rig: Rig, run: Run, journal: Journal, folder: Path) -> None:
        self._work = folder / "work" if run.options.keep_folders else None
        self.rig, self.run, self._journal = rig, run, journal
        self.scoreboard = Scoreboard(run, rig.job.cases())
        self.content = {name: dict(subject.content) for name, subject in run.subjects.items()}
        self.done = 0
        self._earlier: set[TrialKey] = set()
        self._skips = Skips(run.arms, self.scoreboard)
        self._budget = Budget(run, rig.job.options.max_usd)
        self._health = Health()
        self._feeds = Feeds(run.arms, rig.job.entries)
        self._graphs = Graphs(rig, run)
        self._stop: Stop | None = None
        self._priming: defaultdict[tuple[int, str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._primed: set[tuple[int, str, str]] = set()
        self._chatted: set[tuple[int, str, str]] = set()  # the cases that each arm asked a model

    def replay(self, trial: Trial) -> None:
        """Take a trial from before the run was interrupted."""
        self._earlier.add(trial.key)
        self.scoreboard.replay(trial)
        self.content[trial.subject] |= trial.loaded
        self._count(trial, earlier=True)

    async def finish(self) -> None:
        """Run what is left, or raise Stop once the trials in flight have ended."""
        job = self.rig.job
        self._announce_skips()
        ticker = asyncio.create_task(self._tick())
        try:
            for slots in rounds(job.arms, job.entries, job.options.order_seed):
                lanes = [asyncio.create_task(self._lane(slots)) for _ in range(job.options.jobs)]
                try:
                    await asyncio.gather(*lanes)
                finally:
                    for lane in lanes:
                        lane.cancel()
                    await asyncio.wait(lanes)
                if self._stop is not None:
                    raise self._stop
        finally:
            ticker.cancel()
            job.request.listener.progress(self.done, job.trials)
        self._journal.sync()

    def _announce_skips(self) -> None:
        job = self.rig.job
        for name, cases in job.cases().items():
            reasons = Counter(filter(None, map(job.suites[name].task.skipped, cases.values())))
            for reason, count in reasons.items():
                job.request.listener.note(f"{name}: skipping {counted(count, 'case')}: {reason}")

    async def _lane(self, slots: Iterator[Slot]) -> None:
        try:
            for slot in slots:
                if self._stop is not None:
                    return
                if (slot.arm, slot.suite, slot.entry.id, slot.repeat) not in self._earlier:
                    await self._try(slot)
        except Stop as stop:
            self._stop = self._stop or stop

    async def _try(self, slot: Slot) -> None:
        rig, subject = self.rig, self.run.arms[slot.arm].subject
        task = rig.job.suites[slot.suite].task
        if reason := task.skipped(slot.entry.case) or self._skips.reason(slot):
            trial, answer = Trial(**placed(slot, subject), skipped=reason), None
        else:
            self._budget.check()
            if rig.job.subjects[subject].cache == "PRIMED_SHARED":
                await self._prime(slot)
            attempt = Attempt(
                rig, self.run, slot, self._feeds, await self._graphs.find(slot), self._work
            )
            trial, answer = await attempt.conduct()
            if attempt.meter is not None:
                gave_up_s = None if trial.timed else rig.job.subjects[subject].timeout_s
                await self._health.check(rig.links[subject], attempt.meter, gave_up_s)
                if trial.timed and not trial.calls and _case_of(trial) in self._chatted:
                    trial = attrs.evolve(trial, reused=True)  # from the subject's own cache
            if attempt.judge is not None and rig.judge is not None:
                await self._health.check(rig.judge, attempt.judge)
            for key, value in trial.loaded.items():
                if self.content[subject].setdefault(key, value) != value:
                    raise Stop(f"subject {subject} changed while it ran ({key}); restore it")
            self._graphs.keep(slot, trial, self.content[subject])
        self._journal.append(trial)
        self.scoreboard.add(trial, answer)
        self._count(trial)

    async def _prime(self, slot: Slot) -> None:
        """Show a case once, unmeasured, or a cache keyed by input makes its first sample cold."""
        key = slot.arm, slot.suite, slot.entry.id
        async with self._priming[key]:
            if key not in self._primed:
                attempt = Attempt(self.rig, self.run, slot, self._feeds, None, None)
                attempt.judge = None
                self._budget.add((await attempt.conduct())[0])
                self._primed.add(key)

    def _count(self, trial: Trial, *, earlier: bool = False) -> None:
        self.done += 1
        if trial.calls and any(call.kind == "chat" for call in trial.calls):
            self._chatted.add(_case_of(trial))
        self._skips.add(trial)
        self._feeds.add(trial)
        self._budget.add(trial, earlier=earlier)

    async def _tick(self) -> None:
        job, synced = self.rig.job, self.done
        while True:
            for _ in range(_TICKS_BETWEEN_SYNCS):
                job.request.listener.progress(self.done, job.trials)
                await asyncio.sleep(_TICK_S)
            if synced != self.done:  # against a power cut; in a thread, so that no trial waits
                synced = self.done
                await asyncio.to_thread(self._journal.sync)


def _case_of(trial: Trial) -> tuple[int, str, str]:
    return trial.arm, trial.suite, trial.case
