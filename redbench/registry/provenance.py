"""What a manifest repeats from the ledger."""

from attrs import evolve

from redbench.registry.events import Finished, Observed, Resumed, Retired
from redbench.registry.manifest import FirstObservation, Manifest, Retirement
from redbench.registry.rules import History


def with_provenance(manifest: Manifest, history: History, frozen_digest: str) -> Manifest:
    """Return the manifest with what the ledger says of a freeze's first run and retirement."""
    for retired in history.every(Retired, frozen_digest)[:1]:
        manifest = evolve(manifest, retired=Retirement(retired.at, retired.reason))
    for seen in history.every(Observed, frozen_digest)[:1]:
        finishes = history.every(Finished, frozen_digest)
        finish = next((one for one in finishes if one.run_digest == seen.run_digest), None)
        first = FirstObservation(
            at=seen.at,
            frozen_digest=frozen_digest,
            subjects=seen.subjects,
            result=f"results/first-run/{seen.suite}",
            run_digest=seen.run_digest,
            resumed=len(history.every(Resumed, frozen_digest)),
            finished_at=finish.at if finish else None,
            passed=finish.passed if finish else {},
        )
        manifest = evolve(manifest, first_observation=first)
    return manifest
