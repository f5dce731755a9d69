"""A comparison, in full and as the short answer that ends a run."""

from collections import Counter
from collections.abc import Iterator, Sequence

from redbench.records.text import counted
from redbench.records.values import NotObserved
from redbench.report.figures import UNKNOWN, number, sample
from redbench.report.table import Block, Table
from redbench.scoring.compare.record import (
    FAILED_SHARE,
    P95,
    CaseChange,
    Change,
    Comparison,
    ComparisonRow,
    Standing,
)
from redbench.scoring.run import FOLD_LABEL

_CASES_SHOWN = 5
_PHASES = {
    "COLD_UNIQUE": "cold cache",
    "PRIMED_SHARED": "primed cache",
    "NOT_APPLICABLE": "no cache",
}
_BEATS = {"better": "beats", "worse": "loses", "inconclusive": "inconclusive"}


def comparison_blocks(comparison: Comparison, *, details: bool = False) -> list[Block]:
    """Without `details`, lesser metrics and slices show only where they have a verdict."""
    blocks: list[Block] = []
    for row in comparison.rows:
        blocks += [_heading(row), *_registered(row), *_accuracy(row, comparison.wanted, details)]
        blocks += [*_cases(row, details), _speed(row), *_optimisation(row)]
    blocks += [_standing(standing, details) for standing in comparison.baselines]
    if len(comparison.rows) > 1:
        blocks.append(_overview("Summary", comparison))
    if comparison.left_out:
        blocks.append(Table("Left out", [], [], notes=comparison.left_out))
    regressions = [
        f"REGRESSION {_place(row)}, {_names(row)}: {regression}"
        for row in comparison.rows
        for regression in row.regressions
    ]
    return [*blocks, *([Table("", [], [], notes=regressions)] if regressions else [])]


def brief_blocks(comparison: Comparison, run: str) -> list[Block]:
    more = [f"Left out: {text}." for text in comparison.left_out]
    more.append(f"Every metric, and the cases that moved: redbench compare {run}")
    return [_overview("Is it better?", comparison, more)]


def _overview(title: str, comparison: Comparison, more: Sequence[str] = ()) -> Table:
    rows, notes = [], []
    ranked = dict.fromkeys(row.headline[0] for row in comparison.rows if row.headline)
    for row in comparison.rows:
        change = row.metrics[row.headline[0]] if row.headline else None
        accuracy = [UNKNOWN, UNKNOWN]
        if isinstance(change, Change):
            accuracy = [f"{_signed(change.difference)} {_interval(change)}", change.verdict]
            if change.reason:
                notes.append(f"{_place(row)}: {change.reason}.")
        timed = row.speed.metric is not None
        speed = row.speed.verdict if timed or row.speed.verdict == "refused" else UNKNOWN
        if row.speed.verdict in ("faster", "slower", "refused") and row.speed.reasons:
            speed += "*"
            notes.append(f"* {_place(row)}, {_names(row)}: {'; '.join(row.speed.reasons)}.")
        if row.optimisation:
            notes.append(f"{_place(row)}, {_names(row)}: optimisation {row.optimisation.verdict}.")
        rows.append([_place(row), _names(row), *(accuracy if ranked else ()), speed])
    notes += map(_standing_line, comparison.baselines)
    figures = [" or ".join(ranked) if len(ranked) < 3 else "headline", "accuracy"] if ranked else []
    if any(row.comparisons > 1 for row in comparison.rows):
        per = " on each suite" if comparison.rows[0].suite else ""
        notes.append(f"The intervals are corrected for the number of pairs{per}.")
    header = ["suite" if comparison.rows[0].suite else "phase", "arms", *figures, "speed"]
    return Table(title, header, rows, 2, [*dict.fromkeys(notes), *more])


def _place(row: ComparisonRow) -> str:
    return row.suite or _PHASES[row.phase or "NOT_APPLICABLE"]


def _names(row: ComparisonRow) -> str:
    first, second = row.first, row.second
    if first.run == second.run or first.label != second.label:
        return f"{second.label} vs {first.label}"
    return second.label


