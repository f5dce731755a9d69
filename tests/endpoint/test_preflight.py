import asyncio
import json

import pytest
from loopback import Fail, Reset, Say, Stall

from redbench.endpoint.connection import Connection
from redbench.records.errors import Refusal

ASK = [{"role": "user", "content": "Hello"}]
PROPS = {
    "total_slots": 4,
    "model_path": "/srv/models/tiny-q8_0.gguf",
    "build_info": "b1234-abc",
    "default_generation_settings": {"n_ctx": 4096},
}


def preflight(server, **settings):
    async def check():
        async with Connection(server.endpoint(**{"retries": 0, **settings})) as connection:
            return await connection.preflight()

    server.script_preflight = True
    return asyncio.run(check())


def refusal(server, **settings):
    with pytest.raises(Refusal) as refused:
        preflight(server, **settings)
    assert str(refused.value).startswith(f"endpoint {settings.get('url', server.url)}: ")
    return str(refused.value)


def test_it_returns_what_the_server_tells_without_paths(server, key):
    assert preflight(server) == {}
    server.props = PROPS
    server.keys.clear()
    assert preflight(server, embedding_model="embedder", api_key_env="TEST_KEY") == {
        "server": "llama.cpp",
        "build": "b1234-abc",
        "model_file": "tiny-q8_0.gguf",
        "slots": 4,
        "context": 4096,
        "dimensions": 4,
    }
    assert set(server.keys) == {f"Bearer {key}"}


def test_an_unlisted_model_is_refused_before_any_call(server):
    assert "did not list 'tinny'; did you mean 'tiny'?" in refusal(server, model="tinny")
    assert "choose from embedder, tiny" in refusal(server, embedding_model="bge")
    assert server.requests == []


@pytest.mark.parametrize("entry", ["tiny:latest", {"id": "other", "aliases": ["tiny"]}])
def test_a_model_may_be_listed_under_another_spelling(server, entry):
    server.models = [entry]
    assert preflight(server) == {}


@pytest.mark.parametrize(
    ("listing", "said"),
    [
        (Fail(401), "answered 401: scripted fault; check the key"),
        (Fail(503, '{"error": {"message": "Loading model"}}'), "answered 503: Loading model"),
        (Fail(200, "<title>Sign in</title>", content_type="text/html"), "titled 'Sign in'"),
        (Fail(200, '{"status": "ok"}'), "other than a list of models"),
    ],
)
def test_a_broken_listing_is_refused(server, listing, said):
    server.models = listing
    assert said in refusal(server)


def test_a_busy_listing_is_asked_again(server):
    server.models = Fail(429, retry_after=0)
    assert "answered 429" in refusal(server, retries=2)
    assert len(server.keys) == 3


def test_a_wrong_or_dead_url_is_refused(server):
    assert "usually ends in /v1" in refusal(server, url=server.url.removesuffix("/v1"))
    assert "TLS handshake failed" in refusal(server, url=server.url.replace("http", "https"))
    server.stop()
    assert "connection refused; start the server" in refusal(server)


@pytest.mark.parametrize(
    ("step", "said"),
    [
        (Say(" "), "sent an empty one (finish_reason: stop)"),
        (Fail(500), "answered 500"),
        (Reset(), "dropped the connection"),
        (Stall(), "was silent for 0.5 s"),
    ],
)
def test_a_model_that_does_not_answer_is_refused(server, step, said):
    server.script(step)
    assert f"asked for a completion by tiny, it {said}" in refusal(server, timeout_s=0.5)


def test_a_reasoning_model_gets_room_to_answer(server):
    server.script(Say("", reasoning="Hmm", finish_reason="length"))
    preflight(server)
    assert [request["max_tokens"] for request in server.requests] == [16, 4096]


def test_a_reasoning_model_that_rejects_a_tight_limit_gets_room_too(server):
    def rejection(message):
        return Fail(400, json.dumps({"error": {"message": message}}))

    too_tight = rejection("Could not finish: max_tokens or model output limit was reached.")
    server.script(rejection("Use max_completion_tokens, not max_tokens."), too_tight)
    preflight(server)
    assert [request.get("max_completion_tokens") for request in server.requests] == [None, 16, 4096]
    server.reply = too_tight
    assert "answered 400: Could not finish" in refusal(server)


def test_an_embedding_must_have_the_configured_width_and_some_content(server):
    settings = {"model": None, "embedding_model": "embedder"}
    assert "sent 4 dimensions, not 384" in refusal(server, dimensions=384, **settings)
    server.script(Fail(200, '{"data": [{"embedding": [0, 0]}]}'))
    assert "sent only zeros" in refusal(server, **settings)


def test_a_refusal_does_not_repeat_the_key(server, key):
    server.models = Fail(401, json.dumps({"error": f"{key} is wrong"}))
    assert "<secret> is wrong" in refusal(server, api_key_env="TEST_KEY")


def test_the_token_limit_takes_the_name_that_the_model_accepts(server, metered):
    server.script_preflight = True
    server.script(Fail(400, '{"error": {"message": "Use max_completion_tokens instead."}}'))
    metered(lambda meter: meter.chat(ASK, max_tokens=5), preflight=True)
    assert server.requests[-1] == {"messages": ASK, "model": "tiny", "max_completion_tokens": 5}


def test_prompt_caches_are_turned_off_where_the_server_allows(server, metered):
    def sent(**settings):
        metered(lambda meter: meter.chat(ASK), preflight=True, **settings)
        return {k: v for k, v in server.requests[-1].items() if k not in ("messages", "model")}

    assert sent() == {}
    server.models = [{"id": "tiny", "owned_by": "vllm"}]
    assert sent()["cache_salt"] != sent()["cache_salt"]
    server.models, server.props = ["tiny"], PROPS
    assert sent() == {"cache_prompt": False}
    assert sent(prompt_cache=True) == {}
