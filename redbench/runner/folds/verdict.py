"""What both folds say of each declared choice."""

from pathlib import Path

from redbench.records.errors import refuse
from redbench.registry.layout import find_registry
from redbench.runner.folds.record import CrossFit, CrossFitRow
from redbench.runner.folds.store import Declared, only_folds
from redbench.runner.folds.verify import require_sound
from redbench.scoring.compare.likeness import unfit
from redbench.scoring.compare.record import Change, ComparisonRow
from redbench.scoring.compare.runs import Card, Field, judge
from redbench.scoring.compare.sides import Entrant, entrants
from redbench.scoring.run import FOLD_LABEL


def cross_fit(suite: str | None = None, *, root: Path | str | None = None) -> CrossFit:
    """Return every choice that was declared on a suite, each on both folds."""
    folds = only_folds(find_registry(root), [suite] if suite else [])
    require_sound(folds)
    folds.latest_map()
    rows = [_row(declared, attempt) for attempt, declared in enumerate(folds.choices(), 1)]
    return CrossFit(suite=folds.suite, label=FOLD_LABEL, rows=tuple(rows))


def compared(over: Entrant, chosen: Entrant, comparisons: int) -> ComparisonRow:
    refuse(filter(None, map(unfit, (over, chosen))))
    return judge(Card([Field([(over, chosen)], comparisons)])).rows[0]


def change_in(row: ComparisonRow, metric: str) -> Change | None:
    change = row.metrics.get(metric)
    return change if isinstance(change, Change) else None


def gain(arm: Entrant, metric: str, change: Change) -> float:
    """Return the difference, above zero where the chosen arm is ahead."""
    higher_is_better = next(m.higher_is_better for m in arm.metrics if m.name == metric)
    return change.difference if higher_is_better else -change.difference


def _row(declared: Declared, attempt: int) -> CrossFitRow:
    choice, arms = declared.choice, entrants(declared.results("A"))
    on_a = compared(arms[choice.over.arm], arms[choice.chosen.arm], 1)
    on_b, obstacle = _on_fold_b(declared, attempt)
    if on_a.regressions:
        obstacle = obstacle or f"on fold A, {on_a.regressions[0]}"
    return CrossFitRow(
        choice=declared.folder.name,
        map=choice.map,
        metric=choice.metric,
        chosen=choice.chosen.label,
        over=choice.over.label,
        folds={"A": change_in(on_a, choice.metric), "B": on_b},
        verdict="not promotable" if obstacle else "promotable",
        reason=obstacle or "it is ahead on both folds, and on fold B outside noise",
    )


def _on_fold_b(declared: Declared, attempt: int) -> tuple[Change | None, str | None]:
    """Return the change, and what stands against the choice. Each attempt needs more proof."""
    results, metric = declared.results("B"), declared.choice.metric
    if not results.finished:
        return None, f"fold B {'is not finished' if declared.begun else 'has not been run'}"
    over, chosen = entrants(results)
    if problem := unfit(over) or unfit(chosen):
        return None, problem
    row = compared(over, chosen, attempt)
    if (change := change_in(row, metric)) is None:
        return None, f"{metric} is not observed on fold B"
    if (ahead := gain(chosen, metric, change)) <= 0:
        return change, "the difference changes sign" if ahead else "the gain vanishes on fold B"
    if change.verdict != "better":
        return change, f"on fold B, {change.reason or 'the gain is within noise'}"
    return change, f"on fold B, {row.regressions[0]}" if row.regressions else None
