"""A sweep as a grid: one parameter across, the others down."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import frozen

from redbench.records.values import Distribution, Estimate, Value
from redbench.scoring.folder import Results
from redbench.scoring.labels import arm_labels
from redbench.scoring.leaderboard import Board, Place

_SHADES = 5


@frozen
class Grid:
    title: str
    across: str
    down: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Place | None]]]
    scores: dict[str, int]  # each label's shade, from 1
    times: dict[str, int]


def grids(board: Board, runs: dict[str, Results]) -> Iterator[Grid]:
    families: dict[tuple[str, str, int | None], list[Place]] = {}
    for place in sorted(board.places, key=lambda place: place.arm):
        upstream = runs[place.run].run.arms[place.arm].upstream
        families.setdefault((place.run, place.subject, upstream), []).append(place)
    for (run, subject, upstream), places in families.items():
        names = dict.fromkeys(name for place in places for name in place.params)
        values = {name: _values(places, name) for name in names}
        if varied := [name for name in names if len(values[name]) > 1]:
            *down, across = varied
            cells: dict[str, dict[str, Place]] = {}
            for place in sorted(places, key=lambda p: [_index(p, n, values) for n in down]):
                row = ", ".join(_spelt(place.params.get(name)) for name in down)
                cells.setdefault(row, {})[_spelt(place.params.get(across))] = place
            fed_by = "" if upstream is None else f"{arm_labels(runs[run].run.arms)[upstream]} > "
            yield Grid(
                title=(f"{run}:" if len(runs) > 1 else "") + fed_by + subject,
                across=across,
                down=", ".join(down),
                columns=values[across],
                rows=[(row, list(map(own.get, values[across]))) for row, own in cells.items()],
                scores=_shades(places, "accuracy"),
                times=_shades(places, "time"),
            )


def _spelt(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _values(places: Sequence[Place], name: str) -> list[str]:
    values = [place.params.get(name) for place in places]
    if all(type(value) in (int, float) for value in values):
        values.sort()
    return list(dict.fromkeys(map(_spelt, values)))


def _index(place: Place, name: str, values: dict[str, list[str]]) -> int:
    return values[name].index(_spelt(place.params.get(name)))


def _shades(places: Sequence[Place], field: str) -> dict[str, int]:
    """The scale spans at least a fifth of the highest value, so that noise looks like none."""
    values = {
        place.label: figure.p50 if isinstance(figure, Distribution) else figure.value
        for place in places
        if isinstance(figure := getattr(place, field), Distribution | Estimate | Value)
        and not place.incomplete
    }
    most = max(values.values(), default=0)
    span = max(most - min(values.values(), default=0), abs(most) / 5) or 1
    return {
        label: _SHADES - round((most - v) / span * (_SHADES - 1)) for label, v in values.items()
    }
