"""What the panels of a page need of one board."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from attrs import frozen

from redbench.records.values import Distribution, Estimate, Figure, NotObserved, Value
from redbench.registry.suite import make_task
from redbench.report.figures import reasons
from redbench.report.html.charts import Axis, cost_axis, histogram, linear_axis, time_axis
from redbench.report.html.sweeps import Grid, grids
from redbench.report.leaderboard import board_name
from redbench.scoring.folder import Results
from redbench.scoring.leaderboard import Board, Place
from redbench.scoring.run import RunSuite
from redbench.scoring.speed import samples_of
from redbench.scoring.trial import Trial
from redbench.tasks.task import AnyTask, Metric


@frozen
class Latency:
    """One arm's times on one kind of host."""

    place: Place
    row: Any
    figure: Figure
    cached: bool
    bars: Sequence[tuple[float, float, float]]


@frozen
class Scatter:
    across: Axis
    up: Axis
    points: Sequence[tuple[Place, float, Estimate]]


class BoardView:
    def __init__(self, board: Board, runs: dict[str, Results]) -> None:
        self.board, self.runs, self.name = board, runs, board_name(board)
        self._timed = (board.time_metric, f"cached_{board.time_metric}")
        self._samples: defaultdict[Any, array[float]] = defaultdict(lambda: array("d"))

    def add(self, place: Place, trial: Trial) -> None:
        for name, value in samples_of(trial) if trial.timed else ():
            if name in self._timed:
                self._samples[place.label, trial.host, name].append(value)

    def suite(self, place: Place) -> RunSuite:
        return next(s for s in self.runs[place.run].run.suites if s.name == self.board.suite)

    @cached_property
    def task(self) -> AnyTask:
        return make_task(self.suite(self.board.places[0]).spec)

    @cached_property
    def metric(self) -> Metric | None:
        return next((m for m in self.task.metrics() if m.name == self.board.metric), None)

    def rows(self, record: str) -> list[tuple[Place, Any]]:
        return [
            (place, row)
            for place in self.board.places
            for row in self.runs[place.run].rows_of(record, self.board.suite, place.arm)
        ]

    def observed(self, record: str) -> list[str]:
        """Return the metrics that some arm has."""
        figures = (pair for _, row in self.rows(record) for pair in row.metrics.items())
        return list(dict.fromkeys(n for n, f in figures if not isinstance(f, NotObserved)))

    def reasons(self, record: str, names: Sequence[str]) -> list[str]:
        figures = (row.metrics.get(name) for _, row in self.rows(record) for name in names)
        return reasons(figures)

    @cached_property
    def headline(self) -> list[str]:
        """The metrics that sum up, and where they are few, those that explain the first."""
        observed = self.observed("accuracy")
        names = [m.name for m in self.task.metrics() if m.headline and m.name in observed]
        stem = (self.board.metric or "").rpartition("_")[0] + "_"
        parts = [name for name in observed if name.startswith(stem) and name not in names]
        return [*names[:1], *(parts if len(names) + len(parts) <= 5 else ()), *names[1:]]

    def slices(self) -> list[tuple[str, str]]:
        """Return each slice with those of the headline metrics that it has."""
        found = {
            (part, name): None
            for _, row in self.rows("accuracy")
            for part, figures in row.slices.items()
            for name in row.headline
            if isinstance(figures.metrics.get(name), Estimate | Value)
        }
        return sorted(found)

    @cached_property
    def axis(self) -> Axis:
        figures = [place.accuracy for place in self.board.places if not place.incomplete]
        return _interval_axis(figures)

    @cached_property
    def time_axis(self) -> Axis:
        return time_axis(self._samples.values())

    def latencies(self) -> Iterator[Latency]:
        for place, row in self.rows("speed"):
            names = [n for n in self._timed if isinstance(row.metrics.get(n), Distribution)]
            for name in names or self._timed[:1]:
                bars = histogram(
                    self._samples.get((place.label, row.host, name), ()), self.time_axis
                )
                yield Latency(
                    place, row, row.metrics.get(name, place.time), name != self._timed[0], bars
                )

    @cached_property
    def scatter(self) -> Scatter | None:
        points = [
            (place, place.usd_per_1000_trials.value, place.accuracy)
            for place in self.board.places
            if isinstance(place.usd_per_1000_trials, Value)
            and isinstance(place.accuracy, Estimate)
            and not place.incomplete
        ]
        costs = [usd for _, usd, _ in points]
        if not any(costs):
            return None
        return Scatter(cost_axis(costs), _interval_axis([f for _, _, f in points]), points)

    @cached_property
    def grids(self) -> list[Grid]:
        return list(grids(self.board, self.runs))


def _interval_axis(figures: Sequence[Figure | None]) -> Axis:
    return linear_axis(end for f in figures if isinstance(f, Estimate) for end in (f.low, f.high))
