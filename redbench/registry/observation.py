"""A first run in the ledger: observed before any trial, perhaps resumed, then finished."""

from collections.abc import Iterator, Mapping

from attrs import evolve

from redbench.records.errors import Refusal, refuse
from redbench.registry.events import Finished, Observed, Resumed
from redbench.registry.frozen import FrozenSuite
from redbench.registry.layout import Registry
from redbench.registry.ledger import Archive, locked_archive
from redbench.registry.manifest import (
    read_manifest_if_sound,
    write_manifest,
)
from redbench.registry.provenance import with_provenance
from redbench.registry.rules import (
    Hold,
    continuation_problems,
    observation_problems,
    resumption_problems,
    retire_command,
)
from redbench.registry.seal import unseal


def check_unobserved(registry: Registry, suite: FrozenSuite) -> None:
    """Refuse unless the suite may have its first run. Writes nothing."""
    refuse(_first_run_problems(Archive(registry), suite))
    if any((registry.first_runs / suite.name).glob("*")):
        folder = f"results/first-run/{suite.name}"
        raise Refusal(f"{suite.name}: a first run has begun; run: redbench run --resume {folder}")


def observe(
    registry: Registry, suite: FrozenSuite, *, run_digest: str, subjects: Mapping[str, str]
) -> None:
    """Spend the suite's one observation. Once this returns, a subject may see its cases."""
    with locked_archive(registry) as archive:
        _observe(archive, suite, run_digest, subjects)
        settle(archive, suite.name, suite.digest)


def resume_observation(
    registry: Registry,
    suite: FrozenSuite,
    *,
    run_digest: str,
    subjects: Mapping[str, str],
    trials: int,
) -> None:
    """Let an interrupted first run go on, with `trials` in its journal, and record that it did."""
    with locked_archive(registry) as archive:
        if archive.history.state(suite.digest) == "unobserved":
            _observe(archive, suite, run_digest, subjects)
        hold = _hold(archive, suite)
        if any(finish.run_digest == run_digest for finish in hold.finishes):
            settle(archive, suite.name, suite.digest)  # a kill may have cut its last step short
        refuse(resumption_problems(hold, run_digest, subjects, trials))
        archive.append(
            Resumed(
                suite=suite.name, frozen_digest=suite.digest, run_digest=run_digest, trials=trials
            )
        )
        settle(archive, suite.name, suite.digest)


def finish_observation(
    registry: Registry, suite: FrozenSuite, *, files: Mapping[str, str], passed: Mapping[str, bool]
) -> None:
    """Record the result, which makes the cases development. A sealed suite becomes plain text."""
    with locked_archive(registry) as archive:
        hold = _hold(archive, suite)
        run_digest = hold.observations[0].run_digest if hold.observations else ""
        refuse(continuation_problems(hold, run_digest))
        if suite.opened:
            unseal(suite.folder, suite.opened)
        archive.append(
            Finished(
                suite=suite.name,
                frozen_digest=suite.digest,
                run_digest=run_digest,
                files=dict(files),
                passed=dict(passed),
            )
        )
        settle(archive, suite.name, suite.digest)


def settle(archive: Archive, name: str, frozen_digest: str) -> bool:
    """Bring a suite's local events and manifest up to date. Return whether they were behind."""
    adopted = archive.adopt(name)
    path = archive.registry.manifest_file(name)
    manifest = read_manifest_if_sound(path)
    if manifest is None:
        return adopted
    settled = with_provenance(manifest, archive.history, frozen_digest)
    latest = archive.latest(frozen_digest)
    anchor = archive.events.get(manifest.event)
    if anchor is None or anchor.number <= archive.events[latest].number:
        settled = evolve(settled, event=latest)
    if settled != manifest:
        write_manifest(path, settled)
    return adopted or settled != manifest


def _observe(
    archive: Archive, suite: FrozenSuite, run_digest: str, subjects: Mapping[str, str]
) -> None:
    refuse(_first_run_problems(archive, suite))
    archive.append(
        Observed(
            suite=suite.name,
            frozen_digest=suite.digest,
            run_digest=run_digest,
            subjects=dict(subjects),
            scorer_version=suite.task.scorer_version,
        )
    )


def _first_run_problems(archive: Archive, suite: FrozenSuite) -> Iterator[str]:
    manifest = suite.manifest
    if manifest.partition == "development":
        yield f"{suite.name} is frozen as development, so it has no first run"
    elif problems := list(observation_problems(archive.history, suite.name, suite.digest)):
        yield from problems
    elif manifest.first_observation or manifest.retired or manifest.event not in archive.events:
        yield (
            f"{suite.name}: the manifest records an event that the ledger lacks; restore"
            f" results/ledger from git, or run: {retire_command(suite.name)}"
        )
    else:
        yield from archive.loss_problems()


def _hold(archive: Archive, suite: FrozenSuite) -> Hold:
    history = archive.history
    if hold := history.holds.get(suite.digest):
        return hold
    raise Refusal(*observation_problems(history, suite.name, suite.digest))
