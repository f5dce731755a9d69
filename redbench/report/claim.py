"""A claim as it is shown, and its paragraph for release notes."""

from collections.abc import Iterator, Sequence

from redbench.records.text import counted, first_few
from redbench.records.values import Distribution, Estimate, Figure, NotObserved, Value
from redbench.registry.manifest import Terms
from redbench.release.record import Attempt, Claim, Result
from redbench.release.verdict import supports
from redbench.report.figures import UNKNOWN, number, sample
from redbench.report.table import Block, Table, markdown_text
from redbench.scoring.gates import GateCheck, describe_gate


def claim_blocks(claim: Claim) -> list[Block]:
    held = [(one.suite, one.result) for one in claim.attempts if one.same_subject and one.result]
    developed = [(one.terms.suite, one.result) for one in claim.development if one.result]
    terms = {one.suite: one.terms for one in claim.attempts if one.terms}
    terms |= {one.terms.suite: one.terms for one in claim.development}
    tables = [
        _attempts(claim),
        _results("Held-out results of this subject", held),
        _results("Development results", developed),
        Table("Cases", [], [], notes=[f"  {name}: {_origin(one)}" for name, one in terms.items()]),
        Table("Disclosed", [], [], notes=[f"  {text}" for text in _disclosed(claim)]),
        Table("Missing", [], [], notes=[f"  {one.code}: {one.text}" for one in claim.missing]),
    ]
    return [
        f"Claim for {claim.subject} as version {claim.version}",
        *(table for table in tables if table.rows or table.notes),
        f"{claim.subject} {claim.version} is {'READY' if claim.ready else 'NOT READY'}.",
    ]


def release_paragraph(claim: Claim) -> str:
    """Return one paragraph of Markdown that hides no attempt."""
    verdict = f"{claim.subject} {claim.version} is {'ready' if claim.ready else 'not ready'}."
    sentences = [_told(attempt) for attempt in claim.attempts]
    if len(runs := {attempt.run_digest for attempt in claim.attempts}) != 1:
        sentences.insert(0, f"This version has had {counted(len(runs), 'held-out run')}.")
    if passed := [one for one in claim.development if one.result and not one.result.problems]:
        cases = counted(sum(one.terms.case_count for one in passed), "case")
        suites = f"{len(passed)} of {counted(len(claim.development), 'development suite')}"
        ungated = sum(not one.terms.spec.gates for one in passed)
        without = f"; {ungated} without gates" if ungated else ""
        sentences.append(f"It passes {suites} ({cases}{without}).")
    sentences += _disclosed(claim)
    if claim.missing:
        codes = ", ".join(dict.fromkeys(one.code for one in claim.missing))
        sentences.append(f"The claim is refused for: {codes}.")
    check = f" `redbench audit` in a clone verifies the evidence in `results/claims/{claim.name}`."
    text = f"**{markdown_text(verdict)}** {markdown_text(' '.join(sentences))}"
    return text + check * bool(claim.name)


def _attempts(claim: Claim) -> Table:
    rows = [
        [one.suite, one.at[:10], _who(one), _fate(one), f"{one.near_duplicates:,}"]
        for one in claim.attempts
    ]
    notes = [
        f"Since {one.suite}, the subject has changed in: {first_few(one.changes)}"
        for one in claim.attempts
        if one.changes and one.subject == claim.subject
    ]
    header = ["suite", "date", "subject", "result", "near-duplicates"]
    return Table(f"Held-out attempts at version {claim.version}", header, rows, 4, notes)


def _results(title: str, results: Sequence[tuple[str, Result]]) -> Table:
    rows, notes = [], []
    for suite, result in results:
        for check in result.checks:
            cells = _cells(check.metric, _figure(check, result))
            rows.append([suite, check.rule, *cells, check.verdict])
            notes += [f"NOT_RUN {check.metric}: {check.reason}"] * bool(check.reason)
        for name, figure in () if result.checks else result.metrics.items():
            if not isinstance(figure, NotObserved):
                rows.append([suite, name, *_cells(name, figure), "no gate"])
        notes += [f"{name} on {suite} is model-judged." for name in result.model_judged]
    header = ["suite", "gate", "value", "95% interval", "n", "verdict"]
    return Table(title, header, rows, 2, list(dict.fromkeys(notes)))


