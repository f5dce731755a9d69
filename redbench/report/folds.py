"""Folds, for people: never one without the other."""

from collections import Counter

from redbench.records.text import counted
from redbench.report.comparison import change_cells
from redbench.report.figures import UNKNOWN
from redbench.report.table import Block, Table
from redbench.runner.folds.record import CrossFit, CrossFitRow, FoldMap
from redbench.scoring.folder import Results

_HEADER = ["fold", "other", "chosen", "diff", "95% interval", "n"]
_ROLES = {"A": "A (chosen on)", "B": "B (checked on)"}


def map_blocks(fold_map: FoldMap) -> list[Block]:
    sizes = Counter(fold_map.groups.values())
    return [
        f"The folds of {fold_map.suite} are frozen: {counted(sizes['A'], 'group')} in A and"
        f" {sizes['B']:,} in B (map {fold_map.digest[:12]}). Commit results/folds.",
        f"Next, try your arms with `redbench run --suite {fold_map.suite} --fold A`.",
    ]


def folds_blocks(record: CrossFit) -> list[Block]:
    title = f"{record.suite}: {record.label}"
    if not record.rows:
        return [f"{title}. No choice is declared yet."]
    blocks: list[Block] = [title, *map(_choice, record.rows)]
    if len(record.rows) > 1:
        blocks.append(
            "Fold B is used again, so its interval for choice N is corrected for N tries."
        )
    if record.rows[-1].reason == "fold B has not been run":
        blocks.append(f"Next: `redbench run --suite {record.suite} --fold B`. It runs once.")
    return blocks


def after_run(results: Results) -> CrossFit | None:
    """Return both folds, if this is a first run on fold B in its place."""
    fold = results.run.options.fold
    if fold is None or results.folder.resolve().parent.name != fold.choice:
        return None
    from redbench.runner.folds.verdict import cross_fit  # it loads numpy

    return cross_fit(results.run.suites[0].name, root=results.folder.resolve().parents[4])


def blocks_after_run(results: Results) -> list[Block]:
    record = after_run(results)
    return folds_blocks(record) if record else []


def _choice(row: CrossFitRow) -> Table:
    rows = [
        [_ROLES[fold], *(change_cells(change) if change else [UNKNOWN] * 5)]
        for fold, change in row.folds.items()
    ]
    title = f"Choice {row.choice.partition('-')[0]}: {row.chosen} over {row.over}, in {row.metric}"
    return Table(title, _HEADER, rows, 1, [f"{row.verdict.capitalize()}: {row.reason}."])
