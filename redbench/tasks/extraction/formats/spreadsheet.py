"""CSV: one row for each case, or for each of its entities and relations."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from unicodedata import normalize

import orjson

from redbench.records.errors import InputError
from redbench.records.reading import shown
from redbench.records.text import fold
from redbench.tasks.extraction.formats.collector import Collector
from redbench.tasks.extraction.formats.jsonl import CASE_FIELDS, add_case, is_for_qa
from redbench.tasks.importing import Imported, ImportSource, OtherTask
from redbench.tasks.intake import ANSWER_FIELDS, spellings, split_cell
from redbench.tasks.tabular import read_table

_COLUMNS = CASE_FIELDS | spellings(
    name="entity entity_name",
    type="entity_type label",
    aliases="",
    start="",
    end="",
    subject="head",
    relation="relation_type predicate",
    target="object tail",
    question="",
    **dict.fromkeys(ANSWER_FIELDS, ""),
)
_LISTED = {
    "entities": (re.compile(r"(.+)\(([^()]+)\)|([^()]+):([^:()]+)"), "Ilse Brandt (person)"),
    "relations": (re.compile(r"(.+?)->(.+?)->(.+)"), "Ilse Brandt -> leads -> Korva Ferries"),
}
_Row = dict[str, str]


def import_csv(source: ImportSource) -> Imported:
    table = read_table(source.path, _COLUMNS, "text")
    collector, name = Collector(source.path), shown(source.path)
    cases: dict[str, tuple[str, dict[str, Any]]] = {}
    key = ""
    for line, cells in table.rows:
        where = f"{name}:{line}"
        row = _meaning(cells, where, collector)
        # Under merged cells, a row without id or text goes on with the case above.
        key = row.get("id") or row["text"] or key
        if row["text"] and not row.get("id"):
            key = f"\n{key}"  # apart from any id
        _, case = cases.setdefault(key, (where, {}))
        try:
            _take_shared(row, cells["text"], case, where)
            _take_gold(row, case, where)
        except InputError as error:
            collector.refuse(*error.problems)
    collector.refuse(*_mistyped_ids(cases.values()))
    for where, case in cases.values():
        for level in ("entities", "relations"):
            if case.get(level) == []:
                collector.note(where, f"Cases with empty cells read as having no {level} to find")
        add_case(collector, where, {"text": ""} | case)
    if repeats := len(table.rows) - len(cases):
        table.notes.append(f"Rows joined to an earlier row's case: {repeats:,}.")
    return collector.finish(table.notes)


def _mistyped_ids(cases: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[str]:
    """An id that is spelt in two ways would split one case's gold over two cases."""
    seen: dict[tuple[str, str], str] = {}
    for where, case in cases:
        if "id" in case:
            letters = "".join(filter(str.isalnum, fold(normalize("NFKC", case["id"]))))
            first = seen.setdefault((letters, case.get("text", "")), case["id"])
            if first != case["id"]:
                yield f"{where}: id: {case['id']!a} has the text of {first!a}; spell the two alike"


def _meaning(cells: _Row, where: str, collector: Collector) -> _Row:
    """Return stripped cells, with `source` and `type` as the neighbouring columns explain them."""
    row = {column: cell.strip() for column, cell in cells.items()}
    if is_for_qa(row.keys(), {"entities", "relations", "name", "target"}):
        raise OtherTask(f"{where}: question: extraction has no questions; remove the column")
    if "target" in row:
        if "subject" not in row and "source" in row:
            row["subject"] = row.pop("source")
        if "relation" not in row and "name" not in row and "type" in row:
            row["relation"] = row.pop("type")
    unused = ["question", *sorted(ANSWER_FIELDS)]
    if "name" not in row and "start" not in row:
        unused += ["type", "aliases", "end"]
    if "target" not in row:
        unused += ["subject", "relation"]
    for column in unused:
        if row.pop(column, None):
            collector.note(where, f"Cells of the {column} column left out")
    return row


def _take_shared(row: _Row, text: str, case: dict[str, Any], where: str) -> None:
    for column in ("id", "text", "group", "source"):
        if not row.get(column):
            continue
        # Offsets count from the cell's first character, even if that is a space.
        exact = column == "text" and ("start" in row or row.get("entities", "").startswith("["))
        if case.setdefault(column, text if exact else row[column]).strip() != row[column]:
            mend = "make them agree, or give each case its own id"
            raise InputError(f"{where}: {column}: differs from an earlier row of the case; {mend}")


def _take_gold(row: _Row, case: dict[str, Any], where: str) -> None:
    for level in ("entities", "relations"):
        if level in row:
            items = _listed(row[level], level, where)
            case.setdefault(level, []).extend(items)
    if "name" in row or "start" in row:
        entity: dict[str, Any] = {key: row[key] for key in ("name", "type") if row.get(key)}
        if row.get("aliases"):
            entity["aliases"] = split_cell(row["aliases"])
        for key in ("start", "end"):
            if cell := row.get(key):
                entity[key] = _offset(cell, f"{where}: {key}")
        case.setdefault("entities", []).extend([entity] if entity else [])
    if "target" in row:
        link = {key: row[key] for key in ("subject", "relation", "target") if row.get(key)}
        case.setdefault("relations", []).extend([link] if link else [])


def _offset(cell: str, where: str) -> int:
    if not (whole := re.fullmatch(r"(\d{1,12})(?:[.,]0{1,2})?", cell)):
        raise InputError(f"{where}: {cell[:40]!r} is no offset; write a whole number, such as 14")
    return int(whole[1])


def _listed(cell: str, level: str, where: str) -> list[Any]:
    if cell.startswith("["):
        try:
            return list(orjson.loads(cell))
        except orjson.JSONDecodeError as error:
            mend = "write a JSON list, with double quotes"
            raise InputError(f"{where}: {level}: not valid JSON ({error.msg}); {mend}") from None
    pattern, example = _LISTED[level]
    items = []
    for item in split_cell(cell):
        # "A (x), B (y)" would otherwise pass as one entity of type y.
        several = re.search(r"\),|->.*->.*->|:.*,.*:", item)
        if several or not (found := pattern.fullmatch(item)):
            mend = f'write each like "{example}" with ";" between them, or give a JSON list'
            raise InputError(f"{where}: {level}: cannot read {item[:60]!r}; {mend}")
        items.append([part.strip() for part in found.groups() if part is not None])
    return items
