"""The audit of each suite against its manifest, and of that against the ledger."""

from collections.abc import Iterator

from redbench.registry.differences import Difference, lost_folder_mend, suite_differences
from redbench.registry.events import Exposed, Retired
from redbench.registry.layout import Registry
from redbench.registry.ledger import Archive
from redbench.registry.manifest import read_manifest_if_sound
from redbench.registry.rules import History
from redbench.registry.seal import is_sealed, secret_files_in_git
from redbench.release.findings import (
    INSTALL_TASK,
    Finding,
    Note,
    Remark,
    disclosed,
    restore_or_retire,
)


def suite_names(registry: Registry, history: History) -> list[str]:
    """A development suite may be deleted whole. A held suite's manifest is evidence."""
    exposed = {event.suite for event in history.every(Exposed)}
    held = {hold.held.suite for hold in history.holds.values()}
    return sorted(
        {*registry.manifest_names(), *held, *exposed.intersection(registry.suite_names())}
    )


def suite_remarks(archive: Archive, history: History, name: str) -> Iterator[Remark]:
    own = [e for e in history.events if e.suite == name and isinstance(e, Exposed | Retired)]
    # Once it is frozen again as development, its cases are held to the new manifest.
    excused = history.given_up(name) and bool(own) and isinstance(own[-1], Retired)
    for remark in _remarks(archive, history, name):
        yield disclosed(remark) if excused else remark


def _remarks(archive: Archive, history: History, name: str) -> Iterator[Remark]:
    registry = archive.registry
    if not registry.manifest_file(name).is_file():
        yield _missing_manifest(history, name)
        return
    head = read_manifest_if_sound(registry.manifest_file(name), cases=False)
    holds = history.holds_named(name)
    guarded = history.holds_guard(name) or bool(
        head and head.partition != "development" and not holds
    )
    for difference in suite_differences(registry, name, archive.ledger):
        if difference.kind == "external-absent":
            text = "its cases are external and not on this machine, so they were not checked"
            yield Note(difference.kind, name, text)
        else:
            mend = _mend(difference, guarded, bool(holds))
            if not registry.suite_folder(name).is_dir():
                mend = lost_folder_mend(name, held=bool(holds))
            yield Finding(difference.kind, name, difference.message, mend)
    if head is None:
        return
    if any(hold.guarded and hold.held.frozen_digest != head.digest for hold in holds):
        message = "the ledger holds a suite of this name out, and the manifest is of another freeze"
        yield Finding("manifest-edited", name, message, restore_or_retire(name))
    folder = registry.suite_folder(name)
    if head.seal and is_sealed(folder, head):
        yield Note("sealed", name, "its sealed file was checked, and not opened")
        if head.seal.plain_text_in_git or secret_files_in_git(folder, head.files):
            yield Note("seal-in-git", name, "git has its plain text, so the seal hides nothing")


def _missing_manifest(history: History, name: str) -> Finding:
    if history.holds_guard(name):
        mend = f"run its freeze again, or {restore_or_retire(name)}"
    elif history.holds_named(name):
        mend = restore_or_retire(name)
    else:
        mend = f"restore it from git, delete cases/{name}, or run: {_freeze(name)}"
    message = f"the ledger has its freeze, and manifests/{name}.toml is missing"
    return Finding("manifest-missing", name, message, mend)


def _mend(difference: Difference, guarded: bool, held: bool) -> str:
    name = difference.suite
    if difference.kind == "task-missing":
        return INSTALL_TASK
    if difference.kind == "seal-plain-text":
        return "move the file out of the repository, or run a killed freeze or first run again"
    if difference.kind == "manifest-stale" and held:
        return f"resume a first run that was killed, or {restore_or_retire(name)}"
    if guarded:
        return restore_or_retire(name)
    return f"restore it from git, or keep the change with: {_freeze(name)}"


def _freeze(name: str) -> str:
    return f"redbench freeze {name} --partition development"
