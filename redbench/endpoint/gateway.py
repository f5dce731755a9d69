"""A loopback server through which a subject in any language reaches its endpoint, metered."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

import orjson
from aiohttp import web
from attrs import Factory, define

from redbench.endpoint.call import Kind
from redbench.endpoint.config import Endpoint
from redbench.endpoint.errors import EndpointFault

if TYPE_CHECKING:
    from redbench.endpoint.meter import Meter

MAX_REQUEST_BYTES = 64 * 2**20
_KINDS: dict[str, Kind] = {"/v1/chat/completions": "chat", "/v1/embeddings": "embedding"}
_JSON = "application/json"


@define
class _Trial:
    meter: "Meter"
    unanswered: set[int] = Factory(set)  # hashes of the requests that failed or were given up


class Gateway:
    url: str

    def __init__(self, endpoint: Endpoint) -> None:
        self._models = [name for name in (endpoint.model, endpoint.embedding_model) if name]
        self._trials: dict[str, _Trial] = {}
        # A subject that hangs up cancels its call, so that the endpoint stops working on it.
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)

    async def start(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def close(self) -> None:
        for trial in list(self._trials.values()):
            trial.meter.close()
        await self._runner.cleanup()

    def admit(self, token: str, meter: "Meter") -> None:
        """Send the token's calls to `meter` from now on."""
        if token not in self._trials or self._trials[token].meter is not meter:
            self._trials[token] = _Trial(meter)

    def revoke(self, token: str, meter: "Meter") -> None:
        """End a token, unless it has passed on to another meter."""
        if token in self._trials and self._trials[token].meter is meter:
            del self._trials[token]

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        trial = self._trials.get(request.headers.get("Authorization", "").rpartition(" ")[2])
        if trial is None:
            mend = "use the api_key of the current request, which is new for each trial"
            return _error(401, f"this token belongs to no running trial; {mend}")
        if (request.method, request.path) == ("GET", "/v1/models"):
            models = [{"id": name, "object": "model"} for name in self._models]
            return web.json_response({"object": "list", "data": models})
        if request.method != "POST" or request.path not in _KINDS:
            # No slashes: a failure's message loses whatever looks like a path.
            return _error(404, "the gateway serves only chat completions, embeddings and models")
        try:
            payload = await request.clone(client_max_size=MAX_REQUEST_BYTES).read()
            body = orjson.loads(payload)
            orjson.dumps(body)  # refuses deeper nesting than `loads` does
            wants_usage = bool((body.get("stream_options") or {}).get("include_usage"))
        except web.HTTPRequestEntityTooLarge:
            return _error(413, f"the request is over {MAX_REQUEST_BYTES:,} bytes; send less")
        except (ValueError, TypeError, AttributeError):
            return _error(400, "expected a JSON object in the shape of OpenAI's API")
        return await _forward(request, trial, body, hash(payload), wants_usage)


async def _forward(
    request: web.BaseRequest, trial: _Trial, body: dict[str, Any], key: int, wants_usage: bool
) -> web.StreamResponse:
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})

    async def relay(event: bytes, substantial: bool = True) -> None:
        # A client that did not ask for usage may fail on an event without choices.
        with suppress(ConnectionError):  # it hung up, and this handler is about to be cancelled
            await stream.prepare(request)
            if substantial or wants_usage:
                await stream.write(b"data: %b\n\n" % event)

    # OpenAI's clients number their retries. Others show theirs by repeating a failed request.
    numbered = request.headers.get("X-Stainless-Retry-Count", "0") != "0"
    try:
        _, reading = await trial.meter.send(
            _KINDS[request.path],
            body,
            relay=relay,
            hidden_retry=numbered or key in trial.unanswered,
        )
    except BaseException as fault:
        trial.unanswered.add(key)
        if not isinstance(fault, EndpointFault):
            raise
        if not stream.prepared:
            return _passed_on(fault)
        await relay(_error_body(f"the endpoint {fault}"))
        if request.transport:
            request.transport.close()  # a stream that ended cleanly would pass for a whole one
        return stream
    trial.unanswered.discard(key)
    if reading.body:
        return web.Response(body=reading.body, content_type=_JSON)
    await relay(b"[DONE]")  # held back until now: a client may hang up as soon as it sees this
    return stream


def _passed_on(fault: EndpointFault) -> web.Response:
    status = fault.status or 0
    if status < 400:
        status = 400 if fault.code == "context_overflow" else 502
    is_json = fault.body.startswith(b"{")
    body = fault.body if is_json else _error_body(f"the endpoint {fault}")
    # The retries are spent. A client's own would add waits that count as the subject's time.
    return web.Response(
        status=status, body=body, content_type=_JSON, headers={"X-Should-Retry": "false"}
    )


def _error(status: int, message: str) -> web.Response:
    return web.Response(status=status, body=_error_body(message), content_type=_JSON)


def _error_body(message: str) -> bytes:
    return orjson.dumps({"error": {"message": f"redbench: {message}", "type": "gateway_error"}})
