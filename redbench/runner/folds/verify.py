"""Whether the evidence of folds is as it was written."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import PurePosixPath

from redbench.records.digest import digest_folder
from redbench.records.errors import RedbenchError, refuse
from redbench.records.git import blobs, changes
from redbench.records.profile import read_record
from redbench.records.reading import shown
from redbench.registry.layout import FOLDS_FOLDER, Registry
from redbench.runner.folds.record import Kept
from redbench.runner.folds.store import CHOICE_FILE, KEPT_FILE, Declared, Folds, folded_suites
from redbench.scoring.folder import RUN_FILE, Results

_RESTORE = "restore it from git"


def fold_faults(registry: Registry) -> Iterator[tuple[str, str]]:
    """Yield a suite and a message for whatever was edited or lost."""
    yield from _rewritten(registry)
    for suite in folded_suites(registry):
        yield from ((suite, fault) for fault in _faults(Folds(registry, suite)))


def fold_runs(registry: Registry) -> list[tuple[str, Results]]:
    """Return the finished runs that are kept, on either fold, each after its suite."""
    files = sorted(registry.folds.glob(f"*/[0-9]*/fold-[AB]/{RUN_FILE}"))
    return [(p.parents[2].name, run) for p in files if (run := Results(p.parent)).finished]


def require_sound(folds: Folds) -> None:
    lost = [fault for suite, fault in _rewritten(folds.registry) if suite == folds.suite]
    refuse(lost or _faults(folds))


def _faults(folds: Folds) -> Iterator[str]:
    try:
        maps = folds.maps()
        for earlier, later in pairwise(maps):
            if not earlier.groups.items() <= later.groups.items():
                yield f"{shown(folds.map_file(later.revision))} moves a group; {_RESTORE}"
        for place, declared in enumerate(folds.choices(), 1):
            where = shown(declared.folder)
            if declared.choice.number > place:
                yield f"a choice before {where} is missing; {_RESTORE}"
            if declared.choice.map not in {one.digest for one in maps}:
                yield f"the map that {where} was declared on is missing; {_RESTORE}"
            yield from _edited(declared.results("A"), declared.choice.files)
            yield from _first_run_faults(declared)
    except RedbenchError as error:
        yield from error.problems


def _first_run_faults(declared: Declared) -> Iterator[str]:
    results, kept = declared.results("B"), declared.folder / KEPT_FILE
    where = shown(results.folder)
    if kept.exists():
        yield from _edited(results, read_record(Kept, kept).files)
    elif results.finished:
        yield f"{shown(kept)} is missing; {_RESTORE}, or run `redbench run --resume {where}`"
    if declared.begun and results.run.options.fold != declared.fold_b:
        yield f"{where} is not the run of this choice; {_RESTORE}"


def _edited(results: Results, files: Mapping[str, str]) -> Iterator[str]:
    now = digest_folder(results.folder)
    for name in sorted(files.keys() | now.keys()):
        where = shown(results.folder / name)
        if name not in files:
            yield f"{where} is no part of the run; remove it"
        elif name in now and now[name] != files[name]:
            yield f"{where} was edited; {_RESTORE}"
        elif name not in now and not (name.startswith("cases/") and _is_external(results)):
            yield f"{where} is missing; {_RESTORE}"


def _is_external(results: Results) -> bool:
    return (results.folder / RUN_FILE).exists() and results.run.suites[0].spec.external


def _rewritten(registry: Registry) -> Iterator[tuple[str, str]]:
    """Hold the files that pin all others to what git first had of them."""
    pinning = ("map-*.json", CHOICE_FILE, KEPT_FILE, f"fold-B/{RUN_FILE}")
    paths = (f"{FOLDS_FOLDER}/*/{name}" for name in pinning)
    found = changes(registry.root, "HEAD", *paths) or []
    added = {one.path: one.new for one in reversed(found) if one.status == "A"}  # the oldest wins
    contents = blobs(registry.root, added.values())
    for name, blob in sorted(added.items()):
        path, suite = registry.root / name, PurePosixPath(name).relative_to(FOLDS_FOLDER).parts[0]
        if not path.is_file():
            yield suite, f"{name} was committed, and is gone; {_RESTORE}"
        elif blob in contents and contents[blob].splitlines() != path.read_bytes().splitlines():
            yield suite, f"{name} differs from what was first committed; {_RESTORE}"
