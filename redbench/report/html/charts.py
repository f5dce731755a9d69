"""Where things go in a chart, as shares of its width and height."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from attrs import frozen

from redbench.report.figures import duration

_BINS = 48
_MOST_TICKS = 5
_SHORTEST_S = 1e-7  # a log scale has no place for zero
_FREE_WIDTH = 0.15


@frozen
class Axis:
    at: Callable[[float], float]
    ticks: Sequence[tuple[float, str]]


def linear_axis(values: Iterable[float], *, narrowest: float = 0.1) -> Axis:
    """Return an axis with round ends that holds the values. Shares stay between 0 and 1."""
    least, most = _ends(values)
    span = max(most - least, narrowest)
    power = 10.0 ** math.floor(math.log10(span / 4))
    step = next(power * times for times in (1, 2, 5, 10, 20) if span / (power * times) <= 4)
    if 0 <= least <= most <= 1 and step > 0.2:
        step = 0.25
    first, last = math.floor(round(least / step, 9)), math.ceil(round(most / step, 9))
    if first == last:
        first, last = (first - 1, last) if first > 0 else (first, last + 1)

    def at(value: float) -> float:
        return (value / step - first) / (last - first)

    return Axis(at, [(at(n * step), f"{round(n * step, 9):g}") for n in range(first, last + 1)])


def log_axis(values: Iterable[float], spell: Callable[[float], str], floor: float) -> Axis:
    least, most = (max(end, floor) for end in _ends(values))
    powers = range(math.floor(math.log10(least)) - 1, math.ceil(math.log10(most)) + 2)
    for multiples in ((1, 2, 5), (1,)):
        marks = [times * 10.0**power for power in powers for times in multiples]
        low = max(mark for mark in marks if mark < least)
        high = min(mark for mark in marks if mark > most)
        marks = [mark for mark in marks if low <= mark <= high]
        if len(marks) <= _MOST_TICKS:
            break

    def at(value: float) -> float:
        return math.log(max(value, low) / low) / math.log(high / low)

    every = math.ceil(len(marks) / _MOST_TICKS)
    return Axis(at, [(at(mark), spell(mark)) for mark in marks[::every]])


def time_axis(samples: Iterable[Sequence[float]]) -> Axis:
    ends = (end(one) for one in samples if one for end in (min, max))
    return log_axis(ends, duration, _SHORTEST_S)


def cost_axis(costs: Sequence[float]) -> Axis:
    """A log scale, with a place of its own for what is free."""
    priced = [usd for usd in costs if usd > 0]
    scale = log_axis(priced, lambda usd: f"${usd:,.9f}".rstrip("0").rstrip("."), min(priced))
    start = _FREE_WIDTH if len(priced) < len(costs) else 0.0

    def at(usd: float) -> float:
        return start + (1 - start) * scale.at(usd) if usd else 0.03

    ticks = [(start + (1 - start) * place, label) for place, label in scale.ticks]
    return Axis(at, [(at(0), "free"), *ticks] if start else ticks)


def histogram(samples: Sequence[float], axis: Axis) -> list[tuple[float, float, float]]:
    """Return each bar's left edge, width and height. A lone slow sample stays visible."""
    counts = Counter(min(_BINS - 1, int(axis.at(sample) * _BINS)) for sample in samples)
    tallest = max(counts.values(), default=1)
    return [
        (number / _BINS, 0.85 / _BINS, max(0.08, count / tallest))
        for number, count in sorted(counts.items())
    ]


def _ends(values: Iterable[float]) -> tuple[float, float]:
    listed = list(values) or [0.0, 1.0]
    return min(listed), max(listed)
