"""Checking that a registry's evidence is whole, and follows from its trials."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from redbench.registry.layout import Registry, find_registry
from redbench.registry.ledger import Archive
from redbench.registry.rules import History
from redbench.release.audit_claims import claim_remarks
from redbench.release.audit_first_runs import first_run_names, first_run_remarks
from redbench.release.audit_folds import fold_remarks
from redbench.release.audit_ledger import history_remarks, ledger_remarks, overlap_findings
from redbench.release.audit_suites import suite_names, suite_remarks
from redbench.release.claims import claim_folders
from redbench.release.findings import Audit, Finding, Note, Remark, disclosed


def audit(*, root: Path | str | None = None) -> Audit:
    """Return every finding at once. This writes nothing, runs no subject and needs no key."""
    return audit_archive(Archive(find_registry(root)))


def audit_archive(archive: Archive) -> Audit:
    registry, history = archive.registry, History(archive.local.values())
    remarks = list(dict.fromkeys(_remarks(archive, history)))
    findings = tuple(remark for remark in remarks if isinstance(remark, Finding))
    return Audit(
        passed=not findings,
        findings=findings,
        notes=tuple(remark for remark in remarks if isinstance(remark, Note)),
        suites=len(registry.manifest_names()),
        events=len(archive.local),
        first_runs=len(first_run_names(registry, history)),
        claims=len(claim_folders(registry)),
    )


def _remarks(archive: Archive, history: History) -> Iterator[Remark]:
    registry = archive.registry
    yield from ledger_remarks(archive, history)
    for name in suite_names(registry, history):
        yield from suite_remarks(archive, history, name)
    yield from _unless_given_up(history, _evidence_remarks(archive, history))
    yield from _emptiness(registry, history)


def _evidence_remarks(archive: Archive, history: History) -> Iterator[Remark]:
    yield from overlap_findings(history)
    for name in first_run_names(archive.registry, history):
        yield from first_run_remarks(archive.registry, history, name)
    yield from fold_remarks(archive.registry, history)
    yield from claim_remarks(archive, history)
    yield from history_remarks(archive, history)


def _unless_given_up(history: History, remarks: Iterable[Remark]) -> Iterator[Remark]:
    for remark in remarks:
        yield disclosed(remark) if remark.about and history.given_up(remark.about) else remark


def _emptiness(registry: Registry, history: History) -> Iterator[Note]:
    if not history.events and not registry.manifest_names():
        yield Note("nothing-frozen", None, "no suite is frozen here; is this the right folder?")
