"""Checking that a run's counts follow from its answers, and its records from those counts."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Set
from typing import Any

from attrs import evolve

from redbench.records.convert import dump
from redbench.records.errors import RedbenchError
from redbench.records.reading import bulk_allocation
from redbench.records.text import counted
from redbench.records.version import __version__
from redbench.registry.differences import compare_folder
from redbench.registry.layout import Registry
from redbench.registry.manifest import digest_cases, read_manifest_if_sound
from redbench.registry.rules import History
from redbench.registry.suite import Entry, make_task
from redbench.release.arithmetic import Arithmetic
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
from redbench.scoring.folder import Results
from redbench.scoring.grading import grade
from redbench.scoring.rows import rows_in
from redbench.scoring.run import RunSuite, formulas_of
from redbench.scoring.scoreboard import Scoreboard
from redbench.scoring.trial import Trial, answer_of
from redbench.tasks.catalog import UnknownTask
from redbench.tasks.task import AnyTask

# What rests on an interval's ends, and so on its method and on numpy's random numbers.
_FROM_INTERVALS = frozenset(
    {"low", "high", "method", "numpy_version", "detectable", "verdict", "checks", "reading"}
)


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
        self._mismatched: set[str] = set()

    def replay(self) -> None:
        run = self._results.run
        tasks = {suite.name: make_task(suite.spec) for suite in run.suites}
        cases = {s.name: found for s in run.suites if (found := self._cases(s, tasks[s.name]))}
        whole = tuple(suite for suite in run.suites if suite.name in cases)
        board, arithmetic = Scoreboard(evolve(run, suites=whole), cases), Arithmetic(self._results)
        miscounted: list[str] = []
        read = {suite.name: _counts_read(suite) for suite in whole}
        for trial in self._planned_trials(cases):
            arithmetic.add(trial)
            if trial.suite not in cases:
                continue
            task = tasks[trial.suite]
            answer = answer_of(task, trial)
            again = _recounted(task, cases[trial.suite][trial.case], answer, trial)
            if again is not trial and not self._counts_agree(trial, again, read[trial.suite]):
                miscounted.append(f"{trial.suite}/{trial.case}")
                again = trial
            board.add(again, answer)
        if miscounted:
            trials = f"{counted(len(miscounted), 'trial')}, such as {miscounted[0]}"
            self.faults.append(("counts-mismatch", f"the answers give other counts for {trials}"))
        self._compare_records(board.records(), cases)
        for name, stored, derived in arithmetic.pairs():
            if name not in self._results.records:
                self._mismatch(name, f"{name}.json is missing")
            else:
                self._compare(name, stored, derived)
        self._compare_outcome(board if whole == run.suites else None)

    @property
    def _other_release(self) -> bool:
        return self._results.run.redbench_version != __version__

    def _counts_agree(self, stored: Trial, derived: Trial, read: Set[str]) -> bool:
        ours, theirs = _counting(stored), _counting(derived)
        if any(mismatches(ours, theirs)):
            return False
        # A later release may count more, but a count that is left out changes a score as well.
        if self._other_release:
            return not read & (derived.counts.keys() - stored.counts.keys())
        return not any(mismatches(theirs, ours))

    def _cases(self, suite: RunSuite, task: AnyTask) -> dict[str, Any] | None:
        terms = self._history.terms(suite.digest)
        if terms and (terms.spec, terms.case_count) != (suite.spec, suite.cases):
            self.faults.append(("run-mismatch", f"{suite.name} ran on other terms than it froze"))
        if task.scorer_version != suite.scorer_version:
            versions = f"scorer {suite.scorer_version}, and this is {task.scorer_version}"
            text = f"{suite.name} had {versions}, so its counts were taken as they stand"
            self.limits.append(("scorer-changed", text))
            return None
        now = formulas_of(task)
        if changed := [name for name, old in suite.formulas.items() if now.get(name, old) != old]:
            text = f"{suite.name} has another formula for {changed[0]} than its scorer"
            self.faults.append(("run-mismatch", text))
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

    def _compare_records(self, derived: Mapping[str, Any], suites: Container[str]) -> None:
        for name, record in self._results.records.items():
            rows = [row for row in record.rows if row.suite in suites]
            again = list(derived[name].rows) if name in derived else []
            if rows and again and _values(rows, "version") != _values(again, "version"):
                # A record such as structure has a version of its own.
                self.limits.append(("scorer-changed", f"{name}.json is of another version"))
            elif not (place := _first_mismatch(rows, again, {"numpy_version"})):
                continue
            elif self._other_release:
                maker = f"redbench {self._results.run.redbench_version} derived {name}.json"
                self.limits.append(("derived-otherwise", f"{maker} otherwise, at {place}"))
            elif rows and again and _interval_makers(rows) != _interval_makers(again):
                text = f"the intervals of {name}.json had another method or version of numpy"
                self.limits.append(("derived-otherwise", text))
                self._compare(name, rows, again, _FROM_INTERVALS)
            else:
                self._compare(name, rows, again)

    def _compare_outcome(self, board: Scoreboard | None) -> None:
        """The stored records have been checked, so they decide."""
        outcome, stored = self._results.outcome, self._results.records
        failed = {problem.subject for problem in outcome.problems}
        rows = rows_in(stored, "gates")
        follows = failed >= {row.subject for row in rows if row.verdict != "PASS"}
        if board and failed != {one.subject for one in board.problems(stored, outcome.changed)}:
            if follows and self._other_release:
                maker = f"redbench {self._results.run.redbench_version} derived outcome.json"
                self.limits.append(("derived-otherwise", f"{maker} otherwise"))
            else:
                follows = False
        if not follows or outcome.passed == bool(failed):
            self._mismatch("outcome", "outcome.json does not follow from the trials")

    def _compare(
        self, name: str, stored: list[Any], derived: list[Any], ignored: Set[str] = frozenset()
    ) -> None:
        if place := _first_mismatch(stored, derived, ignored):
            self._mismatch(name, f"{name}.json does not follow from the trials, at {place}")

    def _mismatch(self, record: str, text: str) -> None:
        if record not in self._mismatched:
            self._mismatched.add(record)
            self.faults.append(("record-mismatch", text))


def _first_mismatch(
    stored: list[Any], derived: list[Any], ignored: Set[str] = frozenset()
) -> str | None:
    return next(mismatches(dump(stored), dump(derived), ignored, "rows"), None)


def _values(rows: Iterable[Any], field: str) -> set[Any]:
    return {getattr(row, field, None) for row in rows}


def _interval_makers(rows: list[Any]) -> tuple[set[Any], set[Any]]:
    figures = (
        figure
        for row in rows
        for figure in (*row.metrics.values(), *getattr(row, "differences", {}).values())
    )
    return _values(figures, "method") - {None}, _values(rows, "numpy_version")


def _counts_read(suite: RunSuite) -> set[str]:
    formulas = suite.formulas.values()
    return {name for one in formulas for name in (*one.numerator, *(one.denominator or ()))}


def _counting(trial: Trial) -> dict[str, Any]:
    return {"counts": trial.counts, "slices": trial.slices, "blank": trial.blank}


def _recounted(task: AnyTask, case: Any, answer: Any, trial: Trial) -> Trial:
    """Return the trial itself if its answer gives just its counts."""
    if trial.skipped or (trial.failure and trial.failure.kind == "scorer" and not trial.counts):
        return trial  # nothing was counted
    again, stored = grade(task, case, answer, trial.observed, trial.failure), _counting(trial)
    derived = {name: again[name] for name in stored}
    return trial if stored == derived else evolve(trial, **derived)
