"""Reading a stored TREC run."""

from array import array
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from math import isfinite, isnan
from operator import countOf, gt, itemgetter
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
        return {"results": self._joined[topic].split()}

    def __iter__(self) -> Iterator[str]:
        return iter(self._joined)

    def __len__(self) -> int:
        return len(self._joined)


def read_run(path: Path, cases: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return each case's ranking: by score, then by id, both descending. Ranks are ignored."""
    rows: dict[str, tuple[list[str], array[float]]] = {topic: ([], array("d")) for topic in cases}
    for topics, documents, scores in _run_blocks(path):
        end = 0
        for topic, lines in groupby(topics):
            start, end = end, end + len(list(lines))
            if topic in rows:
                rows[topic][0].append(" ".join(documents[start:end]))
                rows[topic][1].fromlist(scores[start:end])
    if not any(pieces for pieces, _ in rows.values()):
        raise InputError(
            f"{shown(path)}: none of its topics is a case of the suite; check the file"
        )
    return _Rankings({topic: _ranked(path, topic, *rows.pop(topic)) for topic in cases})


def _ranked(path: Path, topic: str, pieces: list[str], packed: "array[float]") -> str:
    joined, scores = " ".join(pieces), packed.tolist()
    documents = joined.split()
    if len(set(documents)) < len(documents):
        twice = next(name for name, same in groupby(sorted(documents)) if len(list(same)) > 1)
        raise InputError(f"{shown(path)}: topic {topic} lists {twice!r} twice; keep one line")
    if all(map(gt, scores, scores[1:])):
        return joined
    return " ".join(map(itemgetter(1), sorted(zip(scores, documents, strict=True), reverse=True)))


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