def _figure(check: GateCheck, result: Result) -> Figure:
    if check.value is None:
        return NotObserved(check.reason or "")
    return result.metrics.get(check.metric) or Value(check.value)


def _cells(name: str, figure: Figure) -> tuple[str, str, str]:
    """Return the value, its interval and its n."""
    if isinstance(figure, Estimate):
        return f"{figure.value:.3f}", f"{figure.low:.3f} to {figure.high:.3f}", f"{figure.n:,}"
    if isinstance(figure, Distribution):
        return f"p95 {sample(name, figure.p95)}", UNKNOWN, f"{figure.n:,}"
    return UNKNOWN if isinstance(figure, NotObserved) else number(figure.value), UNKNOWN, UNKNOWN


def _gate_told(check: GateCheck, result: Result) -> str:
    value, interval, n = _cells(check.metric, _figure(check, result))
    facts = [f"95% interval {interval}"] * (interval != UNKNOWN) + [f"n = {n}"] * (n != UNKNOWN)
    facts += ["model-judged"] * (check.metric in result.model_judged)
    facts.append(f"gate {describe_gate(check.gate).replace('>=', '≥').replace('<=', '≤')}")
    return f"{check.metric} {'not measured' if value == UNKNOWN else value} ({', '.join(facts)})"


def _told(attempt: Attempt) -> str:
    who = "it" if attempt.same_subject else f"another subject or revision ({attempt.subject})"
    verb = "passed" if attempt.passed else "failed" if attempt.finished else "did not finish"
    text = f"On {attempt.at[:10]} {who} {verb} the first run of the held-out suite {attempt.suite}"
    if attempt.resumed:
        text += f" (resumed {counted(attempt.resumed, 'time')})"
    if (result := attempt.result) and result.checks:
        text += f": {'; '.join(_gate_told(check, result) for check in result.checks)}"
    if attempt.terms and attempt.same_subject and (supports(attempt) or not attempt.passed):
        near = counted(attempt.near_duplicates, "accepted near-duplicate")
        text += f". That suite has {_origin(attempt.terms)}, with {near}"
    return f"{text}."


def _who(attempt: Attempt) -> str:
    return f"{attempt.subject} ({'this one' if attempt.same_subject else 'another'})"


def _fate(attempt: Attempt) -> str:
    fate = "passed" if attempt.passed else "FAILED" if attempt.finished else "UNFINISHED"
    ungated = attempt.terms is not None and not attempt.terms.spec.gates
    marks = {"no gates": ungated, "resumed": attempt.resumed, "retired": attempt.retired}
    return ", ".join([fate, *(mark for mark, holds in marks.items() if holds)])


def _origin(terms: Terms) -> str:
    spec = terms.spec
    facts = [
        f"{counted(terms.case_count, 'case')} labelled by {spec.labelled_by}",
        f"reviewed by {spec.reviewed_by}" if spec.reviewed_by else "not reviewed",
        "written blind" if spec.authored_blind else "not declared blind",
    ]
    if terms.seal:
        facts.append("sealed after git had them" if terms.seal.plain_text_in_git else "sealed")
    return ", ".join(facts + ["kept out of git"] * spec.external)


def _disclosed(claim: Claim) -> Iterator[str]:
    for one in claim.retirements:
        yield f'{one.suite} was retired on {one.at[:10]}: "{one.reason}".'
    if claim.unobserved:
        yield f"Held out for this version, and not run: {', '.join(claim.unobserved)}."
    if claim.removed:
        yield f"Once frozen as development, and since removed: {', '.join(claim.removed)}."
