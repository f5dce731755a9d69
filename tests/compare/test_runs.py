import json
import subprocess
import sys

import pytest

from redbench.records.profile import dump_record, read_record
from redbench.scoring.compare.record import Comparison
from redbench.scoring.compare.start import compare
from redbench.scoring.folder import Results

SWEEP = '[plans.grid]\nsubjects = ["mine"]\nsweep = { misses = [%s] }\n'


def pairs(record):
    return [(row["first"]["label"], row["second"]["label"]) for row in record["rows"]]


def test_a_gain_is_found_with_its_cases(project, bench):
    bench.freeze(30)
    bench.run("old", mine="misses = 20")
    bench.run("new", "--repeats", 2, mine="")
    record = project.json("compare", "old", "new", "--wanted", 0.02, "--out", "kept.json")
    (row,) = record["rows"]
    f1 = row["metrics"]["entity_f1"]
    assert (f1["first"], f1["second"], f1["verdict"], f1["n"]) == (0.8, 1, "better", 30)
    assert 0 < f1["low"] < f1["difference"] == pytest.approx(0.2)
    assert f1["cases_needed"] > 30
    assert [case["case"] for case in row["better"]] == [f"c{n:02}" for n in range(20)]
    assert "worse" not in row
    assert "relation_f1" not in row["metrics"]
    assert dump_record(read_record(Comparison, project.root / "kept.json")) == record
    assert "exists" in project.cli("compare", "old", "new", "--out", "kept.json", exit=2).stderr
    assert "0.02 is two" in project.cli("compare", "old", "new", "--wanted", 2, exit=2).stderr
    assert "| entity_f1 | 0.800 | 1.000 | +0.200 |" in (
        project.cli("compare", "old", "new", "--format", "markdown").stdout
    )

    project.cli("compare", "old", "new", "--fail-on-regression")
    project.cli("compare", "new", "old")
    said = project.cli("compare", "new", "old", "--fail-on-regression", exit=1).stdout
    assert "REGRESSION people, mine: entity_f1 went from 1 to 0.8" in said
    back = compare(Results(project.root / "new"), (project.root / "old", "mine"))
    assert back.rows[0].metrics["entity_f1"].verdict == "worse"


def test_one_marginal_metric_among_many_is_no_regression(project, bench):
    for name in ("a", "b", "c", "d"):
        bench.freeze(30, name)
    bench.run("old", mine="")
    bench.run("new", mine="misses = 9")
    record = project.json("compare", "old", "new", "--fail-on-regression")
    assert {row["metrics"]["entity_f1"]["verdict"] for row in record["rows"]} == {"worse"}


def test_a_subject_that_broke_regresses_on_a_suite_too_small_for_an_interval(project, bench):
    bench.freeze(3)
    bench.run("old", mine="")
    bench.run("new", mine="crashes = 1")
    (row,) = project.json("compare", "old", "new", "--fail-on-regression", exit=1)["rows"]
    assert row["metrics"]["entity_recall"]["second"] == pytest.approx(2 / 3)
    assert row["metrics"]["entity_recall"]["verdict"] == "inconclusive"
    assert row["regressions"] == ["it crashed in 1 trial, and the first in none"]
    assert row["worse"] == [{"case": "c00", "metric": "failed_share", "first": 0, "second": 1}]

    bench.run("newer", mine="crashes = 2")
    (row,) = project.json("compare", "new", "newer", "--fail-on-regression", exit=1)["rows"]
    assert row["regressions"] == ["it failed 67% of its trials, against 33%"]

    project.write("pipeline.py", (project.root / "pipeline.py").read_text().replace('"Ada"', '"X"'))
    bench.run("wrong", mine="misses = 3")
    (row,) = project.json("compare", "old", "wrong", "--fail-on-regression", exit=1)["rows"]
    assert row["regressions"] == ["entity_f1 went from 1 to 0"]


def test_arms_are_chosen_and_matched(project, bench):
    bench.freeze(12)
    bench.run("one", "grid", mine="", config=SWEEP % "0, 6, 12")
    bench.run("two", "grid", mine="", config=SWEEP % "12, 1, 2")
    none, six, all_ = (f"mine misses={n}" for n in (0, 6, 12))
    record = project.json("compare", "one")
    assert pairs(record) == [(none, six), (none, all_), (six, all_)]
    assert "Bonferroni over 3" in record["rows"][0]["metrics"]["entity_f1"]["method"]
    assert pairs(project.json("compare", "one:mine,misses=6", "one:#2")) == [(six, all_)]
    assert pairs(project.json("compare", "one:#0", "one")) == [(none, six), (none, all_)]
    assert pairs(project.json("compare", "one:mine misses=6")) == [(none, six), (all_, six)]
    assert pairs(project.json("compare", "one", "one")) == [(none, none), (six, six), (all_, all_)]
    assert "cannot tell which" in project.cli("compare", "one", "two", exit=2).stderr
    assert "#1 is mine misses=6" in project.cli("compare", "one:mine,misses=7", exit=2).stderr
    assert "did you mean 'mine'" in project.cli("compare", "one:mien", exit=2).stderr
    assert "no run has" in project.cli("compare", "one", "nowhere", exit=2).stderr


