"""The workflow record: the effort that subjects report in receipts, and what it solved."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attrs import Factory, frozen

from redbench.records.profile import profile
from redbench.records.text import counted
from redbench.records.values import Estimate, Figure, NotObserved, Value
from redbench.scoring.accuracy import AccuracyRow
from redbench.scoring.compare.record import Change
from redbench.scoring.cost import call_usage
from redbench.scoring.paired import invalidity
from redbench.scoring.rows import Cell, JointTally, Row, head_of
from redbench.scoring.trial import Trial
from redbench.tasks.registration import registration_of
from redbench.tasks.task import Counts, Metric

COUNTERS = ("turns", "tokens", "file_opens", "broad_searches", "retries")
_FIELDS = {*COUNTERS, "input_tokens", "output_tokens", "solved", "cancelled"}
_LARGEST_COUNT = 2**53
_SOLVED = Metric("solved", {"solved": 1}, {"attempts": 1})


@frozen(kw_only=True)
class Saving:
    """One arm against another. Each difference is in a counter's mean over all attempts."""

    against: int
    claimed: tuple[str, ...]  # the counters in which it saves
    withheld: tuple[str, ...]  # why no saving can be claimed, whatever the differences
    differences: dict[str, Change] = Factory(dict)


@frozen(kw_only=True)
class WorkflowRow(Row):
    metric_names = rf"solved|({'|'.join(COUNTERS)})(_per_attempt|_per_solved)?"

    cancelled: int
    self_reported: int  # attempts whose outcome is the subject's own word
    false_claims: int  # attempts that said solved, and failed the check
    saving: Saving | None = None


@profile("redbench-workflow/1")
@frozen
class Workflow:
    rows: tuple[WorkflowRow, ...]


def _receipt(trial: Trial) -> Mapping[str, Any]:
    found = trial.answer.get("receipt") if isinstance(trial.answer, dict) else None
    return found if isinstance(found, dict) and not _FIELDS.isdisjoint(found) else {}


def _count(given: Any) -> float | None:
    whole = type(given) in (int, float) and 0 <= given < _LARGEST_COUNT and given % 1 == 0
    return given if whole else None


def _tokens(trial: Trial, receipt: Mapping[str, Any]) -> float | None:
    """What the gateway metered outranks what the subject says, and a crash does not lose it."""
    if trial.calls:
        parts = [n for call in trial.calls for n in (call_usage(call) or (None,))[:2]]
    elif "tokens" in receipt:
        parts = [receipt["tokens"]]
    else:
        parts = [receipt.get("input_tokens"), receipt.get("output_tokens")]
    counts = [count for count in map(_count, parts) if count is not None]
    return sum(counts) if len(counts) == len(parts) else None


class _Receipts:
    """One arm's attempts."""

    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        self.by_case: defaultdict[str, Counts] = defaultdict(lambda: defaultdict(float))
        self.known: Counter[str] = Counter()  # attempts, by what is known of them
        self.unreadable: set[str] = set()
        self.solved = self.cancelled = self.self_reported = self.false_claims = 0
        self.has_receipts = False

    def add(self, trial: Trial) -> None:
        receipt, checked = _receipt(trial), "checked" in trial.counts
        self.has_receipts |= bool(receipt or (checked and trial.calls))
        if receipt or trial.calls:
            self._add_effort(trial, receipt)
        said, cancelled = receipt.get("solved"), receipt.get("cancelled") is True
        self.cancelled += cancelled
        if checked:
            self.solved += bool(trial.counts["solved"])
            self.false_claims += said is True and not trial.counts["solved"]
        elif not (trial.subject_failed or cancelled):
            if type(said) is not bool:
                self.unreadable.update(["solved"] * (said is not None))
                return
            self.solved += said
            self.self_reported += 1
        self.known["solved"] += 1

    def _add_effort(self, trial: Trial, receipt: Mapping[str, Any]) -> None:
        sums = self.by_case[trial.case]
        sums["attempts"] += 1
        for name in COUNTERS:
            count = _tokens(trial, receipt) if name == "tokens" else _count(receipt.get(name))
            if count is not None:
                sums[name] += count
                self.known[name] += 1
            elif receipt.get(name) is not None:
                self.unreadable.add(name)

    def lack(self, name: str, attempts: int) -> NotObserved | None:
        if attempts and self.known[name] == attempts:
            return None
        if name in self.unreadable:
            kind = "true or false" if name == "solved" else "a whole number from 0 up"
            return NotObserved(f"a receipt's {name} is not {kind}")
        if not self.known[name]:
            return NotObserved("it was never reported")
        missing = attempts - self.known[name]
        return NotObserved(f"{missing:,} of {counted(attempts, 'attempt')} did not report it")

    def metrics(self, attempts: int) -> dict[str, Figure]:
        unknown = self.lack("solved", attempts)
        undefined = NotObserved("solved is not known" if unknown else "nothing was solved")
        figures: dict[str, Figure] = {"solved": unknown or Value(self.solved)}
        for name in COUNTERS:
            lack = self.lack(name, attempts)
            total = math.fsum(sums.get(name, 0) for sums in self.by_case.values())
            figures[name] = lack or Value(total)
            figures[f"{name}_per_attempt"] = lack or Value(total / attempts)
            figures[f"{name}_per_solved"] = lack or (
                undefined if unknown or not self.solved else Value(total / self.solved)
            )
        return figures


