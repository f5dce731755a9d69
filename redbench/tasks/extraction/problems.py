"""What forbids freezing an extraction case."""

from collections.abc import Hashable, Iterator, Sequence

from redbench.records.errors import choices
from redbench.records.text import fold
from redbench.tasks.extraction.model import Entity, ExtractionCase, ExtractionSettings, Relation
from redbench.tasks.extraction.names import Roster, name_key, type_key

_NAMES_OFFERED = 30
_QUOTED_CHARS = 60


def case_problems(case: ExtractionCase, settings: ExtractionSettings) -> Iterator[str]:
    if not case.text.strip():
        yield "text: blank; write the text, or remove the case"
    if case.entities:
        yield from _entity_problems(case.entities, case.text)
        yield from _type_problems("entities", case.entities, "entity_types", settings.entity_types)
    if case.relations:
        roster = None if case.entities is None else Roster(case.entities)
        yield from _relation_problems(case.relations, roster)
        listed = settings.relation_types
        yield from _type_problems("relations", case.relations, "relation_types", listed)


def _type_problems(
    field: str, items: Sequence[Entity | Relation], key: str, listed: Sequence[str]
) -> Iterator[str]:
    known = set(map(type_key, listed))
    for index, item in enumerate(items):
        if not item.type.strip():
            yield f"{field}[{index}].type: blank; give the type"
        elif known and type_key(item.type) not in known:
            fault = f"{item.type!r} is not in the suite's {key}"
            yield f"{field}[{index}].type: {fault}; add it there, or {choices(item.type, listed)}"


def _entity_problems(entities: Sequence[Entity], text: str) -> Iterator[str]:
    ids: dict[str, int] = {}
    namesakes: dict[tuple[str, str], int] = {}
    positional = any(entity.spans for entity in entities)
    for index, entity in enumerate(entities):
        where = f"entities[{index}]"
        if not entity.name.strip():
            yield f"{where}.name: blank; give the name"
        if not all(map(str.strip, entity.aliases)):
            yield f"{where}.aliases: one is blank; remove it"
        if entity.id is not None and (first := ids.setdefault(entity.id, index)) != index:
            yield f"{where}.id: entities[{first}] is {entity.id!r} too; give each its own id"
        first = namesakes.setdefault((name_key(entity.name), type_key(entity.type)), index)
        if first != index and None in (entity.id, entities[first].id):
            mend = "remove one or, if they are two things, give each an id"
            yield f"{where}: {entity.name!r} repeats entities[{first}]; {mend}"
        if entity.spans:
            yield from _span_problems(entity, text, f"{where}.spans")
        elif positional:
            yield f"{where}.spans: missing; give spans for every entity of the case, or for none"


def _span_problems(entity: Entity, text: str, where: str) -> Iterator[str]:
    spellings = {_unspaced(name) for name in (entity.name, *entity.aliases)}
    for index, (start, end) in enumerate(entity.spans):
        if not 0 <= start < end <= len(text):
            mend = f"give 0 <= start < end <= {len(text)}, in characters"
            yield f"{where}[{index}]: [{start}, {end}] is no part of the text; {mend}"
        elif (covered := text[start:end]) != covered.strip() or _unspaced(covered) not in spellings:
            yield (
                f"{where}[{index}]: covers {covered[:_QUOTED_CHARS]!r}, not {entity.name!r};"
                " count characters from 0 with the end excluded, or add that form to aliases"
            )


def _unspaced(name: str) -> str:
    return fold(name).replace(" ", "")


def relation_key(link: Relation, roster: Roster | None) -> tuple[Hashable, ...]:
    """Return what two gold relations share if they state the same fact."""
    key: list[Hashable] = [type_key(link.type)]
    for end in (link.source, link.target):
        meant = [] if roster is None else roster.meant_by(end)
        key.append(meant[0] if len(meant) == 1 else name_key(end))
    return tuple(key)


def _relation_problems(relations: Sequence[Relation], roster: Roster | None) -> Iterator[str]:
    seen: dict[tuple[Hashable, ...], int] = {}
    for index, link in enumerate(relations):
        for side, end in (("source", link.source), ("target", link.target)):
            meant = [] if roster is None else roster.meant_by(end)
            if not end.strip():
                yield f"relations[{index}].{side}: blank; give an entity's name"
            elif len(meant) > 1:
                fault = f"{end!r} could mean {len(meant)} entities"
                yield f"relations[{index}].{side}: {fault}; give each an id, and use the id here"
            elif roster is not None and not meant:
                yield f"relations[{index}].{side}: {end!r} is not an entity; {_offer(end, roster)}"
        if (first := seen.setdefault(relation_key(link, roster), index)) != index:
            yield f"relations[{index}]: repeats relations[{first}]; remove it"


def _offer(end: str, roster: Roster) -> str:
    if 0 < len(roster.entities) <= _NAMES_OFFERED:
        return f"add it to entities, or {choices(end, {e.name for e in roster.entities})}"
    return "add it to entities, or correct it"
