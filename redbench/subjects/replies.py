"""Reading what a subject sent: the limits on it, and words for what went wrong."""

import signal
from collections.abc import Iterable
from typing import Any

import orjson

from redbench.records.convert import MAX_NESTING
from redbench.subjects.supervisor import MAX_STREAM_BYTES
from redbench.tasks.bench import Event, Interrupt

MAX_ANSWER_BYTES = 32 * 2**20
MAX_EVENTS = 100_000
TAIL_BYTES = 8192
_TAIL_LINES = 3
_ORJSON_NESTING = 254

LARGE_ANSWER = f"the answer is over {MAX_ANSWER_BYTES >> 20} MiB"
LARGE_OUTPUT = f"printed over {MAX_STREAM_BYTES >> 20} MiB"


class Fault(Exception):
    """The subject's failure, in words that are not yet fit to be published."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code, self.message = code, message


def decode(data: bytes, what: str, secrets: Iterable[bytes] = ()) -> Any:
    for secret in secrets:
        data = data.replace(secret, b"<secret>")
    try:
        value = orjson.loads(data)
        if len(data) > 2 * MAX_NESTING and data.count(b"[") + data.count(b"{") > MAX_NESTING:
            padded = value
            for _ in range(_ORJSON_NESTING - MAX_NESTING):  # far quicker than walking it
                padded = [padded]
            orjson.dumps(padded)
    except orjson.JSONDecodeError as error:
        start = data[:TAIL_BYTES].decode(errors="replace").strip().partition("\n")[0]
        fault = f"is not JSON ({error.msg}); it starts: {start}" if start else "is empty"
        raise Fault("malformed", f"{what} {fault}") from None
    except orjson.JSONEncodeError:
        raise Fault("malformed", f"{what} is nested over {MAX_NESTING} levels deep") from None
    return value


class Progress:
    """The events of one request, and the interrupt that waits for one of them."""

    def __init__(self, interrupt: Interrupt | None = None, secrets: Iterable[bytes] = ()) -> None:
        self.events: list[Event] = []
        self.interrupted = False
        self._interrupt, self._secrets, self._bytes = interrupt, secrets, 0

    def add(self, at_s: float, data: bytes) -> int:
        """Keep an event. Return the signal that is due now, or 0."""
        self._bytes += len(data)
        if len(self.events) == MAX_EVENTS or self._bytes > MAX_STREAM_BYTES:
            limits = f"{MAX_EVENTS:,} progress events, or {MAX_STREAM_BYTES >> 20} MiB of them"
            raise Fault("flood", f"reported over {limits}")
        if not isinstance(fields := decode(data, "a progress event", self._secrets), dict):
            raise Fault("malformed", "a progress event is not a JSON object")
        self.events.append(event := Event(at_s, fields))
        if self._interrupt and not self.interrupted and self._interrupt.when(event):
            self.interrupted = True
            return self._interrupt.signal
        return 0


def timeout(timeout_s: float, output: bytes = b"") -> Fault:
    return Fault("timeout", f"no answer within {timeout_s:g} s{_tail(output)}")


def crash(code: int, output: bytes) -> Fault:
    how = f"exited with code {code}"
    if code < 0:
        how = f"was ended by signal {-code} ({(signal.strsignal(-code) or '').partition(':')[0]})"
    return Fault("crash", how + _tail(output))


def _tail(output: bytes) -> str:
    text = output[-TAIL_BYTES:].decode(errors="replace")
    if len(output) >= TAIL_BYTES:  # the first word may be the end of a secret
        text = "".join(text.split(maxsplit=1)[1:])
    lines = [line.strip() for line in text.splitlines() if line.strip(" \t^~")]
    return f"; its last output: {' | '.join(lines[-_TAIL_LINES:])}" if lines else ""
