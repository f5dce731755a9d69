"""The paired record: a registered treatment against its control, read by the registered rule."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from attrs import Factory, evolve, frozen

from redbench.records.profile import profile
from redbench.records.text import counted
from redbench.records.values import Figure, NotObserved, Value
from redbench.scoring.accuracy import AccuracyRow
from redbench.scoring.compare.record import Change, verdict_of
from redbench.scoring.rows import Cell, JointTally, Row, head_of
from redbench.scoring.trial import Trial
from redbench.tasks.registration import Reading, Registration, registration_of
from redbench.tasks.task import Counts, Metric

GAINS = ("met", "real but under target")

_ROUNDING = 1e-12
# Counts of one lane, under the names of whichever measure is registered.
_MEASURED = Metric("measured", {"bad": 1}, {"lanes": 1}, higher_is_better=False)


@frozen(kw_only=True)
class PairedRow(Row):
    """The treatment's row. Each difference is treatment minus control."""

    metric_names = r"reduction|precision_loss"  # as shares of the control's figure

    registration: Registration
    control_arm: int
    control_failed: int
    reading: Reading
    reason: str
    differences: dict[str, Change] = Factory(dict)
    numpy_version: str | None = None  # another may draw other resamples from the same seed


@profile("redbench-paired/1")
@frozen
class Paired:
    rows: tuple[PairedRow, ...]


def invalidity(cell: Cell, rows: Sequence[Row]) -> str | None:
    """Return why the arms of a registered trial give no estimate at all."""
    allowed = cell.suite.spec.max_failed_share
    lost = [
        f"{row.subject} failed {row.failed:,} of {counted(row.trials, 'lane')}"
        for row in rows
        if row.failed > allowed * row.trials + _ROUNDING
    ]
    return f"{' and '.join(lost)}, and max_failed_share is {allowed:g}" if lost else None


def read(terms: Registration, effect: Change, precision: Change | None) -> tuple[Reading, str]:
    """Return the reading and its reason. The measure is a share of misses, so less is better."""
    if effect.low is None or effect.high is None:
        return "not estimable", effect.reason or "there is no interval"
    if effect.low > 0:
        return "worse", f"{terms.measure} rose"
    loss = _loss(precision)
    if precision and loss is not None and loss > terms.max_precision_loss + _ROUNDING:
        fall = f"precision fell by {loss:.0%}, where {terms.max_precision_loss:.0%} is allowed"
        if precision.verdict == "worse":
            return "worse", fall
        if effect.high < 0:
            return "not estimable", f"{fall}, so the gain may come from citing more"
    wanted, target = -terms.target * effect.first, f"the target of {terms.target:.0%}"
    if effect.high >= 0:
        if not effect.first:
            return "compatible with zero", "the control left nothing to improve"
        also = "holds" if effect.low <= wanted else "rules out"
        return "compatible with zero", f"the interval holds zero, and {also} {target}"
    judged = effect.difference if terms.bound == "point" else effect.high
    what = "the estimate" if terms.bound == "point" else "the interval's weaker end"
    if judged <= wanted + _ROUNDING:
        return "met", f"the interval rules out zero, and {what} reaches {target}"
    return "real but under target", f"the interval rules out zero, but {what} misses {target}"


def _loss(change: Change | None) -> float | None:
    return (change.first - change.second) / change.first if change and change.first else None


class _Lanes:
    """One arm's counts by case, summed over its repeats."""

    def __init__(self) -> None:
        self.answered: defaultdict[str, Counts] = defaultdict(lambda: defaultdict(float))
        self.failed: Counter[str] = Counter()

    def add(self, trial: Trial) -> None:
        sums = self.answered[trial.case]
        self.failed[trial.case] += trial.failure is not None
        for name, count in trial.counts.items() if trial.failure is None else ():
            sums[name] += count

    def measured(self, metric: Metric, failure: float) -> dict[str, Counts]:
        """Return the measure's counts, where a failed lane misses this share of its gold."""
        (bad,), (lanes,) = metric.numerator, metric.denominator or {}
        return {
            case: {
                "bad": sums.get(bad, 0) + failure * self.failed[case],
                "lanes": sums.get(lanes, 0) + self.failed[case],
            }
            for case, sums in self.answered.items()
        }


