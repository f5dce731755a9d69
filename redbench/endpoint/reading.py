"""Making sense of what a server sends: replies, streams of events and errors."""

import re
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

import orjson
from attrs import Factory, define

from redbench.endpoint.call import Kind
from redbench.endpoint.errors import EndpointFault, excerpt

_OVERFLOW = re.compile(
    r"context[ _](size|length|window)|(prompt|input).{0,30} too l(ong|arge)", re.I
)
# Ollama keeps half of its context or more. Its early versions left cached tokens out of the count.
_FEWEST_KEPT_TOKENS = 1000
_STATUS_CODES = {
    401: "unauthorized",
    402: "unpaid",
    403: "unauthorized",
    404: "not_found",
    405: "not_found",
    408: "stall",
    429: "rate_limited",
}


@define
class Reading:
    """What has come so far of one reply."""

    body: bytes = b""  # of a reply that was not streamed
    events: int = 0
    parts: list[str] = Factory(list)
    vectors: list[Any] = Factory(list)
    answered: bool = False  # text, a tool call or a refusal
    reasoned: bool = False
    from_ollama: bool = False
    finish_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    first_token_s: float | None = None
    first_answer_s: float | None = None

    def take(self, kind: Kind, data: bytes, *, streamed: bool = False) -> bool:
        """Add a whole reply or one event. Return whether it held anything but usage."""
        try:
            document = orjson.loads(data)
            if document.get("error"):
                raise EndpointFault("server_error", f"sent an error: {gist(data)}", status=200)
            self._count(kind, document)
            if kind == "embedding":
                items = sorted(document["data"], key=lambda item: item.get("index", 0))
                self.vectors = [item["embedding"] for item in items]
                self.answered = bool(self.vectors) and all(self.vectors)
                return True
            choices = (document.get("choices") or []) if streamed else document["choices"]
            for choice in choices:
                self._hear(choice, choice.get("delta" if streamed else "message") or {})
            return bool(choices) or not document.get("usage")
        except (ValueError, LookupError, TypeError, AttributeError):
            message = f"sent something other than a {kind} reply: {gist(data)}"
            raise EndpointFault("bad_reply", message, status=200) from None

    def check_prompt(self, request: dict[str, Any]) -> None:
        """Raise if Ollama dropped part of the prompt, which only its count of tokens shows."""
        if not self.from_ollama or (tokens := self.input_tokens or 0) < _FEWEST_KEPT_TOKENS:
            return
        if (words := _words(request)) > tokens:  # a word takes at least one token
            message = (
                f"cut the prompt short: it read {tokens:,} tokens of {words:,} words;"
                " raise OLLAMA_CONTEXT_LENGTH on the server, or send less"
            )
            raise EndpointFault("context_overflow", message, status=200)

    def _hear(self, choice: Any, message: Any) -> None:
        text = message.get("content") or ""
        if type(text) is list:
            text = "".join(part.get("text", "") for part in text)
        if text.strip() or any(map(message.get, ("tool_calls", "function_call", "refusal"))):
            self.answered = True
        if message.get("reasoning_content") or message.get("reasoning"):
            self.reasoned = True
        if not choice.get("index"):
            self.parts.append(text)
            if reason := choice.get("finish_reason"):
                self.finish_reason = excerpt(reason)

    def _count(self, kind: Kind, document: Any) -> None:
        if not (usage := document.get("usage")):
            return
        self.from_ollama = document.get("system_fingerprint") == "fp_ollama"
        # No prompt is empty, so a server that reports 0 did not count.
        self.input_tokens = _tokens(usage.get("prompt_tokens")) or None
        if self.input_tokens:
            output = _tokens(usage.get("completion_tokens"))
            self.output_tokens = 0 if kind == "embedding" else output
            prompt = usage.get("prompt_tokens_details") or {}
            self.cached_tokens = _tokens(prompt.get("cached_tokens"))
        if (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"):
            self.reasoned = True


def _words(request: dict[str, Any]) -> int:
    """Count a prompt's words, without earlier replies, whose reasoning a template may drop."""
    return sum(
        len(message["content"].split())
        for message in request.get("messages") or ()
        if message.get("role") != "assistant" and type(message.get("content")) is str
    )


def _tokens(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None


class Events:
    """Splits a stream of server-sent events, at their own line ends and no others."""

    def __init__(self) -> None:
        self._line: list[bytes] = []
        self._data: list[bytes] = []

    def feed(self, block: bytes) -> list[bytes]:
        """Return the data of each event that `block` completes."""
        *ends, rest = block.split(b"\n")
        events = []
        for end in ends:
            line = b"".join([*self._line, end]).rstrip(b"\r")
            self._line.clear()
            if line.startswith(b"data:"):
                self._data.append(line[5:].strip())
            elif not line:
                if data := b" ".join(self._data):
                    events.append(data)
                self._data.clear()
        self._line.append(rest)
        return events


def status_fault(status: int, body: bytes, retry_after: str | None = None) -> EndpointFault:
    """Return the fault that a status other than 200 stands for."""
    said = gist(body)
    if status in (400, 413, 422, 500) and _OVERFLOW.search(said):
        code = "context_overflow"  # llama-server answers 500 to an over-long embedding input
    elif status >= 500:
        code = "server_error"
    elif status >= 400:
        code = _STATUS_CODES.get(status, "rejected")
    else:
        code = "redirected"  # never followed: the key goes to the configured URL alone
    wait = _seconds(retry_after) if retry_after else None
    message = f"answered {status}: {said}"
    return EndpointFault(code, message, status=status, retry_after_s=wait, body=body)


def gist(body: bytes) -> str:
    """Return the gist of a body that may be a JSON error, a web page or anything else."""
    text = body[:20_000].decode(errors="replace")
    try:
        error = orjson.loads(body)["error"]
        text = str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError):
        if text.lstrip().startswith("<"):
            title = re.search(r"<title>([^<]*)", text, re.I)
            text = f"a web page titled {title[1]!r}" if title else "a web page"
    return excerpt(text) or "an empty body"


def _seconds(retry_after: str) -> float | None:
    try:
        if re.fullmatch(r"\d+(\.\d+)?", retry_after):
            return float(retry_after)
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time())
    except (ValueError, OverflowError):
        return None
