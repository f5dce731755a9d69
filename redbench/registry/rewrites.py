"""Evidence that a commit of this branch changed or deleted."""

import re

from attrs import frozen

from redbench.records.errors import InputError
from redbench.records.git import blobs, changes
from redbench.records.profile import parse_record
from redbench.records.reading import parse_toml
from redbench.registry.layout import SUITE_NAME
from redbench.registry.ledger import EVENT_FILE, Archive, decode_event
from redbench.registry.manifest import Manifest
from redbench.registry.rules import History

EVIDENCE = ("manifests", "results/ledger", "results/first-run", "results/claims")
_LEDGER = "results/ledger/"
_IN_A_FOLDER = re.compile(rf"results/(?:first-run|claims)/({SUITE_NAME})/(?:.*/)?[^/.][^/]*")
_READ_AT_ONCE = 16  # a manifest or journal can be large


@frozen
class Rewrite:
    owner: str  # the suite or claim
    path: str
    commit: str
    deleted: bool
    event: str | None  # its digest, if the file is a ledger event


def rewrites(archive: Archive) -> list[Rewrite] | None:
    """Return the first rewrite of each file, or None if there is no history to read."""
    root, history = archive.registry.root, archive.history
    if (every := changes(root, "HEAD", *EVIDENCE)) is None:
        return None
    held = {f"manifests/{h.held.suite}.toml": h.held.suite for h in history.holds.values()}
    suspects = [
        (change, owner)
        for change in every
        if change.status != "A" and (owner := held.get(change.path) or _owner(change.path))
    ]
    found: dict[str, Rewrite] = {}
    for start in range(0, len(suspects), _READ_AT_ONCE):
        batch = suspects[start : start + _READ_AT_ONCE]
        content = blobs(root, (blob for change, _ in batch for blob in (change.old, change.new)))
        for change, owner in batch:
            deleted = change.status == "D"
            if change.old not in content or not (deleted or change.new in content):
                return None  # a partial clone
            old, new = content[change.old], content.get(change.new)
            if change.path not in found and not _harmless(change.path, old, new, history):
                named = EVENT_FILE.fullmatch(change.path.removeprefix(_LEDGER))
                event = named[3] if named else None
                found[change.path] = Rewrite(owner, change.path, change.commit, deleted, event)
    return list(found.values())


def _owner(path: str) -> str | None:
    if named := EVENT_FILE.fullmatch(path.removeprefix(_LEDGER)):
        return named[2]
    return named[1] if (named := _IN_A_FOLDER.fullmatch(path)) else None


def _harmless(path: str, old: bytes, new: bytes | None, history: History) -> bool:
    if path.startswith("manifests/"):
        # A held suite's manifest gains its provenance, and later revisions as development.
        before, after = _head(old), _head(new or b"")
        if before is None or before.partition == "development":
            return True
        return after is not None and history.terms(after.digest) == after.terms
    if new is None:
        return False
    if path.startswith(_LEDGER):
        return all(decode_event(path.removeprefix(_LEDGER), data) for data in (old, new))
    old, new = (data.replace(b"\r\n", b"\n") for data in (old, new))
    if path.startswith("results/first-run/") and path.endswith("/trials.jsonl"):
        # An interrupted first run may be committed, and its journal grows when it is resumed.
        return new.startswith(old[: old.rfind(b"\n") + 1])
    return old == new


def _head(data: bytes) -> Manifest | None:
    try:
        text = re.split(rb"\n\[cases\]\r?\n", data, maxsplit=1)[0].decode("utf-8-sig")
        return parse_record(Manifest, parse_toml(text, ""), "")
    except (InputError, UnicodeDecodeError):
        return None
