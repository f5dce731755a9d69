"""The `llm` subject: cut the text into chunks, ask a model about each, and merge the replies."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import orjson

from redbench.endpoint.call import Completion
from redbench.tasks.asking import bad_reply, estimated_tokens, reply_text
from redbench.tasks.extraction.chunks import split_text
from redbench.tasks.extraction.names import name_key, type_key
from redbench.tasks.extraction.params import LlmParams, RedstringParams

if TYPE_CHECKING:
    from redbench.endpoint.meter import Meter

Items = list[dict[str, str]]

_FIELDS = {"entities": ("name", "type"), "relations": ("source", "type", "target")}
_SHAPE = (
    'Reply with JSON alone: {"entities": [{"name": ..., "type": ...}],'
    ' "relations": [{"source": ..., "type": ..., "target": ...}]}.'
    " A source or target is the name of an entity in your list."
)
_REDSTRING_PROMPT_TOKENS = 1000  # a guess at its instructions, schema and carried-over names


async def extract(
    request: Mapping[str, Any], meter: "Meter", progress: Callable[..., None]
) -> dict[str, Any]:
    params = LlmParams(**request.get("params", {}))
    instructions, schema = _briefing(request, params)
    chunks = split_text(request["text"], params.chunk_size, params.shared)
    replies: dict[int, tuple[Items, Items]] = {}
    queue = enumerate(chunks)

    async def work() -> None:
        for index, chunk in queue:
            completion = await meter.chat(
                [{"role": "system", "content": instructions}, {"role": "user", "content": chunk}],
                schema=schema if params.schema else None,
                max_tokens=params.max_tokens,
                temperature=params.temperature,
                seed=params.seed,
                stream=params.stream,
            )
            replies[index] = _read(completion, f"chunk {index + 1} of {len(chunks)}")
            progress(entities=len(replies[index][0]))

    if (workers := min(params.concurrency, len(chunks))) < 2:
        await work()
    else:
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(workers):
                    group.create_task(work())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
    return _merge([replies[index] for index in range(len(chunks))])


def estimate(request: Mapping[str, Any]) -> list[tuple[int, int]]:
    params = LlmParams(**request.get("params", {}))
    return _calls(request["text"], params, estimated_tokens(_briefing(request, params)[0]))


def estimate_redstring(request: Mapping[str, Any]) -> list[tuple[int, int]]:
    """Its own chunker may cut elsewhere, and consolidation's calls depend on what is found."""
    params = RedstringParams(**request.get("params", {}))
    return _calls(request["text"], params, _REDSTRING_PROMPT_TOKENS)


def _calls(text: str, params: LlmParams | RedstringParams, prompt: int) -> list[tuple[int, int]]:
    chunks = split_text(text, params.chunk_size, params.shared)
    return [(prompt + estimated_tokens(chunk), params.max_tokens) for chunk in chunks]


def _briefing(request: Mapping[str, Any], params: LlmParams) -> tuple[str, dict[str, Any]]:
    """Return the system message and the reply's schema."""
    types = tuple(request.get("entity_types", ())), tuple(request.get("relation_types", ()))
    return _compose(params.prompt, params.max_items, *types)


@lru_cache(maxsize=64)
def _compose(prompt: str, most: int | None, *types: tuple[str, ...]) -> tuple[str, dict[str, Any]]:
    lines, lists = [prompt, _SHAPE], {}
    for (key, fields), allowed in zip(_FIELDS.items(), types, strict=True):
        item: dict[str, Any] = {field: {"type": "string"} for field in fields}
        if allowed:
            item["type"]["enum"] = list(allowed)
            lines.append(f"The types of {key} are: {', '.join(allowed)}.")
        limit = {"maxItems": most} if most else {}
        lists[key] = {"type": "array", "items": _strict(item), **limit}
    return "\n".join(lines), _strict(lists)


def _strict(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _read(completion: Completion, chunk: str) -> tuple[Items, Items]:
    """Return one reply's entities and relations, or fail the trial."""
    reply = f"the reply to {chunk}"
    text = reply_text(completion, reply, "raise max_tokens or lower chunk_size")
    try:
        document = orjson.loads(text)
        entities = _items(document["entities"], _FIELDS["entities"])
        return entities, _items(document.get("relations") or [], _FIELDS["relations"])
    except (ValueError, LookupError, TypeError):
        problem = f"{reply} is not the JSON that was asked for"
        raise bad_reply(completion, "malformed", problem) from None


def _items(listed: Any, fields: tuple[str, ...]) -> Items:
    if type(listed) is not list:
        raise TypeError
    return [{field: str.strip(item[field]) for field in fields} for item in listed]


def _merge(replies: Sequence[tuple[Items, Items]]) -> dict[str, Any]:
    """Drop repeats, blank names and relations to unlisted ends. The first spelling stays."""
    entities: dict[tuple[str, str], dict[str, str]] = {}
    for found, _ in replies:
        for entity in found:
            if name := name_key(entity["name"]):
                entities.setdefault((name, type_key(entity["type"])), entity)
    names = {name for name, _ in entities}
    relations: dict[tuple[str, str, str], dict[str, str]] = {}
    for _, found in replies:
        for link in found:
            source, target = name_key(link["source"]), name_key(link["target"])
            if source in names and target in names:
                relations.setdefault((source, type_key(link["type"]), target), link)
    return {
        "entities": list(entities.values()),
        "relations": list(relations.values()),
        "counts": {
            "chunks": len(replies),
            "raw_entities": sum(len(found) for found, _ in replies),
            "raw_relations": sum(len(found) for _, found in replies),
            "entities": len(entities),
            "relations": len(relations),
        },
    }
