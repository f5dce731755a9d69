import asyncio
import json
import time
from email.utils import formatdate
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import Fail, Reset, Say, Stall

from redbench.endpoint import clock, wire
from redbench.endpoint.call import Call
from redbench.endpoint.errors import EndpointFault
from redbench.endpoint.reading import Events, Reading, status_fault
from redbench.records.convert import dump, parse

ASK = [{"role": "user", "content": "The capital of France?"}]
PAGE = "<html><head><title>Bad Gateway</title></head></html>"
OVERFLOW = '{"error": {"message": "the request exceeds the available context size"}}'


def chat(**options):
    return lambda meter: meter.chat(ASK, **options)


@pytest.mark.parametrize("stream", [False, True])
def test_a_call_is_recorded_as_it_was_sent_and_answered(server, metered, stream):
    server.script(Say("Par\u2028is", delay_s=0.02, usage=(12, 3), cached_tokens=8))
    meter, completion = metered(chat(stream=stream, seed=7, temperature=0, max_tokens=9))
    (call,) = meter.calls
    assert (completion.text, completion.finish_reason) == ("Par\u2028is", "stop")
    assert (call.input_tokens, call.output_tokens, call.cached_tokens) == (12, 3, 8)
    assert (call.model, call.seed, call.temperature, call.status) == ("tiny", 7, 0.0, 200)
    assert call.wall_s >= 0.019
    assert (call.first_token_s is not None) == stream
    assert server.requests[0]["max_tokens"] == 9
    assert parse(Call, dump(call), "journal") == call


def test_a_model_named_by_its_path_is_recorded_without_it(server, metered):
    first, second = "/srv/a/tiny.gguf", "/srv/b/tiny.gguf"
    name = metered(chat(), model=first)[0].calls[0].model
    assert server.requests[0]["model"] == first and name.startswith("tiny.gguf@")
    assert server.endpoint(model=first).described()["model"] == name
    assert server.endpoint(model=second).described()["model"] != name


def test_the_runs_seed_and_temperature_replace_the_subjects(server, metered):
    meter, _ = metered(chat(seed=1, temperature=1.0), forced={"seed": 0, "temperature": 0.0})
    assert (server.requests[0]["seed"], server.requests[0]["temperature"]) == (0, 0.0)
    assert (meter.calls[0].seed, meter.calls[0].temperature) == (0, 0.0)


@pytest.mark.parametrize("usage", [None, (0, 0)])
def test_unreported_usage_is_not_zero(server, metered, usage):
    server.script(Say(usage=usage))
    (call,) = metered(chat())[0].calls
    assert (call.input_tokens, call.output_tokens, call.cached_tokens) == (None, None, None)


def test_reasoning_is_the_first_token_but_not_the_first_answer(server, metered):
    server.script(Say("Paris", reasoning="Hmm.", gap_s=0.1))
    _, completion = metered(chat(stream=True))
    assert completion.text == "Paris"
    assert completion.call.first_token_s < completion.call.first_answer_s < completion.call.wall_s


def test_only_a_reply_with_nothing_in_it_is_blank(server, metered):
    server.script(" \n", Say("", reasoning="Hmm", finish_reason="length"), "Paris")

    async def three(meter):
        return [(await meter.chat(ASK)).call.blank for _ in range(3)]

    assert metered(three)[1] == [True, False, False]


def test_embeddings_come_in_the_order_of_their_texts(server, metered):
    data = [{"index": 1, "embedding": [0, 1.5]}, {"index": 0, "embedding": [2.5, 0]}]
    server.script(Fail(200, json.dumps({"data": data, "usage": {"prompt_tokens": 4}})))
    meter, vectors = metered(lambda meter: meter.embed(["a", "b"]), embedding_model="embedder")
    (call,) = meter.calls
    assert vectors == [[2.5, 0], [0, 1.5]]
    assert (call.kind, call.model) == ("embedding", "embedder")
    assert (call.input_tokens, call.output_tokens) == (4, 0)


@pytest.mark.parametrize("vectors", [[[1.0]], [[1.0], [None]], [[1.0], []]])
def test_a_missing_or_broken_vector_is_a_fault(server, metered, vectors):
    server.script(Fail(200, json.dumps({"data": [{"embedding": vector} for vector in vectors]})))
    meter, fault = metered(lambda meter: meter.embed(["a", "b"]), embedding_model="embedder")
    assert fault.code == meter.fault.code == "bad_reply"


