"""The gates record: a suite's frozen limits against one arm's figures."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from attrs import frozen

from redbench.records.profile import profile
from redbench.records.values import Distribution, Estimate, Figure, NotObserved
from redbench.registry.suite import Gate
from redbench.scoring.rows import Cell, Row, head_of

Verdict = Literal["PASS", "FAIL", "NOT_RUN"]


@frozen(kw_only=True)
class GateCheck:
    metric: str
    gate: Gate
    verdict: Verdict
    value: float | None = None  # the point value, bound or p95 that the gate read
    reason: str | None = None  # why it was not run

    @property
    def rule(self) -> str:
        """Such as "entity_f1 >= 0.8"."""
        return f"{self.metric} {describe_gate(self.gate)}"


@frozen(kw_only=True)
class GateRow(Row):
    """`metrics` repeats the figures that the gates read."""

    metric_names = r"[a-z][a-z0-9_@]*"

    verdict: Verdict
    checks: tuple[GateCheck, ...]


@profile("redbench-gates/1")
@frozen
class Gates:
    rows: tuple[GateRow, ...]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=("FAIL", "NOT_RUN", "PASS").index, default="PASS")


def is_gated(cell: Cell) -> bool:
    """Gates are set for a whole suite, so a fold is not held to them."""
    return bool(cell.suite.spec.gates) and not cell.run.options.fold


def gate_row(cell: Cell, rows_of: Callable[[str], Sequence[Row]]) -> GateRow:
    """`rows_of` gives the cell's rows of a record. Speed on unlike hosts has no one figure."""
    spec, row = cell.suite.spec, rows_of("accuracy")[0]
    figures: dict[str, Figure] = {}
    for rows in map(rows_of, ("speed", "stability", "accuracy")):
        figures |= rows[0].metrics if len(rows) == 1 else {}
    whole = row.trials == cell.suite.cases * cell.arm.repeats
    read = {name: figures.get(name, NotObserved("it was not measured")) for name in spec.gates}
    partial = NotObserved("only part of the suite was run")
    checks = [
        _check(name, gate, read[name] if whole else partial) for name, gate in spec.gates.items()
    ]
    if row.failed:
        share = row.failed / row.trials
        allowed = share <= spec.max_failed_share
        gate = Gate(max=spec.max_failed_share)
        verdict: Verdict = "PASS" if allowed else "FAIL"
        checks.append(GateCheck(metric="failed_share", gate=gate, verdict=verdict, value=share))
    verdict = worst(check.verdict for check in checks)
    return GateRow(**head_of(row), metrics=read, verdict=verdict, checks=tuple(checks))


def _check(name: str, gate: Gate, figure: Figure) -> GateCheck:
    if isinstance(figure, NotObserved):
        return GateCheck(metric=name, gate=gate, verdict="NOT_RUN", reason=figure.not_observed)
    if isinstance(figure, Distribution):
        value = figure.p95
    elif gate.bound == "point":
        value = figure.value
    elif isinstance(figure, Estimate):
        value = figure.low
    else:
        return GateCheck(metric=name, gate=gate, verdict="NOT_RUN", reason="it has no interval")
    rounded = round(value, 12)  # 4/5 summed in floats must still meet 0.8
    met = (gate.min is None or rounded >= gate.min) and (gate.max is None or rounded <= gate.max)
    return GateCheck(metric=name, gate=gate, verdict="PASS" if met else "FAIL", value=value)


def describe_gate(gate: Gate) -> str:
    limits = [
        f"{sign} {limit:g}"
        for sign, limit in ((">=", gate.min), ("<=", gate.max))
        if limit is not None
    ]
    bound = "low end " if gate.bound == "low" else ""
    return bound + " and ".join(limits)
