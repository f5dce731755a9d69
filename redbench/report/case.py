"""One case, with what each arm found, missed and invented."""

from collections.abc import Sequence

from redbench.report.table import Block, Table
from redbench.scoring.inspection import Explained
from redbench.scoring.labels import arm_labels
from redbench.scoring.run import Run

_TEXT_SHOWN = 2_000


def case_blocks(run: Run, trials: Sequence[Explained]) -> list[Block]:
    labels, blocks = arm_labels(run.arms), list[Block]()
    for suite in dict.fromkeys(each.trial.suite for each in trials):
        own = [each for each in trials if each.trial.suite == suite]
        text = own[0].explanation.text
        if len(text) > _TEXT_SHOWN:
            text = f"{text[:_TEXT_SHOWN]}... ({len(text):,} characters)"
        blocks.append(Table(f"Case {suite}/{own[0].trial.case}", [], [], notes=text.splitlines()))
        # Repeats that came out alike are shown once.
        alike: dict[tuple[int, tuple[tuple[str, str], ...]], list[int]] = {}
        for each in sorted(own, key=lambda each: each.trial.key):
            alike.setdefault((each.trial.arm, _lines(each)), []).append(each.trial.repeat + 1)
        for (arm, lines), repeats in alike.items():
            which = f", repeat {', '.join(map(str, repeats))}" if run.arms[arm].repeats > 1 else ""
            notes = [] if lines else ["Nothing was found, and nothing missed."]
            blocks.append(Table(labels[arm] + which, [], lines, labels=2, notes=notes))
    return blocks


def _lines(each: Explained) -> tuple[tuple[str, str], ...]:
    trial, told = each.trial, each.explanation
    if trial.skipped:
        return (("skipped", trial.skipped),)
    failure = [f"{trial.failure.code}: {trial.failure.message}"] if trial.failure else []
    kinds = {
        "failed": failure,
        "missed": told.missed,
        "invented": told.invented,
        "found": told.hits,
        "ungraded": told.ungraded,
    }
    return tuple((kind, item) for kind, items in kinds.items() for item in items)
