"""Counting one answer against its gold, and the metrics that follow."""

import re
import string
import unicodedata
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any

from redbench.records.text import fold
from redbench.tasks.extraction.names import UNSPACED, name_key
from redbench.tasks.qa.judge import CORRECTNESS, FAITHFULNESS, JUDGED
from redbench.tasks.qa.model import Answer, Question
from redbench.tasks.task import Counts, Explanation, Metric, Score

CUTOFFS = (1, 3, 10)
_ARTICLES = frozenset({"a", "an", "the"})
# A sign and a decimal point stay, or 3.5 would match 35.
_PUNCTUATION = re.compile(rf"((?<!\S)-(?=\d)|(?<=\d)\.(?=\d))|[{re.escape(string.punctuation)}]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")

_REPLIES = {"replied": "the subject only retrieves"}
_NO_GOLD = "no question has an answer"
_NONE_TO_REFUSE = "no question is unanswerable"
_NO_JUDGE = {"judged": "there is no judge"}


def _of_answerable(name: str, count: str, *, headline: bool = False) -> Metric:
    return Metric(name, {count: 1}, {"answerable": 1}, _NO_GOLD, headline=headline, needs=_REPLIES)


def _of_rankings(name: str) -> Metric:
    needs = {"ranked": "no question lists its entities", "retrieved": "the subject gave no ranking"}
    return Metric(name, {name: 1}, {"ranked": 1}, headline=name != "recall@10", needs=needs)


METRICS = (
    _of_answerable("exact_match", "exact", headline=True),
    _of_answerable("token_f1", "token_f1", headline=True),
    # An answer withheld counts against it, and one given does not count for it. So neither
    # always abstaining nor never abstaining scores well.
    Metric(
        "refusal_accuracy",
        {"refused": 1},
        {"unanswerable": 1, "withheld": 1},
        _NONE_TO_REFUSE,
        headline=True,
        needs={**_REPLIES, "unanswerable": _NONE_TO_REFUSE, "answerable": _NO_GOLD},
    ),
    Metric("refusal_recall", {"refused": 1}, {"unanswerable": 1}, _NONE_TO_REFUSE, needs=_REPLIES),
    _of_answerable("answer_rate", "answered"),
    Metric(
        "correctness",
        {"correctness": 1},
        {"judged_for_correctness": 1},
        _NO_GOLD,
        headline=True,
        judged=True,
        needs=_REPLIES | _NO_JUDGE,
    ),
    Metric(
        "faithfulness",
        {"faithfulness": 1},
        {"judged_for_faithfulness": 1},
        "the subject always abstained",
        headline=True,
        judged=True,
        needs=_REPLIES | _NO_JUDGE | {"gave_context": "the subject gave no context"},
    ),
    *map(_of_rankings, ("mrr", *(f"recall@{k}" for k in CUTOFFS))),
)


def score(case: Question, answer: Answer | None, observed: Mapping[str, Any]) -> Score:
    text = answer.text if answer else ""
    abstained = answer is not None and answer.abstain
    counts: Counts
    if case.unanswerable:
        counts = {"unanswerable": 1, "refused": int(abstained)}
    elif answer is not None and text:
        exact = is_exact(answer, case)
        f1 = 1 if exact else max(token_f1(text, gold) for gold in case.accepted)
        counts = {"answerable": 1, "answered": 1, "exact": int(exact), "token_f1": f1}
    else:
        counts = {"answerable": 1, "withheld": 1}
    if answer is not None and answer.replies:
        counts["replied"] = 1
    if case.entities:
        counts |= _ranking_counts(case, answer.retrieved if answer else None)
    if observed.get(JUDGED):
        counts |= _judged_counts(case, answer, observed)
    return Score(counts, {f"band={case.band}": counts} if case.band else {})


