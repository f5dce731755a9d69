"""`compare`: from what the user names to a comparison."""

from pathlib import Path

from redbench.records.errors import InputError, Refusal
from redbench.registry.layout import Registry, find_registry
from redbench.scoring.compare.record import Comparison
from redbench.scoring.compare.runs import card_between, compare_within, judge
from redbench.scoring.compare.sides import entrants
from redbench.scoring.folder import Results, find_run

Source = Results | Path | str
Named = Source | tuple[Source, str]


def compare(
    first: Named | None = None,
    second: Named | None = None,
    *,
    wanted: float | None = None,
    speed: bool = False,
    root: Path | str | None = None,
) -> Comparison:
    """Compare two arms, runs or measurements, or the arms of one: by default, the latest run.

    Each side is "RUN[:SUBJECT[,KEY=VALUE]...]", a `Results`, or a pair of a run and a subject.
    `wanted` is a difference in a score, for which the cases needed are given. With `speed`,
    times that cannot be compared are a refusal, and "slower" is a regression.
    """
    if wanted is not None and not 0 < wanted <= 1:
        raise InputError("--wanted: expected a difference above 0 and up to 1; 0.02 is two points")
    registry = find_registry(root)
    one = _find(registry, first)
    if second is None:
        comparison = compare_within(*one, wanted=wanted, speed=speed)
    else:
        card = card_between(entrants(*one), entrants(*_find(registry, second)))
        comparison = judge(card, wanted=wanted, speed=speed)
    _require_substance(comparison, speed)
    return comparison


def _find(registry: Registry, named: Named | None) -> tuple[Results, str | None]:
    if isinstance(named, tuple):
        return find_run(registry, named[0]), named[1]
    if isinstance(named, str):
        # A folder's name and a parameter's value may both hold a colon.
        cuts = [place for place, letter in enumerate(named) if letter == ":"]
        if cuts and not Path(named).exists():
            cut = next((at for at in reversed(cuts) if at and Path(named[:at]).exists()), cuts[0])
            return find_run(registry, named[:cut] or None), named[cut + 1 :]
    return find_run(registry, named), None


def _require_substance(comparison: Comparison, speed: bool) -> None:
    """Refuse if speed cannot be compared, and was asked for or is all that there is."""
    untimed = [row for row in comparison.rows if row.speed.metric is None]
    speaks = any(row.headline or row.regressions for row in comparison.rows)
    if untimed and (speed or (len(untimed) == len(comparison.rows) and not speaks)):
        lead = "speed cannot be compared" if speed else "neither accuracy nor speed can be compared"
        raise Refusal(
            *dict.fromkeys(f"{r.suite}: {lead}: {'; '.join(r.speed.reasons)}" for r in untimed)
        )
