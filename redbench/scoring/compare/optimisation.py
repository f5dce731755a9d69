"""Whether a faster ingestion is accepted: it must have lost nothing."""

from collections.abc import Iterator

from redbench.scoring.compare.evidence import BATCH_TAIL, MEMORY, Evidence
from redbench.scoring.compare.record import P95, Change, Changes, Optimisation, SpeedVerdict
from redbench.scoring.compare.speed import aligned, apart
from redbench.scoring.compare.times import time_change
from redbench.scoring.oracle import OracleRow
from redbench.tasks.task import Check

# Memory barely varies between repeats, so without this any added page would be a regression.
TOLERANCE = 0.05


def oracle_of(side: Evidence) -> OracleRow | None:
    return next(iter(side.entrant.rows("oracle")), None)


def is_smoke(side: Evidence) -> bool:
    return getattr(side.entrant.task.settings, "tier", None) == "smoke"


def soundness(first: OracleRow, second: OracleRow) -> list[Check]:
    """Return the checks that both sides did all their work, and stored the same."""
    checks = [_valid("first_oracle", first), _valid("second_oracle", second)]
    if not (first.valid and second.valid):
        return [*checks, Check("fingerprints", "INCOMPLETE", "they need two valid oracles")]
    changed = []
    for case, oracle in first.cases.items():
        one, other = oracle.fingerprints, second.cases[case].fingerprints
        if names := [name for name in one | other if one.get(name) != other.get(name)]:
            changed.append(f"{', '.join(names)} changed in {case}")
    return [*checks, Check("fingerprints", "FAIL" if changed else "PASS", "; ".join(changed))]


def _valid(name: str, row: OracleRow) -> Check:
    if row.valid:
        return Check(name, "PASS")
    faults = {c.name for oracle in row.cases.values() for c in oracle.checks if c.status != "PASS"}
    return Check(name, "FAIL", f"not valid: {', '.join(sorted(faults)[:5]) or 'trials failed'}")


def resources(first: Evidence, second: Evidence, comparisons: int) -> Changes:
    """Compare the median over repeats of the batches' tail, and of peak memory."""
    changes = {
        name: time_change(
            *aligned(first.samples[name], second.samples[name]),
            0.5,
            paired=False,
            comparisons=comparisons,
            drift=name != MEMORY and apart(first, second),
        )
        for name in (BATCH_TAIL, MEMORY)
    }
    return {name: change for name, change in changes.items() if change}


def judge_optimisation(
    sound: list[Check], metrics: Changes, speed: SpeedVerdict, *, smoke: bool
) -> Optimisation:
    checks = (*sound, *_gains(metrics, speed, smoke))
    statuses = {check.status for check in checks}
    if "FAIL" in statuses:
        return Optimisation("rejected", checks)
    return Optimisation("inconclusive" if "INCOMPLETE" in statuses else "accepted", checks)


def _gains(metrics: Changes, speed: SpeedVerdict, smoke: bool) -> Iterator[Check]:
    if smoke:
        yield Check("tier", "INCOMPLETE", "the smoke tier checks wiring only; use a decision suite")
        return
    if speed.verdict == "faster":
        yield Check("gain", "PASS")
    elif speed.verdict == "slower":
        yield Check("gain", "FAIL", "it is slower")
    else:
        detail = "; ".join(speed.reasons) or "it is within noise"
        median = metrics.get(speed.metric or "")
        if isinstance(median, Change) and median.low is None:
            detail += "; give more --repeats"
        yield Check("gain", "INCOMPLETE", detail)
    tail = BATCH_TAIL if BATCH_TAIL in metrics else f"{speed.metric}{P95}"
    yield _held("tail_latency", tail, metrics)
    yield _held("memory", MEMORY, metrics)


def _held(check: str, name: str, metrics: Changes) -> Check:
    change = metrics.get(name)
    if not isinstance(change, Change) or change.ratio is None:
        return Check(check, "INCOMPLETE", "it was not compared")
    ratio = change.ratio
    if ratio.value <= 1 + TOLERANCE:
        return Check(check, "PASS")
    detail = f"{name} is {ratio.value:.2f} times as large"
    if ratio.low is not None and ratio.low > 1 + TOLERANCE:
        return Check(check, "FAIL", detail)
    return Check(check, "INCOMPLETE", f"{detail}, which more repeats may confirm or clear")
