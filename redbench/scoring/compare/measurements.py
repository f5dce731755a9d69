"""The comparison of measurements: which workloads meet, and the record that follows."""

from collections.abc import Iterator

from attrs import evolve, frozen

from redbench.records.digest import changed_keys
from redbench.records.errors import InputError, Refusal, choices, refuse
from redbench.records.text import some
from redbench.scoring.compare.record import Changes, Comparison, ComparisonRow, Side, SpeedVerdict
from redbench.scoring.compare.times import COLD, judge_times, other_host, time_change
from redbench.scoring.measurement import Measurement, MeasurementRow

WALL, MEMORY = "wall_s", "max_rss_bytes"


@frozen
class Measured:
    """A measurement under the name that was given, and perhaps one workload of it."""

    record: Measurement
    name: str
    choice: str | None = None

    def workloads(self) -> list[str]:
        names = list(self.record.workloads)
        if not self.choice:
            return names
        if chosen := [name for n, name in enumerate(names) if self.choice in (name, f"#{n}")]:
            return chosen[:1]
        mend = choices(self.choice, names)
        raise InputError(f"{self.name}: there is no workload {self.choice!r}; {mend}")

    def phases(self, workload: str) -> dict[str, MeasurementRow]:
        return {row.phase: row for row in self.record.rows if row.workload == workload}


def compare_measurements(first: Measured, second: Measured | None) -> Comparison:
    pairs = _within(first) if second is None else _between(first, second)
    second = second or first
    refuse(dict.fromkeys(_unlike(first, second)))
    met: list[tuple[MeasurementRow, MeasurementRow]] = []
    for one, other in pairs:
        ones, others = first.phases(one), second.phases(other)
        met += [(ones[phase], others[phase]) for phase in ones if phase in others]
    if not met:
        states = (" and ".join(s.phases(w)) for s, w in zip((first, second), pairs[0], strict=True))
        raise Refusal(f"another cache state: {' against '.join(states)}; measure both in one phase")
    used = {id(row) for pair in met for row in pair}
    left_out = dict.fromkeys(
        f"{side.name}:{workload} in {phase} has no counterpart"
        for side in (first, second)
        for workload in side.workloads()
        for phase, row in side.phases(workload).items()
        if id(row) not in used
    )
    rows = tuple(_row(first, second, *pair, len(met)) for pair in met)
    return Comparison(rows=rows, left_out=tuple(left_out))


def _within(side: Measured) -> list[tuple[str, str]]:
    """Hold the others against the first workload, or the chosen one against each other."""
    first, *rest = names = list(side.record.workloads)
    if not rest:
        raise InputError(f"{side.name}: it has one workload; name a second measurement")
    if not side.choice:
        return [(first, other) for other in rest]
    (chosen,) = side.workloads()
    return [(other, chosen) for other in names if other != chosen]


def _between(first: Measured, second: Measured) -> list[tuple[str, str]]:
    ones, others = first.workloads(), second.workloads()
    if first.record is second.record and bool(first.choice) != bool(second.choice):
        return [(one, other) for one in ones for other in others if one != other] or _within(first)
    if shared := [(name, name) for name in ones if name in others]:
        return shared
    if len(ones) > 1 and len(others) > 1:
        raise InputError(
            f"cannot tell which of {some(ones)} goes with which of {some(others)};"
            " name the workloads, as MEASUREMENT:WORKLOAD"
        )
    return [(one, other) for one in ones for other in others]


def _unlike(first: Measured, second: Measured) -> Iterator[str]:
    for side in (first, second):
        for problem in side.record.problems[:1]:
            yield f"{side.name} is not valid ({problem.message}); mend that, and measure again"
    one, other = first.record, second.record
    if host := other_host(one.host, other.host):
        yield f"{host}; measure both on one machine"
    if names := changed_keys(one.inputs, other.inputs):
        yield f"other inputs: {some(names)}; measure both on the same files"
    if one.environment != other.environment:
        yield (
            f"another environment: {one.environment} against {other.environment};"
            " measure both with a protocol, or both with --command"
        )


def judge_wall(
    first: MeasurementRow, second: MeasurementRow, *, comparisons: int, drift: bool
) -> tuple[Changes, SpeedVerdict]:
    obstacles = [COLD] * (first.phase == "COLD_UNIQUE")
    if any(sample.leftovers for sample in second.samples):
        obstacles.append(f"{second.workload} left processes running, whose work is not timed")
    return judge_times(
        WALL,
        [first.values(WALL)],
        [second.values(WALL)],
        paired=False,
        comparisons=comparisons,
        drift=drift,
        obstacles=obstacles,
    )


def _row(
    first: Measured, second: Measured, one: MeasurementRow, other: MeasurementRow, comparisons: int
) -> ComparisonRow:
    apart = first.record.name != second.record.name
    metrics, speed = judge_wall(one, other, comparisons=comparisons, drift=apart)
    peaks = [one.values(MEMORY)], [other.values(MEMORY)]
    if memory := time_change(*peaks, 0.5, paired=False, comparisons=comparisons, drift=False):
        metrics[MEMORY] = memory
    outputs = [{sample.stdout for sample in row.samples} for row in (one, other)]
    steady = max(map(len, outputs)) == 1
    if speed.verdict in ("faster", "slower") and steady and outputs[0] != outputs[1]:
        speed = evolve(speed, reasons=("the two printed different output",))
    before, after = (
        Side(run=side.name, label=row.workload, trials=len(row.samples), failed=0)
        for side, row in ((first, one), (second, other))
    )
    return ComparisonRow(
        phase=one.phase,
        first=before,
        second=after,
        comparisons=comparisons,
        metrics=metrics,
        speed=speed,
        regressions=("it is slower",) * (speed.verdict == "slower"),
    )
