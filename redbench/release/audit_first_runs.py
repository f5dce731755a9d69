"""The audit of first runs against what the ledger recorded of them."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from redbench.records.digest import digest, digest_folder
from redbench.records.errors import RedbenchError
from redbench.registry.events import Finished, Observed
from redbench.registry.layout import Registry
from redbench.registry.rules import History, retire_command
from redbench.release.derivation import run_remarks
from redbench.release.findings import Finding, Remark, restore_or_retire
from redbench.runner.first_run import observer, verdicts
from redbench.scoring.folder import RUN_FILE, Results


def first_run_names(registry: Registry, history: History) -> list[str]:
    folders = (path.name for path in registry.first_runs.glob("[!.]*") if any(path.glob("[!.]*")))
    return sorted({*folders, *(event.suite for event in history.every(Observed))})


def first_run_remarks(registry: Registry, history: History, name: str) -> Iterator[Remark]:
    folder, where = registry.first_runs / name, f"results/first-run/{name}"
    observations = [event for event in history.every(Observed) if event.suite == name]
    finishes = [event for event in history.every(Finished) if event.suite == name]
    retire = f"run: {retire_command(name)}"
    if len(observations) > 1:
        times = " and ".join(event.at for event in observations)
        yield Finding("observed-twice", name, f"it has first observations at {times}", retire)
    elif len(finishes) > 1:
        yield Finding("observed-twice", name, "its first run was finished in two clones", retire)
    if not any(folder.glob("[!.]*")):
        yield Finding("first-run-missing", name, f"{where} is missing", restore_or_retire(name))
    elif not observations:
        mend = f"restore results/ledger from git, resume the run if it was killed, or {retire}"
        yield Finding("first-run-unrecorded", name, f"the ledger has no record of {where}", mend)
    elif not finishes:
        mend = f"run: redbench run --resume {where}, or give up with: {retire_command(name)}"
        yield Finding("first-run-unfinished", name, "its first run has begun, and not ended", mend)
        if not any(_is_run(folder, event) for event in observations):
            message = f"{where}/{RUN_FILE} was changed"
            yield Finding("first-run-edited", name, message, restore_or_retire(name))
    else:
        seen = next((one for one in observations if _is_run(folder, one)), None)
        ours = (one for one in finishes if seen and one.run_digest == seen.run_digest)
        yield from _finished_remarks(registry, history, seen, next(ours, finishes[0]))


def intact_first_run(registry: Registry, history: History, seen: Observed) -> Results | None:
    """Return the run that made an observation, unless it is lost or was changed."""
    folder = registry.first_runs / seen.suite
    for finish in history.every(Finished, seen.frozen_digest):
        if finish.run_digest == seen.run_digest and any(_changes(folder, history, finish)):
            return None
    return Results(folder) if _is_run(folder, seen) else None


def file_changes(recorded: Mapping[str, str], found: Mapping[str, str]) -> Iterator[str]:
    for name in sorted(recorded.keys() | found.keys()):
        if name not in found:
            yield f"{name} is missing"
        elif recorded.get(name) != found[name]:
            yield f"{name} was {'changed' if name in recorded else 'added'}"


def _finished_remarks(
    registry: Registry, history: History, seen: Observed | None, finish: Finished
) -> Iterator[Remark]:
    name = finish.suite
    results, where = Results(registry.first_runs / name), f"results/first-run/{name}"
    edits = [f"{where}/{change}" for change in _changes(results.folder, history, finish)]
    yield from run_remarks(registry, history, results, name)
    if not edits and not _as_recorded(results, seen, finish):
        edits.append(f"{where} is not the run that the ledger recorded")
    for message in edits:
        yield Finding("first-run-edited", name, message, restore_or_retire(name))


def _changes(folder: Path, history: History, finish: Finished) -> Iterator[str]:
    found, terms = digest_folder(folder), history.terms(finish.frozen_digest)
    cases = f"cases/{finish.suite}.jsonl"
    if terms and terms.spec.external and cases in finish.files:
        found.setdefault(cases, finish.files[cases])  # git leaves it out
    return file_changes(finish.files, found)


def _is_run(folder: Path, seen: Observed) -> bool:
    try:
        return digest(Results(folder).run) == seen.run_digest
    except RedbenchError:
        return False


def _as_recorded(results: Results, seen: Observed | None, finish: Finished) -> bool:
    try:
        return (
            seen is not None
            and [suite.digest for suite in results.run.suites] == [seen.frozen_digest]
            and observer(results.run)["subjects"] == seen.subjects
            and verdicts(results) == finish.passed
        )
    except RedbenchError:
        return False
