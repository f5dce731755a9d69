"""The oracle record: whether a pipeline did all its work, and did it alike each time."""

from collections import defaultdict
from typing import Any

from attrs import frozen

from redbench.records.profile import profile
from redbench.records.values import Value
from redbench.scoring.rows import Cell, Row, Tally
from redbench.scoring.trial import Trial
from redbench.tasks.task import Oracle, Task


@frozen(kw_only=True)
class OracleRow(Row):
    metric_names = r"checks_(passed|failed|incomplete)"

    valid: bool
    cases: dict[str, Oracle]


@profile("redbench-oracle/1")
@frozen
class Oracles:
    rows: tuple[OracleRow, ...]


class OracleTally(Tally):
    def __init__(self, cell: Cell) -> None:
        super().__init__(cell)
        self._attempts: defaultdict[str, dict[int, tuple[Any, Any]]] = defaultdict(dict)

    @classmethod
    def applies(cls, cell: Cell) -> bool:
        return type(cell.task).oracle is not Task.oracle

    def add(self, trial: Trial, answer: Any) -> None:
        self._attempts[trial.case][trial.repeat] = (answer, trial.observed)

    def rows(self, head: dict[str, Any]) -> list[OracleRow]:
        cases = {}
        for case_id, by_repeat in sorted(self._attempts.items()):
            attempts = [by_repeat[repeat] for repeat in sorted(by_repeat)]
            if (oracle := self.cell.task.oracle(self.cell.cases[case_id], attempts)) is not None:
                cases[case_id] = oracle
        statuses: list[str] = [check.status for oracle in cases.values() for check in oracle.checks]
        names = {"passed": "PASS", "failed": "FAIL", "incomplete": "INCOMPLETE"}
        row = OracleRow(
            **head,
            metrics={f"checks_{name}": Value(statuses.count(names[name])) for name in names},
            valid=set(statuses) == {"PASS"} and not head["failed"] and not head["skipped"],
            cases=cases,
        )
        return [row]
