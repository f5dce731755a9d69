"""The report of one or more runs, and of one case."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import attrs

from redbench.records.convert import dump
from redbench.records.text import counted
from redbench.registry.layout import Registry
from redbench.report.case import case_blocks
from redbench.report.junit import Finding, run_findings
from redbench.report.leaderboard import leaderboard_blocks
from redbench.report.run_summary import (
    choice_checked,
    failure_tables,
    further_blocks,
    run_blocks,
    run_document,
    run_facts,
    verdict,
)
from redbench.report.run_tables import RunTables
from redbench.report.shown.report import Report
from redbench.report.spreadsheet import Flat
from redbench.report.table import Block, Table
from redbench.scoring.folder import Results
from redbench.scoring.inspection import explain
from redbench.scoring.labels import arm_labels
from redbench.scoring.leaderboard import Leaderboard, rank_runs, run_names
from redbench.scoring.rows import rows_in
from redbench.scoring.run import Run

_PROBLEMS_ON_TOP = 8
_FIGURE_COLUMNS = ("metric", "value", "low", "high", "n", "p50", "p95", "max", "mad")


class RunsReport(Report):
    def __init__(self, registry: Registry, runs: Sequence[Results], details: bool = False) -> None:
        super().__init__(registry)
        self.runs, self._details = run_names(runs), details
        self._finished = {name: run for name, run in self.runs.items() if run.finished}
        self._only = runs[0] if len(runs) == 1 else None
        self.title = f"Run {next(iter(self.runs))}" if self._only else counted(len(runs), "run")

    @cached_property
    def leaderboard(self) -> Leaderboard:
        return rank_runs(self.runs)

    @property
    def _registered(self) -> bool:
        """A registered paired trial is read by its own rule alone, and not by rank."""
        return self._only is not None and "paired" in self._only.records

    def document(self) -> dict[str, Any]:
        if self._only:
            return run_document(self._only) | {"leaderboard": dump(self.leaderboard)}
        runs = {name: str(results.folder) for name, results in self.runs.items()}
        return {"runs": runs, "leaderboard": dump(self.leaderboard)}

    def blocks(self) -> list[Block]:
        if self._only is None:
            each = (run_blocks(run, details=True) for run in self._finished.values())
            details = [block for blocks in each for block in blocks] if self._details else []
            return [self._overview(), *leaderboard_blocks(self.leaderboard), *details]
        heading, *rest = run_blocks(self._only, details=self._details, structure=True)
        rivals = not self._registered and any(len(b.places) > 1 for b in self.leaderboard.boards)
        # The verdict is on top too, where a comment that was cut short still has it.
        top = f"{heading}; {status_of(self._only).replace('failed', 'FAILED')}"
        return [top, *(leaderboard_blocks(self.leaderboard) if rivals else ()), *rest]

    def rows(self) -> list[Flat]:
        ranks = {
            (place.run, board.suite, place.arm, board.metric): place
            for board in self.leaderboard.boards
            for place in board.places
        }
        rows = []
        for name, results in self._finished.items():
            labels = arm_labels(results.run.arms)
            for record in results.records.keys() - {"gates"}:
                for row in results.rows(record):
                    suite, number = row["suite"], row["arm"]
                    place = ranks.get((name, suite, number, row["metric"]))
                    head = {"run": name, "record": record, "suite": suite, "label": labels[number]}
                    figure = {column: row.get(column) for column in _FIGURE_COLUMNS}
                    ranked = {
                        "rank": place and place.rank,
                        "worst_rank": place and place.worst_rank,
                    }
                    rows.append(head | figure | ranked | row)
            rows += _paired_rows(name, results, labels)
        return sorted(rows, key=lambda row: (row["run"], row["record"]))

    def findings(self) -> Iterator[Finding]:
        for name, results in self.runs.items():
            yield from run_findings(results, "" if self._only else f"{name}/")

    def page(self, *, home: str | None = None) -> str:
        from redbench.report.html.cases import read_trials
        from redbench.report.html.view import BoardView

        boards = self.leaderboard.boards
        views = [BoardView(board, self.runs) for board in boards]
        problems = list(self._problems())
        if (more := len(problems) - _PROBLEMS_ON_TOP) > 0:
            problems[_PROBLEMS_ON_TOP:] = [f"And {more:,} more."]
        facts = list(self._finished)
        if self._only:
            facts = [*run_facts(self._only)[not self._only.run.options.fold :]]
            facts += ["no gates"] * ("gates" not in self._only.records and not self._registered)
            facts.append(self._only.run.started_at.replace("T", " ")[:16] + " UTC")
        return self._page(
            "runs",
            home,
            views=views,
            ranked=not self._registered,
            about=what_ran([results.run for results in self._finished.values()]),
            browser=read_trials(views, published=home is not None),
            status=min(map(status_of, self.runs.values()), key=_WORST_FIRST.index),
            partitions=dict.fromkeys((board.partition, board.target_version) for board in boards),
            facts=facts,
            problems=problems,
            checks=list(self._checks(published=home is not None)),
            provenance=list(_provenance(self._finished)),
        )

    def _overview(self) -> Table:
        rows = [
            [name, ", ".join(run_facts(results)) if results.finished else "", status_of(results)]
            for name, results in self.runs.items()
        ]
        failures = [
            f"{name}: {text}" for name, run in self._finished.items() for text in verdict(run)
        ]
        return Table("Runs", [], rows, 2, failures)

    def _problems(self) -> Iterator[str]:
        for name, results in self.runs.items():
            if not results.finished:
                yield f"{name} did not complete: the run is not finished."
                continue
            for problem in results.outcome.problems:
                yield f"{problem.text}." if self._only else f"{name}: {problem.text}."

    def _checks(self, *, published: bool) -> Iterator[Block]:
        for name, results in self._finished.items():
            # A failure's message may quote its case.
            private = published and any(suite.spec.external for suite in results.run.suites)
            failures = [] if private else failure_tables(results)
            for block in (*RunTables(results).verdicts(), *further_blocks(results), *failures):
                if isinstance(block, Table) and not self._only:
                    block = attrs.evolve(block, title=f"{name}: {block.title}")
                yield block


class CaseReport(Report):
    def __init__(self, registry: Registry, runs: Sequence[Results], case: str) -> None:
        super().__init__(registry)
        self.title = f"Case {case}"
        self._runs = run_names(runs)
        self._trials = {name: list(explain(run, case)) for name, run in self._runs.items()}

    def document(self) -> dict[str, Any]:
        if len(self._trials) == 1:
            return {"trials": dump(*self._trials.values())}
        return {"runs": {name: {"trials": dump(own)} for name, own in self._trials.items()}}

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for name, trials in self._trials.items():
            blocks += [f"Run {name}"] if len(self._trials) > 1 else []
            blocks += case_blocks(self._runs[name].run, trials)
        return blocks


_WORST_FIRST = ("failed", "not promotable", "unfinished", "promotable", "passed")


def status_of(results: Results) -> str:
    if not results.finished:
        return "unfinished"
    if not results.passed:
        return "failed"
    return choice.verdict if (choice := choice_checked(results)) else "passed"


def what_ran(runs: Sequence[Run]) -> str:
    subjects = dict.fromkeys(name for run in runs for name in run.subjects)
    suites = dict.fromkeys(suite.name for run in runs for suite in run.suites)
    return f"{', '.join(subjects)} on {', '.join(suites)}"


def _paired_rows(name: str, results: Results, labels: Sequence[str]) -> Iterator[Flat]:
    for row in rows_in(results.records, "paired"):
        head = {"run": name, "record": "paired", "suite": row.suite, "label": labels[row.arm]}
        for metric, change in row.differences.items():
            figure = {"value": change.difference, "low": change.low, "high": change.high}
            facts = {"n": change.n, "method": change.method, "partition": row.partition}
            yield head | {"metric": f"difference:{metric}"} | figure | facts


def _provenance(runs: dict[str, Results]) -> Iterator[Table]:
    """Only what names no machine: a host's kind, and digests."""
    made, subjects, suites = [], [], []
    for name, results in runs.items():
        run = results.run
        commit = (run.git.commit or "")[:12] + " with changes" * run.git.dirty if run.git else ""
        made.append(
            [name, run.host.kind, commit.strip(), run.redbench_version, str(run.options.jobs)]
        )
        for key, subject in run.subjects.items():
            endpoint = subject.served.endpoint if subject.served else {}
            models = ", ".join(filter(None, map(endpoint.get, ("model", "embedding_model"))))
            subjects.append((key, subject.version or "", models, subject.digest[:12]))
        for suite in run.suites:
            spec = suite.spec
            frozen = (suite.digest[:12], str(suite.scorer_version))
            suites.append((suite.name, spec.source, spec.labelled_by, spec.licence, *frozen))
    header = ["suite", "source", "labelled by", "licence", "digest", "scorer"]
    yield Table("Suites", header, list(dict.fromkeys(suites)), 4)
    yield Table(
        "Subjects", ["subject", "version", "model", "identity"], list(dict.fromkeys(subjects)), 3
    )
    yield Table("Runs", ["run", "host", "commit", "redbench", "jobs"], made, 3)
