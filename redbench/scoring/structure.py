"""The structure record: how well formed the answers are. It needs no gold, and is not accuracy."""

import math
from array import array
from collections import defaultdict
from typing import Any

from attrs import frozen

from redbench.records.profile import profile
from redbench.records.values import Figure, NotObserved, Value
from redbench.scoring.rows import Cell, Row, Tally
from redbench.scoring.trial import Trial


@frozen(kw_only=True)
class StructureRow(Row):
    """The mean `grade` of the trials, and the mean of each of its parts."""

    metric_names = r"[a-z][a-z0-9_]*"

    version: int


@profile("redbench-structure/1")
@frozen
class Structure:
    rows: tuple[StructureRow, ...]


class StructureTally(Tally):
    def __init__(self, cell: Cell) -> None:
        super().__init__(cell)
        self._parts: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))

    @classmethod
    def applies(cls, cell: Cell) -> bool:
        return cell.task.structure_version is not None

    def add(self, trial: Trial, answer: Any) -> None:
        # Giving no answer must not lift the mean.
        parts = trial.structure or ({"grade": 0.0} if answer is None or trial.blank else {})
        for name, value in parts.items():
            self._parts[name].append(value)

    def rows(self, head: dict[str, Any]) -> list[StructureRow]:
        metrics: dict[str, Figure] = {"grade": NotObserved("nothing was found")}
        for name, values in sorted(self._parts.items()):
            metrics[name] = Value(math.fsum(values) / len(values))
        version = self.cell.task.structure_version or 0
        return [StructureRow(**head, metrics=metrics, version=version)]
