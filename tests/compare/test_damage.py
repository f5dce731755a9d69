import pytest

import redbench


@pytest.fixture
def run(bench):
    bench.freeze(3)
    bench.run("r", old="misses = 3", new="")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"counts": {"entity_gold": "2"}}, "counts.entity_gold: expected a number"),
        ({"counts": []}, "counts: expected a table"),
        ({"slices": {"a": {"b": None}}}, "slices.a.b: expected a number"),
        ({"samples": {"a": ["1"]}}, "samples.a[0]: expected a number"),
        ({"wall_s": "1"}, "wall_s: expected a number"),
        ({"case": ["c00"]}, "case: expected text"),
        ({"wal_s": 1}, "wal_s: unknown field"),
        ({"profile": "redbench-trial/2"}, "profile: expected 'redbench-trial/1'"),
    ],
)
def test_a_damaged_trial_is_named(project, bench, run, damage, message):
    bench.edit("r/trials.jsonl", lambda trial: trial.update(damage))
    assert f"r/trials.jsonl:1: {message}" in project.cli("compare", "r", exit=2).stderr


def test_an_edited_case_is_refused(project, bench, run):
    bench.edit("r/cases/people.jsonl", lambda line: line["case"].update(group="one"))
    assert "people.jsonl:1: the case was edited" in project.cli("compare", "r", exit=1).stderr


def test_a_case_that_is_spelt_otherwise_is_still_read(bench, run):
    bench.edit("r/cases/people.jsonl", lambda line: line["case"].update(group=None))
    assert redbench.compare("r").rows[0].metrics["entity_f1"].n == 3


def test_a_file_of_a_run_names_the_run_and_any_other_file_names_none(project, run):
    assert project.json("compare", "r/run.json") == project.json("compare", "r")
    assert "no run has this folder or name" in project.cli("compare", "pipeline.py", exit=2).stderr
