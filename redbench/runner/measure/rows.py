"""From samples to a measurement's rows: figures, checks and ratios."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import attrs

from redbench.records.values import Distribution, NotObserved
from redbench.registry.suite import Gate
from redbench.runner.measure.protocol import Workload
from redbench.scoring.compare.record import Change
from redbench.scoring.gates import GateCheck
from redbench.scoring.measurement import METRICS, MeasurementRow, Phase, Sample, TimeRatio
from redbench.stats.quantiles import summarise

FEWEST_FOR_P95 = 30


def rows_of(workloads: Mapping[str, Workload], samples: Sequence[Sample]) -> list[MeasurementRow]:
    cells: defaultdict[tuple[str, Phase], list[Sample]] = defaultdict(list)
    for sample in samples:
        if sample.block:
            cells[sample.workload, sample.phase].append(sample)
    return [
        _row(name, workload, phase, cells[name, phase])
        for name, workload in workloads.items()
        for phase in workload.phases
    ]


def with_ratios(rows: Sequence[MeasurementRow]) -> list[MeasurementRow]:
    """Hold each row against the first of its phase."""
    firsts = {row.phase: row for row in reversed(rows)}

    def compared(row: MeasurementRow, first: MeasurementRow) -> MeasurementRow:
        from redbench.scoring.compare.measurements import WALL, judge_wall  # it loads numpy

        changes, speed = judge_wall(first, row, comparisons=len(rows) - len(firsts), drift=False)
        if not isinstance(wall := changes.get(WALL), Change) or wall.ratio is None:
            return row
        ratio = TimeRatio(
            against=first.workload,
            ratio=wall.ratio.value,
            low=wall.ratio.low,
            high=wall.ratio.high,
            n=wall.n,
            method=wall.method,
            verdict=speed.verdict,
            reason=wall.reason,
        )
        return attrs.evolve(row, ratio=ratio)

    return [row if row is firsts[row.phase] else compared(row, firsts[row.phase]) for row in rows]


def _row(name: str, workload: Workload, phase: Phase, samples: list[Sample]) -> MeasurementRow:
    timed = [sample for sample in samples if sample.timed]
    metrics: dict[str, Distribution | NotObserved] = {
        metric: summarise(getattr(sample, metric) for sample in timed)
        if timed
        else NotObserved("no sample ended as expected")
        for metric in METRICS
    }
    checks = tuple(_checks(workload, phase, timed, metrics["wall_s"]))
    return MeasurementRow(
        workload=name, phase=phase, metrics=metrics, checks=checks, samples=tuple(samples)
    )


def _checks(
    workload: Workload, phase: Phase, timed: Sequence[Sample], wall: Distribution | NotObserved
) -> Iterator[GateCheck]:
    if workload.max_p95_s is not None and phase != "COLD_UNIQUE":
        p95 = wall.p95 if isinstance(wall, Distribution) and wall.n >= FEWEST_FOR_P95 else None
        lacking = f"a p95 needs {FEWEST_FOR_P95} samples, not {len(timed)}"
        yield _check("wall_s", workload.max_p95_s, p95, lacking)
    if workload.max_stdout_bytes is not None:
        most = max((sample.stdout.bytes for sample in timed), default=None)
        yield _check("stdout_bytes", workload.max_stdout_bytes, most, "there is no sample")


def _check(metric: str, limit: float, value: float | None, lacking: str) -> GateCheck:
    gate = Gate(max=limit)
    if value is None:
        return GateCheck(metric=metric, gate=gate, verdict="NOT_RUN", reason=lacking)
    return GateCheck(
        metric=metric, gate=gate, verdict="PASS" if value <= limit else "FAIL", value=value
    )
