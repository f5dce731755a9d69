"""A run as it is shown when it ends, and by `show`."""

from collections import Counter
from typing import Any

from redbench.records.convert import dump
from redbench.records.profile import dump_record
from redbench.records.text import counted
from redbench.report.folds import after_run, blocks_after_run
from redbench.report.paired import paired_blocks
from redbench.report.run_tables import RunTables
from redbench.report.table import Block, Table
from redbench.report.workflow import workflow_blocks
from redbench.runner.folds.record import CrossFitRow
from redbench.scoring.folder import Results
from redbench.scoring.labels import arm_labels
from redbench.scoring.run import FOLD_LABEL

_FAILURES_SHOWN = 5


def run_blocks(results: Results, *, details: bool = False, structure: bool = False) -> list[Block]:
    tables = RunTables(results)
    shown_tables = tables.details() if details else tables.summary(structure)
    further = further_blocks(results)
    return [heading(results), *shown_tables, *further, *failure_tables(results), *verdict(results)]


def further_blocks(results: Results) -> list[Block]:
    """What only some runs have. Every format shows these as they are."""
    return [*workflow_blocks(results), *paired_blocks(results), *blocks_after_run(results)]


def choice_checked(results: Results) -> CrossFitRow | None:
    """Return the choice that a first run on fold B checked."""
    rows = record.rows if (record := after_run(results)) else ()
    return next((row for row in rows if row.choice == results.folder.resolve().parent.name), None)


def verdict(results: Results) -> list[str]:
    return [f"FAILED {problem.text}" for problem in results.outcome.problems]


def heading(results: Results) -> str:
    return f"Run {results.run.name}: {', '.join(run_facts(results))}"


def run_facts(results: Results) -> list[str]:
    """The first is the partition."""
    run, resumed = results.run, results.outcome.resumed
    trials = sum(row.trials for row in results.records["accuracy"].rows)
    facts = [f"{run.partition} partition", counted(trials, "trial")]
    if run.partition != "development":
        facts[0] = (
            f"first run of a {run.partition} suite for version {run.suites[0].target_version}"
        )
    if all(suite.origin == "built-in" for suite in run.suites):
        facts.append("built-in suites")
    if fold := run.options.fold:
        facts[0] = f"fold {fold.name} ({FOLD_LABEL})"
    elif run.options.subset:
        facts.append("a subset of the cases")
    if resumed:
        facts.append("resumed once" if resumed == 1 else f"resumed {resumed} times")
    if run.rescored_from:
        facts.append(f"rescored from {run.rescored_from}")
    return facts


def run_document(results: Results) -> dict[str, Any]:
    return {
        "run": str(results.folder),
        **dump(results.outcome),
        **{name: dump_record(record) for name, record in results.records.items()},
    }


def failure_tables(results: Results) -> list[Table]:
    """One example of each kind of failure, since a count alone does not say what to mend."""
    if not any(row.failed for row in results.records["accuracy"].rows):
        return []
    labels = arm_labels(results.run.arms)
    counts: Counter[tuple[int, str, str]] = Counter()
    examples: dict[tuple[int, str, str], str] = {}
    for trial in results.trials():
        if trial.failure is not None:
            kind = trial.arm, trial.failure.kind, trial.failure.code
            counts[kind] += 1
            examples.setdefault(kind, f"{trial.suite}/{trial.case}: {trial.failure.message}")
    notes = [
        f"{labels[arm]}, {counted(count, 'trial')}, {code} ({fault}),"
        f" such as {examples[arm, fault, code]}"
        for (arm, fault, code), count in counts.most_common(_FAILURES_SHOWN)
    ]
    if more := len(counts) - len(notes):
        notes.append(f"... and {counted(more, 'more kind')}, which trials.jsonl holds")
    return [Table("Failed trials", [], [], notes=notes)]
