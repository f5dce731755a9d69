import shutil

import pytest


@pytest.fixture
def judged(project, bench):
    """One real ingestion, copied into two runs of the decision tier with the figures given."""
    project.cli("run", "--suite", "ingestion-smoke", "--subject", "sqlite", "--out", "real")
    line = (project.root / "real/trials.jsonl").read_text()

    def make(name, repeats, seconds, batch, memory):
        shutil.rmtree(project.root / name, ignore_errors=True)
        shutil.copytree(project.root / "real", project.root / name)
        (project.root / name / "trials.jsonl").write_text(line * repeats)
        wobbles = iter(1 + n / 200 for n in range(repeats))

        def figures(trial):
            wobble = next(wobbles)
            trial["samples"] = {"ingest_s": [seconds * wobble], "batch_s": [0.01, batch * wobble]}
            trial["max_rss_bytes"] = int(memory * wobble)

        bench.edit(f"{name}/trials.jsonl", figures)
        bench.edit(f"{name}/accuracy.json", lambda record: record["rows"][0].update(trials=repeats))
        bench.edit(f"{name}/run.json", lambda run: run["suites"][0]["spec"].update(settings={}))

    def judge(repeats=7, seconds=1, batch=0.1, memory=1e8, oracle=None, exit=0):
        make("old", repeats, 2, 0.1, 1e8)
        make("new", repeats, seconds, batch, memory)
        if oracle:
            bench.edit("new/oracle.json", lambda record: oracle(record["rows"][0]))
        (row,) = project.json("compare", "old", "new", "--fail-on-regression", exit=exit)["rows"]
        checks = row["optimisation"]["checks"]
        faults = {check["name"]: check["detail"] for check in checks if check["status"] != "PASS"}
        return row["optimisation"]["verdict"], faults

    return judge


def test_a_gain_is_accepted_only_outside_noise(judged):
    assert judged() == ("accepted", {})
    assert judged(seconds=1.99) == ("inconclusive", {"gain": "it is within noise"})
    needed = "an interval on p50 needs at least 7 samples a side, not 3; give more --repeats"
    assert judged(repeats=3) == ("inconclusive", {"gain": needed})
    assert judged(seconds=4, exit=1) == ("rejected", {"gain": "it is slower"})


def test_tail_latency_and_memory_must_hold(judged):
    tail = {"tail_latency": "batch_p95_s is 2.00 times as large"}
    assert judged(batch=0.2, exit=1) == ("rejected", tail)
    memory = {"memory": "max_rss_bytes is 1.50 times as large"}
    assert judged(memory=1.5e8, exit=1) == ("rejected", memory)
    assert judged(memory=1.02e8)[0] == "accepted"
    assert judged(memory=1.06e8)[0] == "inconclusive"


def test_nothing_may_be_lost(judged):
    def flip(row):
        (case,) = row["cases"].values()
        case["fingerprints"]["vectors"] = "0"

    verdict, faults = judged(oracle=flip, exit=1)
    assert verdict == "rejected"
    assert faults["fingerprints"].startswith("vectors changed in ")
    verdict, faults = judged(oracle=lambda row: row.update(valid=False), exit=1)
    assert verdict == "rejected"
    assert "second_oracle" in faults["gain"]


def test_the_smoke_tier_accepts_nothing(project):
    project.cli("run", "--suite", "ingestion-smoke", "--subject", "sqlite", "--out", "real")
    said = project.cli("compare", "real", "real").stdout
    assert "Optimisation: inconclusive" in said
    assert "wiring only" in said
