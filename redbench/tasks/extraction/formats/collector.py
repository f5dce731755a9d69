"""What every importer does with the cases that it has read: tidy, check, name and count them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from attrs import evolve

from redbench.records.convert import dump
from redbench.records.text import counted
from redbench.tasks.extraction.model import (
    Entity,
    ExtractionCase,
    ExtractionSettings,
    Relation,
    Span,
)
from redbench.tasks.extraction.names import Roster, name_key, type_key
from redbench.tasks.extraction.problems import case_problems, relation_key
from redbench.tasks.importing import Imported
from redbench.tasks.intake import Intake

_ANY_TYPES = ExtractionSettings()
_inside_word = re.compile("(?<=[A-Za-z])[a-z]").match  # a sign of offsets in bytes or UTF-16


class Collector(Intake):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._read: Counter[str] = Counter()
        self._types: dict[str, dict[str, str]] = {"entity_types": {}, "relation_types": {}}

    def add(
        self, where: str, source_id: str | None, case: ExtractionCase, *, keep_ids: bool = True
    ) -> None:
        """Take a case. Without `keep_ids`, entities' ids only serve the relations of the source."""
        self._read["mention"] += sum(len(entity.spans) for entity in case.entities or ())
        entities, relations = case.entities, case.relations
        if entities:
            entities = tuple(self._tidy(entity, case.text, where) for entity in entities)
            entities, renamed = self._merge(entities, keep_ids, where)
            if relations and renamed:
                relations = tuple(_rename_ends(link, renamed) for link in relations)
        if relations:
            relations = self._distinct(relations, entities, where)
        case = evolve(case, entities=entities, relations=relations)
        self.refuse(*(f"{where}: {problem}" for problem in case_problems(case, _ANY_TYPES)))

        self._read.update(entity=len(entities or ()), relation=len(relations or ()))
        self._read["no entities"] += entities is None
        self._read["no relations"] += relations is None
        for key, items in (("entity_types", entities), ("relation_types", relations)):
            for item in items or ():
                self._types[key].setdefault(type_key(item.type), item.type)
        self.keep(where, source_id, dump(case))

    def finish(self, notes: Iterable[str] = ()) -> Imported:
        total = len(self.checked())
        read = self._read
        lines = [
            f"Read {counted(total, 'case')}, {counted(read['entity'], 'entity', 'entities')},"
            f" {counted(read['mention'], 'mention')} and {counted(read['relation'], 'relation')}."
        ]
        for level in ("entities", "relations"):
            if ungraded := read[f"no {level}"]:
                cases = "every case" if ungraded == total else counted(ungraded, "case")
                lines.append(f"{level.capitalize()} are ungraded in {cases}.")
        lines += [*notes, *self.changes()]
        settings = {key: sorted(types.values()) for key, types in self._types.items() if types}
        return Imported(cases=self._cases, notes=lines, settings=settings)

    def _tidy(self, entity: Entity, text: str, where: str) -> Entity:
        spans = tuple(_trimmed(span, text) for span in entity.spans)
        trimmed = sum(old != new for old, new in zip(entity.spans, spans, strict=True))
        self.note(where, "Spans trimmed of outer spaces", trimmed)
        cuts = sum(
            any(_inside_word(text, max(0, min(at, len(text)))) for at in span) for span in spans
        )
        self.note(where, "Spans that cut a word, kept as given", cuts)
        if trimmed or entity.name != entity.name.strip():
            return evolve(entity, name=entity.name.strip(), spans=spans)
        return entity

    def _merge(
        self, entities: Sequence[Entity], keep_ids: bool, where: str
    ) -> tuple[tuple[Entity, ...], dict[str, str]]:
        """Join entities of one name and type. Return them, and what each dropped id became."""
        groups: dict[tuple[str, str, str | None], list[Entity]] = {}
        for entity in entities:
            key = name_key(entity.name), type_key(entity.type), entity.id if keep_ids else None
            groups.setdefault(key, []).append(entity)
        merged = [self._join(group, where) for group in groups.values()]
        if keep_ids:
            return tuple(merged), {}
        labelled = with_needed_ids(merged)
        renamed = {
            member.id: entity.id or entity.name
            for entity, group in zip(labelled, groups.values(), strict=True)
            for member in group
            if member.id is not None
        }
        return labelled, renamed

    def _join(self, group: Sequence[Entity], where: str) -> Entity:
        spans = [span for entity in group for span in entity.spans]
        if len(group) == 1 and len(spans) < 2:
            return group[0]
        distinct = tuple(sorted(set(spans)))
        self.note(where, "Repeated mentions kept once", len(spans) - len(distinct))
        self.note(where, "Listings of one name and type joined into one entity", len(group) - 1)
        aliases = dict.fromkeys(alias for entity in group for alias in entity.aliases)
        return evolve(group[0], aliases=tuple(aliases), spans=distinct)

    def _distinct(
        self, relations: Sequence[Relation], entities: Sequence[Entity] | None, where: str
    ) -> tuple[Relation, ...]:
        roster = None if entities is None else Roster(entities)
        kept: dict[object, Relation] = {}
        for link in relations:
            kept.setdefault(relation_key(link, roster), link)
        self.note(where, "Repeated relations kept once", len(relations) - len(kept))
        return tuple(kept.values())


def with_needed_ids(entities: Sequence[Entity]) -> tuple[Entity, ...]:
    """Give an id to just those entities whose name would not do as a relation's end."""
    bearers = Counter(name_key(entity.name) for entity in entities)
    labelled = []
    for number, entity in enumerate(entities, 1):
        needed = bearers[name_key(entity.name)] > 1 or entity.name.startswith("#")
        new_id = f"#{number}" if needed else None
        labelled.append(entity if new_id == entity.id else evolve(entity, id=new_id))
    return tuple(labelled)


def _rename_ends(link: Relation, renamed: dict[str, str]) -> Relation:
    source, target = (renamed.get(end, end) for end in (link.source, link.target))
    return Relation(source=source, type=link.type, target=target)


def _trimmed(span: Span, text: str) -> Span:
    start, end = span
    if not 0 <= start < end <= len(text) or (covered := text[start:end]).isspace():
        return span  # refused later, as it was written
    return end - len(covered.lstrip()), start + len(covered.rstrip())
