"""`compare`: from what the user names to a comparison."""

import os
from pathlib import Path

from attrs import evolve

from redbench.records.errors import InputError, Refusal
from redbench.records.profile import write_record
from redbench.registry.layout import Registry, find_registry
from redbench.scoring.compare.measurements import Measured, compare_measurements
from redbench.scoring.compare.record import Comparison
from redbench.scoring.compare.runs import card_between, compare_within, judge
from redbench.scoring.compare.sides import entrants
from redbench.scoring.folder import (
    JOURNAL_FILE,
    RUN_FILE,
    Results,
    find_run,
)
from redbench.scoring.measurement import (
    MEASUREMENT_FILE,
    Measurement,
    find_measurement,
    latest_result,
    measurement_file,
)

Source = Results | Measurement | Path | str
Named = Source | tuple[Source, str]

_RUN_FILES = (RUN_FILE, JOURNAL_FILE, "accuracy.json", "speed.json")


def compare(
    first: Named | None = None,
    second: Named | None = None,
    *,
    wanted: float | None = None,
    speed: bool = False,
    out: Path | str | None = None,
    root: Path | str | None = None,
) -> Comparison:
    """Compare two arms, runs or measurements, or the arms of one: by default, the latest.

    Each side is "RUN[:SUBJECT[,KEY=VALUE]...]", a `Results`, a `Measurement`, or a pair of one
    of those and a subject or workload.
    `wanted` is a difference in a score, for which the cases needed are given. With `speed`,
    times that cannot be compared are a refusal, and "slower" is a regression. `out` is a new file
    for the record.
    """
    if wanted is not None and not 0 < wanted <= 1:
        raise InputError("--wanted: expected a difference above 0 and up to 1; 0.02 is two points")
    comparison = _compare(find_registry(root), first, second, wanted, speed)
    if out is not None:
        try:
            write_record(Path(out), comparison)
        except FileExistsError:
            raise InputError(f"--out: {out} exists; name a new file") from None
    return comparison


def _compare(
    registry: Registry, first: Named | None, second: Named | None, wanted: float | None, speed: bool
) -> Comparison:
    one, choice = _find(registry, first)
    other, other_choice = (one, None) if second is None else _find(registry, second)
    if isinstance(one, Measured) and isinstance(other, Measured):
        if wanted is not None:
            raise InputError("--wanted is for scores, and a measurement has none; drop it")
        other = one if other.record.name == one.record.name else other
        against = None if second is None else evolve(other, choice=other_choice)
        return compare_measurements(evolve(one, choice=choice), against)
    if isinstance(one, Measured) or isinstance(other, Measured):
        raise Refusal("a run and a measurement have no cases in common; name two of one kind")
    if second is None:
        comparison = compare_within(one, choice, wanted=wanted, speed=speed)
    else:
        card = card_between(entrants(one, choice), entrants(other, other_choice))
        comparison = judge(card, wanted=wanted, speed=speed)
    _require_substance(comparison, speed)
    return comparison


def _find(registry: Registry, named: Named | None) -> tuple[Results | Measured, str | None]:
    source, choice = _split(named)
    source = source or latest_result(registry)
    if isinstance(source, Measurement):
        return Measured(source, source.name), choice
    if isinstance(source, Path | str) and Path(source).name in _RUN_FILES:
        source = Path(source).parent
    if isinstance(source, Path | str) and (path := measurement_file(registry, source)):
        name = path.resolve().parent.name if path.name == MEASUREMENT_FILE else path.name
        return Measured(find_measurement(registry, source), name), choice
    return find_run(registry, source), choice


def _split(named: Named | None) -> tuple[Source | None, str | None]:
    if isinstance(named, tuple):
        return named
    if isinstance(named, str):
        # A folder's name and a parameter's value may both hold a colon.
        cuts = [place for place, letter in enumerate(named) if letter == ":"]
        if cuts and not os.path.exists(named):
            cut = next((at for at in reversed(cuts) if at and os.path.exists(named[:at])), cuts[0])
            return named[:cut] or None, named[cut + 1 :]
    return named, None


def _require_substance(comparison: Comparison, speed: bool) -> None:
    """Refuse if speed cannot be compared, and was asked for or is all that there is."""
    untimed = [row for row in comparison.rows if row.speed.metric is None]
    speaks = any(row.headline or row.regressions for row in comparison.rows)
    if untimed and (speed or (len(untimed) == len(comparison.rows) and not speaks)):
        lead = "speed cannot be compared" if speed else "neither accuracy nor speed can be compared"
        raise Refusal(
            *dict.fromkeys(f"{r.suite}: {lead}: {'; '.join(r.speed.reasons)}" for r in untimed)
        )
