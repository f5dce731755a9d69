import os

import pytest

from redbench.tasks.ingestion.corpus import Corpus

SQLITE = '[subjects.db]\ntask = "ingestion"\nbuiltin = "sqlite"\n'


def test_one_repeat_passes_every_gate_and_claims_no_agreement(workshop):
    workshop.freeze()
    outcome = workshop.run()
    assert outcome.valid
    assert {"restart.reused", "term.writes_kept", "kill.fingerprints"} <= outcome.named("PASS")
    assert list(outcome.left_out) == ["repeats"]
    assert not any(name.startswith("repeats") for name in outcome.checks)
    assert outcome.fingerprints["documents"] == Corpus(1, 5, 1000).fingerprint
    # 1,000 characters in chunks of 800 that share 80 are two chunks.
    assert outcome.checks["stage.embed"]["detail"] == "10 done, 10 expected"

    (trial,) = outcome.trials()
    samples = {name: values[0] for name, values in trial["samples"].items()}
    assert samples["ready_s:opened"] < samples["ready_s:searchable"] == samples["ingest_s"]
    assert samples["ingest_s"] < trial["wall_s"]
    assert samples["documents_per_s"] == pytest.approx(5 / samples["ingest_s"])
    assert samples["mib_per_s"] == pytest.approx(5000 / 1048576 / samples["ingest_s"])
    assert samples["queue_peak_items:batch"] == 2
    assert samples["store_bytes"] > 5000
    assert {"shutdown_s", "initial_rss_bytes", "replay_s", "resume_s:kill"} <= samples.keys()
    assert outcome.speed["batch_s"]["n"] == 3
    assert "zqbababax" not in (outcome.folder / "trials.jsonl").read_text()


@pytest.mark.skipif(not os.environ.get("CI"), reason="starts 350 processes; set CI=1")
def test_fifty_times_running(workshop):
    workshop.freeze()
    outcome = workshop.run("--repeats", 50, "--jobs", 2)
    assert outcome.valid
    assert outcome.left_out == {}
    assert outcome.speed["ingest_s"]["n"] == 50


def test_the_decision_tier(workshop):
    workshop.freeze(tier="decision", documents=100, document_bytes=8192, gates=[])
    assert "needs 3 repeats" in workshop.project.cli("run", "--repeats", 2, exit=1).output
    outcome = workshop.run("--repeats", 3)
    assert outcome.valid
    assert outcome.checks["repeats.vectors"]["status"] == "PASS"
    assert set(outcome.left_out) == {"restart", "term", "kill"}


def test_a_command_passes_every_gate(workshop):
    workshop.freeze()
    workshop.subject("pipeline.pl", 'command = ["perl", "pipeline.pl"]')
    outcome = workshop.run("--repeats", 2)
    assert outcome.valid
    assert {"term.interrupted", "kill.writes_kept", "repeats.keyword"} <= outcome.named("PASS")
    assert set(outcome.left_out) == {"vectors", "probes.semantic", "probes.hybrid", "queues"}


def test_an_optimisation_keeps_the_fingerprints_and_an_ablation_does_not(workshop):
    workshop.freeze(gates=[])
    plan = "[plans.p]\nablations = [{ batch_size = 5 }, { vectors = false }, { keywords = false }]"
    workshop.project.write("redbench.toml", SQLITE + plan)
    plain, batched, no_vectors, no_keywords = (
        row["cases"]["c"]["fingerprints"] for row in workshop.run("p").rows
    )
    assert batched == plain
    assert plain.keys() - no_vectors.keys() == {"vectors", "semantic", "hybrid"}
    assert plain.keys() - no_keywords.keys() == {"keyword", "hybrid"}
    assert len({plain["identity"], no_vectors["identity"], no_keywords["identity"]}) == 3


def test_the_summary_names_each_unmade_check_once(workshop):
    workshop.freeze(gates=["restart", "term"])
    workshop.project.write(
        "redbench.toml", SQLITE + "[plans.p]\nsweep = { vectors = [true, false] }"
    )
    summary = " ".join(workshop.project.cli("run", "p").stdout.split())
    assert summary.count("Not checked: kill") == 1
    assert "Not checked: kill (every arm): not among the case's gates" in summary
    assert "Not checked: vectors (db vectors=false)" in summary


def test_a_case_may_require_a_feature(workshop):
    workshop.freeze(gates=[], features=["semantic"])
    workshop.project.write("redbench.toml", SQLITE + "params = { vectors = false }")
    assert workshop.run(exit=1).named("FAIL") == {"identity.declared"}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("batch_size = 0", "batch_size: expected 1 or more"),
        ("chunk_size = 99", "chunk_size: expected 100"),
        ("overlap = 401", "overlap: expected 0 to half"),
        ("dimensions = 1", "dimensions: expected 8 to"),
        ("vectors = false, keywords = false", "leave one of them on"),
    ],
)
def test_bad_parameters_are_refused(workshop, params, message):
    workshop.freeze()
    workshop.project.write("redbench.toml", f"{SQLITE}params = {{ {params} }}")
    assert message in workshop.project.cli("run", exit=2).output


def test_stored_answers_are_refused(workshop):
    workshop.freeze()
    workshop.project.write("a.jsonl", '{"id": "c"}\n')
    config = '[subjects.a]\ntask = "ingestion"\nanswers = "a.jsonl"'
    workshop.project.write("redbench.toml", config)
    assert "must watch a pipeline run" in workshop.project.cli("run", exit=2).output
