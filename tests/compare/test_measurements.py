import json
import shutil

import pytest

import redbench


@pytest.fixture
def measured(project):
    """Measure `true` under some names, and give each workload the wall time that is asked for."""

    def make(out, top="", each="", **seconds):
        tables = [f'[workloads.{name}]\ncommand = ["true"]\n{each}\n' for name in seconds]
        project.write("p.toml", f"samples = 10\n{top}\n{''.join(tables)}")
        shutil.rmtree(out, ignore_errors=True)
        record = project.json("measure", "p.toml", "--out", out)
        for row in record["rows"]:
            for sample in row["samples"]:
                sample["wall_s"] = seconds[row["workload"]]
        project.write(f"{out}/measurement.json", json.dumps(record))

    return make


def verdicts(project, *arguments, exit=0):
    rows = project.json("compare", *arguments, exit=exit)["rows"]
    return [(r["first"]["label"], r["second"]["label"], r["speed"]["verdict"]) for r in rows]


def test_workloads_are_matched_by_name_with_room_for_drift(project, measured):
    measured("old", a=1, b=1, c=1, gone=1)
    measured("new", b=0.95, a=0.5, c=2)
    assert verdicts(project, "old", "new", "--fail-on-regression", exit=1) == [
        ("a", "a", "faster"),
        ("b", "b", "inconclusive"),
        ("c", "c", "slower"),
    ]
    record = project.json("compare", "old", "new/measurement.json")
    assert record["left_out"] == ["old:gone in NOT_APPLICABLE has no counterpart"]
    wall = record["rows"][0]["metrics"]["wall_s"]
    assert (wall["difference"], wall["verdict"]) == (-0.5, "better")
    assert wall["ratio"] == pytest.approx({"value": 0.5, "low": 0.5 / 1.1, "high": 0.55})
    assert "max_rss_bytes" in record["rows"][0]["metrics"]
    assert verdicts(project, "old:c", "new:a", "--fail-on-regression") == [("c", "a", "faster")]


def test_the_workloads_of_one_measurement(project, measured):
    measured("m", a=1, b=0.95, c=2)
    assert verdicts(project, "m") == [("a", "b", "faster"), ("a", "c", "slower")]
    assert verdicts(project, "m:b") == [("a", "b", "faster"), ("c", "b", "faster")]
    assert verdicts(project, "m:#2", "m") == [("c", "a", "faster"), ("c", "b", "faster")]


def test_leaving_work_to_another_process_is_not_faster(project, measured):
    measured("m", a=1, b=0.5)
    record = project.read_json("m/measurement.json")
    record["rows"][1]["samples"][0]["leftovers"] = 1
    project.write("m/measurement.json", json.dumps(record))
    (row,) = project.json("compare", "m")["rows"]
    assert row["speed"]["verdict"] == "inconclusive"
    assert row["speed"]["reasons"] == ["b left processes running, whose work is not timed"]


def test_show_takes_a_measurement_that_is_the_latest_result(project, measured):
    project.cli("measure", "--command", "true", "--samples", 2)
    assert project.json("show")["profile"] == "redbench-measurement/1"
    project.cli("run", "--suite", "news", "--limit", 1)
    assert "accuracy" in project.json("show")


def test_cold_samples_are_never_faster(project, measured):
    measured("m", each='cache_env = "C"', a=1, b=0.5)
    cold, primed = project.json("compare", "m")["rows"]
    assert (cold["phase"], cold["speed"]["verdict"]) == ("COLD_UNIQUE", "inconclusive")
    assert (primed["phase"], primed["speed"]["verdict"]) == ("PRIMED_SHARED", "faster")


def test_the_latest_measurement_is_the_default_and_other_output_is_told(project):
    record = redbench.measure(commands=["sh -c 'sleep 0.2; echo'", "true"], samples=7)
    assert "faster, but not for the same work" in project.cli("compare").stdout
    (row,) = redbench.compare((record, "#0"), (record, "true")).rows
    assert row.speed.reasons == ("the two printed different output",)


def test_unlike_measurements_are_refused_by_name(project, measured, bench):
    def refusal(*arguments, exit=1):
        return project.cli("compare", *(arguments or ("old", "new")), exit=exit).stderr

    measured("old", a=1)
    assert "it has one workload" in refusal("old", exit=2)
    assert "there is no workload 'z'" in refusal("old:z", "old", exit=2)
    assert "--wanted is for scores" in refusal("old", "old", "--wanted", 0.1, exit=2)
    measured("new", each='cache_env = "C"\ncache = "COLD_UNIQUE"', a=1)
    assert "another cache state: NOT_APPLICABLE against COLD_UNIQUE" in refusal()
    for name in ("old", "new"):
        project.write("data", name)
        measured(name, top='inputs = ["data"]', a=1)
    assert "other inputs: data" in refusal()
    bench.edit("new/measurement.json", lambda record: record["host"].update(cores=999))
    assert "another host" in refusal()
    project.cli("measure", "--command", "false", "--out", "bad", exit=1)
    assert "bad is not valid (the prime exited with 1, not 0)" in refusal("old", "bad")
    assert "another environment: minimal against inherited" in refusal("old", "bad")
    measured("old", a=1, b=1)
    measured("new", c=1, d=1)
    assert "cannot tell which of a, b goes with which of c, d" in refusal(exit=2)
    project.cli("run", "--suite", "news", "--out", "run")
    assert "name two of one kind" in refusal("old", "run")
