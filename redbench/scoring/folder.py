"""A run's folder: finding it, and reading what it holds."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import orjson

from redbench.records.convert import Json, dump, parse
from redbench.records.digest import digest
from redbench.records.errors import InputError, Refusal, choices
from redbench.records.profile import parse_record, profile, read_record, record_line
from redbench.records.reading import bulk_allocation, read_json_lines, shown
from redbench.registry.layout import Registry, find_registry
from redbench.registry.suite import Entry, make_task
from redbench.scoring.run import Outcome, Run, RunSuite
from redbench.scoring.scoreboard import RECORDS
from redbench.scoring.trial import Trial

if TYPE_CHECKING:
    from redbench.registry.rules import History

RUN_FILE = "run.json"
JOURNAL_FILE = "trials.jsonl"
OUTCOME_FILE = "outcome.json"


@profile("redbench-case/1")
@attrs.frozen
class KeptCase:
    """One line of a run's cases/SUITE.jsonl."""

    id: str
    digest: str
    case: Json


def kept_case_lines(entries: Iterable[Entry]) -> Iterator[bytes]:
    for entry in entries:
        yield record_line(KeptCase(entry.id, entry.digest, dump(entry.case)))


def _read_trial(line: Any, where: str) -> Trial:
    return parse_record(Trial, line, where)


class Results:
    """A stored run. Each part is read when it is first asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __repr__(self) -> str:
        return f"Results({shown(self.folder)!r})"

    @cached_property
    def run(self) -> Run:
        return read_record(Run, self.folder / RUN_FILE)

    @property
    def finished(self) -> bool:
        return (self.folder / OUTCOME_FILE).exists()

    @cached_property
    def outcome(self) -> Outcome:
        self.require_finished()
        return read_record(Outcome, self.folder / OUTCOME_FILE)

    @property
    def passed(self) -> bool:
        return self.outcome.passed

    @cached_property
    def records(self) -> dict[str, Any]:
        """The derived records by name: speed, stability, accuracy, and others that apply."""
        self.require_finished()
        paths = {name: self.folder / f"{name}.json" for name in RECORDS}
        return {name: read_record(RECORDS[name], p) for name, p in paths.items() if p.exists()}

    def rows(self, record: str = "accuracy") -> list[dict[str, Any]]:
        """Return a record as flat dicts, one for each row and metric, as pandas takes them."""
        if record not in self.records:
            raise InputError(f"this run has no {record} record; {choices(record, self.records)}")
        flat = []
        for row in self.records[record].rows:
            names = ("suite", "origin", "partition", "target_version", "arm", "subject")
            head = {name: getattr(row, name) for name in (*names, "trials", "failed", "skipped")}
            head |= {f"params.{name}": value for name, value in row.params.items()}
            if record == "speed":
                head["host"] = row.host or self.run.host.kind
            flat += [head | {"metric": name} | dump(value) for name, value in row.metrics.items()]
        return flat

    def rows_of(self, record: str, suite: str, arm: int) -> list[Any]:
        """Return one arm's rows on one suite: none, one, or for speed one for each kind of host."""
        return self._cells.get((record, suite, arm), [])

    @cached_property
    def _cells(self) -> dict[tuple[str, str, int], list[Any]]:
        cells: dict[tuple[str, str, int], list[Any]] = {}
        for name, record in self.records.items():
            for row in record.rows:
                cells.setdefault((name, row.suite, row.arm), []).append(row)
        return cells

    def history(self) -> "History | None":
        """Return the ledger's events, if this is a first run in its place in a registry."""
        from redbench.registry.ledger import read_ledger
        from redbench.registry.rules import History

        folder = self.folder.resolve()
        registry = Registry(folder.parent.parent.parent)
        if folder.parent != registry.first_runs or not registry.ledger.is_dir():
            return None
        return History(read_ledger(registry, exposures=False).events.values())

    @property
    def retired(self) -> bool:
        history = self.history()
        return history is not None and history.given_up(self.folder.resolve().name)

    def refuse_if_retired(self) -> None:
        if self.retired:
            raise Refusal(
                f"{shown(self.folder)}: its suite was retired before the run had ended, so it has"
                " no result; run the suite as development"
            )

    def require_finished(self) -> None:
        if not self.finished:
            self.refuse_if_retired()
            where = shown(self.folder)
            raise Refusal(f"{where}: the run is not finished; run `redbench run --resume {where}`")

    def resumption_file(self, number: int) -> Path:
        return self.folder / "resumed" / f"{number}.json"

    def resumptions(self) -> int:
        return len(list(self.resumption_file(1).parent.glob("[0-9]*.json")))

    def content(self) -> dict[str, dict[str, str]]:
        """Return each subject's content, with what it first loaded during a trial."""
        content = {name: dict(subject.content) for name, subject in self.run.subjects.items()}
        for trial in self.trials():
            content[trial.subject] |= trial.loaded
        return content

    def cases_file(self, suite: str) -> Path:
        return self.folder / "cases" / f"{suite}.jsonl"

    def entries(self, suite: RunSuite) -> list[Entry]:
        """Return the cases that the run used, each checked against its digest."""
        path, case_type = self.cases_file(suite.name), make_task(suite.spec).case_type
        name, entries = shown(path), []
        with bulk_allocation():
            for number, line in read_json_lines(path):
                kept = parse_record(KeptCase, line, f"{name}:{number}")
                case = parse(case_type, kept.case, f"{name}:{number}")
                if digest(case) != kept.digest:
                    raise Refusal(f"{name}:{number}: the case was edited; restore the file")
                entries.append(Entry(kept.id, kept.digest, case))
        return entries

    @cached_property
    def cases(self) -> dict[str, dict[str, Any]]:
        """Each suite's cases by id."""
        return {s.name: {e.id: e.case for e in self.entries(s)} for s in self.run.suites}

    def trials(self, read: Callable[[Any, str], Trial] = _read_trial) -> Iterator[Trial]:
        """Yield the journalled trials. A last line that a kill cut short is not one."""
        path = self.folder / JOURNAL_FILE
        name = shown(path)
        if not path.exists():
            raise InputError(f"{name}: missing; restore it")
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if not line.endswith(b"\n"):
                    return
                try:
                    yield read(orjson.loads(line), f"{name}:{number}")
                except orjson.JSONDecodeError:
                    raise InputError(f"{name}:{number}: not valid JSON; restore the file") from None


