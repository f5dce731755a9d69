import json
import os
from pathlib import Path

import pytest
from pipelines import CASES, metrics, people, runs, seen, set_up, trials, write_pipeline


def test_a_run_leaves_three_separate_records(project):
    set_up(project)
    done = project.json("run", "--repeats", "2")
    folder = Path(done["run"])
    assert folder.parent == project.root / "results" / "runs"
    for name in ("speed", "stability", "accuracy"):
        assert json.loads((folder / f"{name}.json").read_text()) == done[name]
        assert done[name]["profile"] == f"redbench-{name}/1"
    row = done["accuracy"]["rows"][0]
    assert (row["suite"], row["origin"], row["subject"], row["params"]) == (
        "tiny",
        "user",
        "mine",
        {},
    )
    assert (row["partition"], row["trials"], row["failed"]) == ("development", 6, 0)
    values = [row["metrics"][f"entity_{name}"]["value"] for name in ("precision", "recall", "f1")]
    assert values == pytest.approx([3 / 5, 3 / 4, 2 / 3])
    assert row["metrics"]["entity_f1"]["n"] == 3  # repeats are no further evidence
    assert "not_observed" in row["metrics"]["relation_f1"]
    assert metrics(done, "stability")["jaccard"]["value"] == 1
    assert metrics(done, "speed")["trial_wall_s"]["n"] == 6


def test_the_subject_gets_no_gold_or_id(project):
    set_up(project, "assert sorted(request) == ['params', 'text'], sorted(request)")
    assert project.json("run")["accuracy"]["rows"][0]["failed"] == 0


def test_a_failed_trial_misses_its_gold_and_gives_no_speed_sample(project):
    set_up(project, "if 'Ada' in text: raise KeyError('no such model')")
    done = project.json("run")
    row = done["accuracy"]["rows"][0]
    assert (row["failed"], row["failures"]) == (1, {"subject": 1})
    assert row["metrics"]["entity_recall"]["value"] == 1 / 4
    assert metrics(done, "speed")["trial_wall_s"]["n"] == 2
    assert "no such model" in " ".join(project.cli("show").stdout.split())


def test_a_malformed_answer_fails_that_trial_alone(project):
    set_up(project, "if 'Ada' in text: return {'entities': ['Ada']}")
    failures = [trial.get("failure") for trial in trials(project.json("run")["run"])]
    message = "answer: entities[0]: expected a table, found text"
    assert failures == [{"kind": "subject", "code": "malformed", "message": message}, None, None]


def test_an_arm_that_finds_nothing_fails_the_run_although_one_case_is_empty(project):
    set_up(project, "names = []", cases=CASES | {"none": {"text": "it rained.", "entities": []}})
    done = project.json("run", exit=1)
    assert "no usable answer" in done["problems"][0]["text"]
    assert done["speed"]["rows"][0]["blank"] == 3


@pytest.mark.parametrize("entities", [[], people("<entity_name>")])
def test_a_failed_warm_up_leaves_no_run(project, entities):
    set_up(project)
    project.write("pipeline.py", f"def extract(request): return {{'entities': {entities}}}")
    assert "failed its warm-up" in project.cli("run", exit=1).stderr
    assert runs(project) == []


def test_the_warm_up_may_be_chosen_but_is_never_a_case(project):
    set_up(project, config='warm_up = "Eve sang."')
    project.cli("run")
    assert seen(project)[0] == "Eve sang."
    set_up(project, config='warm_up = "ada  MET bo."')
    assert "the text is a case" in project.cli("run", exit=2).stderr


def test_arms_are_interleaved_in_a_recorded_order(project):
    set_up(project, config="[plans.p]\nsweep = { size = [1, 2], mode = ['a', 'b'] }\nrepeats = 2")
    done = project.json("run", "p")
    journal = trials(done["run"])
    assert [trial["position"] for trial in journal] == list(range(24))
    blocks = [journal[start : start + 4] for start in range(0, 24, 4)]
    assert all(sorted(trial["arm"] for trial in block) == [0, 1, 2, 3] for block in blocks)
    assert all(len({trial["case"] for trial in block}) == 1 for block in blocks)
    assert len({block[0]["arm"] for block in blocks}) > 1
    assert done["accuracy"]["rows"][1]["params"] == {"size": 1, "mode": "b"}


def test_jobs_are_trials_in_flight(project):
    wait_for_all = """
        while len(open("seen.log").readlines()) < 3:
            time.sleep(0.01)
    """
    set_up(project, wait_for_all, config="timeout_s = 20")
    assert project.json("run", "--jobs", "3")["accuracy"]["rows"][0]["failed"] == 0


def test_concurrency_stops_climbing_for_the_document_that_got_slower(project):
    body = """
        level = params["concurrency"]
        time.sleep({1: 0.3, 2: 0}.get(level, 0) if "Ada" in text else {2: 0.3}.get(level, 0))
    """
    cases = {name: CASES[name] for name in ("one", "two")}
    set_up(project, body, config="[plans.p]\nsweep = { concurrency = [4, 1, 2] }", cases=cases)
    done = project.json("run", "p")
    journal = trials(done["run"])
    assert [trial["arm"] for trial in journal] == [0, 0, 1, 1, 2, 2]
    assert [t.get("skipped") for t in journal] == [None] * 5 + ["concurrency 2 was slower than 1"]
    assert done["accuracy"]["rows"][2]["skipped"] == 1


