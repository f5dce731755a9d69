"""How a suite on disk differs from what was frozen. Nothing here raises for a difference."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from attrs import evolve, fields_dict, frozen

from redbench.records.digest import changed_keys, digest, digest_file
from redbench.records.errors import InputError, Refusal
from redbench.registry.cases import CaseReader, case_files
from redbench.registry.layout import SUITE_FILE, Registry
from redbench.registry.ledger import Ledger
from redbench.registry.manifest import Manifest, Terms, digest_cases, read_manifest
from redbench.registry.provenance import with_provenance
from redbench.registry.rules import GUARDED, History, retire_command
from redbench.registry.seal import SEALED_FILE, Opened, is_sealed, secret_files
from redbench.registry.suite import Entry, SuiteSpec, make_task, read_spec
from redbench.tasks.catalog import UnknownTask

Damage = Literal[
    "manifest-edited",
    "manifest-unanchored",
    "manifest-stale",  # it disagrees with the ledger about a first run or a retirement
    "suite-edited",
    "case-edited",
    "case-added",
    "case-missing",
    "case-unreadable",
    "file-edited",
    "file-added",
    "file-missing",
    "seal-edited",
    "seal-plain-text",
    "task-missing",  # its package is not installed here
]
Kind = Literal[Damage, "external-absent"]  # absence stops a run, but is expected in a clone


@frozen
class Difference:
    """`message` names files, keys and case ids, and quotes no guarded case."""

    kind: Kind
    suite: str
    message: str


def suite_differences(registry: Registry, name: str, ledger: Ledger) -> list[Difference]:
    """Compare a suite with its manifest, and that with the ledger. Needs no key."""
    try:
        manifest = read_manifest(registry.manifest_file(name))
    except Refusal as error:
        return [Difference("manifest-edited", name, error.problems[0])]
    history = History(ledger.events.values())
    guarded = history.holds_guard(name) or (
        manifest.partition != "development" and history.state(manifest.digest) in GUARDED
    )
    found = [*manifest_differences(name, manifest), *ledger_differences(name, manifest, ledger)]
    try:
        return found + compare_folder(registry.suite_folder(name), manifest, guarded=guarded)[1]
    except UnknownTask as error:
        return [*found, Difference("task-missing", name, error.problems[0])]
    except InputError as error:  # its task rejects its settings
        return [*found, Difference("manifest-edited", name, error.problems[0])]


def manifest_differences(name: str, manifest: Manifest) -> Iterator[Difference]:
    """Check a manifest against its own digests."""
    if manifest.suite != name:
        yield Difference("manifest-edited", name, f"it was frozen as {manifest.suite}")
    if digest(manifest.terms) != manifest.digest:
        yield Difference("manifest-edited", name, "the manifest does not match its frozen digest")
    if digest_cases(manifest.cases) != manifest.cases_digest:
        yield Difference("manifest-edited", name, "the manifest's list of cases was edited")


def ledger_differences(name: str, manifest: Manifest, ledger: Ledger) -> Iterator[Difference]:
    """Check a manifest against the freeze that the ledger recorded."""
    anchor = ledger.events.get(manifest.event)
    if anchor is None:
        message = f"the ledger lacks event {manifest.event[:12]}, which the manifest names"
        yield Difference("manifest-unanchored", name, message)
        return
    for event in ledger.events.values():
        terms = getattr(event, "terms", None)
        if terms and event.frozen_digest == anchor.frozen_digest:
            changed = [key for key in _changed(Terms, terms, manifest) if key != "spec"]
            for key in changed + _spec_changes(terms.spec, manifest.spec):
                message = f"{key} in the manifest differs from the ledger's"
                yield Difference("manifest-edited", name, message)
            break
    history = History(ledger.events.values())
    expected = evolve(manifest, first_observation=None, retired=None)
    held = [hold.held.frozen_digest for hold in history.holds_named(name)]
    for frozen_digest in (*held, manifest.digest):
        expected = with_provenance(expected, history, frozen_digest)
    for key in _changed(Manifest, expected, manifest):
        yield Difference("manifest-stale", name, f"{key} in the manifest differs from the ledger's")


def compare_folder(
    folder: Path, manifest: Manifest, *, guarded: bool, opened: Opened | None = None
) -> tuple[list[Entry], list[Difference]]:
    """Return a suite's cases and their differences. A seal that is not `opened` gives no cases."""
    name, task = folder.name, make_task(manifest.spec)
    found = [Difference("suite-edited", name, text) for text in _spec_faults(folder, manifest)]
    sealed = is_sealed(folder, manifest)
    if is_absent(folder, manifest):
        message = f"its cases are external; put them in cases/{name}"
        return [], [*found, Difference("external-absent", name, message)]
    try:
        found += _compare(name, "file", manifest.files, task.pin(folder))
    except InputError as error:
        found += [Difference("file-edited", name, problem) for problem in error.problems]
    reader = CaseReader(task, folder)
    if sealed:
        found += seal_differences(folder, manifest)
        if opened is None:
            return [], found
        reader.read_lines(opened.cases, SEALED_FILE)
    else:
        reader.read_folder()
    if reader.problems:
        hidden = [f"{where} cannot be read as a case" for where in reader.faulty]
        messages = hidden if guarded else reader.problems
        found += [Difference("case-unreadable", name, message) for message in messages]
    digests = {entry.id: entry.digest for entry in reader.entries}
    return reader.entries, found + _compare(name, "case", manifest.cases, digests)


