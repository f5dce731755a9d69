"""The audit of the ledger, and of what git's history did to the evidence."""

import os
from collections.abc import Iterator

from redbench.records.git import git, git_paths
from redbench.records.text import counted
from redbench.registry.events import Exposed, Held
from redbench.registry.ledger import EVENT_FILE, Archive, event_file_name
from redbench.registry.rewrites import EVIDENCE, rewrites
from redbench.registry.rules import History, retire_command, trespasses
from redbench.release.findings import (
    Finding,
    FindingCode,
    Note,
    Remark,
    disclosed,
    restore_or_retire,
)


def ledger_remarks(archive: Archive, history: History) -> Iterator[Remark]:
    lost = history.disclosed()
    faults = {fault.event: fault for fault in archive.ledger.faults}
    for key, fault in faults.items():
        message = fault.message.removesuffix("; restore it from git")
        finding = Finding(fault.kind, fault.suite, message, _event_mend(archive, key, fault.suite))
        yield disclosed(finding) if key in lost else finding
    # No other event names a tip, but git or the mirror may know of it.
    at_head = git_paths(
        archive.registry.root, "ls-tree", "-z", "--name-only", "HEAD", "results/ledger/"
    )
    names = (EVENT_FILE.fullmatch(path.rpartition("/")[2]) for path in at_head)
    committed = {named[3] for named in names if named}
    for key in sorted(archive.events.keys() - archive.local.keys() - faults.keys() - lost):
        event = archive.events[key]
        spent = not isinstance(event, Exposed | Held)
        if key in committed or (spent and key in archive.only_mirrored):
            message = f"results/ledger lacks {event_file_name(key, event)}"
            yield Finding(
                "event-missing", event.suite, message, _event_mend(archive, key, event.suite)
            )
        elif spent:
            message = "it was run or retired in a commit whose events this checkout lacks"
            yield Note("event-elsewhere", event.suite, message)


def _event_mend(archive: Archive, key: str, suite: str | None) -> str:
    if key not in archive.events:
        return restore_or_retire(suite)
    if archive.mirror is None or key not in archive.only_mirrored:
        return "restore it from git"
    mirror = os.path.relpath(archive.mirror, archive.registry.root)
    return f"commit it in the worktree that made it, or copy it back from {mirror}"


def overlap_findings(history: History) -> Iterator[Finding]:
    for (key, other), count in sorted(trespasses(history).items()):
        name = history.holds[key].held.suite
        message = f"it shares {counted(count, 'input')} with {other}, which spoils its first run"
        yield Finding("overlap", name, message, f"run: {retire_command(name)}")


def history_remarks(archive: Archive, history: History) -> Iterator[Remark]:
    root = archive.registry.root
    if archive.mirror is None:
        yield Note("no-git", None, "there is no git repository, so no history was checked")
        return
    if git(root, "rev-parse", "--is-shallow-repository") == "true":
        yield Note("shallow-clone", None, "older commits were not checked; git fetch --unshallow")
    ignored = git_paths(root, "ls-files", "-z", "-o", "-i", "--exclude-standard", "--", *EVIDENCE)
    external = {hold.held.suite for hold in history.holds.values() if hold.held.terms.spec.external}
    expected = {f"results/first-run/{name}/cases/{name}.jsonl" for name in external}
    if ignored := [path for path in ignored if "/." not in path and path not in expected]:
        files = f"{counted(len(ignored), 'file')} of evidence, such as {ignored[0]}"
        yield Note("evidence-ignored", None, f"git ignores {files}; a clone needs them")
    if (found := rewrites(archive)) is None:
        yield Note(
            "no-history", None, "git has no commit yet or lacks objects, so none was checked"
        )
    lost = history.disclosed()
    for one in found or ():
        verb = "deleted" if one.deleted else "changed"
        message = f"commit {one.commit[:12]} {verb} {one.path}"
        mend = f"drop an unshared commit, or disclose it with: {retire_command(one.owner)}"
        code: FindingCode = "history-deleted" if one.deleted else "history-changed"
        finding = Finding(code, one.owner, message, mend)
        yield disclosed(finding) if one.event in lost else finding
