"""Counts for evidence cases, and for the state that a subject reports."""

from collections.abc import Sequence

from redbench.tasks.retrieval.answer import Answer
from redbench.tasks.retrieval.model import RetrievalCase
from redbench.tasks.retrieval.packet import Weighed
from redbench.tasks.retrieval.selector import selector
from redbench.tasks.task import Counts


def credited(case: RetrievalCase, packet: Sequence[Weighed]) -> list[Weighed]:
    """Return the results that can earn something: no repeats, and none past the limit."""
    return [result for result in packet if not result.repeat][: case.depth]


def file_ranking(case: RetrievalCase, packet: Sequence[Weighed]) -> list[str | None]:
    """Return each file once, with None for one whose wanted part was not returned."""
    results, wanted = credited(case, packet), set(case.wanted)
    right = {result.path for result in results if wanted.intersection(result.selectors)}
    paths = dict.fromkeys(result.path for result in results)
    return [path if case.judgments or path in right else None for path in paths]


def evidence_counts(
    case: RetrievalCase, answer: Answer | None, packet: Sequence[Weighed]
) -> Counts:
    results = credited(case, packet)
    delivered = {selector(text) for result in results for text in result.selectors}
    touched = {selector(text) for result in packet for text in result.selectors}
    size = sum(result.bytes for result in packet)
    counts: Counts = {}
    if required := set(map(selector, (*case.critical, *case.required))):
        counts |= {"required": len(required), "required_found": len(required & delivered)}
    if case.critical:
        counts["critical_misses"] = len(set(map(selector, case.critical)) - delivered)
    if case.forbidden:
        forbidden = set(map(selector, case.forbidden))
        # A failure must not be the way to pass a gate on forbidden hits.
        counts["forbidden_hits"] = len(forbidden & touched if answer else forbidden)
    if case.budget_bytes:
        counts |= {"budgeted": 1, "within_budget": int(bool(answer) and size <= case.budget_bytes)}
    if answer:
        counts |= {"packets": 1, "packet_bytes": size}
    if case.grades or case.state == "out_of_scope":
        useful = sum(result.useful_bytes for result in results)
        counts |= {"graded_bytes": size, "useful_bytes": useful}
    if case.wanted:
        early = any(set(case.wanted).intersection(result.selectors) for result in results[:5])
        counts |= {"evidence": 1, "top_five": int(early)}
    elif case.state == "out_of_scope":
        counts |= {"evidence": 1, "top_five": int(_abstained(answer))}
    return counts


def state_counts(case: RetrievalCase, answer: Answer | None) -> Counts:
    if case.state == "out_of_scope":
        right = int(_abstained(answer))
        return {"states": 1, "right_state": right, "out_of_scope": 1, "abstained": right}
    if case.state is None and not case.wanted:
        return {}
    expected = case.state or "ready"
    right = int(bool(answer and answer.results and answer.claimed_state == expected))
    return {"states": 1, "right_state": right}


def _abstained(answer: Answer | None) -> bool:
    return answer is not None and not answer.results and answer.claimed_state == "out_of_scope"
