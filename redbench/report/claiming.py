"""Making a claim: the verdict from release, with the paragraph that report words for it."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from redbench.registry.layout import find_registry
from redbench.release.claiming import judge
from redbench.release.claims import new_claim_name, store_claim, stored_twin
from redbench.release.record import Claim
from redbench.report.claim import release_paragraph
from redbench.runner.given import GivenSubjects, as_subjects


def claim(
    subject: str,
    version: str,
    *,
    subjects: GivenSubjects = (),
    keep: bool | None = None,
    runs: Sequence[Path | str] = (),
    root: Path | str | None = None,
) -> Claim:
    """Return the verdict on a subject as a version, whether or not it is ready.

    A ready claim is stored, once for the same evidence. `keep=True` stores a refusal too, and
    `keep=False` stores nothing. `runs` names development runs that lie outside results/runs.
    `subjects` is as it was given to `run`, for a subject that is not in redbench.toml.
    """
    registry = find_registry(root)
    made, sources = judge(registry, subject, version, runs, as_subjects(subjects))
    if twin := stored_twin(registry, made):
        return twin
    if made.ready if keep is None else keep:
        made = evolve(made, name=new_claim_name(made))
    made = evolve(made, paragraph=release_paragraph(made))
    return store_claim(registry, made, sources) if made.name else made
