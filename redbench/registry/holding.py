"""The steps of freezing a suite as held-out or challenge."""

from pathlib import Path

from attrs import evolve

from redbench.records.digest import digest, digest_file
from redbench.records.errors import RedbenchError, Refusal, refuse
from redbench.records.reading import shown
from redbench.records.writing import DRAFT_SUFFIX, replace_file
from redbench.registry.cases import CaseReader, input_keys
from redbench.registry.draft import Draft, apply_external
from redbench.registry.events import Held
from redbench.registry.layout import Registry
from redbench.registry.ledger import Archive
from redbench.registry.manifest import (
    Manifest,
    Seal,
    Terms,
    digest_cases,
    new_manifest,
    write_manifest,
)
from redbench.registry.neighbours import (
    Acceptance,
    NearDuplicate,
    accepted_near_duplicates,
    built_in_neighbours,
    own_neighbours,
    uncompared_notes,
)
from redbench.registry.rules import hold_problems, retire_command
from redbench.registry.seal import (
    SEALED_FILE,
    Opened,
    cases_in_git,
    decrypt,
    encrypt,
    open_seal,
    remove_plain_text,
    secret_files,
    secret_files_in_git,
)
from redbench.registry.suite import make_task


def vet_held(
    archive: Archive, draft: Draft, accept: Acceptance
) -> tuple[list[NearDuplicate], list[str]]:
    """Refuse cases that are not fresh. Return the accepted near-duplicates, and notes."""
    registry, task = archive.registry, draft.spec.task
    refuse(archive.loss_problems())
    others = (name for name in registry.manifest_names() if name != draft.name)
    neighbours = [*own_neighbours(registry, others, task), *built_in_neighbours(registry, task)]
    on_view = {
        key: neighbour.name
        for neighbour in neighbours
        if neighbour.development and neighbour.reader
        for key in input_keys(neighbour.reader.task, neighbour.reader.entries).values()
    }
    refuse(hold_problems(archive.history, draft.name, draft.inputs, on_view))
    pairs = accepted_near_duplicates(draft, draft.entries, neighbours, accept)
    return pairs, uncompared_notes(neighbours)


def hold(
    archive: Archive, draft: Draft, terms: Terms, recipient: str | None, key: Path | None
) -> Manifest:
    marker, sealed_file = _marker(archive.registry, draft.name), draft.folder / SEALED_FILE
    opened = None
    if recipient is not None:
        if sealed_file.exists() and not marker.exists():
            raise Refusal(f"{shown(sealed_file)} holds an earlier seal; move it out of the suite")
        files = secret_files(draft.folder, draft.files)
        sealed = encrypt(draft.entries, files, recipient)
        opened = decrypt(sealed, key, draft.name)
        replace_file(marker, b"")
        replace_file(sealed_file, sealed)
        texts = [draft.task.wording(entry.case) for entry in draft.entries]
        known = secret_files_in_git(draft.folder, draft.files) or cases_in_git(draft.folder, texts)
        seal = Seal(recipient, digest_file(sealed_file), known)
        terms = evolve(terms, seal=seal)
    else:
        replace_file(marker, b"")
    apply_external(draft.folder, draft.spec.external)
    inputs = tuple(sorted(set(draft.inputs.values())))
    _, held = archive.append(
        Held(suite=draft.name, frozen_digest=digest(terms), terms=terms, inputs=inputs)
    )
    return _complete(archive, held, draft.digests, opened)


def complete_interrupted(archive: Archive, name: str, key: Path | None) -> Manifest | None:
    """Finish a freeze that was killed after the ledger had recorded it, if there is one."""
    holds = archive.history.holds_named(name)
    if not (holds and holds[0].state == "unobserved" and _marker(archive.registry, name).exists()):
        return None
    return _complete_again(archive, holds[0].held, key)


def restore_lost_manifest(archive: Archive, name: str, key: Path | None) -> None:
    """A reset or clean can take an uncommitted freeze. Its cases are still unseen, and frozen."""
    holds = archive.history.holds_named(name)
    if not holds or holds[0].state != "unobserved":
        return
    held = holds[0].held
    if archive.registry.manifest_file(held.suite).exists():
        return
    already = f"{name} is already frozen as {held.terms.partition} for {held.terms.target_version}"
    try:
        _complete_again(archive, held, key)
    except RedbenchError as error:
        raise Refusal(f"{already}, and its manifest is missing", *error.problems) from None
    raise Refusal(f"{already}, which happens once; its missing manifest is back, so commit that")


def _complete_again(archive: Archive, held: Held, key: Path | None) -> Manifest:
    name = held.suite
    folder = archive.registry.suite_folder(name)
    reader = CaseReader(make_task(held.terms.spec), folder)
    opened = open_seal(folder, key) if held.terms.seal else None
    read = reader.read_lines(opened.cases, SEALED_FILE) if opened else reader.read_folder()
    cases = {entry.id: entry.digest for entry in read.entries}
    if digest_cases(cases) != held.terms.cases_digest:
        raise Refusal(
            f"{name}: its cases changed after its freeze began; restore them, or run:"
            f" {retire_command(name)}"
        )
    archive.adopt(name)
    return _complete(archive, held, cases, opened)


def held_notes(manifest: Manifest) -> list[str]:
    notes = []
    if manifest.partition == "held-out" and not manifest.spec.gates:
        notes.append("The suite has no gates, so its first run cannot support a claim.")
    if manifest.seal and manifest.seal.plain_text_in_git:
        notes.append(
            "The plain text is already in git history or the index, where anyone with the"
            " repository can read it. The manifest says so."
        )
    return notes


def _complete(
    archive: Archive, held: Held, cases: dict[str, str], opened: Opened | None
) -> Manifest:
    registry, anchor = archive.registry, archive.latest(held.frozen_digest)
    manifest = new_manifest(held.terms, cases, revision=1, at=held.at, event=anchor)
    write_manifest(registry.manifest_file(held.suite), manifest)
    if opened:
        remove_plain_text(registry.suite_folder(held.suite), opened)
    _marker(registry, held.suite).unlink(missing_ok=True)
    return manifest


def _marker(registry: Registry, name: str) -> Path:
    """The file that tells an interrupted freeze from a second one."""
    return registry.manifest_file(name).with_name(f".{name}{DRAFT_SUFFIX}")
