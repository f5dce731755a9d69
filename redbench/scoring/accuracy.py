"""The accuracy record: answers against gold."""

from collections import defaultdict
from typing import Any

from attrs import Factory, frozen

from redbench.records.profile import profile
from redbench.records.text import counted
from redbench.records.values import Figure, NotObserved
from redbench.scoring.pool import Pool
from redbench.scoring.rows import Cell, Row, Tally
from redbench.scoring.trial import Trial
from redbench.tasks.task import Counts, Metric


@frozen
class Slice:
    metrics: dict[str, Figure]
    counts: Counts


@frozen(kw_only=True)
class AccuracyRow(Row):
    metric_names = r"[a-z][a-z0-9_@]*"  # each task declares its own

    counts: Counts
    slices: dict[str, Slice] = Factory(dict)
    headline: tuple[str, ...] = ()
    model_judged: tuple[str, ...] = ()  # the metrics that rest on the run's judge


@profile("redbench-accuracy/1")
@frozen
class Accuracy:
    rows: tuple[AccuracyRow, ...]


class AccuracyTally(Tally):
    def __init__(self, cell: Cell) -> None:
        super().__init__(cell)
        self._whole = Pool()
        self._slices: defaultdict[str, Pool] = defaultdict(Pool)
        self._unscored = 0
        self._unjudged = 0
        self._answered = False

    def add(self, trial: Trial, answer: Any) -> None:
        if trial.failure is not None and trial.failure.kind == "scorer":
            self._unjudged += 1
            self._unscored += not trial.counts
        self._answered |= not trial.subject_failed
        group = self.cell.groups[trial.case]
        self._whole.add(group, trial.counts)
        for name, counts in trial.slices.items():
            self._slices[name].add(group, counts)

    def rows(self, head: dict[str, Any]) -> list[AccuracyRow]:
        metrics = self.cell.task.metrics()
        figures = {metric.name: self._figure(self._whole, metric) for metric in metrics}
        possible = [metric for metric in metrics if not self._lacks(metric)]
        slices = {
            name: Slice(
                {
                    metric.name: self._figure(pool, metric)
                    for metric in possible
                    if pool.has(metric)
                },
                pool.totals(),
            )
            for name, pool in sorted(self._slices.items())
        }
        judged = [m.name for m in metrics if m.judged and self.cell.run.judge is not None]
        row = AccuracyRow(
            **head,
            metrics=figures,
            counts=self._whole.totals(),
            slices=slices,
            headline=tuple(metric.name for metric in metrics if metric.headline),
            model_judged=tuple(judged),
        )
        return [row]

    def _lacks(self, metric: Metric) -> str | None:
        # Failing every trial must score 0, and not pass for a subject that does other work.
        return self._whole.lacks(metric) if self._answered else None

    def _figure(self, pool: Pool, metric: Metric) -> Figure:
        # Leaving those trials out, or counting them as wrong, would both give a false number.
        if lost := self._unjudged if metric.judged else self._unscored:
            return NotObserved(f"incomplete: the scorer failed on {counted(lost, 'trial')}")
        if reason := self._lacks(metric):
            return NotObserved(reason)
        return pool.figure(metric)
