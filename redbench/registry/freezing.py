"""Freezing a suite: as development at will, as held-out or challenge once.

The ledger's event is written before the manifest, so a kill never leaves cases that can run
without the ledger knowing them.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from attrs import evolve, frozen

from redbench.records.digest import digest
from redbench.records.errors import InputError, Refusal, choices, refuse
from redbench.registry.draft import Draft, apply_external, draft_notes, read_draft
from redbench.registry.events import Exposed
from redbench.registry.holding import (
    complete_interrupted,
    held_notes,
    hold,
    restore_lost_manifest,
    vet_held,
)
from redbench.registry.layout import find_registry
from redbench.registry.ledger import Archive, locked_archive
from redbench.registry.manifest import (
    Manifest,
    Terms,
    new_manifest,
    read_manifest_if_sound,
    write_manifest,
)
from redbench.registry.neighbours import (
    Acceptance,
    NearDuplicate,
    accepted_near_duplicates,
    own_neighbours,
    uncompared_notes,
)
from redbench.registry.provenance import with_provenance
from redbench.registry.rules import History, development_problems, name_problems, retire_command
from redbench.registry.suite import Partition


@frozen(kw_only=True)
class Freeze:
    """What `freeze` did."""

    suite: str
    partition: Partition
    target_version: str | None
    revision: int
    digest: str
    cases: int
    changed: bool  # False if the suite was already frozen just so
    sealed: bool
    near_duplicates: tuple[NearDuplicate, ...]
    notes: tuple[str, ...]


def freeze(
    suite: str,
    partition: Partition,
    *,
    target_version: str | None = None,
    seal: str | None = None,
    key: Path | None = None,
    accept_near_duplicates: Acceptance = False,
    checkouts: Mapping[str, Path] | None = None,
    prepare: bool = False,
    root: Path | str | None = None,
) -> Freeze:
    """Pin a suite's cases, gates and scorer version in its manifest.

    `seal` is an age recipient, and `key` the file with its private key. `accept_near_duplicates`
    can be a function that is given the pairs.
    """
    _check_request(partition, target_version, seal)
    registry = find_registry(root)
    development = partition == "development"
    with locked_archive(registry) as archive:
        if not development and (mended := complete_interrupted(archive, suite, key)):
            return _report(mended, notes=["An interrupted freeze was completed as it had begun."])
        restore_lost_manifest(archive, suite, key)
        refuse(name_problems(archive.history, suite, development=development))
        _refuse_unrecorded_hold(archive, suite, development)
        draft = read_draft(registry, suite, checkouts or {}, prepare)
        terms = draft.terms(partition, target_version)
        if development:
            return expose(archive, draft, terms, accept_near_duplicates)
        pairs, notes = vet_held(archive, draft, accept_near_duplicates)
        manifest = hold(archive, draft, evolve(terms, near_duplicates=len(pairs)), seal, key)
        return _report(
            manifest, pairs=pairs, notes=draft_notes(draft) + notes + held_notes(manifest)
        )


def expose(archive: Archive, draft: Draft, terms: Terms, accept: Acceptance) -> Freeze:
    """Freeze a draft as development."""
    registry, history = archive.registry, archive.history
    refuse(development_problems(history, draft.name, draft.inputs))
    path, frozen_digest = registry.manifest_file(draft.name), digest(terms)
    old = read_manifest_if_sound(path)
    intact = old and (old.digest, old.terms, old.cases) == (frozen_digest, terms, draft.digests)
    if old and intact and old.event in archive.local:
        apply_external(draft.folder, draft.spec.external)
        return _report(old, changed=False)

    exposed = History(archive.local.values()).exposed()
    fresh = [entry for entry in draft.entries if draft.inputs[entry.id] not in exposed]
    guarded = {one.held.suite: key for key, one in history.holds.items() if one.guarded}
    neighbours = list(own_neighbours(registry, guarded if fresh else (), draft.spec.task))
    pairs = accepted_near_duplicates(draft, fresh, neighbours, accept)

    apply_external(draft.folder, draft.spec.external)
    anchor, event = archive.append(
        Exposed(
            suite=draft.name,
            frozen_digest=frozen_digest,
            terms=terms,
            near_duplicates=dict(Counter(guarded[pair.other_suite] for pair in pairs)),
            inputs=tuple(sorted({draft.inputs[entry.id] for entry in fresh})),
        )
    )
    revision = old.revision + 1 if old else 1
    manifest = new_manifest(terms, draft.digests, revision=revision, at=event.at, event=anchor)
    for key in (*(h.held.frozen_digest for h in history.holds_named(draft.name)), frozen_digest):
        manifest = with_provenance(manifest, history, key)
    write_manifest(path, manifest)
    return _report(manifest, pairs=pairs, notes=draft_notes(draft) + uncompared_notes(neighbours))


def _check_request(partition: str, target_version: str | None, seal: str | None) -> None:
    if partition not in get_args(Partition):
        raise InputError(f"--partition: {choices(partition, get_args(Partition))}")
    if partition == "development":
        if seal is not None:
            raise InputError("--seal: only a held-out or challenge suite is sealed; leave it out")
    elif target_version is None:
        raise InputError(f"a {partition} suite needs the version it is for; add --target-version")
    if target_version is not None and (
        target_version != target_version.strip() or not target_version[:1].strip()
    ):
        raise InputError("--target-version: give a version such as 1.0, without spaces around it")


def _refuse_unrecorded_hold(archive: Archive, name: str, development: bool) -> None:
    """A manifest still guards its suite when the ledger has lost the freeze."""
    old = read_manifest_if_sound(archive.registry.manifest_file(name), cases=False)
    if old is None or old.partition == "development" or archive.history.holds_named(name):
        return
    if not (development and archive.history.state(old.digest) in ("observed", "retired")):
        raise Refusal(
            f"{name} is already frozen as {old.partition}, but the ledger has no such freeze;"
            f" restore results/ledger from git, or run: {retire_command(name)}"
        )


def _report(
    manifest: Manifest,
    *,
    changed: bool = True,
    pairs: Sequence[NearDuplicate] = (),
    notes: Sequence[str] = (),
) -> Freeze:
    return Freeze(
        suite=manifest.suite,
        partition=manifest.partition,
        target_version=manifest.target_version,
        revision=manifest.revision,
        digest=manifest.digest,
        cases=manifest.case_count,
        changed=changed,
        sealed=manifest.seal is not None,
        near_duplicates=tuple(pairs),
        notes=tuple(notes),
    )
