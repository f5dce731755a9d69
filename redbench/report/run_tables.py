"""A run's records as compact tables, one record to a table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from redbench.records.text import counted
from redbench.records.values import Distribution, NotObserved
from redbench.report.figures import (
    UNKNOWN,
    amount,
    dollars,
    names_by_reason,
    number,
    percentile,
    reasons,
    sample,
    share,
)
from redbench.report.table import Table, fits
from redbench.scoring.folder import Results
from redbench.scoring.gates import GateCheck
from redbench.scoring.labels import arm_labels
from redbench.scoring.rows import Row

Columns = dict[str, Callable[[Any], str]]

_NOTABLE_LAG_S = 0.005


class RunTables:
    def __init__(self, results: Results) -> None:
        self._run, self._records = results.run, results.records
        self._labels = arm_labels(self._run.arms)
        self._mixed = len({suite.origin for suite in self._run.suites}) > 1

    def summary(self, structure: bool = False) -> Iterator[Table]:
        yield self._speed()
        yield self._stability()
        yield from self._accuracy()
        if structure and "structure" in self._records:
            yield self._structure()
        if "cost" in self._records:
            yield self._cost()
        yield from self.verdicts()

    def verdicts(self) -> Iterator[Table]:
        if "oracle" in self._records:
            yield self._oracle()
        if "gates" in self._records:
            yield self._gates()

    def details(self) -> Iterator[Table]:
        """Every figure of every row, slices included."""
        for name, record in self._records.items():
            for row in record.rows if name != "gates" else ():
                title = f"{name.capitalize()}: {self._labels[row.arm]} on {row.suite}"
                yield _speed_detail(title, row) if name == "speed" else _detail(title, row)

    def _table(
        self, title: str, rows: Sequence[Any], columns: Columns, notes: Iterable[str] = ()
    ) -> Table:
        cells = [[*self._names(row), *(cell(row) for cell in columns.values())] for row in rows]
        return Table(title, ["suite", "subject", *columns], cells, 2, list(dict.fromkeys(notes)))

    def _names(self, row: Row) -> tuple[str, str]:
        built_in = " (built-in)" if self._mixed and row.origin == "built-in" else ""
        host = f" on {host}" if (host := getattr(row, "host", None)) else ""
        return row.suite + built_in, self._labels[row.arm] + host

    def _speed(self) -> Table:
        rows = self._records["speed"].rows

        def column(name: str, which: str = "p50") -> Callable[[Any], str]:
            return lambda row: percentile(name, row.metrics.get(name), which)

        columns: Columns = {
            "n": lambda row: f"{getattr(row.metrics['trial_wall_s'], 'n', 0):,}",
            "p50": column("trial_wall_s"),
            "p95": column("trial_wall_s", "p95"),
        }
        further = {
            "cached p50": ("cached_trial_wall_s", "p50"),
            "call p50": ("call_wall_s", "p50"),
            "cpu p50": ("cpu_s", "p50"),
            "peak rss": ("max_rss_bytes", "max"),
        }
        seen = [title for title, (name, _) in further.items() if _observed(rows, name)]
        columns |= {title: column(*further[title]) for title in seen[:2]}
        notes = [*_reasons(rows, ["trial_wall_s"]), *speed_notes(rows)]
        return self._table("Speed: wall time of a trial", rows, columns, notes)

    def _stability(self) -> Table:
        rows, title = self._records["stability"].rows, "Stability: agreement between repeats"
        if not _observed(rows, "jaccard"):
            return Table(title, [], [], notes=_reasons(rows, ["jaccard"]))
        columns: Columns = {
            "repeats": lambda row: str(row.repeats),
            "jaccard": lambda row: share(row.metrics["jaccard"]),
            "always": lambda row: amount(row.metrics.get("always")),
            "sometimes": lambda row: amount(row.metrics.get("sometimes")),
        }
        return self._table(title, rows, columns, _reasons(rows, ["jaccard"]))

    def _accuracy(self) -> Iterator[Table]:
        tasks = {suite.name: suite.spec.task for suite in self._run.suites}
        kinds: dict[str, list[Any]] = {}
        for row in self._records["accuracy"].rows:
            kinds.setdefault(self._run.arms[row.arm].stage or tasks[row.suite], []).append(row)
        for task, rows in kinds.items():
            headline = list(dict.fromkeys(name for row in rows for name in row.headline))
            shown = [name for name in headline if _observed(rows, name)] or headline[:1]
            # A model's verdicts stand apart, where no lack of room can drop them.
            judged = [name for name in shown if any(name in row.model_judged for row in rows)]
            for names in filter(None, ([name for name in shown if name not in judged], judged)):
                # The fullest table that fits: intervals go first, then the last columns.
                choices = [
                    (names, names),
                    *((names[:n], names[:1]) for n in range(len(names), 0, -1)),
                ]
                tables = [self._accuracy_table(task, rows, *choice) for choice in choices]
                yield next((table for table in tables if fits(table)), tables[-1])

    def _accuracy_table(
        self, task: str, rows: Sequence[Any], names: list[str], with_intervals: list[str]
    ) -> Table:
        columns: Columns = {"failed": lambda row: f"{row.failed:,}/{row.trials:,}"}
        columns |= {name: _share_column(name, name in with_intervals) for name in names}
        notes = _reasons(rows, names)
        if judged := [name for name in names if any(name in row.model_judged for row in rows)]:
            model = self._run.judge and self._run.judge.endpoint.get("model")
            notes.append(f"Model-judged by {model}: {', '.join(judged)}.")
        notes += [
            f"{' / '.join(self._names(row))}: {counted(row.skipped, 'trial')} skipped."
            for row in rows
            if row.skipped
        ]
        title = f"{'Judged accuracy' if judged else 'Accuracy'} of {task}, with 95% intervals"
        return self._table(title, rows, columns, notes)

    def _structure(self) -> Table:
        rows = self._records["structure"].rows

        def parts(row: Row) -> str:
            named = (
                f"{name} {amount(row.metrics[name])}" for name in row.metrics if name != "grade"
            )
            return ", ".join(named)

        cells = [[*self._names(row), parts(row), amount(row.metrics["grade"])] for row in rows]
        title = "Structure: how well formed, from 0 to 100. It is not accuracy"
        return Table(
            title, ["suite", "subject", "parts", "grade"], cells, 3, _reasons(rows, ["grade"])
        )

    def _cost(self) -> Table:
        rows = self._records["cost"].rows
        columns: Columns = {
            "calls": lambda row: amount(row.metrics["calls"]),
            "tokens in": lambda row: amount(row.metrics["input_tokens"]),
            "tokens out": lambda row: amount(row.metrics["output_tokens"]),
            "usd": lambda row: dollars(row.metrics["usd"]),
        }
        if _observed(rows, "judge_calls"):
            columns["judge usd"] = lambda row: dollars(row.metrics.get("judge_usd"))
        return self._table(
            "Cost", rows, columns, _reasons(rows, ["input_tokens", "usd", "judge_usd"])
        )

    def _oracle(self) -> Table:
        rows = self._records["oracle"].rows
        columns: Columns = {
            "valid": lambda row: "yes" if row.valid else "NO" if row.trials else UNKNOWN,
            "passed": lambda row: amount(row.metrics["checks_passed"]),
            "failed": lambda row: amount(row.metrics["checks_failed"]),
            "incomplete": lambda row: amount(row.metrics["checks_incomplete"]),
        }
        notes = [
            f"{check.status} {check.name} ({self._labels[row.arm]}, {case}): {check.detail}"
            for row in rows
            for case, oracle in row.cases.items()
            for check in oracle.checks
            if check.status != "PASS"
        ]
        notes += self._unchecked(rows)
        return self._table("Oracle: was all the work done?", rows, columns, notes)

    def _unchecked(self, rows: Sequence[Any]) -> Iterator[str]:
        """Yield each check that was left out once, with the arms that it was left out for."""
        arms: dict[tuple[str, str], dict[str, None]] = {}
        for row in rows:
            for oracle in row.cases.values():
                for left_out in oracle.left_out.items():
                    arms.setdefault(left_out, {})[self._labels[row.arm]] = None
        tried = {row.arm for row in rows if row.cases}
        for (name, reason), labels in arms.items():
            who = "every arm" if len(labels) == len(tried) > 1 else ", ".join(labels)
            yield f"Not checked: {name} ({who}): {reason}"

    def _gates(self) -> Table:
        pairs = [(row, check) for row in self._records["gates"].rows for check in row.checks]
        cells = [
            [*self._names(row), check.rule, _read(check), check.verdict] for row, check in pairs
        ]
        notes = [f"NOT_RUN {check.metric}: {check.reason}" for _, check in pairs if check.reason]
        header = ["suite", "subject", "gate", "value", "verdict"]
        return Table("Gates", header, cells, 3, list(dict.fromkeys(notes)))


def speed_notes(rows: Sequence[Any]) -> Iterator[str]:
    """Yield what the times of these rows leave out."""
    if blank := sum(row.blank for row in rows):
        yield f"No sample from {counted(blank, 'empty answer')} where something was to be found."
    if reused := sum(row.reused for row in rows):
        yield f"No sample from {counted(reused, 'answer')} that came from a cache."
    if lagged := sum(row.lagged_calls for row in rows):
        yield f"No sample from {counted(lagged, 'call')} that redbench was too busy to time."
    if any(_lags(row) for row in rows):
        yield "redbench could not keep up with --jobs. Its lag is left out of these times."


def _lags(row: Row) -> bool:
    lag, wall = row.metrics.get("harness_lag_s"), row.metrics["trial_wall_s"]
    if not isinstance(lag, Distribution) or not isinstance(wall, Distribution):
        return False
    return lag.p50 > max(_NOTABLE_LAG_S, wall.p50 / 10)


def _read(check: GateCheck) -> str:
    return UNKNOWN if check.value is None else f"{check.value:.4g}"


def _share_column(name: str, interval: bool) -> Callable[[Any], str]:
    return lambda row: share(row.metrics.get(name), interval=interval)


def _observed(rows: Iterable[Row], name: str) -> bool:
    return any(not isinstance(row.metrics.get(name), NotObserved | None) for row in rows)


def _reasons(rows: Iterable[Row], names: Sequence[str]) -> list[str]:
    figures = (row.metrics.get(name) for row in rows for name in names)
    return [f"{UNKNOWN} not observed: {reason}" for reason in reasons(figures)]


def _speed_detail(title: str, row: Any) -> Table:
    cells = [
        [
            name,
            f"{figure.n:,}",
            *(sample(name, getattr(figure, w)) for w in ("p50", "p95", "max", "mad")),
        ]
        for name, figure in row.metrics.items()
        if isinstance(figure, Distribution)
    ]
    counts = ", ".join(f"{name} {number(count)}" for name, count in row.counts.items())
    notes = _unobserved(row) + [f"The subject counted: {counts}."] * bool(counts)
    return Table(title, ["metric", "n", "p50", "p95", "max", "mad"], cells, notes=notes)


def _detail(title: str, row: Any) -> Table:
    parts = {"all": row.metrics} | {
        name: part.metrics for name, part in getattr(row, "slices", {}).items()
    }
    cells = [
        [part, name, share(figure), str(getattr(figure, "n", ""))]
        for part, metrics in parts.items()
        for name, figure in metrics.items()
        if not isinstance(figure, NotObserved)
    ]
    return Table(title, ["of", "metric", "value", "groups"], cells, 2, _unobserved(row))


def _unobserved(row: Row) -> list[str]:
    names = names_by_reason(row.metrics)
    return [f"Not observed ({reason}): {', '.join(listed)}." for reason, listed in names.items()]
