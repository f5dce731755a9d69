"""Dividing a draft suite into cases to develop on and cases to hold out."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import orjson
from attrs import frozen

from redbench.records.digest import canonical, digest_bytes
from redbench.records.errors import InputError, Refusal
from redbench.records.reading import read_lines, shown
from redbench.records.writing import new_folder, replace_file
from redbench.registry.cases import CaseReader, case_files, input_key, is_toml, stem_id
from redbench.registry.draft import apply_external, group_problems, read_cases
from redbench.registry.layout import Registry, files_under, find_registry
from redbench.registry.ledger import locked_archive
from redbench.registry.rules import History
from redbench.registry.suite import Entry
from redbench.tasks.task import AnyTask


@frozen(kw_only=True)
class Split:
    """What `split` did."""

    suite: str
    cases: int  # left in it
    held_out_suite: str
    held_out_cases: int


def split(
    suite: str,
    held_out: float,
    *,
    seed: int = 0,
    into: str | None = None,
    root: Path | str | None = None,
) -> Split:
    """Move a share of a draft's cases into a new draft, by default named SUITE-held-out."""
    if not 0 < held_out < 1:
        raise InputError("--held-out: expected a share between 0 and 1, such as 0.2")
    registry, into = find_registry(root), into or f"{suite}-held-out"
    target = registry.suite_folder(into)
    if into.lower() == suite.lower():
        raise InputError("--into: the held-out part needs a name of its own; give another")
    with locked_archive(registry) as archive:
        for name in (suite, into):
            _require_draft(registry, archive.history, name)
        spec, reader = read_cases(registry, suite)
        total = len(reader.checked())
        if into in registry.suite_names():
            moving, moved = _left_behind(reader, read_cases(registry, into)[1])
        else:
            moving = choose_held_out(reader, held_out, seed)
            moved = len(moving)
            _copy(reader, moving, target, spec.external)
        _remove(reader, moving)
    return Split(suite=suite, cases=total - len(moving), held_out_suite=into, held_out_cases=moved)


def choose_held_out(reader: CaseReader, share: float, seed: int) -> set[str]:
    """Take whole clusters in the order of their seeded hash, while that nears the share."""
    if problems := list(group_problems(reader)):
        raise InputError(*problems)
    tied = clusters(reader.task, reader.entries)
    if len(tied) < 2:
        raise InputError(f"{shown(reader.folder)}: a split needs two independent cases; add more")
    order = sorted(tied, key=lambda name: digest_bytes(canonical([seed, name])))
    wanted = share * len(reader.entries)
    chosen: set[str] = set()
    for name in order:
        size = len(tied[name])
        if len(chosen) + size / 2 <= wanted and len(chosen) + size < len(reader.entries):
            chosen.update(tied[name])
    smallest = min(order, key=lambda name: len(tied[name]))
    return chosen or set(tied[smallest])


def clusters(task: AnyTask, entries: Sequence[Entry]) -> dict[str, list[str]]:
    """Return the ids of cases that a group or an equal input ties together."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while (above := leaders.setdefault(name, name)) != name:
            leaders[name] = leaders[above]
            name = leaders[above]
        return name

    inputs = {entry.id: f"input {input_key(task, entry.case)}" for entry in entries}
    for entry in entries:
        if entry.case.group is not None:
            first, second = sorted([leader(f"group {entry.case.group}"), leader(inputs[entry.id])])
            leaders[second] = first
    tied = defaultdict(list)
    for case_id, name in inputs.items():
        tied[leader(name)].append(case_id)
    return tied


def _require_draft(registry: Registry, history: History, name: str) -> None:
    if registry.manifest_file(name).exists() or history.holds_named(name):
        raise Refusal(f"{name} is already frozen; split a suite before its first freeze")


def _left_behind(source: CaseReader, target: CaseReader) -> tuple[set[str], int]:
    """Return the cases that a killed split had copied but not yet removed."""
    copied = {(entry.id, entry.digest) for entry in target.entries}
    twins = {entry.id for entry in source.entries if (entry.id, entry.digest) in copied}
    if not 0 < len(twins) < len(source.entries):
        raise Refusal(f"{shown(target.folder)} already exists; give another name with --into")
    return twins, len(copied)


def _copy(reader: CaseReader, ids: set[str], target: Path, external: bool) -> None:
    others = _own_files(reader, {entry.id for entry in reader.entries} - ids)
    cases = set(case_files(reader.folder))
    try:
        with new_folder(target) as draft:
            apply_external(draft, external)
            for name, path in files_under(reader.folder).items():
                if path in cases:
                    if part := _part(path, ids, chosen=True):
                        replace_file(draft / name, part)
                elif path.resolve() not in others:
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(path, draft / name)
    except FileExistsError:
        raise Refusal(f"{shown(target)} already exists; give another name with --into") from None


def _remove(reader: CaseReader, ids: set[str]) -> None:
    for path in case_files(reader.folder):
        if not (rest := _part(path, ids, chosen=False)):
            path.unlink()
        elif not is_toml(path):
            replace_file(path, rest)
    for path in _own_files(reader, ids):
        path.unlink()


def _part(path: Path, ids: set[str], *, chosen: bool) -> bytes:
    """Return the chosen cases of a file, or the others, as they were written."""
    if is_toml(path):
        return path.read_bytes() if (stem_id(path) in ids) == chosen else b""
    lines = (line for _, line in read_lines(path))
    return "".join(one for one in lines if (str(orjson.loads(one)["id"]) in ids) == chosen).encode()


def _own_files(reader: CaseReader, ids: set[str]) -> set[Path]:
    """Return the files that these cases read, and no other does."""
    read: dict[bool, set[Path]] = {True: set(), False: set()}
    for case_id, paths in reader.attached.items():
        read[case_id in ids].update(paths)
    return read[True] - read[False]
