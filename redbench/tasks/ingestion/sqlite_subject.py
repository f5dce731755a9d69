"""The `sqlite` subject: a small, real pipeline with FTS5 and hashed trigram vectors.

It uses the standard library alone, so it can be copied as the start of another subject.
"""

import heapq
import json
import math
import operator
import os
import sqlite3
import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import cache
from typing import Any

_SCHEMA = """
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE IF NOT EXISTS documents (id TEXT PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS chunks (
    id INTEGER PRIMARY KEY, document TEXT NOT NULL, start INTEGER, text TEXT, vector BLOB
);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, content = chunks, content_rowid = id);
COMMIT;
"""
_FUSION_OFFSET = 60  # the usual constant of reciprocal rank fusion

Hit = tuple[str, int]  # a chunk's document and start


def ingest(request: Mapping[str, Any], progress: Callable[..., None]) -> dict[str, Any]:
    """Every phase is the same: add the documents that the store lacks, then show what it holds."""
    with closing(Pipeline(request["store"], request["params"])) as pipeline:
        progress(phase=request["phase"], ready="opened", stored=0)
        with open(request["documents"], encoding="utf-8") as lines:
            for admitted, line in enumerate(lines, 1):
                pipeline.admit(**json.loads(line))
                if admitted == request.get("interrupt_at"):
                    progress(admitted=admitted)
                if pipeline.pending == pipeline.batch_size:
                    progress(stored=pipeline.commit())
        if pipeline.pending:
            progress(stored=pipeline.commit())
        progress(phase="dump", ready="searchable")
        with open(request["dump"], "w", encoding="utf-8") as dump:
            dump.writelines(json.dumps(item) + "\n" for item in pipeline.contents())
        return pipeline.report(request["probes"], request["top"])


@cache
def _slots(word: str, dimensions: int) -> list[int]:
    padded = f"<{word}>".encode()
    return [zlib.crc32(padded[at : at + 3]) % dimensions for at in range(len(padded) - 2)]


class Pipeline:
    def __init__(self, store: str, params: Mapping[str, Any]) -> None:
        self.size = params.get("chunk_size", 800)
        self.overlap = params.get("overlap", self.size // 10)
        self.batch_size = params.get("batch_size", 2)
        self.dimensions = params.get("dimensions", 64)
        self.keywords, self.vectors = params.get("keywords", True), params.get("vectors", True)
        self.work = dict.fromkeys(("store", "chunk", "embed", "index"), 0)
        self.pending = self.peak = 0  # documents in the open transaction
        self.db = sqlite3.connect(os.path.join(store, "index.db"))
        self.db.executescript(_SCHEMA)

    def admit(self, id: str, text: str) -> None:
        """A document shares a transaction with its chunks, so it is there whole or not at all."""
        if not self.db.execute(
            "INSERT OR IGNORE INTO documents VALUES (?, ?)", (id, text)
        ).rowcount:
            return
        self.work["store"] += 1
        self.pending += 1
        self.peak = max(self.peak, self.pending)
        for start in range(0, max(len(text) - self.overlap, 1), self.size - self.overlap):
            piece, vector = text[start : start + self.size], None
            self.work["chunk"] += 1
            if self.vectors:
                vector = self.embed(piece).tobytes()
                self.work["embed"] += 1
            row = self.db.execute(
                "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?)", (id, start, piece, vector)
            ).lastrowid
            if self.keywords:
                self.db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (row, piece))
                self.work["index"] += 1

    def commit(self) -> int:
        """Return how many documents this process has stored."""
        self.db.commit()
        self.pending = 0
        return self.work["store"]

    def embed(self, text: str) -> "array[float]":
        counts = [0] * self.dimensions
        for word in text.lower().replace(".", " ").split():
            for slot in _slots(word, self.dimensions):
                counts[slot] += 1
        length = math.sqrt(sum(count * count for count in counts)) or 1
        return array("f", [count / length for count in counts])

    def keyword(self, query: str, top: int) -> list[Hit]:
        terms = " OR ".join('"{}"'.format(word.replace('"', '""')) for word in query.split())
        return self.db.execute(
            "SELECT document, start FROM words JOIN chunks ON chunks.id = words.rowid"
            " WHERE words MATCH ? ORDER BY rank, document, start LIMIT ?",
            (terms, top),
        ).fetchall()

    def semantic(self, query: str, top: int) -> list[Hit]:
        wanted = self.embed(query)
        rows = self.db.execute("SELECT vector, document, start FROM chunks")
        scored = (
            (-math.fsum(map(operator.mul, wanted, array("f", vector))), document, start)
            for vector, document, start in rows
        )
        return [(document, start) for _, document, start in heapq.nsmallest(top, scored)]

    def hybrid(self, query: str, top: int) -> list[Hit]:
        scores: dict[Hit, float] = defaultdict(float)
        for search in (self.keyword, self.semantic):
            for rank, hit in enumerate(search(query, top), 1):
                scores[hit] += 1 / (_FUSION_OFFSET + rank)
        return sorted(scores, key=lambda hit: (-scores[hit], hit))[:top]

    def contents(self) -> Iterator[dict[str, Any]]:
        for key, text in self.db.execute("SELECT id, text FROM documents"):
            yield {"kind": "document", "id": key, "text": text}
        for key, text, vector in self.db.execute("SELECT document, text, vector FROM chunks"):
            numbers = vector and array("f", vector).tolist()
            yield {"kind": "chunk", "document": key, "text": text, "vector": numbers}

    def report(self, probes: Mapping[str, list[str]], top: int) -> dict[str, Any]:
        modes = ["keyword"] * self.keywords + ["semantic"] * self.vectors
        modes += ["hybrid"] * (len(modes) == 2)
        return {
            "model": "hashed-trigrams" if self.vectors else None,
            "dimensions": self.dimensions if self.vectors else None,
            "recipe": f"chunks of {self.size} characters that share {self.overlap}",
            "features": modes,
            "work": self.work,
            # A full batch is committed before the next document is read, so none is dropped.
            "queues": {"batch": {"pending": self.pending, "dropped": 0, "peak": self.peak}},
            "probes": {
                mode: [
                    [key for key, _ in getattr(self, mode)(query, top)] for query in probes[mode]
                ]
                for mode in modes
            },
        }

    def close(self) -> None:
        self.db.close()
