"""CoNLL: a token and its tag on each line, and a blank line after each sentence."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from redbench.records.errors import InputError
from redbench.records.reading import read_lines, shown
from redbench.tasks.extraction.formats.collector import Collector
from redbench.tasks.extraction.model import Entity, ExtractionCase
from redbench.tasks.extraction.names import name_key, type_key
from redbench.tasks.importing import Imported, ImportSource

_is_tag = re.compile(r"O|[BIESLU][-_]\S+").fullmatch
_is_comment = re.compile(r"# *[\w.]+ *= ").match
_SAMPLE_ROWS = 1000  # from which the columns are told


class _Sentence(NamedTuple):
    line: int
    document: int
    tokens: list[str]
    tags: list[str]


def import_conll(source: ImportSource) -> Imported:
    collector, name = Collector(source.path), shown(source.path)
    sentences = _read(source.path, collector)
    several = len({sentence.document for sentence in sentences}) > 1
    for number, sentence in enumerate(sentences, 1):
        where = f"{name}:{sentence.line}"
        mentions, strays = _mentions(sentence.tokens, sentence.tags)
        collector.note(where, "Tags that continue nothing read as a mention's start", strays)
        case = ExtractionCase(
            text=" ".join(sentence.tokens),
            entities=tuple(mentions),
            group=f"document-{sentence.document}" if several else None,
        )
        collector.add(where, _case_id(number), case)
    return collector.finish()


def read_conll_answers(path: Path, cases: Mapping[str, ExtractionCase]) -> dict[str, Any]:
    """Pair sentences with cases by their words, and by position where a system respelt some."""
    sentences = {_case_id(n): one for n, one in enumerate(_read(path, Collector(path)), 1)}
    texts = {place: " ".join(sentence.tokens) for place, sentence in sentences.items()}
    by_text = {text: place for place, text in texts.items()}
    wanted = {case.text for case in cases.values()}
    answers = {}
    for case_id, case in cases.items():
        place = case_id if texts.get(case_id) == case.text else by_text.get(case.text)
        if place is not None:
            answers[case_id] = _answer(sentences[place].tokens, sentences[place].tags)
        elif case_id in sentences and texts[case_id] not in wanted:
            tokens, sentence = case.text.split(" "), sentences[case_id]
            if len(tokens) != len(sentence.tokens):
                raise InputError(
                    f"{shown(path)}:{sentence.line}: {len(sentence.tokens)} tokens, but case"
                    f" {case_id} has {len(tokens)}; keep the gold's sentences and tokens, in order"
                )
            answers[case_id] = _answer(tokens, sentence.tags)
    return answers


def _case_id(number: int) -> str:
    return f"s{number:05d}"


def _answer(tokens: Sequence[str], tags: Sequence[str]) -> dict[str, Any]:
    entities: dict[tuple[str, str], dict[str, Any]] = {}
    for mention in _mentions(tokens, tags)[0]:
        key = name_key(mention.name), type_key(mention.type)
        entity = entities.setdefault(key, {"name": mention.name, "type": mention.type, "spans": []})
        entity["spans"] += map(list, mention.spans)
    return {"entities": list(entities.values())}


def _mentions(tokens: Sequence[str], tags: Sequence[str]) -> tuple[list[Entity], int]:
    """Return the tagged mentions, and how many began with a tag that should continue one."""
    runs: list[tuple[int, int, str]] = []
    unfinished, strays = None, 0
    for at, tag in enumerate(tags):
        mark, kind = tag[0], tag[2:]
        if mark in "IEL" and kind == unfinished:
            runs[-1] = (runs[-1][0], at + 1, kind)
        elif mark != "O":
            runs.append((at, at + 1, kind))
            strays += mark in "IEL"
        unfinished = kind if mark in "BI" else None
    starts = [0, *accumulate(len(token) + 1 for token in tokens)] if runs else []
    return [
        Entity(name=" ".join(tokens[a:b]), type=kind, spans=((starts[a], starts[b] - 1),))
        for a, b, kind in runs
    ], strays


class _Row(NamedTuple):
    line: int
    document: int
    position: int  # in its sentence, from 1
    cells: list[str]


def _read(path: Path, collector: Collector) -> list[_Sentence]:
    rows, name = list(_rows(path, collector)), shown(path)
    if not rows:
        return []
    width = len(rows[0].cells)
    token_at, tag_at = _columns([row for row in rows[:_SAMPLE_ROWS] if len(row.cells) == width])
    collector.note(name, "Columns beside token and tag left out", max(0, width - 2))
    sentences: list[_Sentence] = []
    for line, document, position, cells in rows:
        if len(cells) < 2:
            raise InputError(f"{name}:{line}: one column; write a token, a space or tab, and a tag")
        if len(cells) != width:
            fault = f"{len(cells)} columns, but line {rows[0].line} has {width}"
            raise InputError(f"{name}:{line}: {fault}; give every token the same columns")
        if not _is_tag(tag := cells[tag_at]):
            mend = "write O, or B- or I- before the type"
            raise InputError(f"{name}:{line}: {tag[:40]!r} is not a tag; {mend}")
        if position == 1:
            sentences.append(_Sentence(line, document, [], []))
        sentences[-1].tokens.append(cells[token_at])
        sentences[-1].tags.append(tag)
    return sentences


def _rows(path: Path, collector: Collector) -> Iterator[_Row]:
    document = position = previous = 0
    for number, line in read_lines(path):
        if number != previous + 1:
            position = 0
        previous = number
        parts = line.split("\t" if "\t" in line.strip() else None)
        cells = [cell for part in parts if (cell := part.strip())]
        if cells[0] == "-DOCSTART-":
            document, position = document + 1, 0
        elif position == 0 and line[0] == "#" and _is_remark(line, cells):
            collector.note(f"{shown(path)}:{number}", "Comment lines left out")
        else:
            position += 1
            yield _Row(number, document, position, cells)


def _is_remark(line: str, cells: Sequence[str]) -> bool:
    """Tell a comment from a sentence that starts with a hashtag."""
    return bool(_is_comment(line)) or not any(map(_is_tag, cells[1:]))


def _columns(rows: Sequence[_Row]) -> tuple[int, int]:
    """Return the token's column, after any running number, and the last one that holds tags."""
    width = len(rows[0].cells)
    tag_at = max(
        (
            at
            for at in range(1, width)
            if 2 * sum(bool(_is_tag(r.cells[at])) for r in rows) >= len(rows)
        ),
        default=width - 1,
    )
    numbered = tag_at > 1 and all(row.cells[0] == str(row.position) for row in rows)
    return int(numbered), tag_at
