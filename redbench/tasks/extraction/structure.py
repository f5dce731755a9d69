"""A grade for the shape of an answer's graph, which needs no gold.

The grade is the credit that the listed entities and relations earn, over their number. A defect
earns nothing and still counts, and no item earns more because another is removed or renamed.
So padding an answer with defects always lowers the grade.
"""

from math import sqrt

from redbench.tasks.extraction.model import Answer
from redbench.tasks.extraction.names import name_key, named_relations, occurring
from redbench.tasks.task import Counts

VERSION = 1
_UNCONNECTED_COST = 0.5
_UNDESCRIBED_COST = 0.1
_HUB_ALLOWANCE = 4


def grade_structure(text: str, answer: Answer) -> Counts | None:
    """Return the grade and its parts, each from 0 to 100. An empty answer has no shape."""
    entities, relations = answer.entities, answer.relations
    if not entities and not relations:
        return None
    names = {name_key(entity.name) for entity in entities}
    grounded = occurring(names, text)

    attached = [link for link in named_relations(answer) if link[0] in names and link[2] in names]
    distinct = set(attached)
    one_way = {
        (source, kind, target) if source < target else (target, kind, source)
        for source, kind, target in distinct
        if source != target
    }
    degrees: dict[str, int] = {}
    for source, _, target in one_way:
        if source in grounded and target in grounded:
            degrees[source] = degrees.get(source, 0) + 1
            degrees[target] = degrees.get(target, 0) + 1
    sound = sum(degrees.values()) // 2
    hub = max(degrees.values()) if degrees else 0
    balanced = sound - max(0, hub - _HUB_ALLOWANCE - sqrt(sound - hub))

    credit = len(grounded) - _UNCONNECTED_COST * (len(grounded) - len(degrees)) + balanced
    shares: list[tuple[str, float, int]] = [
        ("grounded", len(grounded), len(names)),
        ("distinct", len(names) + len(distinct), len(entities) + len(attached)),
        ("attached", len(attached), len(relations)),
        ("unmirrored", len(one_way), len(distinct)),
        ("connected", len(degrees), len(grounded)),
        ("balanced", balanced, sound),
    ]
    if given := [entity for entity in entities if entity.description is not None]:
        described = grounded.intersection(
            name_key(entity.name) for entity in given if (entity.description or "").strip()
        )
        credit -= _UNDESCRIBED_COST * (len(grounded) - len(described))
        shares.append(("described", len(described), len(grounded)))
    parts = {"grade": 100 * credit / (len(entities) + len(relations))}
    for name, part, whole in shares:
        if whole:
            parts[name] = 100 * part / whole
    return parts
