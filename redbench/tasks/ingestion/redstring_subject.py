"""The `redstring` subject: `index_documents` into the library's in-memory chunk store.

This file runs in redstring's own environment, where redbench is not installed.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from uuid import UUID

import redstring
from redstring.llm.adapters.langchain_embedding import LangChainEmbeddingProvider

_TENANT = UUID(int=1)  # ids derive from it, so they repeat between trials
_MODES = {"keyword": "lexical", "semantic": "semantic", "hybrid": "hybrid"}


class _OneTextACall(LangChainEmbeddingProvider):  # type: ignore[misc]
    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        embed = super().embed
        return [(await embed([text]))[0] for text in texts]


async def ingest(request: Mapping[str, Any], progress: Callable[..., None]) -> dict[str, Any]:
    params, endpoint = request["params"], request["endpoint"]
    model, dimensions = endpoint.get("embedding_model"), endpoint.get("dimensions")
    if not (model and dimensions):
        raise ValueError("the subject's endpoint needs embedding_model and dimensions; add them")
    size = params.get("chunk_size", 800)
    overlap = params.get("overlap", size // 10)
    provider = _OneTextACall if params.get("one_text_a_call") else LangChainEmbeddingProvider
    embeddings = provider.openai_compatible(
        base_url=endpoint["url"], model=model, dimension=dimensions, api_key=endpoint["api_key"]
    )
    store = redstring.InMemoryChunkStore(dimension=dimensions)
    with open(request["documents"], encoding="utf-8") as lines:
        documents = [redstring.SourceDocument(**json.loads(line)) for line in lines]

    progress(phase=request["phase"], ready="opened")
    report = await redstring.index_documents(
        documents,
        store=store,
        tenant_id=_TENANT,
        chunker=redstring.SlidingWindowChunker(size, overlap),
        embeddings=embeddings,
    )
    progress(phase="dump", ready="searchable")

    with open(request["dump"], "w", encoding="utf-8") as dump:
        for document in documents:
            chunks = await store.get_by_source(document.id, _TENANT)
            items = [{"kind": "document", "id": document.id, "text": _joined(chunks)}] + [
                {"kind": "chunk", "document": c.source_id, "text": c.text, "vector": c.embedding}
                for c in chunks
            ]
            dump.writelines(json.dumps(item) + "\n" for item in items if chunks)
    retriever = redstring.ChunkRetriever(embeddings=embeddings, chunks=store)

    async def search(query: str, mode: str) -> list[str]:
        found = await retriever.retrieve_chunks(
            query, _TENANT, k=request["top"], mode=redstring.RetrievalMode(_MODES[mode])
        )
        return [match.chunk.source_id for match in found.matches]

    return {
        "model": model,
        "dimensions": dimensions,
        "recipe": f"sliding window of {size} characters that share {overlap}",
        "features": list(_MODES),
        "work": {
            "store": report.documents_indexed,
            "chunk": report.chunks_written,
            "embed": report.embedded,
            "index": report.chunks_written,  # the store searches the chunks that were written
        },
        "queues": {},
        "probes": {
            mode: [await search(query, mode) for query in request["probes"][mode]]
            for mode in _MODES
        },
    }


def _joined(chunks: list[Any]) -> str:
    """The store keeps no whole document, so this is what can be read back from it."""
    text = ""
    for chunk in sorted(chunks, key=lambda chunk: chunk.start_char):
        text = text[: chunk.start_char] + chunk.text
    return text
