"""What every importer does with the cases that it has read: tidy, check, name and count them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from redbench.records.convert import dump
from redbench.records.errors import InputError
from redbench.records.reading import shown
from redbench.records.text import counted
from redbench.tasks.extraction.ids import is_safe, respelt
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

_ANY_TYPES = ExtractionSettings()
_inside_word = re.compile("(?<=[A-Za-z])[a-z]").match  # a sign of offsets in bytes or UTF-16


class Collector:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._cases: list[dict[str, Any]] = []
        self._sources: dict[str, str] = {}  # where each source id was read
        self._folded_ids: set[str] = set()
        self._problems: list[str] = []
        self._read: Counter[str] = Counter()
        self._notes: Counter[str] = Counter()
        self._first_places: dict[str, str] = {}
        self._types: dict[str, dict[str, str]] = {"entity_types": {}, "relation_types": {}}

    def note(self, where: str, change: str, times: int = 1) -> None:
        """Count something that was changed or left out."""
        if times:
            self._notes[change] += times
            self._first_places.setdefault(change, where)

    def refuse(self, *problems: str) -> None:
        """Keep problems for the end, so that one attempt shows them all."""
        self._problems.extend(problems)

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
        self._cases.append({"id": self._case_id(source_id, where), **dump(case)})

    def finish(self, notes: Iterable[str] = ()) -> Imported:
        if self._problems:
            raise InputError(*self._problems)
        if not (total := len(self._cases)):
            raise InputError(f"{shown(self._path)}: holds no case; check the path and the format")
        read = self._read
        lines = [
            f"Read {counted(total, 'case')}, {counted(read['entity'], 'entity', 'entities')},"
            f" {counted(read['mention'], 'mention')} and {counted(read['relation'], 'relation')}."
        ]
        for level in ("entities", "relations"):
            if ungraded := read[f"no {level}"]:
                cases = "every case" if ungraded == total else counted(ungraded, "case")
                lines.append(f"{level.capitalize()} are ungraded in {cases}.")
        lines += notes
        for change, times in self._notes.items():
            lines.append(f"{change}: {times:,} (first at {self._first_places[change]}).")
        settings = {key: sorted(types.values()) for key, types in self._types.items() if types}
        return Imported(cases=self._cases, notes=lines, settings=settings)

    def _case_id(self, source_id: str | None, where: str) -> str:
        source_id = source_id or f"case-{len(self._cases) + 1:05d}"
        if first := self._sources.get(source_id):
            self.refuse(f"{where}: id: {source_id!r} is also at {first}; give each case its own id")
        self._sources[source_id] = where
        case_id = source_id
        while not is_safe(case_id) or case_id.casefold() in self._folded_ids:
            case_id = respelt(case_id)
        self.note(
            where, "Ids respelt to be safe and distinct in any letter case", case_id != source_id
        )
        self._folded_ids.add(case_id.casefold())
        return case_id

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
