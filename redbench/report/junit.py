"""Verdicts as JUnit XML, which CI services show as tests."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from attrs import frozen

from redbench.records.text import printable
from redbench.release.record import Claim
from redbench.report.run_summary import choice_checked
from redbench.scoring.compare.record import Comparison
from redbench.scoring.folder import Results
from redbench.scoring.gates import GateCheck
from redbench.scoring.labels import arm_labels
from redbench.scoring.measurement import Measurement
from redbench.scoring.rows import rows_in

Status = Literal["PASS", "FAIL", "NOT_RUN", "INCOMPLETE"]

# What was not checked does not pass, and a CI service counts a skipped test as passing.
_ELEMENTS = {"FAIL": "failure", "NOT_RUN": "error", "INCOMPLETE": "error"}


@frozen
class Finding:
    group: str
    name: str
    status: Status
    detail: str = ""


def as_junit(findings: Iterable[Finding]) -> str:
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(_legal(finding.group), []).append(finding)
    everything = [finding for group in groups.values() for finding in group]
    root = Element("testsuites", _totals("redbench", everything))
    for name, group in groups.items():
        suite = SubElement(root, "testsuite", _totals(name, group))
        for finding in group:
            case = SubElement(suite, "testcase", classname=name, name=_legal(finding.name))
            detail = _legal(finding.detail)
            if tag := _ELEMENTS.get(finding.status):
                summary = detail.partition("\n")[0]
                SubElement(case, tag, type=finding.status, message=summary).text = detail
            elif detail:
                SubElement(case, "system-out").text = detail
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def run_findings(results: Results, prefix: str = "") -> Iterator[Finding]:
    """Names hold no time or value, so that a CI service can follow a test from run to run."""
    if not results.finished:
        yield Finding(f"{prefix}run", "passes", "INCOMPLETE", "the run is not finished")
        return
    labels, records = arm_labels(results.run.arms), results.records
    for row in rows_in(records, "gates"):
        for check in row.checks:
            yield _gate(f"{prefix}{row.suite}: {labels[row.arm]}", check)
    for row in rows_in(records, "oracle"):
        group = f"{prefix}{row.suite}: {labels[row.arm]}"
        for case, oracle in row.cases.items():
            for made in oracle.checks:
                yield Finding(group, f"{case}: {made.name}", made.status, made.detail)
    for row in rows_in(records, "paired"):
        name = f"meets its registered target against {labels[row.control_arm]}"
        status: Status = "PASS" if row.reading == "met" else "FAIL"
        group = f"{prefix}{row.suite}: {labels[row.arm]}"
        yield Finding(group, name, status, f"{row.reading}: {row.reason}")
    if choice := choice_checked(results):
        status = "PASS" if choice.verdict == "promotable" else "FAIL"
        group = f"{prefix}{results.run.suites[0].name}: {choice.chosen}"
        yield Finding(group, f"is promotable over {choice.over}", status, choice.reason)
    yield overall(f"{prefix}run", "passes", [p.text for p in results.outcome.problems])


def comparison_findings(comparison: Comparison) -> Iterator[Finding]:
    for row in comparison.rows:
        name = f"{row.second.label} does not regress from {row.first.label}"
        yield overall(row.suite or row.phase or "comparison", name, row.regressions)


def measurement_findings(record: Measurement) -> Iterator[Finding]:
    for row in record.rows:
        for check in row.checks:
            yield _gate(f"{row.workload}: {row.phase}", check)
    problems = [": ".join(filter(None, (p.workload, p.message))) for p in record.problems]
    yield overall("measurement", "is valid", problems)


def claim_findings(claim: Claim) -> Iterator[Finding]:
    results = [(f"held-out: {a.suite}", a.result) for a in claim.attempts if a.same_subject]
    results += [(f"development: {one.terms.suite}", one.result) for one in claim.development]
    for group, result in results:
        for check in result.checks if result else ():
            yield _gate(group, check)
    missing = [f"{one.code}: {one.text}" for one in claim.missing]
    yield overall("claim", f"{claim.subject} is ready as version {claim.version}", missing)


def overall(group: str, name: str, problems: Iterable[str]) -> Finding:
    detail = "\n".join(problems)
    return Finding(group, name, "FAIL" if detail else "PASS", detail)


def _gate(group: str, check: GateCheck) -> Finding:
    detail = check.reason or "" if check.value is None else f"{check.metric} is {check.value:.6g}"
    return Finding(group, check.rule, check.verdict, detail)


def _totals(name: str, findings: list[Finding]) -> dict[str, str]:
    tags = [_ELEMENTS.get(finding.status) for finding in findings]
    counts = {"tests": len(tags), "failures": tags.count("failure"), "errors": tags.count("error")}
    return {"name": name} | {key: str(count) for key, count in counts.items()}


def _legal(text: str) -> str:
    """XML 1.0 has no way to write these characters, not even escaped."""
    return re.sub("[\ufffe\uffff]", lambda found: ascii(found[0])[1:-1], printable(text))
