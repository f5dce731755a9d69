"""A scripted OpenAI-compatible server on 127.0.0.1, in a thread.

    with Loopback("Paris") as server:             # or a function from the request's body
        server.script(Fail(429, retry_after=0), Say("Lyon", delay_s=0.1))
        ... server.url, server.endpoint(), server.toml(), server.requests ...

Each chat or embedding call takes the next scripted step, and `reply` once there are none.
A step is a Say, Fail, Reset or Stall; text, or a dict sent as JSON text, is short for a Say.
Preflight's completion is answered "ready" and takes no step, unless `script_preflight` is set.
"""

import asyncio
import base64
import json
import socket
import struct
import threading
import zlib
from collections import deque

from aiohttp import web
from attrs import frozen

from redbench.endpoint.config import Endpoint

PREFLIGHT = "Reply with the one word: ready"


@frozen
class Say:
    text: str = "ready"
    delay_s: float = 0.0
    finish_reason: str = "stop"
    usage: tuple[int, int] | None = (10, 5)  # input and output tokens
    cached_tokens: int | None = None
    reasoning: str = ""
    gap_s: float = 0.0  # between the events of a stream
    cut: bool = False  # the stream stops before its finish reason


@frozen
class Fail:
    """Any status with any body."""

    status: int
    body: str = '{"error": {"message": "scripted fault"}}'
    retry_after: object = None
    content_type: str = "application/json"


@frozen
class Reset:
    """The connection is reset before a reply."""


@frozen
class Stall:
    """No reply ever comes."""


class Loopback:
    def __init__(self, reply="ready", *, models=("tiny", "embedder"), dimensions=4, props=None):
        self.reply = reply
        self.models = models  # names or whole entries; or a Fail
        self.dimensions = dimensions
        self.props = props  # what /props answers, as llama-server does
        self.script_preflight = False
        self.requests = []  # the body of each call
        self.keys = []  # the Authorization header of every request
        self.in_flight = 0
        self.most_in_flight = 0
        self._steps = deque()

    def script(self, *steps):
        self._steps.extend(steps)

    def endpoint(self, **settings):
        return Endpoint(**{"url": self.url, "model": "tiny", **settings})

    def toml(self, **settings):
        """The endpoint as an inline table, for redbench.toml."""
        fields = {"url": self.url, "model": "tiny", **settings}
        return "{ " + ", ".join(f"{key} = {json.dumps(v)}" for key, v in fields.items()) + " }"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """Die, as a server may in mid-run."""
        if not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _start(self):
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _handle(self, request):
        self.keys.append(request.headers.get("Authorization"))
        if request.path == "/v1/models":
            if isinstance(self.models, Fail):
                return _failure(self.models)
            entries = [{"id": m} if isinstance(m, str) else m for m in self.models]
            return web.json_response({"object": "list", "data": entries})
        if request.path == "/props" and self.props:
            return web.json_response(self.props)
        if request.path not in ("/v1/chat/completions", "/v1/embeddings"):
            return _failure(Fail(404, "no such page", content_type="text/plain"))
        body = json.loads(await request.content.read())
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            return await self._act(request, body, self._next_step(body))
        finally:
            self.in_flight -= 1

    def _next_step(self, body):
        asked = body.get("input") or [m.get("content") for m in body.get("messages", ())]
        if asked in ([PREFLIGHT], ["ready"]) and not self.script_preflight:
            return Say()
        self.requests.append(body)
        step = self._steps.popleft() if self._steps else Say() if "input" in body else self.reply
        step = step(body) if callable(step) else step
        step = json.dumps(step) if isinstance(step, dict) else step
        return Say(step) if isinstance(step, str) else step

    async def _act(self, request, body, step):
        if isinstance(step, Fail):
            return _failure(step)
        if isinstance(step, Reset):
            raw = request.transport.get_extra_info("socket")
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            request.transport.abort()
            return web.Response()
        await asyncio.sleep(3600 if isinstance(step, Stall) else step.delay_s)
        if "input" in body:
            return web.json_response({"data": self._embeddings(body), **_usage(step)})
        if body.get("stream"):
            return await _stream(request, body, step)
        message = {"role": "assistant", "content": step.text, "reasoning_content": step.reasoning}
        choice = {"index": 0, "message": message, "finish_reason": step.finish_reason}
        return web.json_response({"model": body["model"], "choices": [choice], **_usage(step)})

    def _embeddings(self, body):
        """Each vector counts the text's words by their hash, so that like texts lie close."""
        items = []
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        for index, text in enumerate(texts):
            vector = [0.0] * self.dimensions
            for word in str(text).lower().split():
                vector[zlib.crc32(word.encode()) % self.dimensions] += 1
            if body.get("encoding_format") == "base64":
                vector = base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
            items.append({"object": "embedding", "index": index, "embedding": vector})
        return items


def _failure(step):
    headers = {} if step.retry_after is None else {"Retry-After": str(step.retry_after)}
    return web.Response(
        status=step.status, text=step.body, content_type=step.content_type, headers=headers
    )


def _usage(step):
    if step.usage is None:
        return {}
    read, written = step.usage
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    if step.cached_tokens is not None:
        usage["prompt_tokens_details"] = {"cached_tokens": step.cached_tokens}
    return {"usage": usage}


async def _stream(request, body, step):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)

    async def send(event):
        await response.write(f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode())

    half = len(step.text) // 2
    deltas = [{"reasoning_content": step.reasoning}] if step.reasoning else []
    for delta in (*deltas, {"content": step.text[:half]}, {"content": step.text[half:]}):
        await send({"choices": [{"index": 0, "delta": delta}]})
        await asyncio.sleep(step.gap_s)
    if step.cut:
        request.transport.close()
        return response
    await send({"choices": [{"index": 0, "delta": {}, "finish_reason": step.finish_reason}]})
    if step.usage and body.get("stream_options", {}).get("include_usage"):
        await send({"choices": [], **_usage(step)})
    await response.write(b"data: [DONE]\n\n")
    return response
