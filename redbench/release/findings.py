"""What an audit reports."""

from attrs import frozen

from redbench.records.profile import profile


@frozen
class Finding:
    code: str  # stable between releases
    about: str | None  # the suite or claim
    message: str
    mend: str


@frozen
class Note:
    """What does not fail an audit: a limit of the check, or a finding that was disclosed."""

    code: str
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


def retire_command(name: str | None) -> str:
    return f"redbench retire {name or 'SUITE'} --reason TEXT"


def restore_or_retire(name: str | None) -> str:
    return f"restore it from git, or disclose the damage with: {retire_command(name)}"