def test_run_json_holds_the_identity_and_nothing_private(project):
    params = 'params = { api_key = "sk-live-123456", base = "http://box.corp/v1" }'
    set_up(project, "assert params['api_key'].endswith('123456')", config=params)
    project.commit()
    done = project.json("run")
    assert done["accuracy"]["rows"][0]["failed"] == 0
    run = json.loads((Path(done["run"]) / "run.json").read_text())
    assert run["git"] == {"commit": project.git("rev-parse", "HEAD").strip(), "dirty": False}
    assert "file:pipeline.py" in run["subjects"]["mine"]["content"]
    assert run["suites"][0]["digest"] in (project.root / "manifests/tiny.toml").read_text()
    stored = "".join(path.read_text() for path in Path(done["run"]).rglob("*.json*"))
    for private in ("sk-live", "box.corp", str(project.root), os.uname().nodename):
        assert private not in stored


def test_a_changed_case_stops_the_run(project):
    set_up(project)
    project.suite("tiny", CASES | {"two": {"text": "Cy left Bergen."}})
    error = project.cli("run", exit=1).stderr
    assert "two" in error and "redbench freeze tiny" in error
    assert seen(project) == []


def test_a_command_that_is_edited_in_mid_run_fails_it(project):
    set_up(project)
    project.write(
        "tool.sh",
        """\
        grep -q Ada && echo '# edited' >> "$0"
        echo '{"entities": [{"name": "Lisbon", "type": "place"}]}'
        """,
    )
    project.write("redbench.toml", '[subjects.t]\ntask = "extraction"\ncommand = ["sh", "tool.sh"]')
    assert "tool.sh changed in mid-run" in project.json("run", exit=1)["problems"][0]["text"]


def test_stored_answers_have_accuracy_alone(project):
    set_up(project, config='[subjects.paper]\ntask = "extraction"\nanswers = "paper.jsonl"')
    lines = [{"id": "one", "entities": people("Ada")}, {"id": "stray", "entities": []}]
    project.write("paper.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    result = project.cli("run", "--subject", "paper", "--repeats", "3", "--json")
    assert "left out 1 answer" in result.stderr
    done = json.loads(result.stdout)
    assert (done["accuracy"]["rows"][0]["trials"], done["accuracy"]["rows"][0]["failed"]) == (3, 2)
    assert metrics(done, "accuracy")["entity_recall"]["value"] == 1 / 4
    assert metrics(done, "speed")["trial_wall_s"] == {"not_observed": "stored answers were not run"}
    assert "not_observed" in metrics(done, "stability")["jaccard"]
    project.write("paper.jsonl", '{"id": "stray", "entities": []}')
    assert "no id is that of a case" in project.cli("run", "--subject", "paper", exit=2).stderr


def test_training_inputs_that_overlap_the_cases_stop_the_run(project):
    set_up(project, config='training = ["tuned.jsonl"]')
    project.write("tuned.jsonl", '{"prompt": {"text": "cy LEFT  oslo."}}')
    assert "overlaps 1 case of tiny (two)" in project.cli("run", exit=1).stderr
    project.write("tuned.jsonl", '{"prompt": "Di left Oslo."}')
    project.cli("run")


def test_training_inputs_may_be_named_by_a_glob(project):
    set_up(project, config='training = ["tuned/*.txt"]')
    project.write("tuned/a.txt", "Di left Oslo.")
    project.cli("run")
    project.write("tuned/b.txt", "Cy left Oslo.")
    assert "tuned/b.txt overlaps 1 case of tiny (two)" in project.cli("run", exit=1).stderr


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("tuned.csv", 'id,text\n7,"Cy left\nOslo."\n'),
        ("tuned.csv", "id;text\n7;Cy left Oslo.\n"),
        ("tuned.tsv", '6\t"Unclosed\n7\tCy left Oslo.\n'),
    ],
)
def test_a_training_table_is_read_cell_by_cell(project, name, rows):
    set_up(project, config=f'training = ["{name}"]')
    project.write(name, rows)
    assert "overlaps 1 case of tiny (two)" in project.cli("run", exit=1).stderr


def test_estimate_starts_nothing(project):
    set_up(project)
    project.write("pipeline.py", "raise SystemExit('imported')")
    (row,) = project.json("run", "--estimate", "--repeats", "4")["rows"]
    assert row["trials"] == 12 and "not_observed" in row["metrics"]["calls"]
    assert "12 trials; nothing was run" in project.cli("run", "--estimate", "--repeats", "4").stdout
    assert runs(project) == []


