"""An audit as it is shown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from redbench.records.errors import PROBLEMS_SHOWN
from redbench.records.text import counted
from redbench.release.findings import Audit, Finding, Remark
from redbench.report.table import Block, Table


def audit_blocks(audit: Audit) -> list[Block]:
    counts = {
        "suite": audit.suites,
        "ledger event": audit.events,
        "first run": audit.first_runs,
        "claim": audit.claims,
    }
    checked = ", ".join(counted(count, noun) for noun, count in counts.items())
    verdict = "passed" if audit.passed else f"FAILED with {counted(len(audit.findings), 'finding')}"
    return [
        *_grouped("Note", audit.notes),
        *_grouped("FINDING", audit.findings),
        f"Audit {verdict}. Checked {checked}.",
    ]


def _grouped(label: str, remarks: Iterable[Remark]) -> Iterator[Table]:
    groups: dict[tuple[str, str | None, str | None], list[str]] = defaultdict(list)
    for remark in remarks:
        mend = remark.mend if isinstance(remark, Finding) else None
        groups[remark.code, remark.about, mend].append(remark.message)
    for (code, about, mend), messages in groups.items():
        lines = messages[:PROBLEMS_SHOWN]
        if more := len(messages) - len(lines):
            lines.append(f"... and {more:,} more, which --json lists")
        title = f"{label} {code}: {about}" if about else f"{label} {code}"
        yield Table(
            title, [], [], notes=[f"  {line}" for line in lines + [f"Mend: {mend}"] * bool(mend)]
        )