PASSING = [
    (Fail(429), "rate_limited", "answered 429: scripted fault"),
    (Fail(500), "server_error", "answered 500"),
    (Fail(503, ""), "server_error", "answered 503: an empty body"),
    (Fail(502, PAGE, content_type="text/html"), "server_error", "a web page titled 'Bad Gateway'"),
    (Fail(200, PAGE, content_type="text/html"), "bad_reply", "a web page titled 'Bad Gateway'"),
    (Fail(200, '{"error": "overloaded"}'), "server_error", "sent an error: overloaded"),
    (Fail(200, '{"detail": "hello"}'), "bad_reply", "hello"),
    (Reset(), "reset", "dropped the connection"),
    (Stall(), "stall", "was silent for 0.3 s"),
    (Say("Lyon", cut=True), "cut_stream", "ended its stream"),
    (Fail(200, 'data: {"choices": []}\n\n', content_type="text/event-stream"), "cut_stream", ""),
]


@pytest.mark.parametrize(("step", "code", "said"), PASSING)
def test_a_transport_fault_is_retried_a_bounded_number_of_times(server, metered, step, code, said):
    server.script(step, "Paris", step, step)

    async def twice(meter):
        assert (await meter.chat(ASK, stream=True)).text == "Paris"
        assert meter.fault is None
        await meter.chat(ASK, stream=True)

    meter, fault = metered(twice, retries=1, timeout_s=0.3 if code == "stall" else 10)
    recovered, failed = meter.calls
    assert (recovered.fault, [attempt.fault for attempt in recovered.attempts]) == (None, [code])
    assert (failed.fault, len(failed.attempts), len(server.requests)) == (code, 1, 4)
    assert meter.fault is fault and fault.fatal and said in fault.message


@pytest.mark.parametrize(
    ("step", "code", "fatal"),
    [
        (Fail(400, OVERFLOW), "context_overflow", False),
        (Fail(400), "rejected", False),
        (Fail(401), "unauthorized", True),
        (Fail(404), "not_found", True),
        (Fail(307), "redirected", True),
        (Fail(429, retry_after=86400), "rate_limited", True),
    ],
)
def test_what_a_retry_cannot_mend_is_tried_once(server, metered, step, code, fatal):
    server.script(step)
    meter, fault = metered(chat())
    assert (fault.code, fault.fatal, len(server.requests)) == (code, fatal, 1)
    assert (meter.fault is not None) == fatal
    assert meter.calls[0].status == step.status


def test_a_dead_server_is_a_fault_that_names_no_address(server, metered):
    server.stop()
    meter, fault = metered(chat())
    assert str(fault) == "could not be reached: connection refused"
    assert (meter.calls[0].status, len(meter.calls[0].attempts)) == (None, 3)


def test_an_endless_reply_is_cut_off(server, metered, monkeypatch):
    monkeypatch.setattr(wire, "MAX_BODY_BYTES", 1000)
    server.script("x" * 1001)
    assert metered(chat())[1].code == "flood"


def test_retry_after_is_honoured_and_overlapping_waits_count_once(server, metered):
    server.script(*[Fail(429, retry_after=0.5)] * 3)
    meter, _ = metered(lambda meter: asyncio.gather(*(meter.chat(ASK) for _ in range(3))))
    assert all(call.wall_s < 0.49 < call.waited_s for call in meter.calls)
    assert 0.2 < meter.waited_s <= max(call.waited_s for call in meter.calls)


def test_retry_after_may_be_a_date():
    assert 28 < status_fault(429, b"", formatdate(time.time() + 30, usegmt=True)).retry_after_s < 31
    assert status_fault(429, b"", "soon").retry_after_s is None


def test_a_wait_behind_another_call_does_not_shorten_the_trial(server, metered):
    server.script(Say(delay_s=0.5), Fail(429, retry_after=0.02))
    meter, _ = metered(lambda meter: asyncio.gather(meter.chat(ASK), meter.chat(ASK)))
    assert (meter.waited_s, sum(len(call.attempts) for call in meter.calls)) == (0, 1)


