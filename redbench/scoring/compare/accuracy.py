"""Paired differences in accuracy, from two arms' counts by case."""

import math
from collections.abc import Mapping, Sequence

from redbench.scoring.compare.record import CaseChange, Change, verdict_of
from redbench.scoring.pool import Pool
from redbench.stats.bca import TIE
from redbench.stats.paired import Difference, Pair, Sums, groups_needed, paired_differences
from redbench.tasks.task import Counts, Metric


def compare_counts(
    metrics: Sequence[Metric],
    first: Mapping[str, Counts],
    second: Mapping[str, Counts],
    groups: Mapping[str, int],
    *,
    comparisons: int = 1,
    wanted: float | None = None,
) -> dict[str, Change]:
    """Compare two arms on the cases that `groups` lists, which may be any part of a suite.

    Counts are means over each case's repeats. A metric that is 0/0 on a side is left out.
    """
    order = sorted(set(groups.values()))
    pools = [_pooled(side, groups, metrics) for side in (first, second)]
    pairs: dict[str, Pair] = {}
    for metric in metrics:
        below = metric.denominator or {_graded(metric): 1}
        one, other = (
            Sums(_column(pool, metric.numerator, order), _column(pool, below, order))
            for pool in pools
        )
        if any(one.denominators) and any(other.denominators):
            pairs[metric.name] = Pair(one, other, metric.share and metric.denominator is not None)
    found = paired_differences(pairs, comparisons=comparisons)
    return {
        metric.name: _change(metric, pair, found[metric.name], wanted, len(groups))
        for metric in metrics
        if (pair := pairs.get(metric.name))
    }


def _graded(total: Metric) -> str:
    """Name the count of the cases that a total applies to: it is compared as their mean."""
    return f"cases of {total.name}"


def _pooled(
    by_case: Mapping[str, Counts], groups: Mapping[str, int], metrics: Sequence[Metric]
) -> Pool:
    pool, totals = Pool(), [metric for metric in metrics if metric.denominator is None]
    for case, group in groups.items():
        pool.add(group, counts := by_case.get(case, {}))
        for total in totals:
            if not counts.keys().isdisjoint(total.numerator):
                pool.add(group, {_graded(total): 1})
    return pool


def _column(pool: Pool, weights: Mapping[str, float], order: Sequence[int]) -> list[float]:
    sums = pool.by_group(weights)
    return [sums.get(group, 0.0) for group in order]


def _change(
    metric: Metric, pair: Pair, found: Difference, wanted: float | None, cases: int
) -> Change:
    sides = (pair.first, pair.second)
    scale = 1.0 if metric.denominator else max(math.fsum(side.denominators) for side in sides)
    first, second = (scale * math.fsum(s.numerators) / math.fsum(s.denominators) for s in sides)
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


def changed_cases(
    metrics: Sequence[Metric], first: Mapping[str, Counts], second: Mapping[str, Counts]
) -> tuple[tuple[CaseChange, ...], tuple[CaseChange, ...]]:
    """Return the cases that got better and those that got worse, the largest moves first."""
    moves: list[tuple[int, float, CaseChange]] = []
    for case, counts in first.items():
        if not metrics or counts == second[case]:
            continue
        for place, metric in enumerate(metrics):
            one, other = _value(metric, counts), _value(metric, second[case])
            # A share of 0/0 holds no mistake: inventing something there is a loss.
            empty = float(metric.share and metric.higher_is_better)
            gain = (empty if other is None else other) - (empty if one is None else one)
            if abs(gain) > TIE:
                gain = gain if metric.higher_is_better else -gain
                moves.append((place, gain, CaseChange(case, metric.name, one, other)))
                break
    moves.sort(key=lambda move: (move[0], -abs(move[1]), move[2].case))
    return (
        tuple(change for _, gain, change in moves if gain > 0),
        tuple(change for _, gain, change in moves if gain < 0),
    )


def _value(metric: Metric, counts: Counts) -> float | None:
    above = sum(weight * counts.get(name, 0) for name, weight in metric.numerator.items())
    if metric.denominator is None:
        return above
    below = sum(weight * counts.get(name, 0) for name, weight in metric.denominator.items())
    return above / below if below else None
