"""Counting one lane: the evidence that it cited, and whether the check passed."""

import re
from collections.abc import Mapping
from typing import Any

from redbench.tasks.review.model import Answer, ReviewCase
from redbench.tasks.task import Counts, Explanation, Metric

_PLACE_IN_FILE = re.compile(r"::.*|#.*|:\d[\d:,-]*$")
_NO_EVIDENCE = "no case has evidence"
_NO_CHECK = "no case has a check"

METRICS = (
    Metric(
        "missed_evidence",
        {"missed_share": 1},
        {"reviews": 1},
        _NO_EVIDENCE,
        higher_is_better=False,
        headline=True,
    ),
    Metric("precision", {"found": 1}, {"cited": 1}, "nothing was cited", headline=True),
    Metric("solved", {"solved": 1}, {"checked": 1}, _NO_CHECK, headline=True),
    Metric("unsolved", {"unsolved": 1}, {"checked": 1}, _NO_CHECK, higher_is_better=False),
    Metric("citable_share", {"cited_hunks": 1}, {"hunks": 1}, "no lane reported cited_hunks"),
    Metric(
        "wrong_verifier_failures",
        {"wrongly_failed": 1},
        {"verified": 1},
        "no lane reported wrong_verifier_failures",
        higher_is_better=False,
    ),
)


def cited_files(answer: Answer | None, gold: tuple[str, ...] = ()) -> list[str]:
    """Return each cited file once. `a.py:12`, `a.py::test_b` and `a.md#c` name their file."""
    paths = (text.strip().removeprefix("./") for text in (answer and answer.citations) or ())
    return list(dict.fromkeys(p if p in gold else _PLACE_IN_FILE.sub("", p) for p in paths))


def count(
    case: ReviewCase, answer: Answer | None, observed: Mapping[str, Any], limit: int
) -> Counts:
    counts: Counts = {}
    if gold := set(case.evidence):
        cited = cited_files(answer, case.evidence)
        found = len(gold.intersection(cited[:limit]))
        missed = (len(gold) - found) / len(gold)
        counts |= {"reviews": 1, "missed_share": missed, "found": found, "cited": len(cited)}
    if case.check and (answer is None or "check_exit" in observed):
        solved = int(answer is not None and observed["check_exit"] == 0)
        counts |= {"checked": 1, "solved": solved, "unsolved": 1 - solved}
    if answer and answer.cited_hunks is not None:
        # The patch says how many hunks there are, whatever the subject claims.
        hunks = max(case.hunks - answer.mechanical_hunks, 0)
        counts |= {"hunks": hunks, "cited_hunks": min(answer.cited_hunks, hunks)}
    if answer and answer.wrong_verifier_failures is not None:
        counts |= {"verified": 1, "wrongly_failed": min(answer.wrong_verifier_failures, 1)}
    return counts


def explain(
    case: ReviewCase, answer: Answer | None, observed: Mapping[str, Any], limit: int
) -> Explanation:
    cited = cited_files(answer, case.evidence) if case.evidence else []
    hits = [path for path in cited[:limit] if path in case.evidence]
    missed = [path for path in case.evidence if path not in hits]
    invented = [path for path in cited if path not in case.evidence]
    if "check_exit" in observed:
        code = observed["check_exit"]
        outcome = "timed out" if code is None else f"exit {code}"
        (hits if code == 0 else missed).append(f"check `{' '.join(case.check)}`: {outcome}")
    return Explanation(
        text="\n".join(filter(None, (case.prompt, case.patch))),
        hits=tuple(hits),
        missed=tuple(missed),
        invented=tuple(invented),
    )
