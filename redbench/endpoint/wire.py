"""One attempt at a call: the request sent, and its reply read or its fault named.

This is aiohttp without httpx above it, which would double the CPU of every call.
"""

import os
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from redbench.endpoint.call import Kind
from redbench.endpoint.clock import Clock, Stopwatch, TimedRequest
from redbench.endpoint.config import Endpoint
from redbench.endpoint.errors import EndpointFault
from redbench.endpoint.reading import Events, Reading, status_fault
from redbench.records.version import __version__

MAX_BODY_BYTES = 256 * 2**20
_CONNECT_S = 10.0
_ROUTES: dict[Kind, str] = {"chat": "chat/completions", "embedding": "embeddings"}

# Is given each event of a stream, and whether it holds anything but usage.
Relay = Callable[[bytes, bool], Awaitable[None]]


class Wire:
    """The HTTP session of one endpoint, and the only holder of its key."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.clock = Clock()
        self._key = (endpoint.secret() or "").encode()
        # A local server's placeholder, such as "anything", may well be a word of an answer.
        self._key_is_a_word = len(self._key) < (20 if self._key.isalpha() else 8)
        self._host = re.compile(
            rb"(?<![\w.-])%b(?![\w-])" % re.escape(endpoint.host.encode()), re.I
        )
        self._urls = {kind: URL(f"{endpoint.base}/{route}") for kind, route in _ROUTES.items()}
        headers = {"User-Agent": f"redbench/{__version__}", "Content-Type": "application/json"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key.decode()}"
        self.session = aiohttp.ClientSession(
            # No limit, since a queue here would hide the concurrency that is being measured.
            connector=aiohttp.TCPConnector(limit=0, socket_factory=self.clock.open_socket),
            headers=headers,
            request_class=TimedRequest,
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=_proxy(endpoint),
            timeout=aiohttp.ClientTimeout(
                sock_connect=min(_CONNECT_S, endpoint.timeout_s), sock_read=endpoint.timeout_s
            ),
        )

    def redact(self, data: bytes, *, error: bool = False) -> bytes:
        """Return what the server sent without the key, and an error without the host's name."""
        if error:
            data = self._host.sub(b"<host>", data)
        if not self._key or (self._key_is_a_word and not error):
            return data
        escaped = self._key.replace(b"/", b"\\/")
        return data.replace(self._key, b"<secret>").replace(escaped, b"<secret>")

    async def attempt(
        self, kind: Kind, payload: bytes, reading: Reading, watch: Stopwatch, relay: Relay | None
    ) -> None:
        """Fill `reading`, or raise EndpointFault."""
        with self.naming_faults():
            request = self.session.post(self._urls[kind], data=payload, allow_redirects=False)
            async with request as response:
                if response.status != 200:
                    body = self.redact(await _read(response), error=True)
                    raise status_fault(response.status, body, response.headers.get("Retry-After"))
                if response.headers.get("Content-Type", "").startswith("text/event-stream"):
                    await self._follow(kind, response, reading, watch, relay)
                else:
                    reading.body = self.redact(await _read(response))
                    reading.take(kind, reading.body)

    async def _follow(
        self,
        kind: Kind,
        response: aiohttp.ClientResponse,
        reading: Reading,
        watch: Stopwatch,
        relay: Relay | None,
    ) -> None:
        events, size, done = Events(), 0, False
        try:
            while block := await response.content.readany():
                size = _bounded(size + len(block))
                arrived_s = watch.to_last_byte()
                for event in map(self.redact, events.feed(block)):
                    if done := done or event == b"[DONE]":
                        continue
                    substantial = reading.take(kind, event, streamed=True)
                    reading.events += 1
                    if reading.first_token_s is None and (reading.answered or reading.reasoned):
                        reading.first_token_s = arrived_s
                    if reading.first_answer_s is None and reading.answered:
                        reading.first_answer_s = arrived_s
                    if relay:
                        await relay(event, substantial)
        except aiohttp.ClientPayloadError:
            pass  # harmless once the reply is whole, and reported below if it is not
        if not done and reading.finish_reason is None:
            raise EndpointFault("cut_stream", "ended its stream before the reply", status=200)

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        """Turn aiohttp's errors, which name the host, into faults that do not."""
        try:
            yield
        except aiohttp.ConnectionTimeoutError:
            raise EndpointFault("unreachable", "could not be reached: timed out") from None
        except TimeoutError:
            silence = f"was silent for {self.endpoint.timeout_s:g} s, the endpoint's timeout_s"
            raise EndpointFault("stall", silence) from None
        except aiohttp.ClientConnectorCertificateError:
            raise EndpointFault("untrusted", "showed a certificate that is not trusted") from None
        except aiohttp.ClientConnectorError as error:
            raise EndpointFault("unreachable", f"could not be reached: {_why(error)}") from None
        except aiohttp.ClientResponseError:
            raise EndpointFault("bad_reply", "sent something other than HTTP") from None
        except aiohttp.ClientError:
            raise EndpointFault("reset", "dropped the connection before its reply") from None


async def _read(response: aiohttp.ClientResponse) -> bytes:
    blocks, size = [], 0
    while block := await response.content.readany():
        blocks.append(block)
        size = _bounded(size + len(block))
    return b"".join(blocks)


def _bounded(size: int) -> int:
    if size > MAX_BODY_BYTES:
        raise EndpointFault("flood", f"sent over {MAX_BODY_BYTES:,} bytes in one reply", status=200)
    return size


def _why(error: aiohttp.ClientConnectorError) -> str:
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its name is not known"
    return os.strerror(error.errno).lower() if error.errno else "the connection failed"


def _proxy(endpoint: Endpoint) -> str | None:
    """Looked up once: aiohttp's own lookup would take a thread for every call."""
    if endpoint.is_local or proxy_bypass(endpoint.host):
        return None
    return getproxies().get(urlsplit(endpoint.url).scheme)
