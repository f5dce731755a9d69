"""Runs on a healthy cluster of two unlike workers."""

import json
import os
import re
import subprocess
import sys

import pytest
from loopback import Fail, Loopback, Say
from pipelines import metrics, people, runs, seen, set_up, trials

import redbench

ANSWER = json.dumps({"entities": people("Lisbon", "Ada"), "relations": []})
WHERE = 'return {"entities": [], "on": os.environ.get("LOGNAME"), "keys": sorted(request)}'
CALLER = """
    import json, urllib.request

    def extract(request):
        endpoint = request["endpoint"]
        body = json.dumps({"messages": [{"role": "user", "content": request["text"]}]}).encode()
        headers = {"Authorization": "Bearer " + endpoint["api_key"]}
        call = urllib.request.Request(endpoint["url"] + "/chat/completions", body, headers)
        reply = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(call))
        return json.loads(reply["choices"][0]["message"]["content"])
"""


@pytest.fixture
def spread(project, pair):
    def run(*arguments, exit=0):
        return project.json("run", *arguments, "--cluster", pair.address, "--jobs", 2, exit=exit)

    yield run
    assert pair.offspring() == []


@pytest.fixture
def server():
    with Loopback(ANSWER) as running:
        yield running


def written(project):
    return "".join(p.read_text() for p in project.root.glob("results/**/*") if p.is_file())


def test_the_scores_and_identity_are_those_of_a_local_run(project, spread):
    set_up(project)
    there, here = spread("--repeats", 2), project.json("run", "--repeats", 2)
    assert metrics(there, "accuracy")["entity_precision"]["value"] == 0.6
    assert there["accuracy"] == here["accuracy"]
    first, second = (redbench.load(done["run"]).run.subjects["mine"] for done in (there, here))
    assert first.digest == second.digest


def test_unlike_hosts_share_no_speed_row(project, spread):
    set_up(project, "time.sleep(0.3 if os.environ['LOGNAME'] == 'worker-b' else 0.1)")
    usual, large = sorted(spread("--repeats", 2)["speed"]["rows"], key=lambda row: "host" in row)
    assert "96 cores" in large["host"]
    assert usual["trials"] + large["trials"] == 6
    assert usual["metrics"]["trial_wall_s"]["p50"] >= 0.1
    assert large["metrics"]["trial_wall_s"]["p50"] >= 0.3


def test_workers_get_the_request_alone_and_no_record_names_them(project, spread, pair):
    set_up(project, "assert 'Ada' not in text, os.uname().nodename + ' ' + __file__\n" + WHERE)
    journal = trials(spread("--repeats", 2, exit=1)["run"])
    answers = [trial["answer"] for trial in journal if "answer" in trial]
    assert {answer["on"] for answer in answers} == {"worker-a", "worker-b"}
    assert answers[0]["keys"] == ["params", "text"]
    assert "<host> pipeline.py" in written(project)
    private = ("127.0.0.1", "tcp:", str(project.root), rf"\b{os.uname().nodename}\b")
    assert [word for word in private if re.search(word, written(project))] == []
    assert "Oslo" not in (pair.folder / "dask.log").read_text()


def test_a_worker_takes_no_more_trials_than_it_has_threads(project, pair):
    body = """
        os.mkdir(os.environ["LOGNAME"])
        time.sleep(0.05)
        os.rmdir(os.environ["LOGNAME"])
    """
    set_up(project, body)
    done = project.cli("run", "--cluster", pair.address, "--jobs", 9, "--repeats", 3)
    assert "2 workers with 2 threads, and --jobs is 9: 2 trials at a time" in done.stderr
    assert [trial.get("failure") for trial in trials(*runs(project))] == [None] * 9


@pytest.mark.parametrize("kind", ['builtin = "llm"', 'python = "caller:extract"'])
def test_calls_are_metered_on_the_workers_with_their_own_keys(project, spread, server, kind):
    set_up(project)
    project.write("caller.py", CALLER)
    endpoint = server.toml(api_key_env="MODEL_KEY")
    project.write("redbench.toml", f'[subjects.m]\ntask="extraction"\n{kind}\nendpoint={endpoint}')
    server.script(ANSWER, ANSWER, Fail(429, retry_after=2), Say(ANSWER, delay_s=0.05))
    done = spread("--seed", 7)
    cost = {name: figure.get("value") for name, figure in metrics(done, "cost").items()}
    assert (cost["calls"], cost["input_tokens"], cost["output_tokens"]) == (3, 30, 15)
    assert {body["seed"] for body in server.requests} == {7}
    assert set(server.keys) == {f"Bearer sk-of-worker-{name}-0123456789" for name in "ab"}
    (retried,) = [trial for trial in trials(done["run"]) if "attempts" in trial["calls"][0]]
    assert retried["wall_s"] < 2 <= retried["calls"][0]["waited_s"]
    assert "sk-of" not in written(project)


