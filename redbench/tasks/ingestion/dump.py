"""Reading a subject's dump against the corpus, one line at a time."""

import json
import math
import string
import struct
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.records.reading import read_lines
from redbench.tasks.ingestion.corpus import TOP, Corpus, fingerprint, item_digest
from redbench.tasks.ingestion.model import Flaw

# Chunkers trim, rejoin and split at punctuation, so a chunk is placed by its letters alone.
_NOT_LETTERS = (string.whitespace + string.punctuation).encode()
_UNIQUE_LETTERS = 64  # a longer run occurs once in a generated document
_STRANGER = "a document that is not in the corpus"


@frozen
class _Document:
    id: str
    text: str


@frozen
class _Chunk:
    document: str
    text: str


class Flaws(dict[str, Flaw]):
    def note(self, check: str, where: str) -> None:
        known = self.get(check, Flaw(0, where))
        self[check] = Flaw(known.count + 1, known.first)


def _letters(text: str) -> bytes:
    return text.encode(errors="surrogatepass").translate(None, _NOT_LETTERS).lower()


class _Cover:
    """Which letters of one document its chunks hold."""

    def __init__(self, text: str) -> None:
        self._letters = _letters(text)
        self._held = bytearray(len(self._letters))
        self._last = 0

    def place(self, piece: bytes) -> int:
        """Mark a chunk's letters as held. Return how often they occur in the document."""
        if len(piece) >= _UNIQUE_LETTERS:  # chunks mostly come in order
            start = self._letters.find(piece, self._last)
            start = self._letters.find(piece) if start < 0 else start
            starts = [start] if start >= 0 else []
            self._last = max(start, 0)
        else:
            starts, start = [], -1
            while (start := self._letters.find(piece, start + 1)) >= 0:
                starts.append(start)
        for start in starts:
            self._held[start : start + len(piece)] = b"\1" * len(piece)
        return len(starts)

    @property
    def whole(self) -> bool:
        return 0 not in self._held


class Contents:
    """The counts, flaws and fingerprints of one dump."""

    def __init__(self, corpus: Corpus, dimensions: int | None) -> None:
        self.flaws = Flaws()
        self.chunks = self.vectors = 0  # a doubled chunk counts once
        self._corpus, self._dimensions = corpus, dimensions
        self._digests: defaultdict[str, list[bytes]] = defaultdict(list)
        self._documents: Counter[str] = Counter()
        self._chunks: Counter[bytes] = Counter()
        self._covers: dict[str, _Cover] = {}
        self._previous = (b"", b"")  # the last long chunk's letters and vector

    def read(self, path: Path) -> None:
        if not path.is_file():
            raise InputError("dump: no file was written; write it to the request's `dump` path")
        for number, line in read_lines(path):
            where = f"dump:{number}"
            try:
                item = json.loads(line)  # unlike orjson, it reads NaN, which a check must name
            except (ValueError, RecursionError):
                raise InputError(f"{where}: not valid JSON; write one object a line") from None
            kind = item.get("kind") if isinstance(item, dict) else None
            if kind == "document":
                self._document(parse(_Document, item, where, ignore_unknown=True))
            elif kind == "chunk":
                chunk = parse(_Chunk, item, where, ignore_unknown=True)
                self._chunk(chunk, _numbers(item.get("vector"), where))
            else:
                raise InputError(f'{where}: kind: expected "document" or "chunk"')
        for key in self._corpus.texts:
            if key not in self._documents:
                self.flaws.note("documents.stored", key)
            if key not in self._covers or not self._covers[key].whole:
                self.flaws.note("chunks.cover", key)

    def probe(self, mode: str, results: Sequence[Sequence[str]]) -> None:
        queries = self._corpus.probes[mode]
        if len(results) != len(queries):
            found = f"{len(results)} lists of hits for {len(queries)} queries"
            raise InputError(f"answer: probes.{mode}: {found}; give one for each, in order")
        for number, (query, hits) in enumerate(zip(queries, results, strict=True)):
            sound = 0 < len(hits) <= TOP and all(hit in self._corpus.texts for hit in hits)
            if not sound or (mode == "keyword" and hits[0] != self._corpus.keyword_targets[number]):
                self.flaws.note(f"probes.{mode}", repr(query))
            self._digests[mode].append(item_digest(query, *hits))

    def fingerprints(self) -> dict[str, str]:
        return {name: fingerprint(digests) for name, digests in self._digests.items()}

    def _named(self, key: str) -> str:
        return key if key in self._corpus.texts else _STRANGER

    def _document(self, document: _Document) -> None:
        self._digests["documents"].append(item_digest(document.id, document.text))
        self._documents[document.id] += 1
        if self._documents[document.id] > 1:
            self.flaws.note("documents.unique", self._named(document.id))
        if self._corpus.texts.get(document.id) != document.text:
            self.flaws.note("documents.intact", self._named(document.id))

    def _chunk(self, chunk: _Chunk, vector: list[float] | None) -> None:
        key, where, piece = chunk.document, self._named(chunk.document), _letters(chunk.text)
        digest = item_digest(key, chunk.text)
        self._digests["chunks"].append(digest)
        self._chunks[digest] += 1
        if key in self._corpus.texts and key not in self._covers:
            self._covers[key] = _Cover(self._corpus.texts[key])
        occurrences = self._covers[key].place(piece) if key in self._covers else 0
        if not occurrences:
            self.flaws.note("chunks.intact", where)
        if self._chunks[digest] > max(occurrences, 1):
            self.flaws.note("chunks.unique", where)
        else:
            self.chunks += 1
        if vector is None:
            self.flaws.note("vectors.present", where)
            return
        self.vectors += 1
        bits = struct.pack(f"<{len(vector)}d", *vector)
        self._digests["vectors"].append(item_digest(digest, bits))
        if not all(map(math.isfinite, vector)):
            self.flaws.note("vectors.finite", where)
        if len(vector) != self._dimensions:
            self.flaws.note("vectors.width", where)
        if len(piece) >= _UNIQUE_LETTERS:
            if not any(vector) or (bits == self._previous[1] and piece != self._previous[0]):
                self.flaws.note("vectors.distinct", where)
            self._previous = piece, bits


def _numbers(vector: Any, where: str) -> list[float] | None:
    if vector is None:
        return None
    if type(vector) is not list or not set(map(type, vector)) <= {int, float, type(None)}:
        raise InputError(f"{where}: vector: expected a list of numbers")
    try:  # most JSON writers spell NaN and infinity as null
        return [math.nan if number is None else float(number) for number in vector]
    except OverflowError:
        raise InputError(f"{where}: vector: a number does not fit in 64 bits") from None
