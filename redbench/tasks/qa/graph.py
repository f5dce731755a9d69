"""The `graph-retrieval` subject: find a graph's entities by the nearness of their embeddings."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
from numpy.typing import NDArray

from redbench.records.convert import parse
from redbench.records.digest import digest_bytes
from redbench.tasks.asking import estimated_tokens
from redbench.tasks.bench import Failure, TrialFailed
from redbench.tasks.extraction.model import Answer as Extracted
from redbench.tasks.extraction.model import FoundEntity
from redbench.tasks.extraction.names import end_name, name_key, names_by_id, type_key
from redbench.tasks.qa.params import RetrievalParams

if TYPE_CHECKING:
    from redbench.endpoint.meter import Meter

Vectors = NDArray[np.float32]

# What an estimate assumes, since no graph exists yet.
CHARS_AN_ENTITY = 300  # of the document
TOKENS_AN_ENTITY = 15


class Graph:
    """An extracted graph as lines of text, with each entity and relation once."""

    def __init__(self, raw: Any) -> None:
        extracted = parse(Extracted, raw, "upstream", ignore_unknown=True)
        distinct: dict[tuple[str, str], FoundEntity] = {}
        for entity in extracted.entities:
            if key := name_key(entity.name):
                distinct.setdefault((key, type_key(entity.type)), entity)
        self.names = [entity.name for entity in distinct.values()]
        self.lines = [
            f"{e.name} ({e.type}): {e.description}" if e.description else f"{e.name} ({e.type})"
            for e in distinct.values()
        ]
        self._relations: dict[str, list[str]] = {}  # by the name at either end
        by_id = names_by_id(extracted)
        for link in extracted.relations:
            source, target = end_name(link.source, by_id), end_name(link.target, by_id)
            line = f"{source} -> {link.type} -> {target}"
            for end in (source, target):
                self._relations.setdefault(name_key(end), []).append(line)

    def context(self, chosen: Sequence[int]) -> str:
        """Return the chosen entities, then each relation that has one of them at an end."""
        links = (
            line for at in chosen for line in self._relations.get(name_key(self.names[at]), ())
        )
        return "\n".join([*(self.lines[at] for at in chosen), *dict.fromkeys(links)])


class Retriever:
    """One arm's subject. It embeds each graph once, in the first trial that needs it."""

    def __init__(self) -> None:
        self._indexes: dict[str, tuple[Graph, Vectors]] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def __call__(
        self, request: Mapping[str, Any], meter: "Meter", progress: Callable[..., None]
    ) -> dict[str, Any]:
        params = RetrievalParams(**request.get("params", {}))
        raw = request["upstream"]
        # The question goes first. If it failed after the index, that time would give no sample.
        progress(phase="query")
        query = _unit(await meter.embed([request["question"]]))[0]
        # No trial may use an index of the warm-up, which is neither timed nor billed.
        key = "warm-up" if request.get("warm_up") else digest_bytes(orjson.dumps(raw))
        if key not in self._indexes:
            lock, arrived = self._locks[key], perf_counter()
            queued = lock.locked()
            async with lock:
                if queued:  # behind another trial's work, which is not this one's latency
                    meter.waited_s += perf_counter() - arrived
                if key not in self._indexes:
                    progress(phase="index")
                    self._indexes[key] = await _index(Graph(raw), params.batch_size, meter, query)
                    progress(phase="query")
        graph, vectors = self._indexes[key]
        _require_length(len(query), {vectors.shape[1]})
        # Ties keep the graph's order, which cannot see the gold.
        nearness = np.einsum("ij,j->i", vectors, query)
        chosen = np.argsort(-nearness, kind="stable")[: params.top_k].tolist()
        return {"retrieved": [graph.names[at] for at in chosen], "context": graph.context(chosen)}


async def _index(graph: Graph, size: int, meter: "Meter", query: Vectors) -> tuple[Graph, Vectors]:
    vectors = np.empty((len(graph.lines), len(query)), np.float32)
    for start in range(0, len(graph.lines), size):
        batch = await meter.embed(graph.lines[start : start + size])
        _require_length(len(query), set(map(len, batch)))
        vectors[start : start + size] = _unit(batch)
    return graph, vectors


def _require_length(expected: int, lengths: set[int]) -> None:
    if lengths != {expected}:
        message = "the endpoint sent vectors of different lengths"
        raise TrialFailed(Failure("transport", "bad_reply", message))


def _unit(vectors: list[list[float]]) -> Vectors:
    matrix = np.array(vectors, np.float64)
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    unit: Vectors = (matrix / np.where(lengths, lengths, 1)).astype(np.float32)
    return unit


class Estimator:
    """One arm's estimate, which counts the index of each document's graph once."""

    def __init__(self) -> None:
        self._indexed: set[str] = set()

    def __call__(self, request: Mapping[str, Any]) -> list[tuple[int, int]]:
        calls = [(estimated_tokens(request["question"]), 0)]
        if (document := request.get("context", "")) not in self._indexed:
            self._indexed.add(document)
            size = RetrievalParams(**request.get("params", {})).batch_size
            entities = -(-len(document) // CHARS_AN_ENTITY)
            for start in range(0, entities, size):
                calls.append((min(size, entities - start) * TOKENS_AN_ENTITY, 0))
        return calls
