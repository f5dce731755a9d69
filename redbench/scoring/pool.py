"""Counts pooled by group, and the metrics that follow from them."""

import math
from array import array
from collections import defaultdict
from collections.abc import Mapping

from redbench.records.values import Estimate, NotObserved, Value
from redbench.stats.intervals import ratio_interval
from redbench.tasks.task import Counts, Metric


class Pool:
    """Keeps each count as two packed columns, so that 100,000 trials take a few megabytes."""

    def __init__(self) -> None:
        self._columns: defaultdict[str, tuple[array[int], array[float]]] = defaultdict(
            lambda: (array("I"), array("d"))
        )

    def add(self, group: int, counts: Counts) -> None:
        for name, count in counts.items():
            groups, values = self._columns[name]
            if count:
                groups.append(group)
                values.append(count)

    def totals(self) -> Counts:
        return {name: math.fsum(self._columns[name][1]) for name in sorted(self._columns)}

    def has(self, metric: Metric) -> bool:
        return any(
            name in self._columns for name in (*metric.numerator, *(metric.denominator or ()))
        )

    def lacks(self, metric: Metric) -> str | None:
        """Return why a row with these counts cannot have the metric at all."""
        held = {name for name, (groups, _) in self._columns.items() if groups}
        return next((reason for name, reason in metric.needs.items() if name not in held), None)

    def by_group(self, weights: Mapping[str, float]) -> dict[int, float]:
        """Return a weighted sum of counts for each group in which it is not zero."""
        sums: dict[int, float] = {}
        so_far = sums.get
        for name, weight in weights.items():
            if name in self._columns:
                for group, value in zip(*self._columns[name], strict=True):
                    sums[group] = so_far(group, 0.0) + weight * value
        return sums

    def figure(self, metric: Metric) -> Estimate | Value | NotObserved:
        if not self.has(metric):
            return NotObserved(metric.unobserved)
        above = self.by_group(metric.numerator)
        if metric.denominator is None:
            return Value(math.fsum(above.values()))
        below = self.by_group(metric.denominator)
        if (total := math.fsum(below.values())) <= 0:
            return NotObserved(metric.unobserved)
        if not metric.share:
            return Value(math.fsum(above.values()) / total)
        numerators = [above.get(group, 0.0) for group in below]
        return ratio_interval(numerators, list(below.values()))
