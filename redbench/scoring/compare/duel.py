"""Two arms on one suite: a row of the comparison, and what in it is a regression."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from attrs import evolve, frozen

from redbench.records.text import counted
from redbench.records.values import NotObserved
from redbench.scoring.compare import optimisation
from redbench.scoring.compare.accuracy import PairedCounts
from redbench.scoring.compare.evidence import FAILED, Evidence
from redbench.scoring.compare.record import (
    FAILED_SHARE,
    Change,
    Changes,
    ComparisonRow,
    SpeedVerdict,
)
from redbench.scoring.compare.skim import Listed
from redbench.scoring.compare.speed import compare_speed
from redbench.tasks.task import Metric

# Falls that count without an interval, since a suite can be too small for one.
_BROKEN_SHARE = 0.1
_COLLAPSE = 0.5


@frozen(kw_only=True)
class Duel:
    first: Evidence
    second: Evidence
    cases: Mapping[str, Listed]
    groups: Mapping[str, int]
    comparisons: int

    @cached_property
    def counts(self) -> PairedCounts:
        return PairedCounts(self.first.counts, self.second.counts, self.groups)

    @property
    def metrics(self) -> list[Metric]:
        """Those that both sides observed."""
        names = {metric.name for metric in self.second.entrant.metrics}
        return [metric for metric in self.first.entrant.metrics if metric.name in names]

    @property
    def guarded(self) -> list[Metric]:
        """Those whose fall is a regression: the headline, totals of faults, and failures."""
        watched = [
            metric
            for metric in self.metrics
            if metric.headline or (metric.denominator is None and not metric.higher_is_better)
        ]
        return [*watched, FAILED]

    def row(self, *, wanted: float | None, brief: bool) -> ComparisonRow:
        first, second, suite = self.first, self.second, self.second.entrant.suite
        headline = [metric for metric in self.metrics if metric.headline]
        compared = headline if brief else self.metrics
        changes = self.counts.changes(
            [*compared, FAILED], comparisons=self.comparisons, wanted=wanted
        )
        # Failures come first, or a crash would gain where there was nothing to find.
        deciding = [FAILED, *headline] if headline and not brief else []
        better, worse = self.counts.moved(deciding)
        ranking = next((metric for metric in headline if metric.name in changes), None)
        one, other = optimisation.oracle_of(first), optimisation.oracle_of(second)
        sound = optimisation.soundness(one, other) if one and other else []
        obstacles = [f"{c.name}: {c.detail}" for c in sound if c.status == "FAIL"]
        obstacles += self._broken(changes[FAILED_SHARE])
        times, speed = compare_speed(
            first,
            second,
            self.cases,
            self.groups,
            comparisons=self.comparisons,
            obstacles=obstacles,
        )
        speed = self._qualified(speed, ranking, changes)
        if speed.verdict in ("faster", "slower") and speed.reasons and speed.metric:
            median = times[speed.metric]
            if isinstance(median, Change):
                times[speed.metric] = evolve(median, reason="; ".join(speed.reasons))
        judged = None
        if sound:
            if times:
                times |= optimisation.resources(first, second, self.comparisons)
            smoke = optimisation.is_smoke(second)
            judged = optimisation.judge_optimisation(sound, times, speed, smoke=smoke)
        fold = second.entrant.results.run.options.fold
        return ComparisonRow(
            suite=suite.name,
            partition=suite.partition,
            target_version=suite.target_version,
            fold=fold.name if fold else None,
            first=first.side,
            second=second.side,
            cases=len(self.cases),
            comparisons=self.comparisons,
            metrics={**changes, **self._one_sided(), **times},
            headline=tuple(metric.name for metric in headline if metric.name in changes),
            model_judged=tuple(n for n in second.entrant.accuracy.model_judged if n in changes),
            better=better,
            worse=worse,
            speed=speed,
            optimisation=judged,
        )

    def regressions(self, row: ComparisonRow, family: int, *, speed: bool) -> Iterator[str]:
        """`family` counts the guarded metrics of all rows, which share the 5% of error."""
        changes = {name: c for name, c in row.metrics.items() if isinstance(c, Change)}
        guarded = [metric for metric in self.guarded if metric.name in changes]
        suspects = [metric for metric in guarded if changes[metric.name].verdict == "worse"]
        strict = self.counts.changes(suspects, comparisons=max(family, self.comparisons))
        for metric in guarded:
            change = changes[metric.name]
            proven = metric.name in strict and strict[metric.name].verdict == "worse"
            if proven or (metric.name in row.headline[:1] and _collapsed(metric, change, row)):
                yield f"{metric.name} went from {change.first:.3g} to {change.second:.3g}"
        for metric in self.first.entrant.metrics:
            lost = row.metrics.get(metric.name)
            if metric.headline and isinstance(lost, NotObserved):
                yield f"{metric.name} is no longer observed; {lost.not_observed}"
        if self.second.crashed and not self.first.crashed:
            yield f"it crashed in {counted(self.second.crashed, 'trial')}, and the first in none"
        else:
            yield from self._broken(changes[FAILED_SHARE], proof=False)
        if (trial := row.registered) and (trial.reading, trial.treatment) == (
            "worse",
            row.second.subject,
        ):
            yield f"the trial reads worse: {trial.reason}"
        if row.optimisation:
            failed = [c for c in row.optimisation.checks if c.status == "FAIL"]
            yield from (f"{c.name}: {c.detail}" for c in failed if c.name != "first_oracle")
        elif speed and row.speed.verdict == "slower":
            yield "it is slower"

    def _one_sided(self) -> Changes:
        """Return the metrics that one side lacks, or that a scorer's failure spoilt."""
        sides = {"first": self.first.entrant, "second": self.second.entrant}
        seen = {metric.name for entrant in sides.values() for metric in entrant.metrics}
        return {
            name: NotObserved(f"in the {which}, {figure.not_observed}")
            for which, entrant in sides.items()
            for name, figure in entrant.accuracy.metrics.items()
            if isinstance(figure, NotObserved)
            and (name in seen or figure.not_observed.startswith("incomplete"))
        }

    def _broken(self, failed: Change, *, proof: bool = True) -> list[str]:
        if round(failed.difference, 9) >= _BROKEN_SHARE or (proof and failed.verdict == "worse"):
            return [f"it failed {failed.second:.0%} of its trials, against {failed.first:.0%}"]
        return []

    def _qualified(
        self, speed: SpeedVerdict, ranking: Metric | None, changes: Mapping[str, Change]
    ) -> SpeedVerdict:
        """Say what the quicker side gave up."""
        if speed.verdict not in ("faster", "slower"):
            return speed
        sides = [self.first, self.second]
        slow, quick = sides if speed.verdict == "faster" else reversed(sides)
        who = "the second" if speed.verdict == "faster" else "the first"
        reasons = []
        idle = [(side.failed.total() + side.blank, side.trials.total()) for side in (quick, slow)]
        if idle[0][0] / idle[0][1] > idle[1][0] / idle[1][1]:
            reasons.append(f"{who} failed or was empty in {idle[0][0]:,} of {idle[0][1]:,} trials")
        if ranking and quick.entrant.strength(ranking) < slow.entrant.strength(ranking) - 1e-9:
            gap = abs(changes[ranking.name].difference)
            reasons.append(f"{who} is {gap:.3g} behind in {ranking.name}")
        return evolve(speed, reasons=(*speed.reasons, *reasons))


def _collapsed(metric: Metric, change: Change, row: ComparisonRow) -> bool:
    """Return whether a score lost half its value or more, with no case to speak for it."""
    fell = change.second <= change.first * _COLLAPSE and change.difference <= -_BROKEN_SHARE
    gained = any(case.metric == metric.name and case.second for case in row.better)
    return metric.share and metric.higher_is_better and fell and not gained
