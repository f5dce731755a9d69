"""A measurement, for people."""

from collections.abc import Iterator

from redbench.records.text import counted
from redbench.records.values import Distribution
from redbench.report.figures import UNKNOWN, duration, percentile
from redbench.report.table import Block, Table
from redbench.scoring.gates import GateCheck
from redbench.scoring.measurement import Measurement, MeasurementRow, Problem, TimeRatio

_COLUMNS = {
    "p50": ("wall_s", "p50"),
    "p95": ("wall_s", "p95"),
    "max": ("wall_s", "max"),
    "MAD": ("wall_s", "mad"),
    "RSS": ("max_rss_bytes", "p50"),
}
_PHASES = {"COLD_UNIQUE": " (cold)", "PRIMED_SHARED": " (primed)", "NOT_APPLICABLE": ""}


def measurement_blocks(record: Measurement) -> list[Block]:
    problems = [_problem(record, problem) for problem in record.problems]
    tables = (_times(record), _ratios(record), _checks(record))
    return [*(table for table in tables if table.rows), *problems, _conclusion(record)]


def row_label(row: MeasurementRow) -> str:
    return row.workload + _PHASES[row.phase]


def _times(record: Measurement) -> Table:
    rows = [
        [
            row_label(row),
            f"{wall.n:,}",
            *(percentile(name, row.metrics[name], which) for name, which in _COLUMNS.values()),
        ]
        for row in record.rows
        if isinstance(wall := row.metrics["wall_s"], Distribution)
    ]
    title = "Wall time and peak memory" + ("" if record.valid else " (invalid: see below)")
    return Table(title, ["workload", "n", *_COLUMNS], rows, notes=list(_leftovers(record)))


def _leftovers(record: Measurement) -> Iterator[str]:
    for row in record.rows:
        if count := sum(sample.leftovers for sample in row.samples):
            left = counted(count, "process", "processes")
            yield f"{row_label(row)} left {left} behind, whose work was ended and is not timed."


def _ratios(record: Measurement) -> Table:
    ratios = [(row, row.ratio) for row in record.rows if row.ratio]
    rows = [[row_label(row), ratio.against, *_ratio_cells(ratio)] for row, ratio in ratios]
    notes = dict.fromkeys(
        f"Inconclusive: {ratio.reason}." if ratio.reason else f"Interval: {ratio.method}."
        for _, ratio in ratios
    )
    header = ["workload", "over", "ratio", "95% interval", "verdict"]
    return Table("Ratio of p50 wall times", header, rows, labels=2, notes=list(notes))


def _ratio_cells(ratio: TimeRatio) -> list[str]:
    ends = f"{_factor(ratio.low)}-{_factor(ratio.high)}" if ratio.low and ratio.high else UNKNOWN
    return [_factor(ratio.ratio), ends, ratio.verdict]


def _factor(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _checks(record: Measurement) -> Table:
    checks = [(row, check) for row in record.rows for check in row.checks]
    rows = [[row_label(row), *_check_cells(check), check.verdict] for row, check in checks]
    notes = dict.fromkeys(f"NOT_RUN: {check.reason}." for _, check in checks if check.reason)
    header = ["workload", "check", "found", "limit", "verdict"]
    return Table("Limits", header, rows, labels=2, notes=list(notes))


def _check_cells(check: GateCheck) -> list[str]:
    is_time = check.metric == "wall_s"
    amounts = (
        UNKNOWN if value is None else duration(value) if is_time else f"{value:,.0f} B"
        for value in (check.value, check.gate.max)
    )
    return ["p95" if is_time else "stdout", *amounts]


def _problem(record: Measurement, problem: Problem) -> str:
    text = ": ".join(filter(None, ("Invalid", problem.workload, problem.message)))
    quick = record.protocol is None
    if problem.cause in ("stderr", "changing-output"):
        mend = f"pass --allow {problem.cause}" if quick else f'set allow = ["{problem.cause}"]'
        return f"{text}. If that is expected, {mend}."
    if problem.cause == "timeout":
        return f"{text}. If it needs longer, raise {'--timeout' if quick else 'timeout_s'}."
    if problem.cause == "exit":
        return (
            f"{text}. If that is expected, set {'--expected-exit' if quick else 'expected_exit'}."
        )
    if problem.cause == "overflow":
        return f"{text}. Have it write less, or to a file."
    return f"{text}."


def _conclusion(record: Measurement) -> str:
    validity = "Valid" if record.valid else "Not valid"
    limits = f"limits: {record.verdict}" if record.verdict else "no limits were set"
    return f"{validity}; {limits}. Measured on {record.host.kind}."