def test_a_run_of_many_arms_ends_with_a_bounded_answer(project, bench):
    bench.freeze(8)
    said = bench.run("all", "grid", "--json", mine="", config=SWEEP % "8, 7, 6, 5, 4, 3, 2, 1, 0")
    comparison = json.loads(said.stdout)["comparison"]
    assert [second for _, second in pairs(comparison)] == [f"mine misses={n}" for n in range(6)]
    assert {row["comparisons"] for row in comparison["rows"]} == {8}
    assert comparison["left_out"] == ["2 more pairs on people"]


def test_a_run_of_one_arm_has_no_comparison_and_loads_no_numpy(project, bench):
    bench.freeze(2)
    assert "Is it better" not in bench.run("one", mine="").stdout
    assert "no suite has two arms" in project.cli("compare", "one", exit=2).stderr
    argv = [sys.executable, "-X", "importtime", "-m", "redbench", "run"]
    assert "numpy" not in subprocess.run(argv, capture_output=True, text=True, check=True).stderr


def test_unlike_runs_are_refused_by_name(project, bench):
    bench.freeze(4)
    bench.freeze(4, "others")
    for out in ("old", "new"):
        bench.run(out, "--suite", "people", mine="")
    bench.run("few", "--suite", "people", "--limit", 3, mine="")
    bench.run("elsewhere", "--suite", "others", mine="")

    def refusal(second):
        return project.cli("compare", "old", second, exit=1).stderr

    assert "other cases: c03 only in the first" in refusal("few")
    assert "other cases: people against others" in refusal("elsewhere")
    cases = project.root / "cases/people/cases.jsonl"
    cases.write_text(cases.read_text().replace('"name": "Bo"', '"name": "met Bo"', 1))
    project.cli("freeze", "people", "--partition", "development")
    bench.run("mended", "--suite", "people", mine="")
    assert "other cases: c00 changed" in refusal("mended")

    journal = project.root / "new/trials.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[1:]))
    assert "has 3 of its 4 trials" in refusal("new")

    def other_suite(run):
        run["suites"][0] |= {"scorer_version": 2, "judge_prompts": {"verdict": "abc"}}
        run["suites"][0]["spec"]["settings"] = {"entity_types": ["person"]}
        run["judge"] = {"endpoint": {"model": "big"}, "server": {}}

    bench.edit("new/run.json", other_suite)
    bench.edit("new/accuracy.json", lambda record: record["rows"][0].update(skipped=2))
    said = refusal("new")
    assert "another scorer: version 1 against 2" in said
    assert "another judge: none against big" in said
    assert "other settings in suite.toml: entity_types" in said
    assert "new:mine on people skipped 2 trials" in said
    bench.edit("few/outcome.json", lambda outcome: outcome.update(changed={"mine": ["p.py"]}))
    assert "mixes two subjects" in refusal("few")
    (project.root / "new/outcome.json").unlink()
    assert "not finished" in refusal("new")


def test_the_strongest_baseline_is_chosen_in_each_cell(project, bench):
    project.write("same.py", "from redbench.tasks.retrieval.baselines import grep as find\n")
    project.write("redbench.toml", '[subjects.mine]\ntask = "retrieval"\npython = "same:find"\n')
    subjects = [part for name in ("mine", "bm25", "grep-ident") for part in ("--subject", name)]
    said = project.cli("run", "--suite", "harbour", *subjects, "--out", "all").stdout
    assert "mine vs bm25" in said
    assert "mine loses to the strongest baseline in" in said
    record = project.json("compare", "all")
    assert pairs(record) == [("bm25", "mine")]
    (standing,) = record["baselines"]
    cells = standing["metrics"]
    assert cells["ndcg@10"]["against"] == "bm25"
    assert (cells["byte_precision"]["against"], cells["byte_precision"]["verdict"]) == (
        "grep-ident",
        "worse",
    )
    rows = project.read_json("all/accuracy.json")["rows"]
    ladder = [row for row in rows if row["subject"] != "mine"]
    assert standing["slices"]
    for part, changes in standing["slices"].items():
        for name, change in changes.items():
            values = [row["slices"][part]["metrics"][name].get("value", 0) for row in ladder]
            assert change["first"] == pytest.approx(max(values))


def test_another_corpus_is_refused_and_another_gate_is_not(project):
    def run(out, text, gates=""):
        project.write("cases/s/docs/a.txt", text)
        cases = {"q": {"query": "tide", "judgments": {"a.txt": 1}}}
        project.suite("s", cases, "retrieval", f'{gates}\ncorpus = {{ name = "n", path = "docs" }}')
        project.cli("freeze", "s", "--partition", "development")
        project.cli("run", "--subject", "bm25", "--out", out)

    run("old", "The tide is in.")
    run("gated", "The tide is in.", "gates = { map = { min = 0.5 } }")
    run("new", "The tide is out.")
    project.cli("compare", "old", "gated")
    assert "another corpus: docs/a.txt changed" in (
        project.cli("compare", "old", "new", exit=1).stderr
    )
