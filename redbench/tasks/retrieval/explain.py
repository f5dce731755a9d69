"""One retrieval answer beside its gold."""

from collections.abc import Mapping, Sequence

from redbench.tasks.retrieval.answer import Answer
from redbench.tasks.retrieval.evidence import credited
from redbench.tasks.retrieval.model import RetrievalCase
from redbench.tasks.retrieval.packet import Weighed
from redbench.tasks.task import Explanation

_WRONG_SHOWN = 10


def explain_ranking(
    query: str, grades: Mapping[str, int], ranking: Sequence[str], level: int
) -> Explanation:
    relevant = {name for name, grade in grades.items() if grade >= level}
    labels = {name: f"{name} (rank {rank})" for rank, name in enumerate(ranking, 1)}
    return Explanation(
        text=query,
        hits=tuple(labels[name] for name in ranking if name in relevant),
        missed=tuple(sorted(relevant - labels.keys())),
        invented=tuple(labels[name] for name in ranking[:_WRONG_SHOWN] if name not in relevant),
    )


def explain_evidence(
    case: RetrievalCase, answer: Answer | None, packet: Sequence[Weighed]
) -> Explanation:
    ranks: dict[str, int] = {}
    for rank, result in enumerate(credited(case, packet), 1):
        ranks = dict.fromkeys(result.selectors, rank) | ranks
    hits = [f"{text} (rank {ranks[text]})" for text in case.wanted if text in ranks]
    kinds = {"relevant": case.relevant, "required": case.required, "critical": case.critical}
    kind_of = {text: kind for kind, texts in kinds.items() for text in texts}
    missed = [f"{text} ({kind_of[text]})" for text in case.wanted if text not in ranks]
    wrong = []
    for result in packet:
        if set(case.forbidden).intersection(result.selectors):
            wrong.append(f"{result.path} (forbidden)")
        elif not result.useful_bytes:
            wrong.append(f"{result.path} ({result.bytes:,} bytes)")
    size = sum(result.bytes for result in packet)
    if case.budget_bytes and size > case.budget_bytes:
        wrong.append(f"{size:,} bytes in all, over the budget of {case.budget_bytes:,}")
    if answer and (expected := case.state or "ready") != answer.claimed_state:
        missed.append(f"state {expected} (answered {answer.claimed_state})")
    return Explanation(
        text="\n\n".join(filter(None, (case.text, case.rationale))),
        hits=tuple(hits),
        missed=tuple(missed),
        invented=tuple(wrong),
    )
