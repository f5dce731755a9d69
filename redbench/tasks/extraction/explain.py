"""One answer beside its gold, in words and as marks on the text."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from attrs import evolve

from redbench.tasks.extraction.matching import Outcome
from redbench.tasks.extraction.model import Answer, ExtractionCase
from redbench.tasks.extraction.names import end_name, name_key, names_by_id, places
from redbench.tasks.extraction.scorer import outcomes
from redbench.tasks.task import Explanation, Mark

_Kind = Literal["hit", "missed", "invented"]
_KINDS: tuple[_Kind, ...] = ("hit", "missed", "invented")


def explain_answer(case: ExtractionCase, answer: Answer) -> Explanation:
    # Of two names for one entity, the fuller is shown as the hit. The counts do not change.
    fullest_first = tuple(sorted(answer.entities, key=lambda entity: -len(entity.name)))
    levels = outcomes(case, evolve(answer, entities=fullest_first))
    if not any(entity.places for entity in answer.entities):
        levels.pop("mention", None)
    gold_names = {e.id: f"{e.name} [{e.id}]" for e in case.entities or () if e.id is not None}
    found_names = names_by_id(answer)
    hits, missed, invented = (
        tuple(
            _describe(level, item, case.text, names)
            for level, outcome in levels.items()
            for item in outcome[column]
        )
        for column, names in enumerate((gold_names, gold_names, found_names))
    )
    marks = _mention_marks(levels["mention"]) if "mention" in levels else _name_marks(case, levels)
    ungraded = dict.fromkeys(
        _describe(level, item, case.text, found_names)
        for level, items in (("entity", answer.entities), ("relation", answer.relations))
        if level not in levels
        for item in items
    )
    return Explanation(
        text=case.text,
        hits=hits,
        missed=missed,
        invented=invented,
        ungraded=tuple(ungraded),
        marks=_apart(marks, case.text),
    )


def _describe(level: str, item: Any, text: str, names: Mapping[str, str]) -> str:
    if level == "entity":
        return f"{item.name} ({item.type})"
    if level == "relation":
        source, target = (end_name(end, names) for end in (item.source, item.target))
        return f"{source} -{item.type}-> {target}"
    covered = text[item.start : item.end] if item.start >= 0 else ""
    return f'"{covered}" at {item.start}-{item.end} ({item.type})'


def _mention_marks(outcome: Outcome[Any, Any]) -> Iterator[Mark]:
    for kind, mentions in zip(_KINDS, outcome, strict=True):
        for mention in mentions:
            yield Mark(mention.start, mention.end, kind)


def _name_marks(case: ExtractionCase, levels: Mapping[str, Outcome[Any, Any]]) -> Iterator[Mark]:
    kinds: dict[str, _Kind] = {}
    for kind, entities in zip(_KINDS, levels.get("entity", ()), strict=False):
        for entity in entities:
            for name in (entity.name, *(() if kind == "invented" else entity.aliases)):
                kinds.setdefault(name_key(name), kind)
    for name, (start, end) in places(kinds, case.text):
        yield Mark(start, end, kinds[name])


def _apart(marks: Iterable[Mark], text: str) -> tuple[Mark, ...]:
    """Keep the marks that lie in the text without overlap: the first, and then the longest."""
    kept: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: (mark.start, -mark.end)):
        if (kept[-1].end if kept else 0) <= mark.start < mark.end <= len(text):
            kept.append(mark)
    return tuple(kept)
