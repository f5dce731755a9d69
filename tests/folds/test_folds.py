import os
import shutil
from pathlib import Path

import pytest

import redbench

SWEEP = '[plans.grid]\nsubjects = ["new"]\nsweep = { knows = [[0, 0], [0, 10], [0, 40]] }\n'


def test_a_choice_that_holds_is_promotable(project, lab):
    fold_map = lab.freeze(extra="gates = { entity_f1 = { min = 0.1 } }")
    lab.subjects(old=(0, 0), new=(0, 40), third=(0, 5))
    first = Path(project.json("run", "--fold", "a")["run"])
    assert lab.seen() == sorted([*range(20)] * 3)
    assert project.read_json(first / "run.json")["options"]["fold"] == {
        "name": "A",
        "map": fold_map["digest"],
    }
    assert "fold A (development, cross-fitted)" in project.cli("show").stdout
    assert "fold A (development, cross-fitted)" in project.cli("compare").stdout
    assert "closed until a choice" in project.cli("run", "--fold", "B", exit=1).stderr
    assert "No choice is declared" in project.cli("folds", "show", exit=1).stdout
    assert "fold B has not been run" in lab.declare().stdout

    shutil.rmtree("results/runs")
    said = project.cli("run", "--fold", "B").stdout
    assert lab.seen() == sorted([*range(20, 40)] * 2)
    for text in (said, project.cli("show").stdout, project.cli("folds", "show").stdout):
        assert "people: development, cross-fitted" in text
        assert "A (chosen on)   0.667   1.000  +0.333" in text
        assert "B (checked on)  0.667   1.000  +0.333" in text
        assert "Promotable" in text
    assert "no second run" in project.cli("run", "--fold", "B", exit=1).stderr
    assert lab.seen() == []


@pytest.mark.parametrize(
    ("old", "new", "on_b", "reason"),
    [
        ((20, 40), (0, 20), -1 / 3, "the difference changes sign"),
        ((0, 0), (0, 20), 0, "the gain vanishes on fold B"),
        ((0, 0), (0, 21), 42 / 61 - 2 / 3, "on fold B, the gain is within noise"),
    ],
)
def test_what_is_not_promotable(project, lab, old, new, on_b, reason):
    lab.declared(old, new)
    record = project.json("run", "--fold", "B", exit=1)["folds"]
    assert record == project.json("folds", "show", "people", exit=1)
    (row,) = record["rows"]
    assert (row["verdict"], row["reason"]) == ("not promotable", reason)
    assert row["folds"]["A"]["difference"] == pytest.approx(1 / 3)
    assert row["folds"]["B"]["difference"] == pytest.approx(on_b)


def test_a_choice_that_crashes_is_not_promotable(project, lab):
    code = Path("pipeline.py").read_text()
    project.write(
        "pipeline.py", code.replace("    names =", "    1 / (int(last) - stop)\n    names =")
    )
    lab.declared(old=(0, -1), new=(0, 39))
    assert "on fold B, it crashed in 1 trial" in project.cli("run", "--fold", "B", exit=1).stdout


def test_a_sweep_meets_fold_b_with_two_arms_and_every_try_is_reported(project, lab):
    lab.freeze()
    lab.subjects(SWEEP, new=(0, 0))
    run = redbench.run("grid", fold="A", repeats=2)
    lab.seen()
    redbench.declare(choose="#1", over="#0", metric="entity_recall")
    assert redbench.estimate(fold="B").rows[1].params == {"knows": [0, 10]}
    assert len(redbench.run(fold="B").run.arms) == 2
    assert len(lab.seen()) == 80
    assert not redbench.cross_fit().promotable
    with pytest.raises(redbench.Refusal, match="already met fold B"):
        redbench.declare(run, choose="#1", over="#0")
    redbench.declare(run, choose="new,knows=[0,40]", over="#0")
    redbench.run(fold="B")
    record = redbench.cross_fit("people")
    assert [(row.metric, row.verdict) for row in record.rows] == [
        ("entity_recall", "not promotable"),
        ("entity_f1", "promotable"),
    ]
    assert "Bonferroni over 2" in record.rows[1].folds["B"].method


@pytest.mark.parametrize("peek", [(), ("--case", "c39"), ("--out", "elsewhere")])
def test_an_arm_that_met_fold_b_cannot_be_chosen_under_any_name(project, lab, peek):
    lab.freeze()
    lab.subjects(secret=(0, 40))
    project.cli("run", *peek)
    lab.subjects(old=(0, 0), new=(0, 40))
    project.cli("run", "--fold", "A")
    assert "new has already met fold B" in lab.declare(exit=1).stderr


def test_runs_from_before_the_map_count_where_they_met_fold_b(project, lab):
    lab.suite()
    lab.subjects(old=(0, 0), new=(0, 40), other=(0, 39))
    project.cli("run", "--subject", "old", "--subject", "other")
    project.cli("run", "--subject", "new", "--case", "c3")
    lab.freeze()
    project.cli("run", "--fold", "A")
    assert "already met fold B, in results/runs/" in lab.declare(choose="other", exit=1).stderr
    lab.declare()


