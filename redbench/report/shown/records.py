"""The reports of a comparison, a measurement and a claim."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from redbench.records.convert import dump
from redbench.records.errors import InputError
from redbench.records.profile import PROFILES, dump_record, parse_record
from redbench.records.reading import read_json, shown
from redbench.records.text import counted
from redbench.records.values import Distribution
from redbench.registry.layout import Registry
from redbench.release.record import Claim
from redbench.report.claim import claim_blocks
from redbench.report.comparison import comparison_blocks
from redbench.report.html.charts import histogram, linear_axis, time_axis
from redbench.report.junit import (
    Finding,
    claim_findings,
    comparison_findings,
    measurement_findings,
)
from redbench.report.measurement import measurement_blocks, row_label
from redbench.report.shown.report import Report
from redbench.report.spreadsheet import Flat
from redbench.report.table import Block
from redbench.scoring.compare.record import Change, Comparison
from redbench.scoring.measurement import Measurement

Record = Comparison | Measurement | Claim


class ComparisonReport(Report):
    def __init__(self, registry: Registry, record: Comparison, details: bool = False) -> None:
        super().__init__(registry)
        self.record, self._details, self.title = record, details, "Comparison"
        self.status = "regressed" if record.regressed else "no regression shown"

    def document(self) -> dict[str, Any]:
        return dump_record(self.record)

    def blocks(self) -> list[Block]:
        return comparison_blocks(self.record, details=self._details)

    def rows(self) -> list[Flat]:
        from redbench.report.rows import rows  # it loads the runner

        return rows(self.record)

    def findings(self) -> Iterator[Finding]:
        return comparison_findings(self.record)

    def page(self, *, home: str | None = None) -> str:
        changes = [
            (row, name, change)
            for row in self.record.rows
            for name in row.headline
            if isinstance(change := row.metrics.get(name), Change)
        ]
        ends = (end or 0 for *_, c in changes for end in (0, c.difference, c.low, c.high))
        sides = (side for row in self.record.rows for side in (row.first, row.second))
        return self._page(
            "comparison",
            home,
            blocks=comparison_blocks(self.record, details=True),
            status=self.status,
            facts=dict.fromkeys(side.run for side in sides),
            changes=changes,
            axis=linear_axis(ends, narrowest=0.02),
        )


class MeasurementReport(Report):
    def __init__(self, registry: Registry, record: Measurement) -> None:
        super().__init__(registry)
        self.record, self.title = record, f"Measurement {record.name}"
        self.status = "valid" if record.passed else "failed" if record.valid else "not valid"

    def document(self) -> dict[str, Any]:
        return dump_record(self.record)

    def blocks(self) -> list[Block]:
        return measurement_blocks(self.record)

    def rows(self) -> list[Flat]:
        from redbench.report.rows import rows  # it loads the runner

        return rows(self.record)

    def findings(self) -> Iterator[Finding]:
        return measurement_findings(self.record)

    def page(self, *, home: str | None = None) -> str:
        record = self.record
        axis = time_axis(row.values("wall_s") for row in record.rows)
        lines = [
            (row_label(row), wall, histogram(row.values("wall_s"), axis))
            for row in record.rows
            if isinstance(wall := row.metrics["wall_s"], Distribution)
        ]
        facts = [f"{counted(record.samples, 'sample')} planned for each row", record.started[:10]]
        context = {"status": self.status, "facts": facts, "lines": lines, "axis": axis}
        return self._page("measurement", home, blocks=self.blocks(), **context)


class ClaimReport(Report):
    def __init__(self, registry: Registry, record: Claim) -> None:
        super().__init__(registry)
        self.record = record
        self.title = f"Claim for {record.subject} as version {record.version}"
        self.status = "ready" if record.ready else "not ready"

    def document(self) -> dict[str, Any]:
        return dump_record(self.record)

    def blocks(self) -> list[Block]:
        return claim_blocks(self.record)

    def rows(self) -> list[Flat]:
        claim = self.record
        results = [("held-out", a.suite, a.subject, a.result) for a in claim.attempts]
        results += [
            ("development", d.terms.suite, claim.subject, d.result) for d in claim.development
        ]
        return [
            {"ready": claim.ready, "partition": partition, "suite": suite, "subject": subject}
            | {
                "metric": name,
                "gate": next((c.verdict for c in result.checks if c.metric == name), None),
            }
            | dump(figure)
            for partition, suite, subject, result in results
            if result
            for name, figure in result.metrics.items()
        ] or [{"ready": claim.ready, "subject": claim.subject}]

    def findings(self) -> Iterator[Finding]:
        return claim_findings(self.record)

    def page(self, *, home: str | None = None) -> str:
        blocks = [block for block in self.blocks() if block != self.title]
        facts = [self.record.at[:10], "as it was recorded; `redbench audit` verifies it"]
        return self._page("record", home, blocks=blocks, status=self.status, facts=facts)


def record_report(
    registry: Registry, record: Record, details: bool = False
) -> ComparisonReport | MeasurementReport | ClaimReport:
    if isinstance(record, Comparison):
        return ComparisonReport(registry, record, details)
    if isinstance(record, Measurement):
        return MeasurementReport(registry, record)
    return ClaimReport(registry, record)


def stored_record(path: Path) -> Record:
    data = read_json(path)
    if (kind := record_kind(data)) is None:
        raise InputError(
            f"{shown(path)}: not a comparison, measurement or claim; for a run, name its folder"
        )
    return parse_record(kind, data, shown(path))


def record_kind(data: Any) -> type[Record] | None:
    """Whatever its version, so that a later one is refused for that reason."""
    family = str(data.get("profile") if isinstance(data, dict) else "").partition("/")[0]
    return next((k for k in get_args(Record) if PROFILES[k].partition("/")[0] == family), None)
