"""`show`: from what the user names to a report."""

from pathlib import Path

from redbench.records.errors import InputError
from redbench.records.reading import shown
from redbench.registry.layout import Registry, find_registry
from redbench.release.claims import CLAIM_FILE
from redbench.release.record import Claim
from redbench.report.shown.index import IndexReport
from redbench.report.shown.records import Record, record_report, stored_record
from redbench.report.shown.report import Report
from redbench.report.shown.runs import CaseReport, RunsReport
from redbench.scoring.compare.record import Comparison
from redbench.scoring.folder import RUN_FILE, Results, find_run
from redbench.scoring.inspection import require_disclosed
from redbench.scoring.measurement import (
    Measurement,
    find_measurement,
    latest_result,
    measurement_file,
)

Source = Results | Comparison | Measurement | Claim | Path | str


def show(
    *sources: Source, case: str | None = None, details: bool = False, root: Path | str | None = None
) -> Report:
    """Return the report of runs, or of one comparison, measurement, claim or results folder.

    Each is an object, a path or a name. The default is the latest run or measurement.
    """
    registry = find_registry(root)
    if not sources and case is None:
        latest = latest_result(registry)
        sources = (latest,) if latest and measurement_file(registry, latest) else ()
    found = [_find(registry, source) for source in sources] or [find_run(registry, None)]
    runs = list({run.folder.resolve(): run for run in found if isinstance(run, Results)}.values())
    if other := next((one for one in found if not isinstance(one, Results)), None):
        if len(found) > 1:
            raise InputError("only runs are shown together; name anything else by itself")
        if case is not None:
            raise InputError("--case: only a run has cases; name one")
        if isinstance(other, Path):
            return IndexReport(registry, other)
        return record_report(registry, other, details)
    for run in runs:
        require_disclosed(run)
    if not any(run.finished for run in runs):
        runs[0].require_finished()
    return RunsReport(registry, runs, details) if case is None else CaseReport(registry, runs, case)


def _find(registry: Registry, source: Source) -> Results | Record | Path:
    if isinstance(source, Results | Record):
        return source
    if not isinstance(source, str | Path):
        given = type(source).__name__
        raise InputError(f"show takes runs, a comparison, a measurement or a claim, not {given}")
    path = Path(source)
    if path.name == RUN_FILE and path.is_file():
        return find_run(registry, path.parent)
    if path.is_file():
        return stored_record(path)
    # A folder that holds no result must not hide a run of the same name.
    for folder in (path, registry.runs / path, registry.first_runs / path, registry.claims / path):
        if (folder / RUN_FILE).is_file():
            return find_run(registry, folder)
        if (folder / CLAIM_FILE).is_file():
            return stored_record(folder / CLAIM_FILE)
    if measurement_file(registry, source):
        return find_measurement(registry, source)
    if not path.is_dir():
        return find_run(registry, source)
    if (path / "results").is_dir():
        return path / "results"
    if path.resolve() == registry.root:
        raise InputError(f"{shown(path)}: there is no run yet; start one with `redbench run`")
    return path
