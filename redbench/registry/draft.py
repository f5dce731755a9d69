"""A suite as it stands in its folder, checked for freezing."""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path

from attrs import frozen

from redbench.records.cache import cache_folder
from redbench.records.errors import InputError, choices
from redbench.records.git import git_paths
from redbench.records.reading import shown
from redbench.records.text import counted, fold
from redbench.records.writing import replace_file
from redbench.registry.cases import CaseReader, case_files, input_keys
from redbench.registry.layout import SUITE_FILE, Registry
from redbench.registry.manifest import Terms, digest_cases
from redbench.registry.seal import secret_files
from redbench.registry.suite import (
    Entry,
    Partition,
    SuiteSpec,
    gate_problems,
    make_task,
    read_spec,
)
from redbench.tasks.bench import Workspace
from redbench.tasks.revision import check_checkouts
from redbench.tasks.task import AnyTask

_DATA_SUFFIXES = (".toml", ".jsonl", ".json", ".ndjson", ".yaml", ".yml", ".csv", ".tsv", ".gz")
_IGNORE_ALL = b"# external = true keeps these cases out of git\n*\n!.gitignore\n!suite.toml\n"


@frozen(kw_only=True)
class Draft:
    name: str
    folder: Path
    spec: SuiteSpec
    task: AnyTask
    entries: list[Entry]
    digests: dict[str, str]  # by case id
    inputs: dict[str, str]  # by case id
    files: dict[str, str]
    unread: list[str]  # files that look like cases, but are not read as such

    def terms(self, partition: Partition, target_version: str | None) -> Terms:
        return Terms(
            suite=self.name,
            partition=partition,
            target_version=target_version,
            scorer_version=self.task.scorer_version,
            case_count=len(self.entries),
            cases_digest=digest_cases(self.digests),
            spec=self.spec,
            files=self.files,
        )


def read_cases(registry: Registry, name: str) -> tuple[SuiteSpec, CaseReader]:
    """Read a suite's folder, whatever its manifest says."""
    folder = registry.suite_folder(name)
    if name not in (names := registry.suite_names()):
        if folder.is_dir() and not (folder / SUITE_FILE).exists():
            raise InputError(
                f"{shown(folder / SUITE_FILE)}: missing; write it, with task, source, retrieved,"
                " licence and labelled_by"
            )
        raise InputError(f"there is no suite {name!r} in cases/; {choices(name, names)}")
    spec = read_spec(folder)
    return spec, CaseReader(make_task(spec), folder).read_folder()


def read_draft(
    registry: Registry, name: str, checkouts: Mapping[str, Path], prepare: bool
) -> Draft:
    """Return a suite that is fit to be frozen, or raise with all that is wrong."""
    spec, reader = read_cases(registry, name)
    folder, task, entries = reader.folder, reader.task, reader.entries
    problems = [f"{shown(folder / SUITE_FILE)}: {text}" for text in gate_problems(spec, task)]
    problems += reader.problems + gold_problems(reader)
    if not entries and not reader.problems:
        problems.append(f"{shown(folder)}: the suite is empty; add cases as *.toml or *.jsonl")
    for other in {*registry.suite_names(), *registry.manifest_names()}:
        if other != name and other.lower() == name.lower():
            problems.append(f"{name} and {other} differ only in letter case; rename one")
    if problems:
        raise InputError(*problems)
    check_checkouts(checkouts, [task])
    files = task.pin(folder)
    workspace = Workspace(
        root=registry.root,
        folder=folder,
        cache=cache_folder(),
        checkouts=checkouts,
        prepare=prepare,
    )
    if problems := list(task.verify({entry.id: entry.case for entry in entries}, workspace)):
        raise InputError(*(f"{name}: {problem}" for problem in problems))
    return Draft(
        name=name,
        folder=folder,
        spec=spec,
        task=task,
        entries=entries,
        digests={entry.id: entry.digest for entry in entries},
        inputs=input_keys(task, entries),
        files=files,
        unread=_unread(reader, files),
    )


def _unread(reader: CaseReader, pinned: Mapping[str, str]) -> list[str]:
    read = {*case_files(reader.folder), *chain.from_iterable(reader.attached.values())}
    return [
        name
        for name, path in secret_files(reader.folder, pinned).items()
        if path.suffix.lower() in _DATA_SUFFIXES and read.isdisjoint((path, path.resolve()))
    ]


def gold_problems(reader: CaseReader) -> list[str]:
    return [
        f"{reader.place(entry.id)}: {problem}"
        for entry in reader.entries
        for problem in reader.task.problems(entry.case)
    ] + list(group_problems(reader))


def group_problems(reader: CaseReader) -> Iterator[str]:
    """A group that is spelt in two ways would count twice, and could be split."""
    firsts = {entry.case.group: entry.id for entry in reversed(reader.entries) if entry.case.group}
    spellings: dict[str, str] = {}
    for group, case_id in firsts.items():
        if (other := spellings.setdefault(fold(group), case_id)) != case_id:
            yield (
                f"{reader.place(case_id)}: group: differs from that at {reader.place(other)} only"
                " in letter case or spacing; spell the two alike, or rename one"
            )


def draft_notes(draft: Draft) -> list[str]:
    """Return what the user should know about a suite, although it can be frozen."""
    notes = []
    if draft.unread:
        notes.append(
            f"Not read: {counted(len(draft.unread), 'data file')}, such as {draft.unread[0]}. Cases"
            " are the *.toml and *.jsonl files directly in the suite's folder."
        )
    if repeated := len(draft.inputs) - len(set(draft.inputs.values())):
        notes.append(
            f"{counted(repeated, 'case repeats', 'cases repeat')} the input of another; give them"
            " one group, or intervals count them as independent."
        )
    if draft.spec.external:
        tracked = git_paths(draft.folder, "ls-files", "-z")
        if set(tracked) - {".gitignore", SUITE_FILE}:
            notes.append(
                f"The suite is external, but git already tracks its cases; run: git rm -r --cached"
                f" cases/{draft.name}. They stay in the commits that have them."
            )
    return notes


def apply_external(folder: Path, external: bool) -> None:
    """Keep an external suite's cases out of git, and let them in again when it no longer is."""
    path = folder / ".gitignore"
    rules = path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else b""
    if external and _IGNORE_ALL not in rules:
        replace_file(path, rules + b"\n" * bool(rules) + _IGNORE_ALL)
    elif not external and _IGNORE_ALL in rules:
        if own := rules.replace(_IGNORE_ALL, b""):
            replace_file(path, own)
        else:
            path.unlink()
