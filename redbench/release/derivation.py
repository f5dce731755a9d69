"""Checking that a run's counts follow from its answers, and its records from those counts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from attrs import evolve

from redbench.records.convert import dump
from redbench.records.errors import RedbenchError
from redbench.records.reading import bulk_allocation
from redbench.records.text import counted
from redbench.registry.differences import compare_folder
from redbench.registry.layout import Registry
from redbench.registry.manifest import digest_cases, read_manifest_if_sound
from redbench.registry.rules import History
from redbench.registry.suite import Entry, make_task
from redbench.release.findings import (
    INSTALL_TASK,
    Finding,
    FindingCode,
    Note,
    NoteCode,
    Remark,
    restore_or_retire,
)
from redbench.release.mismatch import mismatches
from redbench.scoring.accuracy import AccuracyTally
from redbench.scoring.folder import Results
from redbench.scoring.gates import gate_row
from redbench.scoring.grading import grade
from redbench.scoring.rows import head_of
from redbench.scoring.run import RunSuite
from redbench.scoring.scoreboard import Scoreboard, cells_of
from redbench.scoring.trial import Trial, answer_of
from redbench.tasks.catalog import UnknownTask
from redbench.tasks.task import AnyTask, Case

_INTERVAL = frozenset({"low", "high", "n"})


def run_remarks(
    registry: Registry, history: History, results: Results, about: str
) -> Iterator[Remark]:
    """Audit a finished run. `about` is the suite or claim that it belongs to."""
    found = derive(registry, history, results)
    where = results.folder.relative_to(registry.root).as_posix()
    for code, message in found.faults:
        placed = message if code == "run-unreadable" else f"{where}: {message}"
        mend = INSTALL_TASK if code == "task-missing" else restore_or_retire(about)
        yield Finding(code, about, placed, mend)
    for limit, message in found.limits:
        yield Note(limit, about, f"{where}: {message}")


def derive(registry: Registry, history: History, results: Results) -> "Derivation":
    derivation = Derivation(registry, history, results)
    try:
        with bulk_allocation():
            derivation.replay()
    except UnknownTask as error:
        derivation.faults.append(("task-missing", error.problems[0]))
    except RedbenchError as error:
        derivation.faults.append(("run-unreadable", error.problems[0]))
    except (ValueError, LookupError):  # such as counts that give a share above 1
        derivation.faults.append(("run-mismatch", "no records can be derived from its trials"))
    return derivation


class Derivation:
    """`faults` and `limits` each hold a code and a message."""

    def __init__(self, registry: Registry, history: History, results: Results) -> None:
        self._registry, self._history, self._results = registry, history, results
        self.faults: list[tuple[FindingCode, str]] = []
        self.limits: list[tuple[NoteCode, str]] = []

    def replay(self) -> None:
        run = self._results.run
        tasks = {suite.name: make_task(suite.spec) for suite in run.suites}
        cases = {s.name: found for s in run.suites if (found := self._cases(s, tasks[s.name]))}
        # Without its cases or its scorer, a suite's records can still be held to its counts.
        bare: dict[str, list[Trial]] = {s.name: [] for s in run.suites if s.name not in cases}
        board = Scoreboard(
            evolve(run, suites=tuple(s for s in run.suites if s.name in cases)), cases
        )
        miscounted: list[str] = []
        for trial in self._planned_trials(cases):
            if trial.suite in bare:
                bare[trial.suite].append(evolve(trial, answer=None))
                continue
            task = tasks[trial.suite]
            answer = answer_of(task, trial)
            if not _counted_rightly(task, cases[trial.suite][trial.case], answer, trial):
                miscounted.append(f"{trial.suite}/{trial.case}")
            board.add(trial, answer)
        if miscounted:
            trials = f"{counted(len(miscounted), 'trial')}, such as {miscounted[0]}"
            self.faults.append(("counts-mismatch", f"the answers give other counts for {trials}"))
        records = board.records()
        self._compare_records(records, bare)
        for suite in run.suites:
            if suite.name in bare:
                self._compare_with_counts(suite, bare[suite.name])
        self._compare_outcome(None if bare else board, records)

    def _cases(self, suite: RunSuite, task: AnyTask) -> dict[str, Any] | None:
        terms = self._history.terms(suite.digest)
        if terms and (terms.spec, terms.case_count) != (suite.spec, suite.cases):
            self.faults.append(("run-mismatch", f"{suite.name} ran on other terms than it froze"))
        if task.scorer_version != suite.scorer_version:
            versions = f"scorer {suite.scorer_version}, and this is {task.scorer_version}"
            text = f"{suite.name} had {versions}, so its counts were taken as they stand"
            self.limits.append(("scorer-changed", text))
            return None
        if suite.spec.external and not self._results.cases_file(suite.name).exists():
            entries = self._external_entries(suite)
        else:
            entries = self._results.entries(suite)
        if entries is None:
            text = f"{suite.name} is external and absent, so its counts were taken as they stand"
            self.limits.append(("external-absent", text))
            return None
        ran = digest_cases({entry.id: entry.digest for entry in entries})
        if terms and ran != terms.cases_digest and not self._results.run.options.subset:
            self.faults.append(("run-mismatch", f"{suite.name} ran other cases than it froze"))
        return {entry.id: entry.case for entry in entries}

    def _external_entries(self, suite: RunSuite) -> list[Entry] | None:
        """Whoever has put the data back can check everything."""
        manifest = read_manifest_if_sound(self._registry.manifest_file(suite.name))
        if manifest is None or manifest.digest != suite.digest:
            return None
        folder = self._registry.suite_folder(suite.name)
        entries, differences = compare_folder(folder, manifest, guarded=True)
        return None if differences or not entries else entries

    def _planned_trials(self, cases: Mapping[str, Mapping[str, Any]]) -> Iterator[Trial]:
        """Yield the trials, and note it unless each arm met each case as often as was planned."""
        run, met, strays = self._results.run, set(), 0
        plan = {(n, suite): arm for n, arm in enumerate(run.arms) for suite in arm.suites}
        for trial in self._results.trials():
            arm = plan.get((trial.arm, trial.suite))
            known = trial.suite not in cases or trial.case in cases[trial.suite]
            if arm and known and 0 <= trial.repeat < arm.repeats and trial.key not in met:
                met.add(trial.key)
                yield trial
            else:
                strays += 1
        sizes = {s.name: len(cases[s.name]) if s.name in cases else s.cases for s in run.suites}
        found = Counter(key[:2] for key in met)
        lacking = sum(
            abs(arm.repeats * sizes.get(suite, 0) - found[number, suite])
            for (number, suite), arm in plan.items()
            if suite in cases or not run.options.subset
        )
        for count, text in ((lacking, "lacks {}"), (strays, "has {} too many")):
            if count:
                self.faults.append(
                    ("run-mismatch", f"the journal {text.format(counted(count, 'trial'))}")
                )

    def _compare_records(self, derived: Mapping[str, Any], bare: Mapping[str, Any]) -> None:
        stored, suites = self._results.records, self._results.run.suites
        for name in ("accuracy", *["gates"] * any(suite.spec.gates for suite in suites)):
            if name not in stored:
                self.faults.append(("record-mismatch", f"{name}.json is missing"))
        for name, record in stored.items():
            rows = [row for row in record.rows if row.suite not in bare]
            again = list(derived[name].rows) if name in derived else []
            # A record such as structure has a version of its own.
            versions = [{getattr(row, "version", None) for row in side} for side in (rows, again)]
            if rows and again and versions[0] != versions[1]:
                self.limits.append(("scorer-changed", f"{name}.json is of another version"))
            else:
                self._compare(name, rows, again)

    def _compare_with_counts(self, suite: RunSuite, trials: list[Trial]) -> None:
        """Groups are unknown here, so intervals are taken as they stand."""
        run, stored = evolve(self._results.run, suites=(suite,)), self._results.records
        for cell in cells_of(run, {suite.name: {trial.case: Case() for trial in trials}}):
            accuracy, gates = (
                [r for r in stored[name].rows if (r.suite, r.arm) == (suite.name, cell.arm_number)]
                if name in stored
                else []
                for name in ("accuracy", "gates")
            )
            tally = AccuracyTally(cell)
            own = [t for t in trials if t.arm == cell.arm_number and not t.skipped]
            for trial in own:
                tally.add(trial, None)
            totals = {"trials": len(own), "failed": sum(t.failure is not None for t in own)}
            for row in accuracy:
                (again,) = tally.rows(head_of(row) | totals)
                dropped = row.metrics.keys() - again.metrics.keys()  # by a later scorer
                self._compare("accuracy", [row], [again], _INTERVAL | dropped)
                figures = (gates[0].metrics if gates else {}) | row.metrics
                self._compare(
                    "gates", gates, [gate_row(cell, row, figures)] * bool(suite.spec.gates)
                )

    def _compare_outcome(self, board: Scoreboard | None, records: Mapping[str, Any]) -> None:
        outcome, stored = self._results.outcome, self._results.records
        failed = {problem.subject for problem in outcome.problems}
        if board is not None:
            follows = failed == {one.subject for one in board.problems(records, outcome.changed)}
        else:
            rows = stored["gates"].rows if "gates" in stored else ()
            follows = failed >= {row.subject for row in rows if row.verdict != "PASS"}
        if not follows or outcome.passed == bool(failed):
            self.faults.append(("record-mismatch", "outcome.json does not follow from the trials"))

    def _compare(
        self,
        name: str,
        stored: list[Any],
        derived: list[Any],
        ignored: frozenset[str] = frozenset(),
    ) -> None:
        if place := next(mismatches(dump(stored), dump(derived), ignored, "rows"), None):
            self.faults.append(
                ("record-mismatch", f"{name}.json does not follow from the trials, at {place}")
            )


def _counted_rightly(task: AnyTask, case: Any, answer: Any, trial: Trial) -> bool:
    if trial.skipped or (trial.failure and trial.failure.kind == "scorer" and not trial.counts):
        return True  # nothing was counted
    again = grade(task, case, answer, trial.observed, trial.failure)
    stored = {"counts": trial.counts, "slices": trial.slices, "blank": trial.blank}
    derived = {name: again[name] for name in stored}
    # Both ways, since a count that is left out changes a score as well.
    return stored == derived or not any(mismatches([stored, derived], [derived, stored]))
