"""Paired differences in accuracy, from two arms' counts by case."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat

import numpy as np

from redbench.scoring.compare.record import CaseChange, Change, verdict_of
from redbench.stats.bca import TIE
from redbench.stats.paired import Difference, Pair, Sums, groups_needed, paired_differences
from redbench.stats.resampling import Floats
from redbench.tasks.task import Counts, Metric


class _Columns:
    """One arm's counts on some cases, each as an array that is made when it is first needed."""

    def __init__(self, by_case: Mapping[str, Counts], cases: Iterable[str]) -> None:
        self._rows = [by_case.get(case) or {} for case in cases]
        self._columns: dict[str, Floats] = {}

    def weighted(self, weights: Mapping[str, float]) -> Floats:
        total = np.zeros(len(self._rows))
        for name, weight in weights.items():
            if name not in self._columns:
                self._columns[name] = np.array([row.get(name, 0) for row in self._rows], float)
            total += weight * self._columns[name]
        return total

    def fraction(self, metric: Metric) -> tuple[Floats, Floats]:
        """A total is compared as its mean over the cases that it applies to."""
        above = self.weighted(metric.numerator)
        if metric.denominator is not None:
            return above, self.weighted(metric.denominator)
        graded = [not row.keys().isdisjoint(metric.numerator) for row in self._rows]
        return above, np.array(graded, float)

    def values(self, metric: Metric) -> Floats:
        """Return each case's own figure, and NaN for 0/0."""
        above = self.weighted(metric.numerator)
        if metric.denominator is None:
            return above
        below = self.weighted(metric.denominator)
        return above / np.where(below == 0, np.nan, below)


class PairedCounts:
    """Two arms on the cases that `groups` lists, which may be any part of a suite.

    Counts are means over each case's repeats.
    """

    def __init__(
        self, first: Mapping[str, Counts], second: Mapping[str, Counts], groups: Mapping[str, int]
    ) -> None:
        self._cases = list(groups)
        self._sides = [_Columns(side, groups) for side in (first, second)]
        _, self._owners = np.unique(np.fromiter(groups.values(), np.intp), return_inverse=True)

    def changes(
        self, metrics: Sequence[Metric], *, comparisons: int = 1, wanted: float | None = None
    ) -> dict[str, Change]:
        """A metric that is 0/0 on a side is left out."""
        pairs: dict[str, Pair] = {}
        for metric in metrics:
            one, other = (Sums(*map(self._by_group, side.fraction(metric))) for side in self._sides)
            if np.any(one.denominators) and np.any(other.denominators):
                bounded = metric.share and metric.denominator is not None
                pairs[metric.name] = Pair(one, other, bounded)
        found = paired_differences(pairs, comparisons=comparisons)
        return {
            metric.name: _change(metric, pair, found[metric.name], wanted, len(self._cases))
            for metric in metrics
            if (pair := pairs.get(metric.name))
        }

    def moved(
        self, metrics: Sequence[Metric]
    ) -> tuple[tuple[CaseChange, ...], tuple[CaseChange, ...]]:
        """Return the cases that got better and those that got worse, the largest moves first."""
        better: list[CaseChange] = []
        worse: list[CaseChange] = []
        unmoved = np.ones(len(self._cases), bool)
        for metric in metrics:
            one, other = (side.values(metric) for side in self._sides)
            # A share of 0/0 holds no mistake: inventing something there is a loss.
            empty = float(metric.share and metric.higher_is_better)
            gains = np.nan_to_num(other, nan=empty) - np.nan_to_num(one, nan=empty)
            gains *= unmoved if metric.higher_is_better else -1 * unmoved
            unmoved &= np.abs(gains) <= TIE
            for moved, sizes in ((better, gains), (worse, -gains)):
                places = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > TIE)]
                cases = map(self._cases.__getitem__, places.tolist())
                figures = _figures(one[places]), _figures(other[places])
                moved += map(CaseChange, cases, repeat(metric.name), *figures)
        return tuple(better), tuple(worse)

    def _by_group(self, by_case: Floats) -> Floats:
        return np.asarray(np.bincount(self._owners, by_case), np.float64)


def compare_counts(
    metrics: Sequence[Metric],
    first: Mapping[str, Counts],
    second: Mapping[str, Counts],
    groups: Mapping[str, int],
    *,
    comparisons: int = 1,
) -> dict[str, Change]:
    return PairedCounts(first, second, groups).changes(metrics, comparisons=comparisons)


def _change(
    metric: Metric, pair: Pair, found: Difference, wanted: float | None, cases: int
) -> Change:
    totals = [
        (float(np.sum(side.numerators)), float(np.sum(side.denominators)))
        for side in (pair.first, pair.second)
    ]
    scale = 1.0 if metric.denominator else max(below for _, below in totals)
    first, second = (scale * above / below for above, below in totals)
    low, high, detectable = (
        None if figure is None else figure * scale
        for figure in (found.low, found.high, found.detectable)
    )
    needed = groups_needed(found, wanted) if wanted and pair.bounded else None
    return Change(
        first=first,
        second=second,
        difference=second - first if abs(second - first) > TIE else 0.0,
        low=low,
        high=high,
        verdict=verdict_of(low, high, metric.higher_is_better),
        n=found.n,
        method=found.method,
        reason=found.reason,
        detectable=detectable,
        cases_needed=None if needed is None else math.ceil(needed * cases / found.n),
    )


def _figures(values: Floats) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]
