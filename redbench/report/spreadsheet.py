"""Rows as CSV that a spreadsheet opens as it is."""

import csv
import io
import json
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from redbench.records.text import printable
from redbench.report.table import Block, Table

Flat = dict[str, Any]

_BOM = "\ufeff"  # without it, Excel reads UTF-8 as the locale's encoding


def as_csv(rows: Sequence[Flat]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    sheet = io.StringIO()
    writer = csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, names))
    writer.writerows([_cell(row.get(name)) for name in names] for row in rows)
    return _BOM + sheet.getvalue()


def block_rows(blocks: Iterable[Block]) -> Iterator[Flat]:
    """Yield what any tables show, one row for each of theirs."""
    for block in blocks:
        table = block if isinstance(block, Table) else Table("", [], [], notes=[block])
        for row in table.rows:
            header = table.header or [f"column {n}" for n in range(1, len(row) + 1)]
            yield {"table": table.title, **dict(zip(header, row, strict=True))}
        for note in table.notes:
            yield {"table": table.title, "note": note}


def _cell(value: Any) -> Any:
    if value is None or type(value) in (int, float):
        return value
    text = printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    start = unicodedata.normalize("NFKC", text.lstrip()[:1])
    return f"'{text}" if start in ("=", "+", "-", "@") or text[:1] in ("\t", "\n") else text
