"""A registered paired trial: the difference, and how the registration reads it."""

from redbench.records.text import counted
from redbench.records.values import NotObserved, Value
from redbench.report.figures import UNKNOWN, share
from redbench.report.table import Block, Table
from redbench.scoring.compare.record import Change
from redbench.scoring.folder import Results
from redbench.scoring.paired import PairedRow
from redbench.scoring.rows import rows_in

_REPORTED = ("citable_share", "wrong_verifier_failures")


def paired_blocks(results: Results) -> list[Block]:
    rows = rows_in(results.records, "paired")
    return [block for row in rows for block in _trial(results, row)]


def interval(change: Change, form: str) -> str:
    ends = "" if change.low is None else f" ({change.low:+{form}} to {change.high:+{form}})"
    return f"{change.difference:+{form}}{ends}"


def _trial(results: Results, row: PairedRow) -> list[Block]:
    terms = row.registration
    kind = "a pilot, so development" if row.partition == "development" else row.partition
    title = f"Paired trial on {row.suite} ({kind}): {terms.treatment} against {terms.control}"
    reading = f"Reading: {row.reading.upper()}; {row.reason}."
    if not row.differences:
        return [Table(title, [], [], notes=["There is no estimate."]), reading]
    cells = [
        [name, f"{change.first:.3f}", f"{change.second:.3f}", interval(change, ".3f")]
        for name, change in row.differences.items()
    ]
    accuracy = {one.arm: one.metrics for one in results.records["accuracy"].rows}
    for name in ("precision", *_REPORTED):
        figures = [accuracy[arm][name] for arm in (row.control_arm, row.arm)]
        if name not in row.differences and not all(isinstance(f, NotObserved) for f in figures):
            cells.append([name, *(share(f, interval=False) for f in figures), UNKNOWN])
    effect = row.differences[terms.measure]
    notes = [f"{counted(effect.n, 'group')}; {effect.method}."] * (effect.low is not None)
    if isinstance(cut := row.metrics["reduction"], Value):
        way = "lower" if cut.value >= 0 else "higher"
        notes.append(
            f"{terms.measure} is {abs(cut.value):.0%} {way} than the control's;"
            f" the target is {terms.target:.0%} lower."
        )
    if failed := row.failed + row.control_failed:
        notes.append(
            f"{counted(failed, 'failed lane')} missed everything in the figures. The reading"
            " holds whatever a failed lane would have found."
        )
    header = ["measure", "control", "treatment", "difference (95% interval)"]
    return [Table(title, header, cells, notes=notes), reading]
