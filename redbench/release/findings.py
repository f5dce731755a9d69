"""What an audit reports."""

from typing import Literal

from attrs import frozen

from redbench.records.profile import profile
from redbench.registry.differences import Damage
from redbench.registry.rules import retire_command

# Codes are stable between releases.
FindingCode = Literal[
    Damage,
    "manifest-missing",
    "event-edited",
    "event-missing",
    "overlap",
    "observed-twice",
    "first-run-edited",
    "first-run-missing",
    "first-run-unfinished",
    "first-run-unrecorded",
    "run-unreadable",
    "run-mismatch",
    "counts-mismatch",
    "record-mismatch",
    "folds-edited",
    "claim-edited",
    "claim-missing",
    "claim-unfounded",
    "history-changed",
    "history-deleted",
]
NoteCode = Literal[
    "nothing-frozen",
    "no-git",
    "no-history",
    "shallow-clone",
    "evidence-ignored",
    "event-elsewhere",
    "external-absent",
    "sealed",
    "seal-in-git",
    "scorer-changed",
    "derived-otherwise",
    "claim-outdated",
    "claim-withdrawn",
]

INSTALL_TASK = "install the package that provides its task"


@frozen
class Finding:
    code: FindingCode
    about: str | None  # the suite or claim
    message: str
    mend: str


@frozen
class Note:
    """What does not fail an audit: a limit of the check, or a finding that was disclosed."""

    code: Literal[NoteCode, FindingCode]
    about: str | None
    message: str


Remark = Finding | Note


@profile("redbench-audit/1")
@frozen(kw_only=True)
class Audit:
    passed: bool
    findings: tuple[Finding, ...]
    notes: tuple[Note, ...]
    suites: int
    events: int
    first_runs: int
    claims: int


def disclosed(remark: Remark) -> Note:
    if isinstance(remark, Note):
        return remark
    return Note(remark.code, remark.about, f"{remark.message} (disclosed by a retirement)")


def restore_or_retire(name: str | None) -> str:
    return f"restore it from git, or disclose the damage with: {retire_command(name)}"