def is_exact(answer: Answer, case: Question) -> bool:
    text = fold(answer.text)
    if text and not isinstance(answer.answer, str):  # as a number, 12.0 is 12
        numbers = (Decimal(gold) for gold in case.accepted if _NUMBER.fullmatch(gold))
        if Decimal(text) in numbers:
            return True
    return text in map(fold, case.accepted)


def token_f1(text: str, gold: str) -> float:
    given, wanted = _tokens(text), _tokens(gold)
    left: dict[str, int] = {}
    for token in wanted:
        left[token] = left.get(token, 0) + 1
    shared = 0
    for token in given:
        if left.get(token):
            left[token] -= 1
            shared += 1
    return 2 * shared / (len(given) + len(wanted)) if shared else 0


def _tokens(text: str) -> list[str]:
    """SQuAD's tokens, for any script. Articles stay if they are all there is, as in choice "A"."""
    text = _PUNCTUATION.sub(r"\1", fold(text))
    if not text.isascii():
        text = "".join(c for c in text if c.isascii() or unicodedata.category(c)[0] != "P")
        text = _unspaced().sub(r" \g<0> ", text)
    words = text.split()
    return [word for word in words if word not in _ARTICLES] or words


@cache
def _unspaced() -> re.Pattern[str]:
    return re.compile(f"[{UNSPACED}]")


def ranks(case: Question, retrieved: Sequence[str]) -> dict[int, int]:
    """Return the first rank of each gold entity that was retrieved, by its place in the case."""
    gold = {name_key(name): at for at, names in enumerate(case.entity_names) for name in names}
    found: dict[int, int] = {}
    for rank, name in enumerate(retrieved, 1):
        if (at := gold.get(name_key(name))) is not None:
            found.setdefault(at, rank)
    return found


def _ranking_counts(case: Question, retrieved: Sequence[str] | None) -> Counts:
    if retrieved is None:
        return {"ranked": 1}
    found = ranks(case, retrieved).values()
    counts: Counts = {"ranked": 1, "retrieved": 1, "mrr": 1 / min(found) if found else 0}
    for k in CUTOFFS:
        counts[f"recall@{k}"] = sum(rank <= k for rank in found) / len(case.entities)
    return counts


def _judged_counts(case: Question, answer: Answer | None, observed: Mapping[str, Any]) -> Counts:
    """Whatever was due for a verdict and has none scores 0."""
    verdicts = observed if answer else {}
    counts: Counts = {"judged": 1}
    if not case.unanswerable:
        counts |= {"judged_for_correctness": 1, "correctness": CORRECTNESS.points(verdicts)}
    if answer is None or not answer.abstain:  # an abstention asserts nothing
        counts |= {"judged_for_faithfulness": 1, "faithfulness": FAITHFULNESS.points(verdicts)}
    if answer is not None and answer.grounds(case) is not None:
        counts["gave_context"] = 1
    return counts


def explain(case: Question, answer: Answer | None, observed: Mapping[str, Any]) -> Explanation:
    hits, missed, invented = [], [], []
    if answer is None or answer.replies:
        text = answer.text if answer else ""
        abstained = answer is not None and answer.abstain
        told = [
            f"{r.name} {observed[r.name]}"
            for r in (CORRECTNESS, FAITHFULNESS)
            if r.name in observed
        ]
        said = "abstention" if abstained else f"answer: {text}"
        if told:
            said += f" (judge: {', '.join(told)})"
        if abstained if case.unanswerable else answer is not None and is_exact(answer, case):
            hits.append(said)
        else:
            missed.append("abstention" if case.unanswerable else f"answer: {case.answer}")
            invented += [said] if text or abstained else []
    if answer is not None and answer.retrieved is not None:
        found = ranks(case, answer.retrieved)
        for at, (name, *_) in enumerate(case.entity_names):
            if at in found:
                hits.append(f"entity: {name} (rank {found[at]})")
            else:
                missed.append(f"entity: {name}")
    return Explanation(
        text=case.question, hits=tuple(hits), missed=tuple(missed), invented=tuple(invented)
    )
