"""Tables, as plain text that fits a terminal and as Markdown."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import accumulate

from attrs import evolve, frozen

from redbench.records.text import counted, printable

WIDTH = 80
COMMENT_BYTES = 65_000  # GitHub takes 65,536 characters; the rest is for a bot's own lines
_GAP = "  "
_NARROWEST = 8
_LONG_LABEL = 18


@frozen
class Table:
    """The first `labels` columns name a row and may wrap. The others hold figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    notes: Sequence[str] = ()


Block = Table | str  # a table or a paragraph


def blocks_as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(wrapped(b) if isinstance(b, str) else as_text(b) for b in blocks)


def blocks_as_markdown(blocks: Iterable[Block]) -> str:
    """Return Markdown that fits a pull-request comment: long tables are cut, then the last ones."""
    whole, page = list(blocks), ""
    for most in (None, 200, 100, 50, 20, 10):
        parts = [_markdown(block if most is None else _cut(block, most)) for block in whole]
        if len((page := "\n\n".join(parts)).encode()) <= COMMENT_BYTES:
            return page
    sizes = accumulate(len(part.encode()) + 2 for part in parts)
    kept = sum(size <= COMMENT_BYTES for size in sizes)
    left_out = f"{counted(len(parts) - kept, 'more section')} would not fit in a comment."
    return "\n\n".join([*parts[:kept], left_out])


def _markdown(block: Block) -> str:
    return _paragraph(block) if isinstance(block, str) else as_markdown(block)


def _cut(block: Block, most: int) -> Block:
    if isinstance(block, str):
        return block
    more = max(0, len(block.rows) - most) + max(0, len(block.notes) - most)
    told = [f"{counted(more, 'more line')} would not fit in a comment."] if more else []
    return evolve(block, rows=block.rows[:most], notes=[*block.notes[:most], *told])


def _paragraph(text: str) -> str:
    """At the start of a line, more characters begin a list, a rule or a heading."""
    return re.sub(r"^(\d+(?=[.)])|(?=[-+=]))", r"\1\\", markdown_text(text).strip())


def fits(table: Table) -> bool:
    """Return whether the table fits the terminal, if only its long labels wrap."""
    widths = [max(map(_width, column)) for column in zip(table.header, *table.rows, strict=True)]
    labels = [min(width, _LONG_LABEL) for width in widths[: table.labels]]
    return sum(labels + widths[table.labels :]) + len(_GAP) * (len(widths) - 1) <= WIDTH


def as_text(table: Table) -> str:
    shown = (table.header, *table.rows) if table.header and table.rows else table.rows
    rows = [[_one_line(cell) for cell in row] for row in shown]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    while sum(widths) + len(_GAP) * (len(widths) - 1) > WIDTH and table.labels:
        widest = max(range(table.labels), key=widths.__getitem__)
        if widths[widest] <= _NARROWEST:
            break
        widths[widest] -= 1
    lines = [wrapped(table.title)] if table.title else []
    for row in rows:
        cells = [_wrap(cell, width) for cell, width in zip(row, widths, strict=True)]
        for depth in range(max(map(len, cells))):
            parts = []
            for column, cell in enumerate(cells):
                part = cell[depth] if depth < len(cell) else ""
                padding = " " * (widths[column] - _width(part))
                parts.append(part + padding if column < table.labels else padding + part)
            lines.append(_GAP.join(parts).rstrip())
    return "\n".join([*lines, *map(wrapped, table.notes)])


def as_markdown(table: Table) -> str:
    parts = [f"**{markdown_text(table.title)}**"] if table.title else []
    if table.rows:
        header = table.header or [""] * len(table.rows[0])
        rule = [":--" if column < table.labels else "--:" for column in range(len(header))]
        first, *rest = (list(map(markdown_text, row)) for row in (header, *table.rows))
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in (first, rule, *rest)))
    return "\n\n".join([*parts, *map(_paragraph, table.notes)])


def markdown_text(text: str) -> str:
    """Escape text so that it makes no markup, link or mention."""
    escaped = re.sub(r"[\\`*\[\]<>|~&$#]|(?<!\w)_|_(?!\w)|:(?=//)", r"\\\g<0>", _one_line(text))
    return re.sub(r"(?<!\w)@|@(?=[\w-]+\.[^\W\d])|#(?=\d)|\bwww(?=\.)", "\\g<0>\u2060", escaped)


def wrapped(text: str) -> str:
    """Return a sentence broken to fit the terminal."""
    return textwrap.fill(
        printable(text),
        WIDTH,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _one_line(text: str) -> str:
    return re.sub(r"[\t\n]", " ", printable(text))


def _wrap(cell: str, width: int) -> list[str]:
    if _width(cell) <= width:
        return [cell]
    return textwrap.wrap(cell, max(1, width * len(cell) // _width(cell)))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )
