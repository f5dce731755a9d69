"""Pipelines as people write them: with a kept client, a cache, or a URL of their own."""

import json

import pytest
from loopback import Fail, Loopback, Stall
from pipelines import metrics, people, runs, set_up, trials

ANSWER = json.dumps({"entities": people("Lisbon", "Ada"), "relations": []})
PRICES = '[[prices]]\nmodel = "tiny"\ninput = 1000\noutput = 2000\ndated = 2027-01-01\n'
PIPELINES = """\
import json, os, urllib.request

FROM_ENV = {"url": os.environ["OPENAI_BASE_URL"], "api_key": os.environ["OPENAI_API_KEY"]}
KEPT = {}

def ask(endpoint, text):
    body = json.dumps({"messages": [{"role": "user", "content": text}]}).encode()
    key = {"Authorization": "Bearer " + endpoint["api_key"]}
    call = urllib.request.Request(endpoint["url"] + "/chat/completions", body, key)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(call) as reply:
        return json.loads(json.load(reply)["choices"][0]["message"]["content"])

def kept(request):
    return ask(KEPT.setdefault("client", request["endpoint"]), request["text"])

def from_env(request):
    return ask(FROM_ENV, request["text"])

def cached(request):
    if request["text"] not in KEPT:
        KEPT[request["text"]] = ask(request["endpoint"], request["text"])
    return KEPT[request["text"]]

def unmetered(request):
    return {"entities": [{"name": "Lisbon", "type": "place"}]}
"""


@pytest.fixture
def server():
    with Loopback(ANSWER) as running:
        yield running


def configure(project, server, subject, **endpoint):
    set_up(project)
    project.write("own.py", PIPELINES)
    project.write("prices.toml", PRICES)
    table = f'task = "extraction"\nendpoint = {server.toml(**endpoint)}\n{subject}\n'
    project.write("redbench.toml", f'prices = "prices.toml"\n[subjects.own]\n{table}')


@pytest.mark.parametrize("function", ["kept", "from_env"])
def test_a_client_that_outlives_its_trial_is_metered_for_each(project, server, function):
    configure(project, server, f'python = "own:{function}"')
    done = project.json("run", "--repeats", "2", "--jobs", "2")
    assert [len(trial["calls"]) for trial in trials(done["run"])] == [1] * 6
    assert metrics(done, "cost")["usd"]["value"] == pytest.approx(0.12)
    assert "$0.0400 is spent" in project.cli("run", "--max-usd", "0.03", exit=1).stderr
    (stopped,) = [run for run in runs(project) if len(trials(run)) == 2]
    project.cli("run", "--resume", stopped, "--max-usd", "1")


def test_calls_that_were_not_seen_are_not_free(project, server):
    configure(project, server, 'python = "own:unmetered"')
    cost = metrics(project.json("run"), "cost")
    assert cost["calls"] == {"value": 0}
    assert "no call reached the gateway" in cost["usd"]["not_observed"]


def test_a_repeat_from_the_subjects_cache_is_neither_fast_nor_stable(project, server):
    configure(project, server, 'python = "own:cached"')
    done = project.json("run", "--repeats", "3")
    assert metrics(done, "speed")["trial_wall_s"]["n"] == 3
    assert "reused" in metrics(done, "stability")["jaccard"]["not_observed"]
    assert done["accuracy"]["rows"][0]["trials"] == 9
    assert "No sample from 6 answers that came from a cache" in project.cli("show").stdout


def test_an_endpoint_that_hangs_stops_a_subject_that_gives_up_first(project, server, monkeypatch):
    def hang(_):
        server.reply, server.script_preflight = Stall(), True
        return Stall()

    monkeypatch.setattr("redbench.runner.guards.LEAST_PATIENCE_S", 0)
    configure(project, server, 'builtin = "llm"\ntimeout_s = 1')
    server.script(ANSWER, ANSWER, hang)
    assert "its preflight did not end within 1 s" in project.cli("run", exit=1).stderr
    (folder,) = runs(project)
    assert len(trials(folder)) == 1
    server.reply = ANSWER
    server.script("ready", ANSWER, Stall())  # slow once, but well
    done = project.json("run", "--resume", folder)
    assert done["accuracy"]["rows"][0]["failures"] == {"subject": 1}


