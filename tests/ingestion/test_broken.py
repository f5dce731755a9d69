"""Each pipeline is broken in one way, and exactly the checks that name it must say so."""

import pytest

STAGES = {"stage.chunk", "stage.embed", "stage.index"}
FAILS = {
    "dropped document": {"documents.stored", "chunks.cover", "probes.keyword"},
    "doubled document": {"documents.unique"},
    "cut document": {"documents.intact"},
    "doubled chunk": {"chunks.unique"},
    "lost chunk": {"chunks.cover", *STAGES},
    "foreign chunk": {"chunks.intact", "chunks.cover"},
    "lost vector": {"vectors.present"},
    "NaN": {"vectors.finite"},
    "wrong width": {"vectors.width"},
    "zero vector": {"vectors.distinct"},
    "one vector for all": {"vectors.distinct"},
    "embedded twice": {"stage.embed"},
    "own stage short": {"stage.tag"},
    "empty keyword index": {"probes.keyword"},
    "empty semantic probe": {"probes.semantic"},
    "queue not drained": {"queues.drained"},
    "queue dropped": {"queues.lossless"},
    "leftover lock": {"shutdown.files"},
    "stray file": {"shutdown.files"},
    "leftover process": {"shutdown.processes"},
}
INCOMPLETE = {
    "no work": {"stage.store", *STAGES},
    "own stage unexpected": {"stage.tag"},
    "no queues": {"queues.drained", "queues.lossless"},
    "no dropped count": {"queues.lossless"},
    "no model": {"identity.declared"},
    "no dimensions": {"identity.declared", "vectors.width"},
    "no features": {"identity.declared"},
    "no hybrid probes": {"probes.hybrid"},
    "too few probes": {"initial.finished"},
    "no dump": {"initial.finished"},
    "cut dump": {"initial.finished"},
}
GATES = [
    ("rebuilt index", "restart", {"restart.reused"}, set()),
    ("wiped store", "restart", {"restart.reused", "restart.fingerprints"}, set()),
    ("changing model", "restart", {"restart.fingerprints"}, set()),
    ("lost write", "kill", {"kill.fingerprints"}, set()),
    ("lost write", "term", {"term.fingerprints"}, set()),
    ("acknowledged early", "kill", {"kill.writes_kept"}, set()),
    ("stale lock", "kill", {"kill.resumed"}, set()),
    ("silent", "kill", set(), {"kill.interrupted"}),
    ("late signal", "kill", set(), {"kill.interrupted"}),
]
CASES = [
    *((fault, None, names, set()) for fault, names in FAILS.items()),
    *((fault, None, set(), names) for fault, names in INCOMPLETE.items()),
    (
        "no vectors",
        None,
        {"vectors.present"},
        {"vectors.finite", "vectors.width", "vectors.distinct"},
    ),
    *GATES,
]


@pytest.mark.parametrize(
    ("fault", "gate", "failed", "incomplete"), CASES, ids=[c[0] for c in CASES]
)
def test_a_fault_is_named_and_gives_no_speed_sample(workshop, fault, gate, failed, incomplete):
    workshop.freeze(gates=[gate] if gate else [])
    workshop.broken(fault)
    outcome = workshop.run(exit=1)
    assert (outcome.named("FAIL"), outcome.named("INCOMPLETE")) == (failed, incomplete)
    assert not outcome.valid
    assert "ingest_s" not in outcome.speed
    assert "not_observed" in outcome.speed["trial_wall_s"]
    journal = (outcome.folder / "trials.jsonl").read_text()
    assert "/opt/" not in journal
    assert "trial-" not in journal


def test_work_after_the_dump_was_announced_is_still_timed(workshop):
    workshop.freeze(gates=[])
    workshop.broken("early dump")
    assert workshop.run().speed["ingest_s"]["p50"] >= 0.2


def test_one_flipped_bit_in_one_repeat(workshop):
    workshop.freeze(gates=[])
    workshop.broken("flipped bit")
    outcome = workshop.run("--repeats", 2, exit=1)
    assert outcome.named("FAIL") == {"repeats.vectors"}
    assert "vectors" not in outcome.fingerprints
    assert "chunks" in outcome.fingerprints


def test_a_subject_that_ignores_term(workshop):
    workshop.freeze(gates=["term"])
    workshop.broken("deaf to TERM", extra="timeout_s = 1.5")
    assert workshop.run(exit=1).named("FAIL") == {"term.interrupted"}


def test_repeats_without_a_dump_do_not_agree(workshop):
    workshop.freeze(gates=[])
    workshop.broken("no dump")
    outcome = workshop.run("--repeats", 2, exit=1)
    assert outcome.named("PASS") == set()
    assert outcome.checks["initial.finished"]["detail"].startswith("repeat 1: dump: no file")


def test_the_summary_says_what_is_wrong_and_where(workshop):
    workshop.freeze(gates=[])
    workshop.broken("dropped document")
    shown = " ".join(workshop.project.cli("run", exit=1).stdout.split())
    assert "FAIL documents.stored (mine" in shown
    assert "1 document missing (first: doc-000001)" in shown


def test_a_case_may_allow_a_lock_file(workshop):
    workshop.freeze(gates=[], allowed_files=["write.lock"])
    workshop.broken("leftover lock")
    assert workshop.run().valid


def test_ablations_wait_for_a_valid_baseline(workshop):
    workshop.freeze(gates=[])
    workshop.broken("NaN", extra='[plans.p]\nablations = [{ fault = "none" }]')
    _, ablated = workshop.run("p", exit=1).trials()
    assert ablated["skipped"] == "the baseline's oracle is not valid"
