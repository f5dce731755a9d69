"""One trial's calls to an endpoint: made, retried and recorded, in process or for the gateway."""

import asyncio
from collections.abc import Mapping, Sequence
from operator import itemgetter
from time import perf_counter
from typing import TYPE_CHECKING, Any

import orjson
from attrs import Factory, define

from redbench.endpoint.call import Attempt, Call, Completion, Kind, new_token
from redbench.endpoint.clock import Span, Stopwatch
from redbench.endpoint.config import public_name
from redbench.endpoint.errors import EndpointFault, excerpt
from redbench.endpoint.reading import Reading

if TYPE_CHECKING:
    from redbench.endpoint.connection import Connection
    from redbench.endpoint.wire import Relay


@define(eq=False)
class _Flight:
    """A call that is not over yet."""

    kind: Kind
    body: dict[str, Any]
    asked_model: str | None
    hidden_retry: bool
    watch: Stopwatch
    reading: Reading = Factory(Reading)
    attempts: list[Attempt] = Factory(list)
    waited_s: float = 0.0
    waiting_since: float | None = None
    task: "asyncio.Task[Any] | None" = Factory(asyncio.current_task)


class Meter:
    def __init__(self, connection: "Connection") -> None:
        self.calls: list[Call] = []
        # The time in which some call waited for a retry and none was being served.
        self.waited_s = 0.0
        self._connection = connection
        # By request, its last fatal fault and when. Only a later reply to that request mends it.
        self._lost: dict[bytes, tuple[float, EndpointFault]] = {}
        self._flights: set[_Flight] = set()
        self._open: list[Span] = []  # of each attempt, as the trial felt it
        self._served: list[Span] = []  # the part of it that was the endpoint's
        self._waiting = 0
        self._held_since: float | None = None
        self._token: str | None = None
        self._admitted: set[str] = set()
        self._closed = False

    @property
    def fault(self) -> EndpointFault | None:
        """The last fatal fault of a request that is still unanswered."""
        return max(self._lost.values(), key=itemgetter(0))[1] if self._lost else None

    @property
    def late_s(self) -> float:
        """The time in which requests lay unsent or replies unread, and none was being served."""
        return max(0.0, _covered(self._open) - _covered(self._served))

    async def chat(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        schema: Mapping[str, Any] | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        seed: int | None = None,
        stream: bool = False,
    ) -> Completion:
        """Return the model's raw reply, or raise EndpointFault."""
        shape = {"name": "answer", "strict": True, "schema": schema}
        options = {
            "response_format": schema and {"type": "json_schema", "json_schema": shape},
            self._connection.token_limit_field: max_tokens,
            "temperature": temperature,
            "seed": seed,
            "stream": stream or None,
        }
        body = {name: value for name, value in options.items() if value is not None}
        call, reading = await self.send("chat", {"messages": messages, **body})
        text = "".join(reading.parts)
        if stream:  # an echoed key may have come in pieces
            text = self._connection.wire.redact(text.encode()).decode()
        return Completion(text, reading.finish_reason, call)

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Return one vector for each text, or raise EndpointFault."""
        if not texts:
            return []
        body = {"input": texts, "encoding_format": "float"}
        _, reading = await self.send("embedding", body)
        vectors = reading.vectors
        if len(vectors) != len(texts) or not all(map(_is_vector, vectors)):
            fault = EndpointFault("bad_reply", "did not send one vector for each text")
            self._note(body, fault)
            raise fault
        return vectors

    async def access(self, token: str | None = None) -> dict[str, Any]:
        """Return what a subject needs to reach the endpoint through the gateway.

        A given token, which is a worker's, leads here beside this meter's own.
        """
        gateway = await self._connection.gateway()
        if token is None:
            token = self._token = self._token or new_token()
        gateway.admit(token, self)
        self._admitted.add(token)
        endpoint = self._connection.endpoint
        optional = {"embedding_model": endpoint.embedding_model, "dimensions": endpoint.dimensions}
        given = {name: value for name, value in optional.items() if value is not None}
        return {"url": gateway.url, "model": endpoint.model, "api_key": token, **given}

    def close(self) -> None:
        """Revoke the tokens, and record the calls in flight as abandoned."""
        self._closed = True
        for token in self._admitted:
            self._connection.revoke(token, self)
        for flight in list(self._flights):
            self._abandon(flight)
            if flight.task:
                flight.task.cancel()

    async def send(
        self,
        kind: Kind,
        body: dict[str, Any],
        *,
        relay: "Relay | None" = None,
        hidden_retry: bool = False,
    ) -> tuple[Call, Reading]:
        """Make one call with its retries. Every metered call comes through here."""
        if self._closed:
            raise EndpointFault("abandoned", "was called after the trial had ended")
        wire = self._connection.wire
        named = body.get("model")
        sent = self._connection.complete(kind, body)
        asked = excerpt(public_name(str(named))) if named and named != sent["model"] else None
        payload = orjson.dumps(sent)
        flight = _Flight(kind, sent, asked, hidden_retry, wire.clock.start())
        self._flights.add(flight)
        self._tally_waits()
        try:
            while True:
                try:
                    await wire.attempt(kind, payload, flight.reading, flight.watch, relay)
                    flight.reading.check_prompt(sent)
                    break
                except EndpointFault as fault:
                    self._note(body, fault)
                    wait_s = fault.wait_s(len(flight.attempts), wire.endpoint.retries)
                    # What a subject has been sent of a stream cannot be taken back.
                    if wait_s is None or (relay and flight.reading.events):
                        self._record(flight, fault.code, fault.status)
                        raise
                    wall_s = round(flight.watch.to_now(), 6)
                    flight.attempts.append(Attempt(fault.code, wall_s, fault.status))
                finally:
                    wire.clock.stop(flight.watch)
                    self._open.append((flight.watch.began, perf_counter()))
                    self._served.append(self._open[-1])
                await self._wait(flight, wait_s)
                flight.watch, flight.reading = wire.clock.start(), Reading()
            self._served[-1] = flight.watch.span()  # only a whole reply has a known end
            if self._lost:
                self._answered(body, flight.watch.began)
            return self._record(flight, None, 200), flight.reading
        finally:
            if flight in self._flights:
                self._abandon(flight)

    def _note(self, body: dict[str, Any], fault: EndpointFault) -> None:
        if fault.fatal:
            self._lost[orjson.dumps(body)] = perf_counter(), fault

    def _answered(self, body: dict[str, Any], began: float) -> None:
        request = orjson.dumps(body)
        if request in self._lost and self._lost[request][0] < began:
            del self._lost[request]

    async def _wait(self, flight: _Flight, seconds: float) -> None:
        flight.waiting_since = perf_counter()
        self._waiting += 1
        self._tally_waits()
        try:
            await asyncio.sleep(seconds)
        finally:
            self._end_wait(flight)

    def _end_wait(self, flight: _Flight) -> None:
        if flight.waiting_since is not None:
            flight.waited_s += perf_counter() - flight.waiting_since
            flight.waiting_since = None
            self._waiting -= 1
            self._tally_waits()

    def _tally_waits(self) -> None:
        """Called whenever a call starts or stops waiting or being served."""
        if self._held_since is not None:
            self.waited_s += perf_counter() - self._held_since
        self._held_since = perf_counter() if 0 < self._waiting == len(self._flights) else None

    def _abandon(self, flight: _Flight) -> None:
        self._end_wait(flight)
        self._record(flight, "abandoned", None)

    def _record(self, flight: _Flight, fault: str | None, status: int | None) -> Call:
        reading, watch = flight.reading, flight.watch
        seed, temperature = flight.body.get("seed"), flight.body.get("temperature")
        call = Call(
            kind=flight.kind,
            model=public_name(flight.body["model"]),
            asked_model=flight.asked_model,
            wall_s=round(watch.to_now() if fault else watch.to_last_byte(), 6),
            waited_s=round(flight.waited_s, 6),
            lag_s=_rounded(watch.doubt()),
            first_token_s=_rounded(reading.first_token_s),
            first_answer_s=_rounded(reading.first_answer_s),
            input_tokens=reading.input_tokens,
            output_tokens=reading.output_tokens,
            cached_tokens=reading.cached_tokens,
            finish_reason=reading.finish_reason,
            status=status,
            fault=fault,
            attempts=tuple(flight.attempts),
            hidden_retry=flight.hidden_retry,
            blank=not (fault or reading.answered or reading.reasoned),
            seed=seed if type(seed) is int else None,
            temperature=float(temperature) if isinstance(temperature, int | float) else None,
        )
        if flight in self._flights:
            self._flights.remove(flight)
            self._tally_waits()
            self.calls.append(call)
        return call


def _covered(spans: list[Span]) -> float:
    """Return the time that the spans cover, overlaps counted once."""
    total = reached = 0.0
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total


def _rounded(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds, 6)


def _is_vector(value: Any) -> bool:
    return type(value) is list and set() < set(map(type, value)) <= {float, int}
