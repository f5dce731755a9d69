"""What follows from a run's stored counts alone, whichever scorer and release made them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from attrs import evolve

from redbench.records.values import Estimate, Figure, NotObserved, Value
from redbench.scoring.accuracy import AccuracyRow, Slice
from redbench.scoring.folder import Results
from redbench.scoring.gates import gate_row, is_gated
from redbench.scoring.pool import Pool
from redbench.scoring.rows import Cell
from redbench.scoring.run import Formula
from redbench.scoring.scoreboard import cells_of
from redbench.scoring.trial import Trial
from redbench.tasks.task import Metric


class _Sums:
    def __init__(self) -> None:
        self.whole = Pool()
        self.slices: defaultdict[str, Pool] = defaultdict(Pool)
        self.trials: Counter[str] = Counter()


class Arithmetic:
    """Point values come from the run's own formulas, and gates from its own figures."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._sums: defaultdict[tuple[str, int], _Sums] = defaultdict(_Sums)

    def add(self, trial: Trial) -> None:
        sums = self._sums[trial.suite, trial.arm]
        if trial.skipped:
            sums.trials["skipped"] += 1
            return
        sums.trials["trials"] += 1
        sums.trials["failed"] += trial.failure is not None
        sums.whole.add(0, trial.counts)
        for name, counts in trial.slices.items():
            sums.slices[name].add(0, counts)

    def pairs(self) -> Iterator[tuple[str, list[Any], list[Any]]]:
        """Yield a record's name, some of its stored rows, and what those must be."""
        run = self._results.run
        for cell in cells_of(run, {suite.name: {} for suite in run.suites}):
            rows_of = partial(self._results.rows_of, suite=cell.suite.name, arm=cell.arm_number)
            stored = rows_of("accuracy")
            yield "accuracy", stored, [self._accuracy(cell, row) for row in stored[:1]] or [None]
            if stored and is_gated(cell):
                yield "gates", rows_of("gates"), [gate_row(cell, rows_of)]

    def _accuracy(self, cell: Cell, row: AccuracyRow) -> AccuracyRow:
        sums, formulas = self._sums[cell.suite.name, cell.arm_number], cell.suite.formulas
        return evolve(
            row,
            trials=sums.trials["trials"],
            failed=sums.trials["failed"],
            skipped=sums.trials["skipped"],
            counts=sums.whole.totals(),
            metrics=_figures(row.metrics, sums.whole, formulas),
            slices={
                name: Slice(_figures(row.slices[name].metrics, pool, formulas), pool.totals())
                for name, pool in sums.slices.items()
                if name in row.slices
            },
        )


def _figures(
    stored: Mapping[str, Figure], pool: Pool, formulas: Mapping[str, Formula]
) -> dict[str, Figure]:
    """A figure that follows stays as it is, since an interval needs the cases' groups."""
    figures: dict[str, Figure] = {}
    for name, figure in stored.items():
        if isinstance(figure, NotObserved):
            figures[name] = figure
        elif formula := formulas.get(name):
            found = pool.figure(Metric(name, formula.numerator, formula.denominator, share=False))
            if isinstance(figure, Estimate) and isinstance(found, Value):
                value = min(found.value, 1.0)
                low, high = min(figure.low, value), max(figure.high, value)
                found = evolve(figure, value=value, low=low, high=high)
            figures[name] = found
    return figures
