"""One metered call, as the journal keeps it."""

import secrets
from typing import Literal

from attrs import frozen

Kind = Literal["chat", "embedding"]


def new_token() -> str:
    """Return a key for the gateway, which tells by it whose call it is."""
    return f"redbench-{secrets.token_hex(16)}"


@frozen
class Attempt:
    """A failed attempt that redbench repeated."""

    fault: str
    wall_s: float
    status: int | None = None


@frozen(kw_only=True)
class Call:
    """Times are those of the last attempt. What the server did not report is None."""

    kind: Kind = "chat"
    model: str
    asked_model: str | None = None  # what the subject named instead, which was not sent
    wall_s: float  # from the request's first byte to the reply's last
    waited_s: float = 0.0  # between attempts
    lag_s: float | None = None  # set when this much of wall_s may be redbench's own lateness
    first_token_s: float | None = None  # of a stream, reasoning included
    first_answer_s: float | None = None
    input_tokens: int | None = None  # cached ones included
    output_tokens: int | None = None
    cached_tokens: int | None = None
    finish_reason: str | None = None
    status: int | None = 200  # None if no response came
    fault: str | None = None  # the EndpointFault's code, if the call gave no reply
    attempts: tuple[Attempt, ...] = ()  # the earlier ones
    hidden_retry: bool = False  # the subject's own client repeated a call
    blank: bool = False  # a reply with no text, reasoning or tool call
    seed: int | None = None
    temperature: float | None = None


@frozen
class Completion:
    text: str
    finish_reason: str | None
    call: Call
