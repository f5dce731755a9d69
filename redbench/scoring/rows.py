"""What the rows of every record share, and the tally that makes one."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import attrs
from attrs import Factory, frozen

from redbench.records.convert import Json
from redbench.records.values import Figure
from redbench.registry.suite import Origin, Partition
from redbench.scoring.run import Arm, Run, RunSubject, RunSuite
from redbench.scoring.trial import Trial
from redbench.tasks.task import AnyTask


@frozen(kw_only=True)
class Row:
    """One arm on one suite. `trials` counts those attempted, the failed ones among them."""

    metric_names: ClassVar[str]  # the pattern that the profile allows

    suite: str
    origin: Origin
    partition: Partition
    target_version: str | None = None
    arm: int
    subject: str
    params: dict[str, Json]
    trials: int
    failed: int
    failures: dict[str, int] = Factory(dict)  # by whose fault: subject, transport or scorer
    skipped: int = 0
    metrics: dict[str, Figure]

    def __attrs_post_init__(self) -> None:
        if unknown := [name for name in self.metrics if not re.fullmatch(self.metric_names, name)]:
            raise ValueError(f"metrics: this profile has no {', '.join(unknown)}")


@frozen(kw_only=True)
class Cell:
    """All that is known of a row before its trials."""

    run: Run
    suite: RunSuite
    task: AnyTask
    arm_number: int
    cases: dict[str, Any]
    groups: dict[str, int]  # each case's cluster

    @property
    def arm(self) -> Arm:
        return self.run.arms[self.arm_number]

    @property
    def subject(self) -> RunSubject:
        return self.run.subjects[self.arm.subject]


class Tally:
    """Takes one cell's trials as they come, and gives its rows of one record."""

    def __init__(self, cell: Cell) -> None:
        self.cell = cell

    @classmethod
    def applies(cls, cell: Cell) -> bool:
        return True

    def add(self, trial: Trial, answer: Any) -> None:
        raise NotImplementedError

    def rows(self, head: dict[str, Any]) -> list[Any]:
        """`head` holds the fields of Row other than `metrics`."""
        raise NotImplementedError


class JointTally:
    """Takes the trials of all the arms that meet on one suite, and sets them against each other."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells = cells

    @classmethod
    def applies(cls, cells: Sequence[Cell]) -> bool:
        return True

    def add(self, trial: Trial) -> None:
        raise NotImplementedError

    def rows(self, accuracy: Sequence[Any]) -> list[Any]:
        """`accuracy` holds each cell's row of the accuracy record."""
        raise NotImplementedError


def rows_in(records: Mapping[str, Any], name: str) -> Sequence[Any]:
    """Return the rows of a record that only some runs have."""
    return records[name].rows if name in records else ()


def head_of(row: Row) -> dict[str, Any]:
    return {f.name: getattr(row, f.name) for f in attrs.fields(Row) if f.name != "metrics"}


def group_numbers(cases: dict[str, Any]) -> dict[str, int]:
    """Number the clusters. A case without a group is one by itself."""
    numbers: dict[str | tuple[str], int] = {}
    return {
        case_id: numbers.setdefault(case_id if case.group is None else (case.group,), len(numbers))
        for case_id, case in cases.items()
    }