@pytest.mark.parametrize(
    ("fingerprint", "tokens", "failed"),
    [("fp_ollama", 2050, 1), ("fp_ollama", 3100, 0), ("fp_other", 2050, 0)],
)
def test_a_prompt_that_ollama_cut_in_silence_fails(project, server, fingerprint, tokens, failed):
    reply = {
        "system_fingerprint": fingerprint,
        "choices": [{"message": {"content": ANSWER}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 5},
    }
    configure(project, server, 'builtin = "llm"\nparams = { chunk_size = 20000 }')
    project.suite("long", {"long": {"text": "Ada ran. " * 1500, "entities": people("Ada")}})
    project.cli("freeze", "long", "--partition", "development")
    server.script(ANSWER, Fail(200, json.dumps(reply)))
    done = project.json("run", "--suite", "long", exit=failed)
    assert metrics(done, "cost")["input_tokens"] == {"value": tokens}
    (trial,) = trials(done["run"])
    assert ("raise OLLAMA_CONTEXT_LENGTH" in str(trial.get("failure"))) == bool(failed)


@pytest.mark.parametrize("subject", ['python = "own:kept"', 'builtin = "llm"'])
def test_a_servers_error_leaves_no_place_in_the_journal(project, server, subject):
    said = "127.0.0.1 lost http://gpu7.corp.test/v1 at 10.2.3.4:80, with /srv/models/x.gguf"
    configure(project, server, subject, retries=0)
    server.script(ANSWER, Fail(500, json.dumps({"error": {"message": said}})))
    assert trials(project.json("run")["run"])[0]["failure"]["message"] == (
        "the endpoint answered 500: <host> lost <url> at <host>, with .../x.gguf"
    )


def test_an_arm_that_was_never_run_has_no_figures(project, server):
    configure(project, server, 'builtin = "llm"\n[plans.p]\nsweep = { concurrency = [1, 2, 4] }')
    server.script(*[ANSWER] * 6)  # three warm-ups, and the lowest level
    server.script(*[Fail(400)] * 3)
    done = project.json("run", "p", exit=1)
    unrun = {"not_observed": "every trial was skipped: concurrency 2 was slower than 1"}
    assert metrics(done, "cost", 2)["usd"] == metrics(done, "accuracy", 2)["entity_f1"] == unrun
    assert metrics(done, "speed", 2)["trial_wall_s"] == unrun


def test_an_answer_may_have_numbered_ids_nulls_and_wild_counts(project):
    graded = {
        "text": "Ada met Bo.",
        "entities": people("Ada", "Bo"),
        "relations": [{"source": "Ada", "type": "met", "target": "Bo"}],
    }
    body = """
        entities = [dict(id=n, name=s, type="person", spans=None) for n, s in enumerate(names)]
        relations = [dict(source=0, type="met", target=1)] if "Bo" in names else None
        return dict(entities=entities, relations=relations, counts=dict(big=1.7e308, small=2))
    """
    set_up(project, body, cases={"graded": graded, "open": {"text": "Cy left."}})
    done = project.json("run")
    assert done["accuracy"]["rows"][0]["failed"] == 0
    assert metrics(done, "accuracy")["relation_f1"]["value"] == 1
    assert done["speed"]["rows"][0]["counts"] == {"small": 4}
    assert "ungraded  Cy (person)" in project.cli("show", "--case", "open").stdout


def test_a_misspelt_builtin_is_placed(project, server):
    configure(project, server, 'builtin = "lmm"')
    assert "redbench.toml: subjects.own: builtin: " in project.cli("run", exit=2).stderr