class PairedTally(JointTally):
    def __init__(self, cells: Sequence[Cell]) -> None:
        super().__init__(cells)
        self._lanes = {cell.arm.subject: _Lanes() for cell in cells}

    @classmethod
    def applies(cls, cells: Sequence[Cell]) -> bool:
        terms = registration_of(cells[0].task)
        arms = sorted(cell.arm.subject for cell in cells)
        return terms is not None and arms == sorted((terms.control, terms.treatment))

    def add(self, trial: Trial) -> None:
        self._lanes[trial.subject].add(trial)

    def rows(self, accuracy: Sequence[AccuracyRow]) -> list[PairedRow]:
        cell, by_subject = self.cells[0], {row.subject: row for row in accuracy}
        if (terms := registration_of(cell.task)) is None:
            return []
        control, treatment = by_subject[terms.control], by_subject[terms.treatment]
        known: dict[str, Any] = head_of(treatment) | {
            "registration": terms,
            "control_arm": control.arm,
            "control_failed": control.failed,
        }
        reading: Reading = "invalid"
        reason = invalidity(cell, (control, treatment))
        if not reason and any(row.trials != cell.suite.cases * terms.repeats for row in accuracy):
            reading, reason = "not estimable", "only part of the registered lanes were run"
        if reason:
            unknown = dict.fromkeys(("reduction", "precision_loss"), NotObserved(reason))
            return [PairedRow(**known, metrics=dict(unknown), reading=reading, reason=reason)]
        differences, (reading, reason) = self._estimate(terms)
        metrics = {
            "reduction": _figure(_loss(differences[terms.measure]), "the control missed nothing"),
            "precision_loss": _figure(
                _loss(differences.get("precision")), "an arm has no precision to compare"
            ),
        }
        known["numpy_version"] = import_module("numpy").__version__
        return [
            PairedRow(
                **known, metrics=metrics, differences=differences, reading=reading, reason=reason
            )
        ]

    def _estimate(self, terms: Registration) -> tuple[dict[str, Change], tuple[Reading, str]]:
        from redbench.scoring.compare.accuracy import compare_counts

        cell = self.cells[0]
        metrics = {metric.name: metric for metric in cell.task.metrics()}
        measure = metrics[terms.measure]
        control, treatment = self._lanes[terms.control], self._lanes[terms.treatment]

        def effect(in_control: float, in_treatment: float) -> Change:
            sides = control.measured(measure, in_control), treatment.measured(measure, in_treatment)
            return compare_counts([_MEASURED], *sides, cell.groups)[_MEASURED.name]

        shown = judged = effect(1, 1)
        if control.failed.total() or treatment.failed.total():
            # Nobody knows what a failed lane would have found, so the reading must hold either way.
            judged = effect(0, 1)
            shown = _spanning(shown, judged, effect(1, 0))
            gains = shown.verdict == "better"  # only then does the size of the gain matter
            judged = evolve(judged, low=shown.low, high=shown.high) if gains else shown
        beside = [metrics["precision"]]
        others = compare_counts(beside, control.answered, treatment.answered, cell.groups)
        cites = terms.measure == "missed_evidence"
        reading = read(terms, judged, others.get("precision") if cites else None)
        silent = not any(sums.get("cited") for sums in control.answered.values())
        if cites and silent and reading[0] in GAINS:
            # It may be broken, and has no precision that would keep citing everything from winning.
            reading = "not estimable", "the control cited nothing in any lane; check that it works"
        return {terms.measure: shown, **others}, reading


def _spanning(shown: Change, *others: Change) -> Change:
    """Return the change with an interval that holds those of the others."""
    lows = [change.low for change in (shown, *others) if change.low is not None]
    highs = [change.high for change in (shown, *others) if change.high is not None]
    if not lows:
        return shown
    low, high = min(lows), max(highs)
    method = f"{shown.method}, widened for failed lanes"
    return evolve(shown, low=low, high=high, verdict=verdict_of(low, high, False), method=method)


def _figure(share: float | None, lacking: str) -> Figure:
    return NotObserved(lacking) if share is None else Value(share)
