"""Whole runs on a real llama-server. The model is too small for its scores to be asserted."""

import asyncio
import json

import pytest

from redbench.endpoint.config import Endpoint
from redbench.endpoint.connection import Connection
from redbench.endpoint.errors import EndpointFault

CHAT, EMBEDDING = "smollm2-135m-instruct", "all-minilm-l6-v2"
CASE = {
    "text": "Ilse Brandt runs Korva Ferries in Tallinn.",
    "entities": [
        {"name": "Ilse Brandt", "type": "person"},
        {"name": "Korva Ferries", "type": "organization"},
        {"name": "Tallinn", "type": "place"},
    ],
}


def configure(project, url, builtin, params, model=CHAT):
    project.suite(
        "ferry", {"one": CASE}, extra='entity_types = ["person", "organization", "place"]'
    )
    project.write(
        "redbench.toml",
        f"""
        [subjects.live]
        task = "extraction"
        builtin = "{builtin}"
        endpoint = {{ url = "{url}", model = "{model}" }}
        params = {{ {params} }}
        warm_up = "Maria Okafor lives in Lisbon."

        [plans.sweep]
        subjects = ["live"]
        repeats = 2
        sweep = {{ chunk_size = [500, 1000] }}
        """,
    )
    project.cli("freeze", "ferry", "--partition", "development")


@pytest.mark.parametrize(
    ("builtin", "params"),
    [("llm", "max_items = 3, max_tokens = 400, stream = true"), ("redstring", "max_tokens = 600")],
    ids=["llm", "redstring"],
)
def test_a_sweep_gives_every_record(project, live_endpoint, builtin, params):
    configure(project, live_endpoint, builtin, params)
    run = project.root / project.json("run", "sweep", "--seed", 5)["run"]
    speed, stability, accuracy, cost, structure = (
        [row["metrics"] for row in project.read_json(run / f"{name}.json")["rows"]]
        for name in ("speed", "stability", "accuracy", "cost", "structure")
    )
    assert [row["call_wall_s"]["n"] for row in speed] == [2, 2]
    assert all(0 < row["call_wall_s"]["p50"] < row["trial_wall_s"]["p50"] for row in speed)
    assert [row["jaccard"]["value"] > 0 for row in stability] == [True, True]
    assert [row["entity_recall"]["value"] > 0 for row in accuracy] == [True, True]
    assert [(row["calls"]["value"], row["usd"]["value"]) for row in cost] == [(2, 0), (2, 0)]
    assert [row["grade"]["value"] > 0 for row in structure] == [True, True]

    trials = map(json.loads, (run / "trials.jsonl").read_text().splitlines())
    calls = [call for trial in trials for call in trial["calls"]]
    assert {(call["seed"], call["cached_tokens"]) for call in calls} == {(5, 0)}
    assert all(("first_token_s" in call) == (builtin == "llm") for call in calls)
    identity = (run / "run.json").read_text()
    assert "llama.cpp" in identity and ".gguf" in identity and live_endpoint not in identity


def test_an_unlisted_model_writes_no_run(project, live_endpoint):
    configure(project, live_endpoint, "llm", "", model="smollm2-135m")
    assert f"did you mean '{CHAT}'" in project.cli("run", "sweep", exit=1).stderr
    assert not list(project.root.glob("results/runs/*/run.json"))


def test_embeddings_and_overflows(live_endpoint):
    async def scenario():
        endpoint = Endpoint(url=live_endpoint, model=CHAT, embedding_model=EMBEDDING)
        async with Connection(endpoint) as connection:
            assert (await connection.preflight())["dimensions"] == 384
            meter = connection.meter()
            assert list(map(len, await meter.embed(["a ferry", "a harbour"]))) == [384, 384]
            with pytest.raises(EndpointFault):
                await meter.embed(["word " * 2000])
            with pytest.raises(EndpointFault):
                await meter.chat([{"role": "user", "content": "word " * 6000}])
            return meter

    meter = asyncio.run(scenario())
    assert [call.fault for call in meter.calls] == [None, "context_overflow", "context_overflow"]
    assert meter.fault is None
