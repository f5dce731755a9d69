"""A whole results folder: its leaderboard, and a static site with a page for each result."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from attrs import frozen

from redbench.records.convert import dump
from redbench.records.errors import InputError
from redbench.records.reading import read_json, shown
from redbench.records.text import counted
from redbench.records.writing import replace_file
from redbench.registry.layout import Registry
from redbench.release.claims import CLAIM_FILE
from redbench.report.junit import Finding
from redbench.report.leaderboard import leaderboard_blocks, partition_words
from redbench.report.shown.records import (
    ClaimReport,
    MeasurementReport,
    record_kind,
    record_report,
    stored_record,
)
from redbench.report.shown.report import Format, Report, format_of
from redbench.report.shown.runs import RunsReport, status_of, what_ran
from redbench.report.spreadsheet import Flat
from redbench.report.table import Block, Table
from redbench.scoring.folder import RUN_FILE, Results, stored_runs
from redbench.scoring.inspection import disclosed
from redbench.scoring.leaderboard import Leaderboard, rank_runs, run_names
from redbench.scoring.measurement import MEASUREMENT_FILE
from redbench.scoring.run import FOLD_LABEL

_INDEX, _PAGES = "index.html", "pages"
_KINDS = ("Claims", "Runs", "Comparisons", "Measurements")


@frozen
class Entry:
    kind: str
    name: str
    about: str
    at: str
    result: str
    report: Report | None  # an unfinished run has none


class IndexReport(Report):
    title = "Results"

    def __init__(self, registry: Registry, folder: Path) -> None:
        super().__init__(registry)
        self._every = run_names(_runs_in(folder))
        self.runs = {name: run for name, run in self._every.items() if disclosed(run)}
        found = [*self._run_entries(), *self._record_entries(folder)]
        self._entries = sorted(found, key=lambda entry: entry.at, reverse=True)
        if not self._entries:
            raise InputError(
                f"{shown(folder)}: holds no run, measurement, comparison or claim;"
                " name a run, or a results folder"
            )

    @cached_property
    def leaderboard(self) -> Leaderboard:
        whole = {name: run for name, run in self.runs.items() if not run.run.options.subset}
        return rank_runs(whole, latest_only=True)

    def document(self) -> dict[str, Any]:
        names = ("kind", "name", "about", "at", "result")
        entries = [{name: getattr(entry, name) for name in names} for entry in self._entries]
        return {"leaderboard": dump(self.leaderboard), "entries": entries}

    def blocks(self) -> list[Block]:
        tables = [
            Table(kind, [], [[e.name, e.about, e.at[:10], e.result] for e in entries], 2)
            for kind, entries in self._by_kind().items()
        ]
        return [*leaderboard_blocks(self.leaderboard), *tables]

    def rows(self) -> list[Flat]:
        if not self.leaderboard.boards:
            return super().rows()
        return [
            {"suite": board.suite, "stage": board.stage, "variant": board.variant}
            | {"partition": board.partition, "target_version": board.target_version}
            | {"rank": place.rank, "worst_rank": place.worst_rank, "label": place.label}
            | {"run": place.run, "trials": place.trials, "failed": place.failed}
            | {"incomplete": place.incomplete, "metric": board.metric}
            | {name: getattr(place.accuracy, name, None) for name in ("value", "low", "high", "n")}
            | {"structure": getattr(place.structure, "value", None)}
            | {"p50_s": getattr(place.time, "p50", None)}
            | {"usd_per_1000_trials": getattr(place.usd_per_1000_trials, "value", None)}
            for board in self.leaderboard.boards
            for place in board.places
        ]

    def findings(self) -> Iterator[Finding]:
        raise InputError("--format: junit shows one result, not a folder's history; name a run")

    def page(self, *, home: str | None = None) -> str:
        return self._index({})

    def save(self, path: Path | str, format: Format | None = None) -> Path:
        """Write one file, or if the name has no format's ending, a folder of linked pages."""
        if format_of(Path(path)) or format not in (None, "html"):
            return super().save(path, format)
        folder = self._writable(Path(path))
        if folder.exists() and not folder.is_dir():
            raise InputError(f"--out: {shown(folder)} is a file; name a folder for the pages")
        links = self._links()
        pages = {folder / link: self._entries[at].report for at, link in links.items()}
        for file in (folder / _INDEX, *pages):
            if file.exists() and not _is_ours(file):
                raise InputError(f"--out: {shown(file)} is not redbench's; name another folder")
        for file, report in pages.items():
            replace_file(file, report.page(home=f"../{_INDEX}").encode() if report else b"")
        replace_file(folder / _INDEX, self._index(links).encode())
        for file in (folder / _PAGES).glob("*.html"):
            if file not in pages and _is_ours(file):  # or a deleted run would stay published
                file.unlink()
        return folder / _INDEX

    def _links(self) -> dict[int, str]:
        """Return the file of each entry that has a page. Some file systems ignore letter case."""
        links: dict[str, int] = {}
        for at, entry in enumerate(self._entries):
            stem = "-".join([entry.kind[:-1], *re.findall(r"[A-Za-z0-9._]+", entry.name)])
            stem = stem.lower()[:100]
            while stem in links:
                stem += f"-{at}"
            if entry.report:
                links[stem] = at
        return {at: f"{_PAGES}/{stem}.html" for stem, at in links.items()}

    def _index(self, links: dict[int, str]) -> str:
        from redbench.report.html.view import BoardView

        linked = [(entry, links.get(at)) for at, entry in enumerate(self._entries)]
        kinds = self._by_kind()
        return self._page(
            "index",
            None,
            views=[BoardView(board, self.runs) for board in self.leaderboard.boards],
            links={entry.name: link for entry, link in linked if entry.kind == "Runs"},
            entries={kind: [pair for pair in linked if pair[0].kind == kind] for kind in kinds},
            facts=[counted(len(entries), kind[:-1].lower()) for kind, entries in kinds.items()],
        )

    def _by_kind(self) -> dict[str, list[Entry]]:
        kinds = {kind: [e for e in self._entries if e.kind == kind] for kind in _KINDS}
        return {kind: entries for kind, entries in kinds.items() if entries}

    def _run_entries(self) -> Iterator[Entry]:
        for name, results in self._every.items():
            run = results.run
            kind = partition_words(run.partition, run.suites[0].target_version)
            if fold := run.options.fold:
                kind = f"fold {fold.name} ({FOLD_LABEL})"
            elif run.options.subset:
                kind += ", a subset of the cases"
            # An unfinished first run is listed, or an attempt could be hidden. No score of it is.
            ended = name in self.runs and results.finished
            report = RunsReport(self._registry, [results]) if ended else None
            status = status_of(results) if ended else "unfinished"
            yield Entry("Runs", name, f"{what_ran([run])}; {kind}", run.started_at, status, report)

    def _record_entries(self, folder: Path) -> Iterator[Entry]:
        files = [file for name in (CLAIM_FILE, MEASUREMENT_FILE) for file in _files(folder, name)]
        loose = (*folder.glob("[!.]*.json"), *folder.glob("comparisons/[!.]*.json"))
        files += [file for file in sorted(loose) if record_kind(read_json(file))]
        for file in files:
            report = record_report(self._registry, stored_record(file))
            if isinstance(report, ClaimReport):
                claim = report.record
                facts = "Claims", file.parent.name, f"{claim.subject} as {claim.version}", claim.at
            elif isinstance(report, MeasurementReport):
                made = report.record
                facts = "Measurements", made.name, ", ".join(made.workloads), made.started
            else:
                pairs = (f"{r.second.label} vs {r.first.label}" for r in report.record.rows)
                facts = "Comparisons", file.stem, ", ".join(dict.fromkeys(pairs)), ""
            yield Entry(*facts, report.status, report)


def _files(folder: Path, name: str) -> list[Path]:
    return sorted([*folder.glob(f"[!.]*/{name}"), *folder.glob(f"[!.]*/[!.]*/{name}")])


def _runs_in(folder: Path) -> list[Results]:
    """Newest first."""
    folders = {file.parent.resolve() for file in _files(folder, RUN_FILE)}
    if folder.resolve().name == "results":
        folders |= {run.folder for run in stored_runs(Registry(folder.resolve().parent))}
    return sorted(map(Results, sorted(folders)), key=_age, reverse=True)


def _age(results: Results) -> tuple[str, float]:
    """The file's time orders the runs of one second, and puts a rescored run after its source."""
    return results.run.started_at, (results.folder / RUN_FILE).stat().st_mtime


def _is_ours(file: Path) -> bool:
    from redbench.report.html.page import GENERATOR

    with file.open("rb") as page:
        return GENERATOR.encode() in page.read(200)
