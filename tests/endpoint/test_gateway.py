import asyncio
import json

import aiohttp
import pytest
from loopback import Fail, Reset, Say, Stall

from redbench.endpoint import gateway

BODY = {"model": "tiny", "messages": [{"role": "user", "content": "The capital of France?"}]}


async def client(meter):
    access = await meter.access()
    headers = {"Authorization": f"Bearer {access['api_key']}"}
    return aiohttp.ClientSession(access["url"] + "/", headers=headers)


def posting(*bodies, route="chat/completions", headers=None):
    """A subject that sends each body in turn, and keeps each status and text."""

    async def subject(meter):
        replies = []
        async with await client(meter) as session:
            for body in bodies:
                async with session.post(route, json=body, headers=headers) as response:
                    replies.append((response.status, await response.text()))
        return replies

    return subject


def test_a_call_is_forwarded_with_the_real_key_and_metered(server, metered, key):
    body = {**BODY, "temperature": 0.7, "seed": 3, "top_k": 5}
    meter, [(status, text)] = metered(posting(body), forced={"seed": 9}, api_key_env="TEST_KEY")
    (call,) = meter.calls
    assert (status, json.loads(text)["choices"][0]["message"]["content"]) == (200, "Paris")
    assert (server.requests, server.keys) == ([{**body, "seed": 9}], [f"Bearer {key}"])
    assert (call.seed, call.temperature, call.input_tokens, call.output_tokens) == (9, 0.7, 10, 5)


def test_the_model_that_answers_is_the_one_that_the_run_is_labelled_with(server, metered):
    meter, _ = metered(posting({**BODY, "model": "dearer"}, BODY))
    assert [request["model"] for request in server.requests] == ["tiny", "tiny"]
    assert [call.asked_model for call in meter.calls] == ["dearer", None]


def test_a_subject_is_told_its_models_and_never_the_key(metered, key):
    async def look(meter):
        async with await client(meter) as session, session.get("models") as response:
            return await meter.access(), [model["id"] for model in (await response.json())["data"]]

    settings = {"api_key_env": "TEST_KEY", "embedding_model": "embedder", "dimensions": 4}
    _, (access, models) = metered(look, **settings)
    assert access.pop("url").startswith("http://127.0.0.1:") and access.pop("api_key") != key
    assert access == {"model": "tiny", "embedding_model": "embedder", "dimensions": 4}
    assert models == ["tiny", "embedder"]


def test_base64_embeddings_pass_through(metered):
    body = {"input": "a", "encoding_format": "base64"}
    settings = {"embedding_model": "embedder"}
    meter, [(_, text)] = metered(posting(body, route="embeddings"), **settings)
    assert json.loads(text)["data"][0]["embedding"] == "AAAAAAAAAAAAAAAAAACAPw=="
    assert [(call.kind, call.blank) for call in meter.calls] == [("embedding", False)]


@pytest.mark.parametrize("asked", [False, True])
def test_a_streams_usage_is_metered_but_sent_only_to_who_asked(metered, asked):
    body = {**BODY, "stream": True, "stream_options": {"include_usage": asked}}
    meter, [(_, text)] = metered(posting(body))
    assert text.endswith("data: [DONE]\n\n") and ("usage" in text) == asked
    assert meter.calls[0].output_tokens == 5


def test_a_stream_is_not_held_back_and_hanging_up_ends_it(server, metered):
    server.script(Say("Paris", gap_s=60))

    async def first_event(meter):
        async with await client(meter) as session:
            response = await session.post("chat/completions", json={**BODY, "stream": True})
            line = await response.content.readline()
        while server.in_flight:
            await asyncio.sleep(0.002)
        return line

    meter, line = metered(first_event)
    assert b'"content": "Pa"' in line
    assert [call.fault for call in meter.calls] == ["abandoned"]


def test_a_cut_stream_is_cut_for_the_subject_too(server, metered):
    server.script(Say("Paris", cut=True))
    meter, error = metered(posting({**BODY, "stream": True}))
    assert isinstance(error, aiohttp.ClientPayloadError)
    assert (meter.fault.code, len(server.requests)) == ("cut_stream", 1)


def test_the_gateway_retries_for_the_subject(server, metered):
    server.script(Fail(429, retry_after=0.05), Reset())
    meter, [(status, _)] = metered(posting({**BODY, "stream": True}))
    assert (status, meter.fault) == (200, None) and meter.waited_s > 0.049
    assert [attempt.fault for attempt in meter.calls[0].attempts] == ["rate_limited", "reset"]


def test_a_last_fault_reaches_the_subject_without_the_key(server, metered, key):
    server.script(Fail(401, json.dumps({"error": {"message": key}})), Reset())
    meter, replies = metered(posting(BODY, BODY), retries=0, api_key_env="TEST_KEY")
    assert [(status, json.loads(text)["error"]["message"]) for status, text in replies] == [
        (401, "<secret>"),
        (502, "redbench: the endpoint dropped the connection before its reply"),
    ]
    assert meter.fault.code == "reset"


def test_a_clients_own_retries_are_marked(server, metered):
    server.script(Fail(503))
    meter, _ = metered(posting(BODY, BODY, BODY), retries=0)
    assert [call.hidden_retry for call in meter.calls] == [False, True, False]
    meter, _ = metered(posting(BODY, headers={"x-stainless-retry-count": "1"}))
    assert meter.calls[0].hidden_retry


def test_closing_revokes_the_token_and_frees_the_endpoint(server, metered):
    server.script(Stall())

    async def outlive_the_trial(meter):
        async with await client(meter) as session:
            pending = asyncio.ensure_future(session.post("chat/completions", json=BODY))
            while not server.in_flight:
                await asyncio.sleep(0.002)
            meter.close()
            with pytest.raises(aiohttp.ClientError):
                await pending
            while server.in_flight:
                await asyncio.sleep(0.002)
            async with session.post("chat/completions", json=BODY) as response:
                return response.status

    meter, status = metered(outlive_the_trial)
    assert (status, len(server.requests)) == (401, 1)
    assert [call.fault for call in meter.calls] == ["abandoned"]


@pytest.mark.parametrize(
    ("subject", "status"),
    [
        (posting(BODY, headers={"Authorization": "Bearer stale"}), 401),
        (posting(BODY, route="images/generations"), 404),
        (posting(["not", "an", "object"]), 400),
        (posting({**BODY, "stream_options": "yes"}), 400),
        (posting({"input": "a"}, route="embeddings"), 400),
        (posting({**BODY, "padding": "x" * 1000}), 413),
    ],
)
def test_what_the_gateway_refuses_is_not_forwarded(server, metered, monkeypatch, subject, status):
    monkeypatch.setattr(gateway, "MAX_REQUEST_BYTES", 1000)
    meter, [(answered, text)] = metered(subject)
    assert (answered, server.keys, meter.calls) == (status, [], [])
    assert json.loads(text)["error"]["message"].startswith("redbench: ")