class WorkflowTally(JointTally):
    def __init__(self, cells: Sequence[Cell]) -> None:
        super().__init__(cells)
        self._arms = {cell.arm_number: _Receipts(cell) for cell in cells}

    def add(self, trial: Trial) -> None:
        self._arms[trial.arm].add(trial)

    def rows(self, accuracy: Sequence[AccuracyRow]) -> list[WorkflowRow]:
        reporting = [row for row in accuracy if self._arms[row.arm].has_receipts]
        if not reporting:
            return []
        first = reporting[0]
        if terms := registration_of(self.cells[0].task):
            reporting = list(accuracy)
            first = next((row for row in accuracy if row.subject == terms.control), first)
        rows = []
        for row in reporting:
            arm = self._arms[row.arm]
            rows.append(
                WorkflowRow(
                    **head_of(row),
                    metrics=arm.metrics(row.trials),
                    cancelled=arm.cancelled,
                    self_reported=arm.self_reported,
                    false_claims=arm.false_claims,
                    saving=None if row is first else self._saving(first, row, len(reporting) - 1),
                )
            )
        return rows

    def _saving(self, first: AccuracyRow, second: AccuracyRow, pairs: int) -> Saving:
        from redbench.scoring.compare.accuracy import compare_counts

        one, other = self._arms[first.arm], self._arms[second.arm]
        reported = [
            n for n in COUNTERS if any(a.known[n] or n in a.unreadable for a in (one, other))
        ]
        if unfit := list(self._incomparable(first, second, reported)):
            return Saving(against=first.arm, claimed=(), withheld=tuple(unfit))
        metrics = [
            Metric(name, {name: 1}, {"attempts": 1}, share=False, higher_is_better=False)
            for name in reported
        ]
        differences = compare_counts(
            metrics, one.by_case, other.by_case, one.cell.groups, comparisons=pairs * len(metrics)
        )
        withheld = tuple(self._less_correct(first, second))
        saved = (name for name, change in differences.items() if change.verdict == "better")
        return Saving(
            against=first.arm,
            claimed=() if withheld else tuple(saved),
            withheld=withheld,
            differences=differences,
        )

    def _incomparable(self, first: Row, second: Row, reported: Sequence[str]) -> Iterator[str]:
        cell = self.cells[0]
        if registration_of(cell.task) and invalidity(cell, (first, second)):
            yield "the trial is invalid"
        if not reported:
            yield "no receipt has a counter"
        models = set()
        for row in (first, second):
            arm = self._arms[row.arm]
            if row.skipped:
                yield f"{row.subject} skipped {counted(row.skipped, 'trial')}"
            if lacked := [name for name in reported if arm.lack(name, row.trials)]:
                yield f"the receipts of {row.subject} are incomplete in {', '.join(lacked)}"
            if served := arm.cell.subject.served:
                models.add(served.endpoint.get("model"))
        if len(models) > 1:
            yield "the arms use different models"

    def _less_correct(self, first: AccuracyRow, second: AccuracyRow) -> Iterator[str]:
        """Yield whatever keeps the second arm from being as correct as the first."""
        arms = [(self._arms[row.arm], row) for row in (first, second)]
        compared = [
            (metric, [_value(row.metrics[metric.name]) for _, row in arms])
            for metric in self.cells[0].task.metrics()
            if metric.headline and metric.name != _SOLVED.name
        ]
        compared = [(metric, values) for metric, values in compared if values != [None, None]]
        if any(arm.self_reported or "checked" in row.counts for arm, row in arms):
            shares = [None if a.lack("solved", r.trials) else a.solved / r.trials for a, r in arms]
            compared.insert(0, (_SOLVED, shares))
        if not compared:
            yield "correctness is not known: there is no gold, no check and no word of solved"
        for place, (metric, (before, after)) in enumerate(compared):
            if before is None or after is None:
                yield f"{metric.name} is not known for both arms"
            elif round(after - before if metric.higher_is_better else before - after, 12) < 0:
                yield f"{metric.name} is worse: {after:.3g} against {before:.3g}"
            elif place == 0 and metric.denominator and after == (not metric.higher_is_better):
                yield "nothing was solved"


def _value(figure: Figure) -> float | None:
    return figure.value if isinstance(figure, Value | Estimate) else None