def _heading(row: ComparisonRow) -> Table:
    partition = f"fold {row.fold} ({FOLD_LABEL})" if row.fold else row.partition
    facts = [partition, row.target_version and f"for version {row.target_version}"]
    facts.append(counted(row.cases, "case") if row.cases else None)
    about = ", ".join(filter(None, facts))
    sides = [
        [which, f"{side.run}:{side.label}", f"{side.failed:,} of {side.trials:,} failed"]
        for which, side in (("first", row.first), ("second", row.second))
    ]
    return Table(f"{_place(row)}: {about}" if about else _place(row), [], sides, 2)


def _registered(row: ComparisonRow) -> Iterator[str]:
    if trial := row.registered:
        arms = f"{trial.treatment} against {trial.control}"
        yield f"Registered reading of {arms}: {trial.reading.upper()}; {trial.reason}."


def _accuracy(row: ComparisonRow, wanted: float | None, details: bool) -> Iterator[Table]:
    scores = {n: c for n, c in row.metrics.items() if isinstance(c, Change) and c.ratio is None}
    if not (row.first.failed or row.second.failed):
        scores.pop(FAILED_SHARE, None)
    shown = {
        name: change
        for name, change in scores.items()
        if details or name in (*row.headline, FAILED_SHARE) or change.verdict == "worse"
    }
    notes = [
        f"{name}: not observed {figure.not_observed}."
        for name, figure in row.metrics.items()
        if isinstance(figure, NotObserved)
    ]
    if not shown and not notes:
        return
    if hidden := Counter(c.verdict for name, c in scores.items() if name not in shown):
        tally = " and ".join(f"{count} {verdict}" for verdict, count in sorted(hidden.items()))
        notes.append(f"Other metrics: {tally}; --details shows them.")
    for reason in dict.fromkeys(change.reason for change in shown.values() if change.reason):
        names = ", ".join(name for name, change in shown.items() if change.reason == reason)
        notes.append(f"{names}: {reason}.")
    if row.model_judged:
        notes.append(f"Model-judged: {', '.join(row.model_judged)}.")
    if row.headline and (ranking := scores[row.headline[0]]).detectable is not None:
        notes.append(f"{row.headline[0]}: {ranking.method}. {_power(ranking)}")
    if wanted:
        notes.append(_needed(wanted, {name: scores[name] for name in row.headline}))
    rows = [[name, *change_cells(change), change.verdict] for name, change in shown.items()]
    header = ["metric", "first", "second", "diff", "95% interval", "n", "verdict"]
    yield Table("Accuracy: second minus first, over n groups", header, rows, 1, notes)


def _power(change: Change) -> str:
    if change.detectable is None or change.detectable >= 1 >= max(change.first, change.second):
        return f"{counted(change.n, 'group')} would reliably detect no difference."
    return f"{counted(change.n, 'group')} can detect a difference of {change.detectable:.2g}."


def _needed(wanted: float, changes: dict[str, Change]) -> str:
    needs = [f"{c.cases_needed:,} for {name}" for name, c in changes.items() if c.cases_needed]
    return f"Cases needed to detect {wanted:g}: {', '.join(needs) or 'unknown, from these cases'}."


def change_cells(change: Change) -> list[str]:
    values = _score(change.first), _score(change.second), _signed(change.difference)
    return [*values, _interval(change).strip("()") or UNKNOWN, f"{change.n:,}"]


def _score(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.3f}" if abs(value) < 10 else number(value)


def _signed(value: float) -> str:
    return ("+" if value > 0 else "") + _score(value)


def _interval(change: Change) -> str:
    if change.low is None or change.high is None:
        return ""
    return f"({_signed(change.low)}, {_signed(change.high)})".replace("+0.", "+.").replace(
        "-0.", "-."
    )


