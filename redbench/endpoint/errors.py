"""What can go wrong in a call, and what each fault says of the endpoint."""

import random

FIRST_WAIT_S = 0.5  # doubled after each attempt, unless the server names its own
MAX_WAIT_S = 120.0  # a server that asks for more is not tried again

# Another attempt may succeed.
_PASSING = frozenset(
    {"unreachable", "reset", "stall", "cut_stream", "rate_limited", "server_error", "bad_reply"}
)
# The request is to blame, and the endpoint is well.
_OF_THE_REQUEST = frozenset({"context_overflow", "rejected", "flood", "abandoned"})

SHOWN_CHARS = 300


class EndpointFault(Exception):
    """A call that gave no reply. The message holds neither the key nor the URL."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        status: int | None = None,
        retry_after_s: float | None = None,
        body: bytes = b"",
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.status = status
        self.retry_after_s = retry_after_s
        self.body = body  # the server's own error, which the gateway passes on

    def __str__(self) -> str:
        return self.message

    @property
    def fatal(self) -> bool:
        """Whether the endpoint looks dead or unusable, as against a fault of one request."""
        return self.code not in _OF_THE_REQUEST

    def wait_s(self, retried: int, retries: int) -> float | None:
        """Return how long to wait before another attempt, or None if there is to be none."""
        if self.code not in _PASSING or retried >= retries:
            return None
        if self.retry_after_s is not None:
            return self.retry_after_s if self.retry_after_s <= MAX_WAIT_S else None
        return min(MAX_WAIT_S, FIRST_WAIT_S * 2.0**retried) * random.uniform(0.75, 1)


def excerpt(text: str) -> str:
    """Return text on one line, with its middle left out if it is long."""
    line = " ".join(text.split())
    if len(line) <= SHOWN_CHARS:
        return line
    return f"{line[: SHOWN_CHARS * 2 // 3]} ... {line[-SHOWN_CHARS // 3 :]}"
