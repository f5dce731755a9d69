"""What can go wrong in a call, and what each fault says of the endpoint."""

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

    @property
    def passing(self) -> bool:
        return self.code in _PASSING


def excerpt(text: str) -> str:
    """Return text on one line, with its middle left out if it is long."""
    line = " ".join(text.split())
    if len(line) <= SHOWN_CHARS:
        return line
    return f"{line[: SHOWN_CHARS * 2 // 3]} ... {line[-SHOWN_CHARS // 3 :]}"
