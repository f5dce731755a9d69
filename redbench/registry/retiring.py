"""Retiring a suite that was read, abandoned or damaged."""

from pathlib import Path

from attrs import frozen

from redbench.records.errors import InputError, Refusal, choices
from redbench.registry.cases import input_keys
from redbench.registry.draft import read_cases
from redbench.registry.events import Retired
from redbench.registry.layout import find_registry
from redbench.registry.ledger import Archive, locked
from redbench.registry.manifest import Terms, read_manifest_if_sound
from redbench.registry.observation import settle
from redbench.registry.seal import has_key, is_sealed, open_seal, unseal


@frozen(kw_only=True)
class Retiring:
    """What `retire` did."""

    suite: str
    target_version: str | None
    failed_attempt: bool  # its first run had begun, and now never ends
    sealed: bool  # still, for want of a key


def retire(
    suite: str, reason: str, *, key: Path | None = None, root: Path | str | None = None
) -> Retiring:
    """Record that a held suite gives no evidence. Its cases become development."""
    if not reason.strip():
        raise InputError("--reason: blank; say what happened, since claims will show it")
    registry = find_registry(root)
    folder = registry.suite_folder(suite)
    with locked(registry) as archive:
        frozen_digest, terms = _freeze_to_retire(archive, suite)
        state, losses = archive.history.state(frozen_digest), archive.losses()
        opened = open_seal(folder, key) if is_sealed(folder, terms) and has_key(key) else None
        if state != "retired" or losses:
            archive.append(
                Retired(
                    suite=terms.suite,
                    frozen_digest=frozen_digest,
                    reason=reason.strip(),
                    target_version=terms.target_version,
                    lost_events=tuple(sorted(fault.event for fault in losses)),
                    inputs=_further_inputs(archive, suite, frozen_digest),
                )
            )
        if opened:
            unseal(folder, opened)
        mended = settle(archive, terms.suite, frozen_digest)
        if state == "retired" and not (losses or opened or mended):
            raise Refusal(f"{suite} is already retired")
    return Retiring(
        suite=suite,
        target_version=terms.target_version,
        failed_attempt=state == "unfinished",
        sealed=is_sealed(folder, terms),
    )


def _freeze_to_retire(archive: Archive, name: str) -> tuple[str, Terms]:
    """The ledger is asked first, since the manifest may be what was damaged."""
    history = archive.history
    if holds := history.holds_named(name):
        hold = min(holds, key=lambda one: (not one.guarded, one.state == "retired"))
        return hold.held.frozen_digest, hold.held.terms
    manifest = read_manifest_if_sound(archive.registry.manifest_file(name), cases=False)
    if manifest and (manifest.partition != "development" or archive.losses()):
        return manifest.digest, manifest.terms
    if manifest or name in archive.registry.suite_names():
        raise Refusal(f"{name} was never held out, so there is nothing to retire")
    known = {hold.held.suite for hold in history.holds.values()}
    raise InputError(f"there is no held-out or challenge suite {name!r}; {choices(name, known)}")


def _further_inputs(archive: Archive, name: str, frozen_digest: str) -> tuple[str, ...]:
    """Whoever edited or added cases has seen those too."""
    try:
        reader = read_cases(archive.registry, name)[1]
    except InputError:
        return ()
    hold = archive.history.holds.get(frozen_digest)
    present = set(input_keys(reader.task, reader.entries).values())
    return tuple(sorted(present.difference(hold.held.inputs if hold else ())))
