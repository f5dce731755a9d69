"""The `redstring` subject: the published library, through its public API.

This file runs in redstring's own environment, where redbench is not installed.
"""

from collections.abc import Callable, Mapping
from typing import Any
from uuid import UUID

import redstring
from redstring.llm.adapters.langchain import LangChainLlmProvider

_TENANT = UUID(int=1)  # ids derive from it, so they repeat between trials


async def extract(request: Mapping[str, Any], progress: Callable[..., None]) -> dict[str, Any]:
    params, endpoint = request["params"], request["endpoint"]
    size, concurrency = params.get("chunk_size", 3000), params.get("concurrency", 1)
    provider = LangChainLlmProvider.openai_compatible(
        base_url=endpoint["url"],
        model=endpoint["model"],
        api_key=endpoint["api_key"],
        **{key: params[key] for key in ("max_tokens", "temperature", "thinking") if key in params},
    )
    store = redstring.InMemoryGraphStore()
    domain, partial = params.get("domain"), params.get("skip_failed_chunks", False)

    progress(phase="extraction")
    report = await redstring.build_graph(
        redstring.SourceDocument(id="document", text=request["text"]),
        provider=provider,
        store=store,
        tenant_id=_TENANT,
        domain=redstring.AUTO if domain == "auto" else domain,
        chunker=redstring.SlidingWindowChunker(size, params.get("overlap", min(200, size // 10))),
        concurrency=concurrency,
        skip_failed_chunks=partial,
        allow_partial=partial,
    )
    if report.failed_chunks and report.failed_chunks == report.total_chunks:
        raise RuntimeError("every chunk failed; turn skip_failed_chunks off to see why")
    progress(entities=report.entities)  # redstring stores nothing before its last chunk
    counts = {
        "chunks": report.total_chunks,
        "failed_chunks": report.failed_chunks,
        "unresolved_relations": report.unresolved_relationships,
    }

    if params.get("consolidate"):
        progress(phase="consolidation")
        merges = await redstring.Consolidator(store).resolve_many(
            await store.find_entities(_TENANT),
            adjudicator=redstring.Adjudicator(provider),
            concurrency=concurrency,
        )
        counts["merges"] = len(merges)

    progress(phase="reading")
    return {**await _read_graph(store), "counts": counts}


async def _read_graph(store: Any) -> dict[str, Any]:
    stored = await store.find_entities(_TENANT)
    # An entity that was merged away stays in the store, as an alias of another.
    canonical = await store.resolve_entity_ids([entity.id for entity in stored], _TENANT)
    kept = {entity.id: entity for entity in stored if canonical[entity.id] == entity.id}
    links = sorted(
        (str(link.source_entity_id), link.relationship_type, str(link.target_entity_id))
        for link in await store.get_relationships_for(list(kept), _TENANT)
    )
    return {
        "entities": [
            {
                "id": str(entity.id),
                "name": entity.name,
                "type": entity.entity_type,
                "description": entity.description,
            }
            for entity in kept.values()
        ],
        "relations": [dict(zip(("source", "type", "target"), link, strict=True)) for link in links],
    }