def test_a_call_that_was_already_in_flight_does_not_clear_a_fault(server, metered):
    server.script(Say(delay_s=0.3), Fail(500))

    async def both(meter):
        await asyncio.gather(meter.chat(ASK), meter.chat(ASK), return_exceptions=True)
        assert meter.fault.code == "server_error"
        await meter.chat(ASK)

    meter, error = metered(both, retries=0)
    assert (meter.fault, error) == (None, None)


def test_a_reply_to_another_request_does_not_clear_a_fault(server, metered):
    server.script(Fail(500))

    async def swallow(meter):
        with pytest.raises(EndpointFault):
            await meter.chat(ASK)
        await meter.chat([{"role": "user", "content": "The next chunk."}])

    meter, error = metered(swallow, retries=0)
    assert (meter.fault.code, error) == ("server_error", None)


def test_time_spent_on_a_failed_attempt_is_not_redbenchs_lateness(server, metered):
    server.script(Stall())
    meter, _ = metered(chat(), timeout_s=0.5)
    assert meter.late_s < 0.4 < meter.calls[0].attempts[0].wall_s


def test_closing_abandons_calls_and_refuses_more(server, metered):
    server.script(Stall())

    async def close_early(meter):
        call = asyncio.create_task(meter.chat(ASK))
        while not server.requests:
            await asyncio.sleep(0.002)
        meter.close()
        assert [call.fault for call in meter.calls] == ["abandoned"]
        await asyncio.wait([call])
        assert call.cancelled()
        await meter.chat(ASK)

    meter, fault = metered(close_early)
    assert (fault.code, len(meter.calls), len(server.requests)) == ("abandoned", 1, 1)


@pytest.mark.parametrize("stream", [False, True])
def test_an_echoed_key_goes_no_further(server, metered, key, stream):
    escaped = json.dumps({"error": {"message": f"bad key {key}"}}).replace("/", "\\/")
    server.script(key, Fail(401, escaped))

    async def twice(meter):
        assert (await meter.chat(ASK, stream=stream)).text == "<secret>"
        await meter.chat(ASK)

    assert str(metered(twice, api_key_env="TEST_KEY")[1]) == "answered 401: bad key <secret>"
    assert server.keys == [f"Bearer {key}"] * 2


def test_a_placeholder_key_does_not_spoil_an_answer(server, metered, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "anything")
    server.script("anything goes")
    assert metered(chat(), api_key_env="TEST_KEY")[1].text == "anything goes"


@pytest.mark.parametrize("stamps", {clock.KERNEL_STAMPS, False})
def test_a_late_event_loop_is_not_the_endpoints_time(server, metered, monkeypatch, stamps):
    monkeypatch.setattr(clock, "KERNEL_STAMPS", stamps)
    server.script(Say(delay_s=0.05), Say(delay_s=0.05))

    async def block_the_loop(meter):
        await meter.chat(ASK)
        call = asyncio.create_task(meter.chat(ASK))
        while len(server.requests) < 2:
            await asyncio.sleep(0.001)
        time.sleep(0.6)
        return (await call).call

    meter, call = metered(block_the_loop)
    if stamps:
        assert call.lag_s is None and 0.049 < call.wall_s < 0.5
        assert meter.late_s + call.wall_s > 0.6
    else:
        assert call.wall_s > call.lag_s > 0.5


@given(st.lists(st.integers(0, 60), max_size=5))
def test_events_are_the_same_however_the_stream_is_cut(cuts):
    stream = ': ping\r\n\r\ndata: "a\u2028b"\r\n\r\nevent: x\ndata:[1,\ndata: 2]\n\n'.encode()
    edges, events = [0, *sorted(cuts), len(stream)], Events()
    blocks = [stream[start:end] for start, end in pairwise(edges)]
    found = [event for block in blocks for event in events.feed(block)]
    assert found == ['"a\u2028b"'.encode(), b"[1, 2]"]


_KEYS = "choices message delta content usage prompt_tokens data embedding finish_reason index"
_documents = st.recursive(
    st.none() | st.integers(-1, 9) | st.text(max_size=2),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS.split()), inner)
    ),
)


@given(_documents, st.sampled_from(["chat", "embedding"]), st.booleans())
def test_any_json_is_a_reply_or_a_fault(document, kind, streamed):
    reading = Reading()
    try:
        reading.take(kind, json.dumps(document).encode(), streamed=streamed)
    except EndpointFault as fault:
        assert fault.code == "bad_reply"
    else:
        assert all(type(part) is str for part in reading.parts)