def test_no_other_run_comes_before_the_first(project, lab):
    lab.declared()
    assert "new awaits its first run on fold B" in project.cli("run", exit=1).stderr
    project.cli("run", "--subject", "old")
    project.cli("run", "--fold", "B")
    project.cli("run")


def test_fold_b_runs_only_what_was_declared(project, lab):
    folder = lab.declared()
    lab.seen()

    def refusal(*options):
        return project.cli("run", "--fold", "B", *options, exit=1).stderr

    assert "no arm is old, with the same parameters and repeats" in refusal("--repeats", 2)
    assert "no arm is new" in refusal("--subject", "old")
    code = Path("pipeline.py").read_text()
    project.write("pipeline.py", code + "TUNED = True\n")
    assert "subject new changed (" in refusal()
    project.write("pipeline.py", code)
    lab.subjects(old=(0, 0), new=(0, 41))
    assert "no arm is new" in refusal()
    lab.subjects(old=(0, 0), new=(0, 40))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("redbench.tasks.extraction.task.Extraction.scorer_version", 99)
        assert "the scorer changed" in refusal()
    lab.suite(39)
    assert "the suite or its folds changed" in refusal()
    assert "changed after results/runs" in lab.declare(exit=1).stderr
    assert lab.seen() == []
    assert not (folder / "fold-B").exists()


def test_cleaning_the_checkout_gives_no_second_run(project, lab):
    folder = lab.declared()
    lab.seen()
    project.commit()
    project.cli("run", "--fold", "B")
    project.git("clean", "-fdx")
    assert "no second run" in project.cli("run", "--fold", "B", exit=1).stderr
    assert lab.seen() == []
    assert not (folder / "fold-B").exists()


def test_an_interrupted_first_run_resumes(project, lab):
    lab.freeze()
    lab.subjects(SWEEP, new=(0, 0))
    redbench.run("grid", fold="A")
    first = Path("results/folds/people", redbench.declare(choose="#2", over="#0").rows[0].choice)
    project.write("stop", str(os.getpid()))
    project.cli("run", "--fold", "B", exit=130)
    Path("stop").unlink()
    assert "--resume" in project.cli("run", "--fold", "B", exit=1).stderr
    assert "fold B is not finished" in project.cli("folds", "show", exit=1).stdout
    shutil.copytree(first / "fold-B", "copy")
    assert "a copy of a first run" in project.cli("run", "--resume", "copy", exit=1).stderr
    assert "Promotable" in project.cli("run", "--resume", first / "fold-B").stdout
    assert len((first / "fold-B/trials.jsonl").read_text().splitlines()) == 40
    (first / "kept.json").unlink()
    assert "kept.json is missing" in project.cli("folds", "show", exit=1).stderr
    assert "Promotable" in project.cli("run", "--resume", first / "fold-B").stdout


def test_bad_declarations(project, lab):
    lab.freeze()
    lab.subjects(SWEEP, old=(0, 10), new=(0, 5))
    project.cli("run", "--limit", 1)
    assert "no run on fold A" in lab.declare(exit=1).stderr
    project.cli("run", "--fold", "A", "--out", "a")
    assert "new is not ahead of old on fold A" in lab.declare("a", exit=1).stderr
    assert "name two arms" in lab.declare("a", choose="old", exit=2).stderr
    assert "did you mean 'entity_f1'" in lab.declare("a", "--metric", "entityf1", exit=2).stderr
    project.cli("rescore", "a", "--out", "again")
    assert "no run on fold A" in lab.declare("again", exit=1).stderr
    project.cli("run", "grid", "--fold", "A")
    assert "'new' names 3 arms" in lab.declare(exit=2).stderr
    assert [path.name for path in Path("results/folds/people").iterdir()] == ["map-1.json"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["A", "--limit", 3], "every case of the fold"),
        (["A", "--partition", "held-out"], "for development runs"),
        (["A", "--suite", "people", "--suite", "news"], "name one of people, news"),
        (["A", "staged"], "no staged plan"),
        (["A", "--out", "results/folds/people/x"], "kept for evidence"),
        (["B", "--out", "x"], "kept in results/folds"),
    ],
)
def test_bad_usage(project, lab, options, message):
    lab.freeze()
    lab.subjects('[plans.staged]\nextractors = ["old"]', old=(0, 0))
    assert message in project.cli("run", "--fold", *options, exit=2).stderr


def test_a_choice_needs_gold(project, lab):
    project.suite("plain", {f"c{n}": {"text": f"Ada met Bo at {n}."} for n in range(4)})
    project.cli("freeze", "plain", "--partition", "development")
    project.cli("folds", "freeze", "plain")
    lab.subjects(old=(0, 0), new=(0, 40))
    project.cli("run", "--fold", "A")
    assert "add gold answers" in lab.declare(exit=1).stderr
