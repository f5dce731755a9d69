"""From matches to counts, and from counts to metrics."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from redbench.tasks.extraction.matching import (
    Outcome,
    match_entities,
    match_mentions,
    match_relations,
)
from redbench.tasks.extraction.model import Answer, ExtractionCase, ExtractionSettings
from redbench.tasks.extraction.names import Roster, type_key
from redbench.tasks.task import Counts, Metric, Score

OTHER_TYPE = "(other)"
_COUNTS = {
    level: (f"{level}_correct", f"{level}_gold", f"{level}_predicted")
    for level in ("entity", "relation", "mention")
}


def outcomes(case: ExtractionCase, answer: Answer) -> dict[str, Outcome[Any, Any]]:
    """Return the matches at each level that the case grades."""
    levels: dict[str, Outcome[Any, Any]] = {}
    roster = None
    if case.entities is not None:
        roster = Roster(case.entities)
        levels["entity"] = match_entities(roster, answer)
        # Either every entity has spans or none has. Where there is no entity, any span is wrong.
        if not case.entities or case.entities[0].spans:
            levels["mention"] = match_mentions(case.entities, answer)
    if case.relations is not None:
        levels["relation"] = match_relations(case.relations, roster, answer)
    return levels


class Scorer:
    def __init__(self, settings: ExtractionSettings) -> None:
        entities = _Slices("entity_type", settings.entity_types)
        relations = _Slices("relation_type", settings.relation_types)
        self._slices = {"entity": entities, "mention": entities, "relation": relations}

    def score(self, case: ExtractionCase, answer: Answer) -> Score:
        counts: Counts = {}
        slices: dict[str, Counts] = {}
        for level, (hits, missed, invented) in outcomes(case, answer).items():
            every = correct, gold, predicted = _COUNTS[level]
            counts[correct] = len(hits)
            counts[gold] = len(hits) + len(missed)
            counts[predicted] = len(hits) + len(invented)
            slice_of = self._slices[level]
            for items, names in ((hits, every), (missed, (gold,)), (invented, (predicted,))):
                for item in items:
                    part = slices.setdefault(slice_of[item.type], {})
                    for name in names:
                        part[name] = part.get(name, 0) + 1
        return Score(counts, slices)


class _Slices(dict[str, str]):
    """The slice of each type, spelt as in the suite's list. Types outside a list share one."""

    def __init__(self, field: str, listed: Sequence[str]) -> None:
        self._field = field
        self._listed = {type_key(kind): kind for kind in listed}

    def __missing__(self, kind: str) -> str:
        key = type_key(kind)
        self[kind] = f"{self._field}={self._listed.get(key, OTHER_TYPE) if self._listed else key}"
        return self[kind]


def _metrics(level: str, lacking: str, needs: Mapping[str, str]) -> Iterator[Metric]:
    correct, gold, predicted = _COUNTS[level]
    no_gold = f"the gold has no {lacking}"
    no_answer = f"no {lacking} were predicted in a graded case"
    yield Metric(f"{level}_precision", {correct: 1}, {predicted: 1}, no_answer, needs=needs)
    yield Metric(f"{level}_recall", {correct: 1}, {gold: 1}, no_gold, needs=needs)
    yield Metric(
        f"{level}_f1", {correct: 2}, {gold: 1, predicted: 1}, no_gold, headline=True, needs=needs
    )


# Spans are optional on both sides, so their absence from a whole row is no score of zero.
_SPANS_NEEDED = {
    "mention_gold": "the gold has no spans",
    "mention_predicted": "the subject gave no spans",
}
METRICS = (
    *_metrics("entity", "entities", {}),
    *_metrics("relation", "relations", {}),
    *_metrics("mention", "spans", _SPANS_NEEDED),
)
