import pytest


def number(trial):
    return int(trial["case"][1:])


def halved(trial):
    return (1 + number(trial) / 100) / (2 if trial["subject"] == "new" else 1)


def speed_of(project, *arguments, exit=0):
    (row,) = project.json("compare", *arguments, exit=exit)["rows"]
    return row["speed"]


@pytest.fixture
def both(bench):
    bench.freeze(20)
    bench.run("both", old="", new="")
    bench.retime("both", halved)
    return bench


def test_half_the_time_is_faster_and_only_counts_as_a_regression_when_asked(project, both):
    (row,) = project.json("compare", "both")["rows"]
    median = row["metrics"]["trial_wall_s"]
    assert row["speed"] == {"verdict": "faster", "metric": "trial_wall_s"}
    assert median["ratio"] == {"value": 0.5, "low": 0.5, "high": 0.5}
    assert (median["difference"], median["verdict"]) == (pytest.approx(-0.545), "better")
    assert row["metrics"]["entity_f1"]["verdict"] == "inconclusive"
    back = ("both:new", "both:old", "--fail-on-regression")
    assert speed_of(project, *back)["verdict"] == "slower"
    project.cli("compare", *back, "--speed", exit=1)


def test_a_longer_tail_anywhere_forbids_faster(project, both):
    def by_repository(trial):
        trial["slices"] = {f"repository={'small' if number(trial) < 2 else 'big'}": {}}
        trial["wall_s"] = 0.3 if number(trial) < 2 and trial["subject"] == "old" else halved(trial)

    both.edit("both/trials.jsonl", by_repository)
    (row,) = project.json("compare", "both")["rows"]
    assert row["speed"]["verdict"] == row["metrics"]["trial_wall_s"]["verdict"] == "inconclusive"
    assert "p95 ratio on repository=small is 1.68" in row["speed"]["reasons"][0]


def test_a_longer_tail_on_another_suite_forbids_faster(project, bench):
    bench.freeze(10, "a")
    bench.freeze(10, "b")
    bench.run("both", old="", new="")
    bench.retime("both", lambda trial: halved(trial) if trial["suite"] == "a" else 1)
    first, _ = project.json("compare", "both")["rows"]
    assert first["speed"]["verdict"] == "inconclusive"
    assert "p95 ratio on b is 1.00" in first["speed"]["reasons"][0]


def test_cold_samples_are_never_faster_and_unlike_caches_are_refused(project, both):
    def cold(name):
        both.edit(
            "both/run.json", lambda run: run["subjects"][name]["config"].update(cache="COLD_UNIQUE")
        )

    cold("old")
    assert speed_of(project, "both") == {
        "verdict": "refused",
        "reasons": ["another cache state: COLD_UNIQUE against NOT_APPLICABLE"],
    }
    cold("new")
    assert speed_of(project, "both")["reasons"] == [
        "the samples are cold, and faster needs warm ones"
    ]


def test_a_fast_arm_that_lost_something_says_so(project, bench):
    bench.freeze(20)
    bench.run("all", old="", new="misses = 4", broken="crashes = 5")
    bench.retime("all", lambda trial: 1 if trial["subject"] == "old" else 0.5)
    sloppy = speed_of(project, "all:old", "all:new")
    assert sloppy["verdict"] == "faster"
    assert sloppy["reasons"] == ["the second is 0.0526 behind in entity_f1"]
    assert "not for the same work" in project.cli("compare", "all:old", "all:new").stdout
    broken = speed_of(project, "all:old", "all:broken")
    assert broken["verdict"] == "inconclusive"
    assert broken["reasons"] == ["it failed 25% of its trials, against 0%"]


def test_separate_runs_allow_for_drift_and_need_one_host_and_load(project, bench):
    bench.freeze(20)
    for out, seconds in (("old", 1), ("new", 0.95)):
        bench.run(out, mine="")
        bench.retime(out, lambda _, seconds=seconds: seconds)
    assert speed_of(project, "old", "new")["verdict"] == "inconclusive"
    bench.retime("new", lambda _: 0.85)
    assert speed_of(project, "old", "new")["verdict"] == "faster"

    def moved(run):
        run["host"]["cores"] = 999
        run["options"]["jobs"] = 4

    bench.edit("new/run.json", moved)
    (row,) = project.json("compare", "old", "new")["rows"]
    host, load = row["speed"]["reasons"]
    assert row["speed"]["verdict"] == "refused"
    assert host.startswith("another host: ")
    assert "999 cores" in host
    assert load == "another load: --jobs 1 against --jobs 4"
    assert "entity_f1" in row["metrics"]
    assert "trial_wall_s" not in row["metrics"]
    assert "another host" in project.cli("compare", "old", "new", "--speed", exit=1).stderr
    bench.edit("new/trials.jsonl", lambda trial: trial.update(host="a worker"))
    assert "against a worker" in speed_of(project, "old", "new")["reasons"][0]


def test_speed_alone_that_cannot_be_compared_is_a_refusal(project, bench):
    project.suite("plain", {f"c{n}": {"text": f"Ada met Bo at {n}."} for n in range(3)})
    project.cli("freeze", "plain", "--partition", "development")
    bench.run("old", mine="")
    bench.run("new", mine="")
    assert "at least 7 samples a side, not 3" in speed_of(project, "old", "new")["reasons"][0]
    bench.edit("new/run.json", lambda run: run["host"].update(id="another"))
    assert "neither accuracy nor speed" in project.cli("compare", "old", "new", exit=1).stderr
