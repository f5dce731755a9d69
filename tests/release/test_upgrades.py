"""What one release stored audits clean in a later one, which still finds damage."""

import math
from pathlib import Path

import pytest
from attrs import evolve
from registry.steps import edit

import redbench
from redbench.registry.cases import input_keys
from redbench.registry.frozen import load_frozen
from redbench.registry.layout import Registry
from redbench.registry.ledger import read_ledger
from redbench.registry.rules import History
from redbench.scoring import pool
from redbench.scoring.run import Problem
from redbench.scoring.scoreboard import Scoreboard
from redbench.scoring.speed import SpeedTally
from redbench.tasks.extraction.task import METRICS, Extraction
from redbench.tasks.task import Metric

RUN = Path("results/first-run/exam")
GATES = 'gates = { entity_f1 = { min = 0.01, bound = "low" }, entity_recall = { min = 0.4 } }\n'


@pytest.fixture
def claimed(project, release):
    release.develop(extra=GATES)
    project.cli("run", "--repeats", "2")
    release.hold(extra=GATES)
    release.first_run()
    assert release.missing() == set()
    return release


def after(patch, owner, name, change):
    original = getattr(owner, name)
    patch.setattr(owner, name, lambda *arguments: change(original(*arguments)))


def new_version(patch):
    patch.setattr("redbench.release.derivation.__version__", "99.0")


def new_method(patch):
    """The gate on the low end would now fail."""
    after(patch, pool, "ratio_interval", lambda found: evolve(found, low=0.0, method="wider"))


def new_scorer(patch):
    """It renames its counts, and its F1 is another formula."""
    metrics = [evolve(metric, numerator={"hits": 1}) for metric in METRICS[1:]]
    patch.setattr(Extraction, "scorer_version", Extraction.scorer_version + 1)
    patch.setattr(Extraction, "metrics", lambda _: metrics)


def new_metric(patch):
    new_version(patch)
    added = Metric("tidiness", {"entity_correct": 1}, {"tidy": 1}, headline=True)
    after(patch, Extraction, "metrics", lambda metrics: (*metrics, added))
    after(patch, Extraction, "score", lambda s: evolve(s, counts=s.counts | {"tidy": 9}))


def new_speed_rule(patch):
    new_version(patch)
    after(patch, SpeedTally, "rows", lambda rows: [evolve(row, metrics={}) for row in rows])


def new_reason_to_fail(patch):
    new_version(patch)
    after(patch, Scoreboard, "problems", lambda found: (*found, Problem("mine", "too few cases")))


def other_last_bits(patch):
    def nudged(found):
        return evolve(found, low=math.nextafter(found.low, 0), value=math.nextafter(found.value, 0))

    after(patch, pool, "ratio_interval", nudged)


UPGRADES = {
    new_version: set(),
    new_method: {"derived-otherwise"},
    new_scorer: {"scorer-changed"},
    new_metric: {"derived-otherwise"},
    new_speed_rule: {"derived-otherwise"},
    new_reason_to_fail: {"derived-otherwise"},
    other_last_bits: set(),
}
DAMAGE = [
    ("accuracy.json", '"value": 1.0,\n          "low"', '"value": 0.99,\n          "low"'),
    ("accuracy.json", '"trials": 2', '"trials": 3'),
    ("gates.json", "PASS", "FAIL"),
    ("outcome.json", "true", "false"),
    ("trials.jsonl", '"entity_gold":1', '"entity_gold":5'),
]


def test_honest_upgrades_pass_and_damage_still_shows(claimed):
    (claim,) = redbench.load_claims()
    for upgrade, notes in UPGRADES.items():
        with pytest.MonkeyPatch.context() as patch:
            upgrade(patch)
            assert claimed.notes() - {"no-git"} == notes, upgrade
            assert "READY" in redbench.show(claim.name).render("text")
            assert "entity_f1" in redbench.show("exam").render("html")
            for name, old, new in DAMAGE:
                sound = (RUN / name).read_bytes()
                edit(RUN / name, old, new)
                assert "record-mismatch" in claimed.findings(), (upgrade, name)
                (RUN / name).write_bytes(sound)


@pytest.mark.parametrize(
    ("name", "old", "new", "code"),
    [
        ("accuracy.json", '"low": 0.', '"low": 0.0', "record-mismatch"),
        ("speed.json", '"n": 2', '"n": 3', "record-mismatch"),
        ("run.json", '"entity_correct": 2.0', '"entity_correct": 3.0', "run-mismatch"),
        ("trials.jsonl", '"counts":{', '"counts":{"extra":1,', "counts-mismatch"),
    ],
)
def test_the_same_release_excuses_nothing(ready, name, old, new, code):
    edit(RUN / name, old, new)
    assert code in ready.findings()


def test_a_later_release_misses_no_count_that_was_left_out(ready, monkeypatch):
    new_version(monkeypatch)
    edit(RUN / "trials.jsonl", '"entity_predicted"', '"entity_gold"')
    assert "counts-mismatch" in ready.findings()


def test_exposure_keeps_the_keys_of_this_repository():
    """With other keys, every case that a user ever exposed could be held out again."""
    registry = Registry(Path(__file__).parents[2])
    exposed = History(read_ledger(registry).events.values()).exposed()
    for name in ("news", "harbour", "island-questions", "ingestion-smoke"):
        suite = load_frozen(registry, name)
        keys = set(input_keys(suite.task, suite.entries).values())
        assert keys and keys <= exposed.keys(), name
