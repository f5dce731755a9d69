"""Reading CSV files as spreadsheets save them."""

import csv
import io
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from attrs import frozen

from redbench.records.errors import InputError
from redbench.records.reading import MAX_LINE_CHARS, read_text, shown
from redbench.records.text import counted, fold
from redbench.tasks.importing import OtherTask

_DELIMITERS = ",;\t|"
_HEADER_ROWS = 30  # how far down the header is looked for


@frozen
class Table:
    rows: list[tuple[int, dict[str, str]]]  # each row's first line, and its cells by column
    notes: list[str]  # what was left out


def header_key(heading: str) -> str:
    """Return the one spelling of `Entity Type`, `entity-type` and `entity_type`."""
    return fold(heading.replace("_", " ").replace("-", " ")).replace(" ", "_")


def read_table(path: Path, columns: Mapping[str, str], required: str) -> Table:
    """Read the known columns of every row that is not empty. Cells are as typed, spaces and all.

    `columns` gives the column that each accepted `header_key` stands for. Without the
    `required` column the file is for another task.
    """
    csv.field_size_limit(MAX_LINE_CHARS)
    text, name = read_text(path), shown(path)
    delimiter, skipped = _find_header(text, columns, required, name)
    lines = io.StringIO(text)
    above = list(islice(csv.reader(lines, delimiter=delimiter), skipped + 1))
    headings = above.pop()
    offset = text.count("\n", 0, lines.tell())

    places: dict[str, int] = {}
    for place, heading in enumerate(headings):
        column = columns.get(header_key(heading))
        if column and (first := places.setdefault(column, place)) != place:
            both = f"{headings[first]!r} and {heading!r} both give the {column}"
            raise InputError(f"{name}:{offset}: the columns {both}; rename or remove one")
    unnamed = {place for place, heading in enumerate(headings) if not heading.strip()}

    rows = []
    unread: set[int] = set()
    others = set(range(len(headings))) - set(places.values())
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    line = offset + 1
    try:
        for cells in reader:
            if "".join(cells[len(headings) :]).strip():
                fault = f"{len(cells)} cells under {counted(len(headings), 'heading')}"
                raise InputError(f"{name}:{line}: {fault}; quote cells that hold {delimiter!r}")
            if "".join(cells).strip() and cells != headings:  # joined exports repeat the header
                cells += [""] * (len(headings) - len(cells))
                rows.append((line, {column: cells[place] for column, place in places.items()}))
                unread.update(place for place in others if cells[place].strip())
            line = offset + reader.line_num + 1
    except csv.Error as error:
        mend = "close each quoted cell, and double the quotes inside it"
        raise InputError(f"{name}:{line}: not valid CSV ({error}); {mend}") from None

    notes = []
    if titles := sum(1 for cells in above if "".join(cells).strip()):
        notes.append(f"Left out {counted(titles, 'row')} above the header.")
    if unread:
        labels = (f"no. {at + 1}" if at in unnamed else repr(headings[at]) for at in sorted(unread))
        notes.append(f"Left out {counted(len(unread), 'column')}: {', '.join(labels)}.")
    return Table(rows, notes)


def _find_header(
    text: str, columns: Mapping[str, str], required: str, name: str
) -> tuple[str, int]:
    """Return the delimiter and the row that give the most known columns."""
    best, found = 0, None
    lines = io.StringIO(text)
    for delimiter in _DELIMITERS:
        lines.seek(0)
        try:
            for row, cells in enumerate(
                islice(csv.reader(lines, delimiter=delimiter), _HEADER_ROWS)
            ):
                known = {columns.get(header_key(cell)) for cell in cells} - {None}
                if required in known and len(known) > best:
                    best, found = len(known), (delimiter, row)
        except csv.Error:
            continue  # under the wrong delimiter, a quote can swallow the rest of the file
    if found is None:
        raise OtherTask(f'{name}: no column is headed "{required}"; add a header row that has it')
    return found
