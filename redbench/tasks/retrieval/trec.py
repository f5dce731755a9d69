"""TREC's formats: judgments and topics."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from redbench.records.errors import InputError
from redbench.records.reading import read_lines, read_text, shown
from redbench.records.text import counted
from redbench.tasks.importing import Imported, ImportSource, OtherTask
from redbench.tasks.intake import spellings
from redbench.tasks.retrieval.corpus import read_documents
from redbench.tasks.tabular import read_table

Judgments = dict[str, dict[str, int]]
Row = tuple[int, list[str]]  # a line's number, and its cells as in _ROW

_ROW = ("topic", "document", "grade")
_COLUMNS = spellings(
    topic="topic_id query_id qid",
    document="document_id corpus_id doc_id docid docno",
    grade="score relevance rel label",
)
_GRADE = re.compile(r"([+-]?[0-9]{1,9})(?:\.0*)?")
_GRADE_HEADING = re.compile("score|grade|rel|label|judg", re.IGNORECASE)
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def import_trec(source: ImportSource) -> Imported:
    """Import the judgments in PATH, or the topics in PATH with the judgments in --qrels."""
    left_out: list[str] = []
    judgments = read_judgments(source.qrels or source.path, left_out)
    has_topics = source.qrels not in (None, source.path) and not source.path.is_dir()
    cases, notes = judged_cases(judgments, source.path if has_topics else None)
    return Imported(cases=cases, notes=notes + left_out)


def judged_cases(
    judgments: Judgments, topics: Path | None
) -> tuple[list[dict[str, Any]], list[str]]:
    """Return a case for each judged query, and notes on what was read."""
    total = counted(sum(map(len, judgments.values())), "judgment")
    notes = [f"read {total} of {counted(len(judgments), 'query', 'queries')}"]
    if barren := sum(max(grades.values()) < 1 for grades in judgments.values()):
        notes.append(f"{barren:,} of them have no relevant document: they score 0, as in trec_eval")
    if topics is None:
        notes.append("no query text was given, so the suite can only score stored answers")
        return [{"id": t, "topic": t, "judgments": g} for t, g in judgments.items()], notes
    queries = _read_topics(topics)
    if lacking := [topic for topic in judgments if not queries.get(topic, "").strip()]:
        raise InputError(
            f"{shown(topics)}: no text for {len(lacking):,} of the judged queries,"
            f" such as {lacking[0]!r}; give the queries that belong to these judgments"
        )
    if unjudged := len(queries) - len(judgments):
        notes.append(f"left out {counted(unjudged, 'query', 'queries')} without judgments")
    return [{"id": t, "query": queries[t], "judgments": g} for t, g in judgments.items()], notes


def read_judgments(path: Path, notes: list[str]) -> Judgments:
    """Read `topic iteration document grade`, `query document grade`, or a table with a header."""
    judgments: Judgments = {}
    for number, (topic, document, given) in _headed_rows(path, notes) or _plain_rows(path):
        if not (topic and document):
            raise InputError(f"{shown(path)}:{number}: a query or document is blank; fill it in")
        if (grade := _GRADE.fullmatch(given)) is None:
            mend = "end each line with the document and its grade"
            raise InputError(f"{shown(path)}:{number}: grade: {given!r} is no whole number; {mend}")
        if judgments.setdefault(topic, {}).setdefault(document, int(grade[1])) != int(grade[1]):
            raise InputError(
                f"{shown(path)}:{number}: {document!r} has another grade above; keep one line"
            )
    if not judgments:
        raise InputError(f"{shown(path)}: no judgments; write `topic 0 document grade` lines")
    return judgments


def _headed_rows(path: Path, notes: list[str]) -> Iterator[Row] | None:
    """Return the rows of a table whose header names all three columns, in any order."""
    try:
        table = read_table(path, _COLUMNS, "grade")
    except OtherTask:
        return None
    if not table.rows or len(table.rows[0][1]) < len(_ROW):
        return None
    notes += table.notes
    rows = ((number, [cells[name].strip() for name in _ROW]) for number, cells in table.rows)
    return ((number, cells) for number, cells in rows if not cells[0].startswith("#"))


def _plain_rows(path: Path) -> Iterator[Row]:
    width = None
    for number, line in read_lines(path):
        if line.startswith("#"):
            continue
        fields = [_unquoted(field) for field in line.split("\t") if field.strip()]
        if len(fields) not in ((width,) if width else (3, 4)) or " " in fields[0] + fields[-1]:
            fields = list(map(_unquoted, line.split()))
        first, width = width is None, width or len(fields)
        if len(fields) != width or width not in (3, 4):
            raise InputError(
                f"{shown(path)}:{number}: found {counted(len(fields), 'column')}; write each line"
                " as `topic 0 document grade`, with spaces or tabs between"
            )
        if not (first and _GRADE_HEADING.search(fields[-1])):
            yield number, [fields[0], *fields[-2:]]


def _read_topics(path: Path) -> dict[str, str]:
    if ".jsonl" in path.suffixes:
        return {query["id"]: query["text"] for query in read_documents(path)}
    queries: dict[str, str] = {}
    for topic, query in _topic_pairs(path):
        if queries.setdefault(topic, query) != query:
            raise InputError(
                f"{shown(path)}: topic {topic!r} has two texts; is this a topics file?"
            )
    return queries


def _topic_pairs(path: Path) -> Iterator[tuple[str, str]]:
    if blocks := read_text(path).split("<top>")[1:]:
        for block in blocks:
            number = re.search(r"<num>\s*(?:Number:)?\s*([^\s<]+)", block)
            title = re.search(r"<title>\s*(?:Topic:)?([^<]*)", block)
            if not number or not title:
                raise InputError(f"{shown(path)}: a <top> lacks its <num> or <title>; add it")
            # Early topics are numbered 051, and judged as 51.
            yield re.sub(r"^0+(?=\d+$)", "", number[1]), " ".join(title[1].split())
        return
    for line_number, line in read_lines(path):
        fields = [field for field in line.split("\t") if field.strip()]
        if len(fields) != 2:  # a further column could be metadata that gives the answer away
            raise InputError(
                f"{shown(path)}:{line_number}: found {counted(len(fields), 'column')};"
                " write the id, a tab, then the query"
            )
        # Quotes around a whole query ask for a phrase, unless a spreadsheet put them there.
        is_cell = '""' in line or line.startswith('"')
        yield _unquoted(fields[0]), _unquoted(fields[1]) if is_cell else fields[1].strip()


def _unquoted(field: str) -> str:
    quoted = _QUOTED.fullmatch(field.strip())
    return (quoted[1].replace('""', '"') if quoted else field).strip()