def test_a_key_stays_on_the_coordinator(project, pair, server, monkeypatch):
    set_up(project, config=f"endpoint = {server.toml(api_key_env='MY_KEY')}")
    monkeypatch.setenv("MY_KEY", "sk-here-0123456789")
    error = project.cli("run", "--cluster", pair.address, exit=2).stderr
    assert re.search(r"worker tcp://\S+: api_key_env: MY_KEY is not set", error)
    assert server.keys == runs(project) == []


def test_an_endpoint_that_dies_stops_the_run(project, pair, server):
    set_up(project)
    subject = f'task = "extraction"\nbuiltin = "llm"\nendpoint = {server.toml(retries=0)}'
    project.write("redbench.toml", f"[subjects.m]\n{subject}")

    def die(_):
        server.models = Fail(503)
        return Fail(503)

    server.script(ANSWER, ANSWER, die)
    error = project.cli("run", "--cluster", pair.address, exit=1).stderr
    assert "the endpoint has stopped working" in error
    assert len(trials(*runs(project))) == 1


def test_workers_must_find_the_same_server(project, pair, server):
    class Growing(dict):
        def items(self):
            self["total_slots"] += 1
            return super().items()

    server.props = Growing(total_slots=1)
    set_up(project, config=f"endpoint = {server.toml()}")
    error = project.cli("run", "--cluster", pair.address, "--jobs", 2, exit=1).stderr
    assert "another worker found another server there (slots)" in error


def test_a_closure_in_a_script_travels(project, pair):
    set_up(project)
    project.write("lib/names.py", "def person(name): return {'name': name, 'type': 'person'}")
    script = f"""
        import os, sys, redbench
        sys.path.append("lib")
        import names

        def nth_word(n):
            def extract(request):
                person = names.person(request["text"].split()[n])
                return {{"entities": [person], "on": os.getenv("LOGNAME")}}

            return extract

        done = redbench.run(subjects={{"second": nth_word(1)}}, cluster={pair.address!r})
        print([(t.answer["on"][:6], t.failure) for t in done.trials()] == [("worker", None)] * 3)
    """
    argv = [sys.executable, project.write("script.py", script)]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.stdout == "True\n"
    assert done.stderr.endswith("1 trial at a time\n") and done.stderr.count("\n") == 1


def test_commands_stored_answers_and_stages(project, spread):
    later = """
        import json, os, sys
        request = json.load(sys.stdin)
        assert os.listdir(request["folder"]) == []
        json.dump({"retrieved": [e["name"] for e in request["upstream"]["entities"]]}, sys.stdout)
    """
    config = f"""
        [subjects.paper]
        task = "extraction"
        answers = "paper.jsonl"
        [subjects.search]
        task = "qa"
        command = ["{sys.executable}", "later.py"]
        [plans.p]
        suites = ["tiny", "asked"]
        extractors = ["paper"]
        embedders = ["search"]
    """
    set_up(project, config=config)
    project.write("later.py", later)
    project.write("paper.jsonl", json.dumps({"id": "one", "entities": people("Ada")}))
    question = {"question": "Who?", "answer": "Ada", "entities": ["Ada"], "context": "Ada met Bo."}
    project.suite("asked", {"met": question}, task="qa")
    project.cli("freeze", "asked", "--partition", "development")
    assert metrics(spread("p"), "accuracy", 1)["mrr"]["value"] == 1


def test_a_run_resumes_with_or_without_the_cluster(project, pair):
    set_up(project, WHERE.replace("[]", '[{"name": "Ada", "type": "person"}]'))
    project.cli("run", "--cluster", pair.address)
    (folder,) = runs(project)

    def resume(kept, *options):
        lines = (folder / "trials.jsonl").read_text().splitlines(keepends=True)
        (folder / "trials.jsonl").write_text("".join(lines[:kept]))
        for record in set(folder.glob("*.json")) - {folder / "run.json"}:
            record.unlink()
        project.cli("run", "--resume", folder, *options)
        return [str(trial["answer"]["on"]).startswith("worker-") for trial in trials(folder)]

    assert resume(1) == [True, False, False]
    assert resume(2, "--cluster", pair.address) == [True, False, True]


def test_a_sweep_of_concurrency_needs_like_hosts(project, pair):
    set_up(project, config="[plans.p]\nsweep = { concurrency = [1, 2] }")
    error = project.cli("run", "p", "--cluster", pair.address, "--jobs", 2, exit=1).stderr
    assert "needs workers of one kind" in error
    assert seen(project) == []


def test_a_failed_warm_up_names_its_worker(project, pair):
    set_up(project)
    project.write("pipeline.py", "def extract(request): raise OSError('no GPU')")
    error = project.cli("run", "--cluster", pair.address, exit=1).stderr
    assert re.search(r"worker tcp://\S+: subject mine failed its warm-up.*no GPU", error)
    assert pair.offspring() == runs(project) == []
