"""Reading a stored TREC run."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import compress, count, groupby
from math import isfinite, isnan
from operator import countOf, eq, neg
from pathlib import Path
from typing import Any

from redbench.records.errors import InputError
from redbench.records.reading import MAX_LINE_CHARS, open_text, shown
from redbench.records.text import counted

Columns = tuple[list[str], list[str], list[float]]  # topics, documents, scores

_BLOCK_CHARS = 2**16


class _Rankings(Mapping[str, Any]):
    """Each ranking is one string until it is asked for: millions of small ones fill the memory."""

    def __init__(self, joined: dict[str, str]) -> None:
        self._joined = joined

    def __getitem__(self, topic: str) -> dict[str, list[str]]:
        return {"results": joined.split("\n") if (joined := self._joined[topic]) else []}

    def __iter__(self) -> Iterator[str]:
        return iter(self._joined)

    def __len__(self) -> int:
        return len(self._joined)


def read_run(path: Path, cases: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return each case's ranking: by score, then by id, both descending. Ranks are ignored."""
    # Each stretch is ranked while its strings are at hand. Few runs give a topic more than one.
    joined = dict.fromkeys(cases, "")
    scored = {topic: array("d") for topic in cases}
    later: defaultdict[str, list[str]] = defaultdict(list)
    for topic, documents, scores in _stretches(path):
        if topic not in cases:
            joined[topic] = ""  # never scored, but the user is told how many there were
            continue
        if joined[topic]:
            later[topic].append("\n".join(documents))
        else:
            joined[topic] = _ranked(path, topic, documents, scores)
        scored[topic].fromlist(scores)
    if not any(joined.values()):
        raise InputError(
            f"{shown(path)}: none of its topics is a case of the suite; check the file"
        )
    for topic, pieces in later.items():
        documents = "\n".join([joined[topic], *pieces]).split("\n")
        joined[topic] = _ranked(path, topic, documents, scored[topic].tolist())
    return _Rankings(joined)


def _ranked(path: Path, topic: str, documents: list[str], scores: list[float]) -> str:
    """Return the documents one a line, best first. `scores` is put in that order too."""
    if len(set(documents)) < len(documents):
        twice = next(name for name, same in groupby(sorted(documents)) if len(list(same)) > 1)
        raise InputError(f"{shown(path)}: topic {topic} lists {twice!r} twice; keep one line")
    if (falling := sorted(scores, reverse=True)) != scores:
        documents = [name for _, name in sorted(zip(scores, documents, strict=True), reverse=True)]
        scores[:] = falling
    else:  # already in order but for its ties, which are few
        end = 0
        for start in compress(count(), map(eq, scores, scores[1:])):
            if start >= end:
                end = bisect_right(scores, -scores[start], start, key=neg)
                documents[start:end] = sorted(documents[start:end], reverse=True)
    return "\n".join(documents)


def _stretches(path: Path) -> Iterator[tuple[str, list[str], list[float]]]:
    """Yield the topic, documents and scores of each stretch of lines that share a topic."""
    current, names, values = "", list[str](), list[float]()
    for topics, documents, scores in _run_blocks(path):
        end = 0
        for topic, lines in groupby(topics):
            start, end = end, end + len(list(lines))
            if topic == current:
                names += documents[start:end]
                values += scores[start:end]
                continue
            if names:
                yield current, names, values
            current, names, values = topic, documents[start:end], scores[start:end]
    if names:
        yield current, names, values


def _run_blocks(path: Path) -> Iterator[Columns]:
    first_line = 1
    with open_text(path) as file:
        while block := file.read(_BLOCK_CHARS) + file.readline(MAX_LINE_CHARS):
            lines = block.count("\n")
            yield _regular_columns(block, lines) or _columns(block, shown(path), first_line)
            first_line += lines


def _regular_columns(block: str, lines: int) -> Columns | None:
    """Split a block in one go if each line has just six good fields: runs have millions."""
    if "\0" in block or ("#" in block and (block[0] == "#" or "\n#" in block)):
        return None
    fields = block.replace("\n", " \0 ").split()
    if len(fields) == 7 * lines and countOf(fields[6::7], "\0") == lines:
        with suppress(ValueError):
            scores = list(map(float, fields[4::7]))
            if isfinite(sum(scores)):
                return fields[0::7], fields[2::7], scores
    return None


def _columns(block: str, where: str, first_line: int) -> Columns:
    topics, documents, scores = [], [], []
    for number, line in enumerate(block.split("\n"), first_line):
        fields = line.split()
        if not fields or line.startswith("#"):
            continue
        if len(fields) > 6:  # words after the tag, or spaces in an id, which shift the score
            if len(cells := [cell.strip() for cell in line.split("\t") if cell.strip()]) >= 6:
                fields = cells
            elif not fields[3].isdecimal():
                mend = "put tabs between the columns if an id has spaces"
                raise InputError(f"{where}:{number}: the fourth column is no rank; {mend}")
        if len(fields) < 6:
            raise InputError(
                f"{where}:{number}: found {counted(len(fields), 'column')};"
                " write each line as `topic Q0 document rank score tag`"
            )
        try:
            if isnan(score := float(fields[4])):
                raise ValueError
        except ValueError:
            mend = "write it like 12.5"
            raise InputError(
                f"{where}:{number}: score: {fields[4]!r} is no number; {mend}"
            ) from None
        topics.append(fields[0])
        documents.append(fields[2])
        scores.append(score)
    return topics, documents, scores
