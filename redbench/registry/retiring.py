"""Retiring a suite that was read, abandoned or damaged."""

from pathlib import Path

from attrs import frozen

from redbench.records.digest import digest
from redbench.records.errors import InputError, Refusal, choices
from redbench.records.text import scrub
from redbench.registry.cases import input_keys
from redbench.registry.draft import read_cases
from redbench.registry.events import Retired
from redbench.registry.layout import find_registry
from redbench.registry.ledger import Archive, locked_archive
from redbench.registry.manifest import Terms, read_manifest_if_sound
from redbench.registry.observation import settle
from redbench.registry.rewrites import rewrites
from redbench.registry.seal import has_key, is_sealed, open_seal, unseal


@frozen(kw_only=True)
class Retiring:
    """What `retire` did."""

    suite: str
    held: bool  # if not, only damage was disclosed: to a development suite's events, or a claim
    target_version: str | None
    failed_attempt: bool  # its first run had begun, and now never ends
    sealed: bool  # still, for want of a key


def retire(
    suite: str, reason: str, *, key: Path | None = None, root: Path | str | None = None
) -> Retiring:
    """Record that a held suite or a claim gives no evidence. A suite's cases become development."""
    if not reason.strip():
        raise InputError("--reason: blank; say what happened, since claims will show it")
    registry = find_registry(root)
    folder, reason = registry.suite_folder(suite), scrub(reason.strip(), registry.root)
    with locked_archive(registry) as archive:
        rewritten = [one for one in rewrites(archive) or () if one.owner == suite]
        lost = {fault.event for fault in archive.losses()}
        lost |= {one.event for one in rewritten if one.event} - archive.history.disclosed()
        damaged = bool(lost or rewritten)
        if (freeze := _freeze_to_retire(archive, suite, damaged)) is None:
            return _disclose(archive, suite, reason, lost, bool(rewritten))
        frozen_digest, terms = freeze
        state = archive.history.state(frozen_digest)
        opened = open_seal(folder, key) if is_sealed(folder, terms) and has_key(key) else None
        if state != "retired" or lost:
            archive.append(
                Retired(
                    suite=terms.suite,
                    frozen_digest=frozen_digest,
                    reason=reason,
                    target_version=terms.target_version,
                    lost_events=tuple(sorted(lost)),
                    inputs=_further_inputs(archive, suite, frozen_digest),
                )
            )
        if opened:
            unseal(folder, opened)
        mended = settle(archive, terms.suite, frozen_digest)
        if state == "retired" and not (lost or opened or mended):
            raise Refusal(f"{suite} is already retired")
    return Retiring(
        suite=suite,
        held=terms.partition != "development",
        target_version=terms.target_version,
        failed_attempt=state == "unfinished",
        sealed=is_sealed(folder, terms),
    )


def _freeze_to_retire(archive: Archive, name: str, damaged: bool) -> tuple[str, Terms] | None:
    """The ledger is asked first, since the manifest may be what was damaged."""
    if holds := archive.history.holds_named(name):
        hold = min(holds, key=lambda one: (not one.guarded, one.state == "retired"))
        return hold.held.frozen_digest, hold.held.terms
    manifest = read_manifest_if_sound(archive.registry.manifest_file(name), cases=False)
    if manifest and (manifest.partition != "development" or damaged):
        return manifest.digest, manifest.terms
    if not damaged and (manifest or name in archive.registry.suite_names()):
        raise Refusal(f"{name} was never held out, so there is nothing to retire")
    return None


def _disclose(
    archive: Archive, name: str, reason: str, lost: set[str], rewritten: bool
) -> Retiring:
    """Retire what has no freeze to go by: a claim, or a suite of which only traces are left."""
    registry, history = archive.registry, archive.history
    own = [event.frozen_digest for event in history.events if event.suite == name]
    folders = (registry.claims / name, registry.first_runs / name)
    faulty = any(fault.suite == name for fault in archive.losses())
    if not (rewritten or faulty or (own and lost) or any(map(Path.is_dir, folders))):
        known = {hold.held.suite for hold in history.holds.values()}
        mend = choices(name, known)
        raise InputError(f"there is no held-out or challenge suite {name!r}; {mend}")
    if history.given_up(name) and not lost:
        raise Refusal(f"{name} is already retired")
    archive.append(
        Retired(
            suite=name,
            frozen_digest=own[-1] if own else digest(name),
            reason=reason,
            lost_events=tuple(sorted(lost)),
        )
    )
    return Retiring(suite=name, held=False, target_version=None, failed_attempt=False, sealed=False)


def _further_inputs(archive: Archive, name: str, frozen_digest: str) -> tuple[str, ...]:
    """Whoever edited or added cases has seen those too."""
    try:
        reader = read_cases(archive.registry, name)[1]
    except InputError:
        return ()
    hold = archive.history.holds.get(frozen_digest)
    present = set(input_keys(reader.task, reader.entries).values())
    return tuple(sorted(present.difference(hold.held.inputs if hold else ())))