def stored_runs(registry: Registry) -> list[Results]:
    """Return the registry's development runs and first runs, oldest first."""
    files = [
        path
        for parent in (registry.runs, registry.first_runs)
        for path in parent.glob(f"[!.]*/{RUN_FILE}")
    ]
    files += registry.folds.glob(f"*/[!.]*/fold-B/{RUN_FILE}")
    return [Results(path.parent) for path in sorted(files, key=lambda path: path.stat().st_mtime)]


def find_run(registry: Registry, run: "Results | Path | str | None") -> Results:
    """Return the run in a folder or of a name, or the latest finished one."""
    if isinstance(run, Results):
        return run
    if run is not None:
        for folder in (Path(run), registry.runs / run, registry.first_runs / run):
            if (folder / RUN_FILE).is_file():
                return Results(folder.absolute())
    known = stored_runs(registry)
    if not known and run is None:
        raise InputError("there is no run yet; start one with `redbench run`")
    if run is None:
        return next((results for results in reversed(known) if results.finished), known[-1])
    mend = choices(str(run), [results.folder.name for results in known[-10:]])
    raise InputError(f"{run}: no run has this folder or name; {mend}")


def load(run: Path | str | None = None, *, root: Path | str | None = None) -> Results:
    """Return a stored run by its folder or name: by default, the latest finished one."""
    return find_run(find_registry(root), run)