def test_a_subset_and_a_folder_of_ones_own(project):
    set_up(project)
    done = project.json("run", "--case", "two", "--out", "mine")
    assert done["run"] == str(project.root / "mine")
    assert seen(project) == ["Cy left Oslo."]
    assert project.read_json("mine/run.json")["options"]["subset"] is True
    assert "no run overwrites" in project.cli("run", "--out", "mine", exit=2).stderr


def test_a_built_in_subject_can_be_named_beside_ones_own(project):
    set_up(project)
    done = project.json("run", "--subject", "mine", "--subject", "rules")
    assert [row["subject"] for row in done["accuracy"]["rows"]] == ["mine", "rules"]


def test_a_draft_suite_is_never_passed_over_in_silence(project):
    project.suite("draft", CASES)
    assert "redbench freeze draft" in project.cli("run", exit=1).stderr
    set_up(project)
    assert "left out: suite draft is not frozen" in project.cli("run").stderr


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        (["--repeats", "0"], "", "--repeats: expected 1 to 10,000, found 0"),
        (["--jobs", "0"], "", "--jobs: expected 1 to 1,024"),
        (["--limit", "0"], "", "--limit: expected 1 or more"),
        (["--max-usd", "nan"], "", "--max-usd: expected 0 or more"),
        (["--seed", "1"], "", "no subject has an endpoint"),
        (["--case", "four"], "", "there is no case 'four'"),
        (["--subject", "mien"], "", "did you mean 'mine'?"),
        (["--subject", "llm"], "", "needs an endpoint"),
        (["--subject", "bm25"], "", "no development suite is for retrieval"),
        (["--subject", "bm25", "--suite", "tiny"], "", "no chosen suite is"),
        (["--suite", "tinny"], "", "did you mean 'tiny'?"),
        (["--out", "results/first-run/x"], "", "kept for evidence"),
        (["--resume", "x", "--repeats", "2"], "", "drop --repeats"),
        (["nope"], "", "there is no plan 'nope'"),
        ([], "[plans.p]\nrepeats = 0", "plans.p: repeats: expected 1 to"),
        ([], "[plans.p]\nsweep = { a = [] }", "sweep.a: the list is empty"),
        ([], "[plans.p]\nsweep = { a = [1, 1] }", "listed twice"),
        ([], "[plans.p]\nsweep = { concurrency = [0] }", "whole numbers from 1 up"),
        ([], "[plans.p]\nablations = [{}]", "each must set a parameter"),
        ([], "[plans.p]\nsweep = { a = [1] }\nablations = [{ b = 1 }]", "not both"),
        ([], '[subjects."a:b"]\ntask = "extraction"\nbuiltin = "rules"', "name it with up to"),
        ([], '[subjects.b]\ntask = "QA"\npython = "a:b"', "subjects.b.task: there is no task 'QA'"),
        (
            ["p"],
            f"[plans.p]\nsweep = {{ a = {list(range(300))} }}",
            "300 arms, and the limit is 256",
        ),
        (["p", "--subject", "rules"], "[plans.p]\nsweep = { a = [1] }", "none of its subjects"),
    ],
)
def test_bad_usage_is_refused_before_any_trial(project, arguments, config, message):
    set_up(project, config=config)
    assert message in project.cli("run", *arguments, exit=2).stderr
    assert seen(project) == runs(project) == []


def test_too_many_trials_are_refused(project, monkeypatch):
    set_up(project)
    monkeypatch.setattr("redbench.runner.job.MAX_TRIALS", 5)
    assert "6 trials, and the limit is 5" in project.cli("run", "--repeats", "2", exit=2).stderr


def test_rescore_derives_the_same_records_and_can_use_mended_gold(project):
    set_up(project)
    first = project.json("run", "--repeats", "2")
    write_pipeline(project, "raise SystemExit")
    mended = CASES | {"two": {"text": "Cy left Oslo.", "entities": people("Cy", "Oslo")}}
    project.suite("tiny", mended)
    project.cli("freeze", "tiny", "--partition", "development")
    again = project.json("rescore", first["run"])
    assert again["run"] != first["run"]
    assert all(again[name] == first[name] for name in ("speed", "stability", "accuracy"))
    current = project.json("rescore", Path(first["run"]).name, "--current-gold")
    assert metrics(current, "accuracy")["entity_f1"]["value"] == pytest.approx(4 / 5)
    project.suite("tiny", CASES | {"two": {"text": "Cy left Bergen."}})
    project.cli("freeze", "tiny", "--partition", "development")
    error = project.cli("rescore", first["run"], "--current-gold", exit=1).stderr
    assert "the input of two has changed" in error


def test_runs_of_the_same_cases_store_them_once(project):
    set_up(project)
    kept = [Path(project.json("run")["run"]) / "cases" / "tiny.jsonl" for _ in range(2)]
    assert kept[0].samefile(kept[1])
    kept[0].write_text(kept[0].read_text().replace("Oslo", "Rome"))
    assert "the case was edited" in project.cli("show", "--case", "two", exit=1).stderr
    project.cli("run")
    assert "Oslo" in project.cli("show", "--case", "two").stdout
