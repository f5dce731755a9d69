import json

import pytest
from loopback import Fail, Loopback, Say
from pipelines import CASES, metrics, people, runs, set_up, trials

ANSWER = json.dumps({"entities": people("Lisbon", "Ada"), "relations": []})
PRICES = '[[prices]]\nmodel = "tiny"\ninput = 1000\noutput = 2000\ndated = 2027-01-01\n'


@pytest.fixture
def server():
    with Loopback(ANSWER) as running:
        yield running


def configure(project, server, *, prices=PRICES, cases=CASES, **endpoint):
    set_up(project, cases=cases)
    project.write("prices.toml", prices)
    subject = f'task = "extraction"\nbuiltin = "llm"\nendpoint = {server.toml(**endpoint)}\n'
    project.write("redbench.toml", f'prices = "prices.toml"\n[subjects.model]\n{subject}')


def values(figures):
    return {name: figure.get("value") for name, figure in figures.items()}


def test_cost_is_a_record_of_its_own(project, server):
    configure(project, server)
    done = project.json("run", "--seed", "7", "--temperature", "0.5")
    cost = values(metrics(done, "cost"))
    assert (cost["calls"], cost["input_tokens"], cost["output_tokens"]) == (3, 30, 15)
    assert cost["usd"] == pytest.approx(0.06)
    assert {(body["seed"], body["temperature"]) for body in server.requests} == {(7, 0.5)}
    assert metrics(done, "speed")["call_wall_s"]["n"] == 3


def test_a_local_model_is_free_and_an_unpriced_one_unknown(project, server):
    other = '[[prices]]\nmodel = "other"\ninput = 1\noutput = 1\ndated = 2027-01-02'
    configure(project, server, prices=other)
    assert metrics(project.json("run"), "cost")["usd"] == {"value": 0}
    configure(project, server, prices=other, local=False)
    assert "no price" in metrics(project.json("run"), "cost")["usd"]["not_observed"]
    assert "has no price" in project.cli("run", "--max-usd", "1", exit=1).stderr
    assert "no subject has a local endpoint" in project.cli("run", "--local-only", exit=1).stderr


def test_one_call_without_usage_makes_the_totals_unknown(project, server):
    configure(project, server)
    server.script(ANSWER, Say(ANSWER, usage=None))
    cost = metrics(project.json("run"), "cost")
    assert (
        cost["usd"] == cost["input_tokens"] == {"not_observed": "no usage was reported for 1 call"}
    )
    server.script(ANSWER, Say(ANSWER, usage=None))
    assert "cannot be kept" in project.cli("run", "--max-usd", "9", exit=1).stderr


def test_max_usd_stops_the_run_resumable(project, server):
    configure(project, server)
    assert "$0.0400 is spent" in project.cli("run", "--max-usd", "0.03", exit=1).stderr
    (folder,) = runs(project)
    project.cli("run", "--resume", folder, exit=1)
    assert len(trials(folder)) == 2
    project.cli("run", "--resume", folder, "--max-usd", "1")
    assert len(trials(folder)) == 3


def test_estimate_calls_no_model(project, server):
    configure(project, server)
    (row,) = project.json("run", "--estimate", "--repeats", "2")["rows"]
    found = values(row["metrics"])
    assert found["calls"] == 6
    assert found["usd_low"] == pytest.approx(found["input_tokens"] / 1000)
    assert found["usd_high"] == pytest.approx(found["usd_low"] + found["max_output_tokens"] / 500)
    assert server.keys == []


def test_cache_hits_stay_out_of_the_headline(project, server):
    configure(project, server)
    server.script(ANSWER, ANSWER, *[Say(ANSWER, cached_tokens=9)] * 2)
    speed = metrics(project.json("run"), "speed")
    assert [speed[name]["n"] for name in ("trial_wall_s", "call_wall_s")] == [1, 1]
    assert [speed[name]["n"] for name in ("cached_trial_wall_s", "cached_call_wall_s")] == [2, 2]


def test_a_retry_wait_is_not_latency(project, server):
    configure(project, server)
    server.script(ANSWER, Fail(429, retry_after=1))
    done = project.json("run")
    first = trials(done["run"])[0]
    (call,) = first["calls"]
    assert first["wall_s"] < call["waited_s"] >= 1
    assert metrics(done, "cost")["retries"] == {"value": 1}


def test_one_bad_request_is_a_transport_failure(project, server):
    configure(project, server, retries=0)
    server.script(ANSWER, Fail(500))
    assert project.json("run")["accuracy"]["rows"][0]["failures"] == {"transport": 1}


@pytest.mark.parametrize("fault", [Fail(503), Fail(400), Say("")])
def test_an_endpoint_that_dies_or_goes_blank_stops_the_run(project, server, fault):
    def break_down(_):
        server.reply, server.script_preflight = fault, True
        return fault

    configure(project, server, retries=0)
    server.script(ANSWER, ANSWER, break_down)
    assert "has stopped working" in project.cli("run", exit=1).stderr
    (folder,) = runs(project)
    assert len(trials(folder)) == 1
    server.reply = ANSWER
    assert project.json("run", "--resume", folder)["accuracy"]["rows"][0]["failed"] == 0


def test_an_endpoint_that_fails_only_real_work_stops_the_run_too(project, server):
    cases = {f"c{n}": {"text": f"Ada counted {n}.", "entities": people("Ada")} for n in range(30)}
    configure(project, server, cases=cases, retries=0)
    server.script(ANSWER)
    server.reply = Fail(500)
    assert "10 trials in a row" in project.cli("run", exit=1).stderr
    assert len(trials(runs(project)[0])) == 10


def test_resume_refuses_another_model_file_behind_the_same_name(project, server):
    configure(project, server)
    server.props = {"model_path": "/m/tiny-q8.gguf", "total_slots": 1, "build_info": "b1"}
    project.cli("run", "--max-usd", "0.01", exit=1)
    server.props["model_path"] = "/m/tiny-q2.gguf"
    error = project.cli("run", "--resume", runs(project)[0], exit=1).stderr
    assert "the endpoint of subject model changed" in error
