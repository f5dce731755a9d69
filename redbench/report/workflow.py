"""Workflow receipts: each arm's effort, and the savings that may be claimed."""

from collections.abc import Iterator, Sequence

from redbench.records.text import counted
from redbench.records.values import NotObserved
from redbench.report.figures import UNKNOWN, amount, names_by_reason, number
from redbench.report.paired import interval
from redbench.report.table import Block, Table
from redbench.scoring.folder import Results
from redbench.scoring.labels import arm_labels
from redbench.scoring.rows import rows_in
from redbench.scoring.workflow import COUNTERS, Saving, WorkflowRow

_FORMS = ("", "_per_attempt", "_per_solved")


def workflow_blocks(results: Results) -> list[Block]:
    rows = rows_in(results.records, "workflow")
    labels, blocks = arm_labels(results.run.arms), list[Block]()
    for suite in dict.fromkeys(row.suite for row in rows):
        own = [row for row in rows if row.suite == suite]
        blocks.append(_effort(suite, own, labels))
        blocks += (
            _saving(labels[row.arm], labels[row.saving.against], row.saving)
            for row in own
            if row.saving
        )
    return blocks


def _effort(suite: str, rows: Sequence[WorkflowRow], labels: Sequence[str]) -> Table:
    cells = [
        [
            labels[row.arm] if name == COUNTERS[0] else "",
            name,
            *(amount(row.metrics[name + form]) for form in _FORMS),
        ]
        for row in rows
        for name in COUNTERS
    ]
    notes = [note for row in rows for note in _notes(row, labels[row.arm])]
    header = ["subject", "counter", "total", "per attempt", "per solved"]
    return Table(f"Workflow on {suite}: effort over all attempts", header, cells, 2, notes)


def _notes(row: WorkflowRow, label: str) -> Iterator[str]:
    solved = row.metrics["solved"]
    facts = {
        "failed": row.failed,
        "cancelled": row.cancelled,
        "judged by the subject itself": row.self_reported,
        "claimed as solved but failed the check": row.false_claims,
    }
    told = [f"{count:,} {fact}" for fact, count in facts.items() if count]
    if not isinstance(solved, NotObserved):
        told.insert(0, f"{amount(solved)} solved")
    yield f"{label}: {', '.join([counted(row.trials, 'attempt'), *told])}."
    lacking = names_by_reason({name: row.metrics[name] for name in ("solved", *COUNTERS)})
    for reason, names in lacking.items():
        yield f"{UNKNOWN} not observed ({reason}): {', '.join(names)}."


def _saving(label: str, against: str, saving: Saving) -> Table:
    cells = [
        [name, number(change.first), number(change.second), interval(change, ",.1f")]
        for name, change in saving.differences.items()
    ]
    notes = list(
        dict.fromkeys(f"No interval: {c.reason}." for c in saving.differences.values() if c.reason)
    )
    if costlier := [name for name, c in saving.differences.items() if c.verdict == "worse"]:
        notes.append(f"{label} spends more {', '.join(costlier)}.")
    if saving.claimed:
        notes.append(f"{label} saves {', '.join(saving.claimed)}, and is no less correct.")
    else:
        reasons = "; ".join(saving.withheld) or "no interval lies below zero"
        notes.append(f"No saving is claimed: {reasons}.")
    header = ["counter", against, label, "difference (95% interval)"]
    return Table(f"Effort per attempt: {label} against {against}", header, cells, notes=notes)