def is_absent(folder: Path, terms: Terms) -> bool:
    """Return whether the suite is external, and its cases are not on this machine."""
    return terms.spec.external and not is_sealed(folder, terms) and not any(case_files(folder))


def seal_differences(folder: Path, manifest: Manifest) -> Iterator[Difference]:
    name = folder.name
    if manifest.seal and digest_file(folder / SEALED_FILE) != manifest.seal.digest:
        yield Difference("seal-edited", name, f"{SEALED_FILE} was changed")
    for file in secret_files(folder, manifest.files):
        yield Difference("seal-plain-text", name, f"{file} lies in plain text beside the seal")


def mend(name: str, *, guarded: bool) -> str:
    """Return what to do about a suite's differences."""
    if guarded:
        return (
            f"{name} differs from what was frozen; restore it from git, or give up its first"
            f" run with: {retire_command(name)}"
        )
    return (
        f"{name} differs from what was frozen; restore it, or keep the change with:"
        f" redbench freeze {name} --partition development"
    )


def lost_folder_mend(name: str, *, held: bool) -> str:
    give_up = f"run: {retire_command(name)}, and " if held else ""
    return f"bring back cases/{name} under that name, or {give_up}delete manifests/{name}.toml"


def _spec_faults(folder: Path, manifest: Manifest) -> list[str]:
    try:
        changed = _spec_changes(manifest.spec, read_spec(folder))
    except InputError as error:
        return list(error.problems)
    return [f"{key} in {SUITE_FILE} was changed" for key in changed]


def _spec_changes(old: SuiteSpec, new: SuiteSpec) -> list[str]:
    common = [key for key in _changed(SuiteSpec, old, new) if key != "settings"]
    return common + changed_keys(old.settings, new.settings)


def _changed(cls: type, old: object, new: object) -> list[str]:
    return [key for key in fields_dict(cls) if getattr(old, key) != getattr(new, key)]


def _compare(
    suite: str, noun: Literal["case", "file"], old: dict[str, str], new: dict[str, str]
) -> list[Difference]:
    if old == new:
        return []
    kinds: tuple[Kind, Kind, Kind] = (
        ("case-edited", "case-added", "case-missing")
        if noun == "case"
        else ("file-edited", "file-added", "file-missing")
    )
    edited = [key for key in old if key in new and old[key] != new[key]]
    groups = (
        edited,
        [key for key in new if key not in old],
        [key for key in old if key not in new],
    )
    verbs = ("was changed", "was added", "is missing")
    return [
        Difference(kind, suite, f"{noun} {key} {verb}")
        for kind, verb, keys in zip(kinds, verbs, groups, strict=True)
        for key in keys
    ]
