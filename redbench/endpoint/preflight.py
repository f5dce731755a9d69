"""The checks that an endpoint passes before anything is timed or spent."""

import asyncio
import ssl
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING, Any

import httpx
import orjson
from httpx_aiohttp import AiohttpTransport

from redbench.endpoint.call import Completion
from redbench.endpoint.errors import EndpointFault, excerpt
from redbench.endpoint.reading import gist, status_fault
from redbench.endpoint.wire import Wire
from redbench.records.errors import Refusal, choices

if TYPE_CHECKING:
    from redbench.endpoint.connection import Connection

_PROBE_S = 20.0
_QUESTION = [{"role": "user", "content": "Reply with the one word: ready"}]
_TIGHT, _ROOMY = 16, 4096  # token limits; the second is for a model that reasons before it answers
_MENDS = {
    "unreachable": "start the server, or correct url",
    "untrusted": "correct url, or name its authority's certificate in SSL_CERT_FILE",
    "unauthorized": "check the key that api_key_env names",
    "not_found": "check url, which usually ends in /v1",
    "bad_reply": "check url, which usually ends in /v1",
    "redirected": "give the URL that it redirects to",
    "stall": "check the server, or raise timeout_s",
}


async def preflight(connection: "Connection") -> dict[str, Any]:
    endpoint = connection.endpoint
    step = "for its models"
    try:
        listed = await _models(connection.wire)
        entries = [_entry(listed, name) for name in (endpoint.model, endpoint.embedding_model)]
        facts = await _facts(connection.wire, entries[0] or entries[1])
        connection.server = facts.get("server")
        if endpoint.model:
            step = f"for a completion by {endpoint.model}"
            await _check_completion(connection)
        if endpoint.embedding_model:
            step = f"for an embedding by {endpoint.embedding_model}"
            facts["dimensions"] = await _check_embedding(connection)
    except EndpointFault as fault:
        mend = f"; {_MENDS[fault.code]}" if fault.code in _MENDS else ""
        raise Refusal(f"endpoint {endpoint.url}: asked {step}, it {fault}{mend}") from None
    return facts


async def _probe(wire: Wire, url: str, **query: str) -> Any:
    """Return the JSON at a URL of the endpoint's."""
    # The session verifies certificates. A context that trusts nobody saves loading them twice.
    unused = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    transport = AiohttpTransport(verify=unused, client=wire.session)
    request = httpx.Request("GET", url, params=query)
    with wire.naming_faults():
        try:
            async with asyncio.timeout(min(_PROBE_S, wire.endpoint.timeout_s)):
                response = await transport.handle_async_request(request)
                body = await response.aread()
        except httpx.HTTPError as error:
            raise error.__cause__ or EndpointFault("bad_reply", "sent a broken reply") from None
    if response.status_code != 200:
        raise status_fault(response.status_code, wire.redact(body, error=True))
    body = wire.redact(body)
    try:
        return orjson.loads(body)
    except ValueError:
        raise EndpointFault("bad_reply", f"sent something other than JSON: {gist(body)}") from None


async def _models(wire: Wire) -> dict[str, Any]:
    """Return each listed model's entry under every name that it answers to."""
    for retried in count():
        try:
            document = await _probe(wire, f"{wire.endpoint.base}/models")
            break
        except EndpointFault as fault:
            # A server that is busy or loading gets its retries. One that is absent does not.
            wait_s = fault.wait_s(retried, wire.endpoint.retries)
            if wait_s is None or fault.status is None:
                raise
            await asyncio.sleep(wait_s)
    try:
        entries = document if type(document) is list else document["data"] or []
        return {
            # Ollama lists ":latest" and Gemini "models/"; both accept the name without.
            spelling: entry
            for entry in entries
            for name in (entry["id"], *(entry.get("aliases") or ()))
            for spelling in (name, name.removesuffix(":latest").removeprefix("models/"))
        }
    except (LookupError, TypeError, AttributeError):
        message = f"sent something other than a list of models: {excerpt(str(document))}"
        raise EndpointFault("bad_reply", message) from None


def _entry(listed: dict[str, Any], model: str | None) -> Any:
    if model and model not in listed:
        raise EndpointFault(
            "unlisted", f"did not list {model!r}; {excerpt(choices(model, listed))}"
        )
    return listed[model] if model else None


async def _facts(wire: Wire, entry: Any) -> dict[str, Any]:
    """Return what llama-server and vLLM tell of a model. Other servers tell nothing."""
    owner = entry.get("owned_by")
    props = None
    if owner == "llamacpp" or wire.endpoint.is_local:
        with suppress(EndpointFault):
            root = wire.endpoint.base.removesuffix("/v1")
            props = await _probe(wire, f"{root}/props", model=entry["id"])
    is_llama = owner == "llamacpp" or _at(props, "total_slots")
    model_path = _at(props, "model_path")
    facts = {
        "server": "llama.cpp" if is_llama else "vllm" if owner == "vllm" else None,
        "build": _at(props, "build_info"),
        "model_file": model_path and str(model_path).replace("\\", "/").rpartition("/")[2],
        "slots": _at(props, "total_slots"),
        "context": _at(props, "default_generation_settings", "n_ctx")
        or _at(entry, "meta", "n_ctx")
        or _at(entry, "max_model_len"),
    }
    return {name: fact for name, fact in facts.items() if fact and type(fact) in (str, int)}


def _at(document: Any, *path: str) -> Any:
    for key in path:
        document = document.get(key) if type(document) is dict else None
    return document


async def _check_completion(connection: "Connection") -> None:
    for limit in (_TIGHT, _ROOMY):
        try:
            completion = await _ask(connection, limit)
        except EndpointFault as fault:
            # OpenAI's reasoning models may answer 400 where others stop at the limit.
            if fault.code == "rejected" and "max_tokens" in fault.message and limit < _ROOMY:
                continue
            raise
        if completion.text.strip():
            return
        if completion.finish_reason != "length":
            break
    raise EndpointFault(
        "empty",
        f"sent an empty one (finish_reason: {completion.finish_reason});"
        " check the model and its chat template",
    )


async def _ask(connection: "Connection", limit: int) -> Completion:
    meter = connection.meter()
    try:
        return await meter.chat(_QUESTION, max_tokens=limit)
    except EndpointFault as fault:
        if fault.status != 400 or "max_completion_tokens" not in fault.message:
            raise
    connection.token_limit_field = "max_completion_tokens"  # OpenAI's reasoning models
    return await meter.chat(_QUESTION, max_tokens=limit)


async def _check_embedding(connection: "Connection") -> int:
    (vector,) = await connection.meter().embed(["ready"])
    expected = connection.endpoint.dimensions
    if expected not in (None, len(vector)):
        message = f"sent {len(vector)} dimensions, not {expected}; correct dimensions or the model"
        raise EndpointFault("wrong_width", message)
    if not any(vector):
        raise EndpointFault("empty", "sent only zeros; check the model")
    return len(vector)
