"""JSON Lines: redbench's own cases, and the spellings that labelling tools export."""

from collections.abc import Mapping, Set
from typing import Any

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.records.reading import read_json_lines, shown
from redbench.tasks.extraction.formats.collector import Collector
from redbench.tasks.extraction.model import ExtractionCase
from redbench.tasks.importing import Imported, ImportSource, OtherTask
from redbench.tasks.intake import ANSWER_FIELDS, as_text, pop_id, spellings
from redbench.tasks.tabular import header_key

CASE_FIELDS = spellings(
    id="case_id doc_id",
    text="sentence document content",
    entities="spans",
    relations="triples relationships",
    group="",
    source="",
)
_ENTITY_FIELDS = spellings(
    name="text entity",
    type="label entity_type",
    aliases="",
    id="",
    spans="",
    start="start_offset",
    end="end_offset",
)
_RELATION_FIELDS = spellings(
    source="subject head from_id", type="relation predicate label", target="object tail to_id"
)


def import_jsonl(source: ImportSource) -> Imported:
    collector, name = Collector(source.path), shown(source.path)
    for index, (number, line) in enumerate(read_json_lines(source.path)):
        where = f"{name}:{number}"
        if not isinstance(line, dict):
            raise InputError(f"{where}: not a JSON object; write one case on each line")
        if index == 0:
            fields = {CASE_FIELDS.get(key, key) for key in map(header_key, line)}
            if "text" not in fields:
                raise OtherTask(f'{where}: text: missing; add the case\'s "text"')
            if is_for_qa(fields, {"entities", "relations"}):
                raise OtherTask(f"{where}: question: extraction has no questions; remove it")
        add_case(collector, where, line)
    return collector.finish()


def is_for_qa(fields: Set[str], gold: Set[str]) -> bool:
    """Questions may list entities too, so their answers decide."""
    return "question" in fields and (not fields & gold or bool(fields & ANSWER_FIELDS))


def add_case(collector: Collector, where: str, given: Mapping[str, Any]) -> None:
    """Give the collector one case in any accepted spelling, or else its problems."""
    try:
        fields = collector.respell(given, CASE_FIELDS, "", where)
        case_id = pop_id(fields, where)
        as_text(fields, "group")
        lists_mentions = False
        if isinstance(items := fields.get("entities"), list):
            entities = fields["entities"] = [_entity(item, collector, where) for item in items]
            for index, entity in enumerate(entities):
                if isinstance(entity, dict) and entity.keys() & {"start", "end"}:
                    _place(entity, fields.get("text"), f"{where}: entities[{index}]")
                    lists_mentions = True
        if isinstance(items := fields.get("relations"), list):
            fields["relations"] = [_relation(item, collector, where) for item in items]
        case = parse(ExtractionCase, fields, where)
        ids = [entity.id for entity in case.entities or () if entity.id is not None]
        # An id that several mentions share says that they are one thing, and is kept.
        keep_ids = not lists_mentions or len(set(ids)) < len(ids)
        collector.add(where, case_id, case, keep_ids=keep_ids)
    except InputError as error:
        collector.refuse(*error.problems)


def _entity(item: Any, collector: Collector, where: str) -> Any:
    if isinstance(item, list) and len(item) in (2, 3):
        keys = ("name", "type") if len(item) == 2 else ("start", "end", "type")
        return dict(zip(keys, item, strict=True))
    if isinstance(item, dict):
        item = collector.respell(item, _ENTITY_FIELDS, "entity ", where)
        as_text(item, "id")
    return item


def _place(entity: dict[str, Any], text: Any, where: str) -> None:
    """Turn `start` and `end` into a span, which also gives the name if there is none."""
    given = entity.pop("start", None), entity.pop("end", None)
    # pandas writes 14.0 in a column that has gaps.
    start, end = (int(at) if type(at) is float and at.is_integer() else at for at in given)
    if type(start) is not int or type(end) is not int or "spans" in entity:
        raise InputError(f"{where}: give start and end as whole numbers, or else spans")
    entity["spans"] = [[start, end]]
    entity.setdefault("name", text[start:end] if isinstance(text, str) else "")


def _relation(item: Any, collector: Collector, where: str) -> Any:
    if isinstance(item, list) and len(item) == 3:
        item = dict(zip(("source", "type", "target"), item, strict=True))
    if isinstance(item, dict):
        item = collector.respell(item, _RELATION_FIELDS, "relation ", where)
        as_text(item, "source", "target")
    return item
