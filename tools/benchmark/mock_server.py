"""A chat endpoint on 127.0.0.1 that answers after a delay, and knows how long it really took.

It is a bare protocol, so that it takes as little as it can of the processors that it shares.
"""

import asyncio
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from time import perf_counter
from urllib.request import urlopen

_LENGTH = re.compile(rb"(?i)content-length: *(\d+)")
_MESSAGE = {"role": "assistant", "content": "Paris"}
_COMPLETION = {
    "id": "1",
    "object": "chat.completion",
    "created": 0,
    "model": "mock",
    "choices": [{"index": 0, "message": _MESSAGE, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 280, "completion_tokens": 1, "total_tokens": 281},
}


def _response(document: object, status: str = "200 OK") -> bytes:
    body = json.dumps(document)
    head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


class _Connection(asyncio.Protocol):
    completion = _response(_COMPLETION)

    def __init__(self, delay_s: float, served: list[tuple[float, float]]) -> None:
        self._delay_s, self._served, self._buffer = delay_s, served, b""

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        head, whole, body = self._buffer.partition(b"\r\n\r\n")
        length = _LENGTH.search(head)
        if not whole or (length and len(body) < int(length[1])):
            return
        self._buffer = b""
        if head.startswith(b"GET /v1/models"):
            self._transport.write(_response({"data": [{"id": "mock"}]}))
        elif head.startswith(b"GET /v1/truth"):
            self._transport.write(_response(self._served))
            self._served.clear()
        elif head.startswith(b"GET"):
            self._transport.write(_response({}, "404 Not Found"))
        elif self._delay_s:
            asyncio.get_running_loop().call_later(self._delay_s, self._answer, perf_counter())
        else:
            self._transport.write(self.completion)

    def _answer(self, arrived: float) -> None:
        self._served.append((arrived, perf_counter()))
        self._transport.write(self.completion)


@contextmanager
def serving(delay_s: float = 0.0) -> Iterator[str]:
    """Yield the URL of a server in a process of its own."""
    argv = [sys.executable, __file__, str(delay_s)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def truth(url: str, calls: int) -> tuple[float, float]:
    """Return the median seconds for which the last calls were held, and the calls a second."""
    with urlopen(f"{url}/truth") as response:
        served = json.load(response)[-calls:]
    starts, ends = zip(*served, strict=True)
    return median(end - start for start, end in served), calls / (max(ends) - min(starts))


async def _serve(delay_s: float) -> None:
    served: list[tuple[float, float]] = []
    server = await asyncio.get_running_loop().create_server(
        lambda: _Connection(delay_s, served), "127.0.0.1", 0, backlog=1024
    )
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(float(sys.argv[1])))
