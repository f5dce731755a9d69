"""Trials in, separate records out. The runner, `rescore` and the audit all derive through this."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from redbench.records.text import counted, some
from redbench.records.values import NotObserved
from redbench.registry.suite import make_task
from redbench.scoring.accuracy import Accuracy, AccuracyTally
from redbench.scoring.cost import Cost, CostTally
from redbench.scoring.gates import Gates, gate_row, is_gated
from redbench.scoring.labels import arm_labels
from redbench.scoring.oracle import Oracles, OracleTally
from redbench.scoring.paired import Paired, PairedTally
from redbench.scoring.rows import Cell, JointTally, Tally, group_numbers, rows_in
from redbench.scoring.run import Problem, Run
from redbench.scoring.speed import Speed, SpeedTally
from redbench.scoring.stability import Stability, StabilityTally
from redbench.scoring.structure import Structure, StructureTally
from redbench.scoring.trial import Trial, answer_of
from redbench.scoring.workflow import Workflow, WorkflowTally

_TALLIES: dict[str, tuple[type[Any], type[Tally]]] = {
    "speed": (Speed, SpeedTally),
    "stability": (Stability, StabilityTally),
    "accuracy": (Accuracy, AccuracyTally),
    "cost": (Cost, CostTally),
    "structure": (Structure, StructureTally),
    "oracle": (Oracles, OracleTally),
}
_JOINT_TALLIES: dict[str, tuple[type[Any], type[JointTally]]] = {
    "workflow": (Workflow, WorkflowTally),
    "paired": (Paired, PairedTally),
}
# Each derived record's class, by the stem of its file.
RECORDS: dict[str, type[Any]] = {
    **{name: cls for name, (cls, _) in (_TALLIES | _JOINT_TALLIES).items()},
    "gates": Gates,
}


class _Line:
    """One cell's tallies."""

    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        self.tallies = {name: cls(cell) for name, (_, cls) in _TALLIES.items() if cls.applies(cell)}
        self.failures: Counter[str] = Counter()
        self.trials = self.skipped = self.blank = 0
        self.found_something = False
        self._skip_reasons: set[str] = set()

    def add(self, trial: Trial, answer: Any) -> None:
        if trial.skipped:
            self.skipped += 1
            self._skip_reasons.add(trial.skipped)
            return
        self.trials += 1
        self.blank += trial.blank
        if trial.failure is not None:
            self.failures[trial.failure.kind] += 1
        if not self.found_something and answer is not None and not trial.blank:
            findings = self.cell.task.findings(answer)
            self.found_something = not findings or any(findings.values())
        for tally in self.tallies.values():
            tally.add(trial, answer)

    def rows(self) -> dict[str, list[Any]]:
        """Return each record's rows. An arm that never ran did not cost $0 or lack gold."""
        made = {name: tally.rows(self.head()) for name, tally in self.tallies.items()}
        if self.trials or not self.skipped:
            return made
        unrun = NotObserved(f"every trial was skipped: {some(self._skip_reasons)}")
        return {
            name: [attrs.evolve(row, metrics=dict.fromkeys(row.metrics, unrun)) for row in rows]
            for name, rows in made.items()
        }

    @property
    def is_reference(self) -> bool:
        """Whether it is a baseline as it ships. With a version or parameters, it is under test."""
        subject, arm = self.cell.subject, self.cell.arm
        return subject.is_baseline(self.cell.task) and not (subject.version or arm.params)

    def head(self) -> dict[str, Any]:
        suite, arm = self.cell.suite, self.cell.arm
        return {
            "suite": suite.name,
            "origin": suite.origin,
            "partition": suite.partition,
            "target_version": suite.target_version,
            "arm": self.cell.arm_number,
            "subject": arm.subject,
            "params": arm.params,
            "trials": self.trials,
            "failed": self.failures.total(),
            "failures": dict(sorted(self.failures.items())),
            "skipped": self.skipped,
        }


def cells_of(run: Run, cases: Mapping[str, dict[str, Any]]) -> Iterator[Cell]:
    """Yield each arm on each of its suites. `cases` holds each suite's cases by id."""
    for suite in run.suites:
        task, own = make_task(suite.spec), cases[suite.name]
        groups = group_numbers(own)
        for number, arm in enumerate(run.arms):
            if suite.name in arm.suites:
                yield Cell(
                    run=run, suite=suite, task=task, arm_number=number, cases=own, groups=groups
                )