def _cases(row: ComparisonRow, details: bool) -> Iterator[Table]:
    if not row.headline:
        return
    most = None if details else _CASES_SHOWN
    moved: list[tuple[str, CaseChange]] = [("worse", case) for case in row.worse[:most]]
    moved += [("better", case) for case in row.better[:most]]
    rows = [[how, c.case, c.metric, _score(c.first), _score(c.second)] for how, c in moved]
    same = (row.cases or 0) - len(row.better) - len(row.worse)
    title = f"Cases: {len(row.better):,} better, {len(row.worse):,} worse, {same:,} the same"
    hidden = len(row.better) + len(row.worse) - len(rows)
    notes = [f"--details shows {hidden:,} more."] if hidden else []
    if any(None in (case.first, case.second) for _, case in moved):
        notes.append(f"{UNKNOWN} is 0/0: there was nothing to find, and nothing was given.")
    yield Table(title, ["moved", "case", "metric", "first", "second"], rows, 3, notes)


def _speed(row: ComparisonRow) -> Table:
    speed, rows = row.speed, []
    notes = list(map(_sentence, speed.reasons))
    for name, change in row.metrics.items():
        if isinstance(change, Change) and (ratio := change.ratio):
            stem = name.removesuffix(P95)
            ends = f"{_times(ratio.low)}, {_times(ratio.high)}" if ratio.low else UNKNOWN
            figures = sample(stem, change.first), sample(stem, change.second), _times(ratio.value)
            label = f"{stem} {'p50' if stem == name else 'p95'}"
            rows.append([label, *figures, ends, f"{change.n:,}"])
            if name == speed.metric and ratio.low:
                notes.append(f"Method: {change.method}.")
            elif stem == speed.metric and change.reason and not ratio.low and not speed.reasons:
                notes.append(_sentence(change.reason))
    if len(speed.p95_ratios) > 1:
        tails = ", ".join(f"{name} {_times(ratio)}" for name, ratio in speed.p95_ratios.items())
        notes.append(f"p95 ratios: {tails}.")
    title = f"Speed: {speed.verdict.replace('_', ' ')}"
    if speed.verdict in ("faster", "slower") and speed.reasons:
        title += ", but not for the same work"
    return Table(title, ["metric", "first", "second", "ratio", "95% interval", "n"], rows, 1, notes)


def _sentence(reason: str) -> str:
    return f"{reason[0].upper()}{reason[1:]}."


def _times(ratio: float | None) -> str:
    return UNKNOWN if ratio is None else f"{ratio:.2f}" if 0.1 <= ratio < 100 else number(ratio)


def _optimisation(row: ComparisonRow) -> Iterator[Table]:
    if row.optimisation:
        rows = [[check.name, check.status, check.detail] for check in row.optimisation.checks]
        yield Table(f"Optimisation: {row.optimisation.verdict}", [], rows, 3)


def _standing_line(standing: Standing) -> str:
    parts = []
    for verdict, words in (
        ("better", "beats the strongest baseline in"),
        ("worse", "loses to the strongest baseline in"),
    ):
        cells = [f"{n} ({c.against})" for n, c in standing.metrics.items() if c.verdict == verdict]
        if cells:
            parts.append(f"{words} {', '.join(cells)}")
    said = " and ".join(parts) or "is not shown to beat the strongest baseline"
    return f"{standing.suite}: {standing.second.label} {said}."


def _standing(standing: Standing, details: bool) -> Table:
    cells = [("", name, change) for name, change in standing.metrics.items()]
    cells += [(p, n, c) for p, changes in standing.slices.items() for n, c in changes.items()]
    rows = [
        [f"{name} {part}", c.against or "", *change_cells(c)[2:], _BEATS[c.verdict]]
        for part, name, c in cells
        if details or not part or c.verdict != "inconclusive"
    ]
    hidden = len(cells) - len(rows)
    notes = [f"Inconclusive in {counted(hidden, 'more cell')}, by slice."] if hidden else []
    title = f"{standing.suite}: {standing.second.label} against the strongest baseline in each cell"
    return Table(
        title, ["cell", "baseline", "diff", "95% interval", "n", "verdict"], rows, 2, notes
    )