class Scoreboard:
    def __init__(self, run: Run, cases: Mapping[str, dict[str, Any]]) -> None:
        self._run = run
        self._lines = {(c.arm_number, c.suite.name): _Line(c) for c in cells_of(run, cases)}
        meetings: dict[tuple[str, str | None], list[Cell]] = {}
        for cell in (line.cell for line in self._lines.values()):
            meetings.setdefault((cell.suite.name, cell.arm.stage), []).append(cell)
        self._joint = {
            key: {name: cls(met) for name, (_, cls) in _JOINT_TALLIES.items() if cls.applies(met)}
            for key, met in meetings.items()
        }

    def add(self, trial: Trial, answer: Any) -> None:
        """Take a trial with its parsed answer."""
        self._lines[trial.arm, trial.suite].add(trial, answer)
        if not trial.skipped:
            for tally in self._joint[trial.suite, self._run.arms[trial.arm].stage].values():
                tally.add(trial)

    def replay(self, trial: Trial) -> None:
        """Take a trial from a journal."""
        self.add(trial, answer_of(self._lines[trial.arm, trial.suite].cell.task, trial))

    def oracle_passes(self, arm: int, suite: str) -> bool:
        line = self._lines[arm, suite]
        tally = line.tallies.get("oracle")
        return tally is None or tally.rows(line.head())[0].valid

    def records(self) -> dict[str, Any]:
        """Return the records that apply, by the stem of their files."""
        rows: dict[str, list[Any]] = {name: [] for name in RECORDS}
        for line in self._lines.values():
            own = line.rows()
            for name, made in own.items():
                rows[name] += made
            if is_gated(line.cell):
                rows["gates"].append(gate_row(line.cell, own.__getitem__))
        by_cell = {(row.arm, row.suite): row for row in rows["accuracy"]}
        for name, joint in (item for met in self._joint.values() for item in met.items()):
            rows[name] += joint.rows([by_cell[c.arm_number, c.suite.name] for c in joint.cells])
        return {name: RECORDS[name](tuple(made)) for name, made in rows.items() if made}

    def problems(
        self, records: Mapping[str, Any], changed: Mapping[str, Sequence[str]]
    ) -> tuple[Problem, ...]:
        """Return why the run does not pass. `changed` is the outcome's field of that name."""
        arms, labels = self._run.arms, arm_labels(self._run.arms)
        faults = [Problem(arms[n].subject, labels[n] + text) for n, text in self._faults(records)]
        mixed = [
            Problem(name, f"{name}: {', '.join(keys)} changed in mid-run, which mixes two subjects")
            for name, keys in changed.items()
        ]
        return (*faults, *mixed)

    def _excused(self, line: _Line) -> bool:
        """A baseline for identifiers rightly finds nothing in prose.

        Another baseline must find something, or every arm would beat an empty ladder.
        """
        if not line.is_reference or line.failures:
            return False
        suite = line.cell.suite.name
        return any(
            other.is_reference and other.found_something
            for (_, name), other in self._lines.items()
            if name == suite
        )

    def _faults(self, records: Mapping[str, Any]) -> Iterator[tuple[int, str]]:
        for number, arm in enumerate(self._run.arms):
            lines = [self._lines[number, suite] for suite in arm.suites]
            if arm.round == 0 and not any(line.trials for line in lines):
                yield number, ": every trial was skipped, so nothing was measured"
            # Finding nothing where there is nothing is right, but no sign of life.
            spoilt = any(line.blank or line.failures for line in lines)
            if spoilt and not any(line.found_something or self._excused(line) for line in lines):
                yield number, ": no usable answer; its trials failed or were empty"
            if unscored := sum(line.failures["scorer"] for line in lines):
                yield number, f": the scorer failed on {counted(unscored, 'trial')}"
        for row in rows_in(records, "oracle"):
            if not row.valid and row.trials:
                yield row.arm, f" on {row.suite}: the oracle is not valid"
        for row in rows_in(records, "paired"):
            if row.reading != "met":
                yield row.arm, f" on {row.suite}: the paired trial reads {row.reading}"
        for row in rows_in(records, "gates"):
            for check in row.checks:
                if check.verdict != "PASS":
                    yield row.arm, f" on {row.suite}: gate {check.rule} is {check.verdict}"
