"""Published and counted figures, reproduced through the command line."""

import shutil
from pathlib import Path

import orjson
import pytest
import tomli

PROVENANCE = ("--source", "public", "--licence", "CC-BY-4.0", "--labelled-by", "human")
CASES = Path(__file__).parents[2] / "cases"
BUILT_IN = [
    path.parent.name
    for path in sorted(CASES.glob("*/suite.toml"))
    if tomli.loads(path.read_text(encoding="utf-8"))["task"] == "extraction"
]


def import_and_freeze(project, format, path):
    project.write("redbench.toml", "")
    notes = project.cli("import", format, path, "--suite", "data", *PROVENANCE).output
    project.cli("freeze", "data", "--partition", "development")
    return notes


def store_answers(project, format, paths):
    subjects = (
        f'[subjects.{name}]\ntask = "extraction"\nanswers = "{name}.answers"\n'
        f'answers_format = "{format}"\n'
        for name in paths
    )
    project.write("redbench.toml", "".join(subjects))
    for name, path in paths.items():
        (project.root / f"{name}.answers").write_bytes(path.read_bytes())


def metrics_by_subject(project, *arguments):
    run = project.json("run", "--partition", "development", *arguments)["run"]
    rows = project.read_json(f"{run}/accuracy.json")["rows"]
    assert [row["failed"] for row in rows] == [0] * len(rows)
    return {row["subject"]: row["metrics"] for row in rows}


def test_re_docred_imports_freezes_and_runs_with_rules(project, test_data):
    notes = import_and_freeze(project, "docred", test_data / "re-docred/dev_revised.json")
    assert "500 cases, 9,684 entities, 13,189 mentions and 17,284 relations" in notes
    assert "country of citizenship" in (project.root / "cases/data/suite.toml").read_text()
    metrics = metrics_by_subject(project, "--subject", "rules", "--repeats", 1)["rules"]
    assert 0.2 < metrics["entity_f1"]["value"] < 0.7


def test_litbank_imports_every_mention(project, test_data):
    notes = import_and_freeze(project, "brat", test_data / "litbank-entities/brat")
    assert "20 cases" in notes
    assert "2,620 mentions" in notes


def test_wnut_submissions_get_their_published_f1(project, test_data):
    import_and_freeze(project, "conll", test_data / "wnut17/emerging.test.annotated")
    submissions = (test_data / "wnut17/submissions").iterdir()
    store_answers(project, "conll", {path.stem: path for path in submissions})
    scores = {
        subject: round(100 * metrics["mention_f1"]["value"], 2)
        for subject, metrics in metrics_by_subject(project).items()
    }
    assert scores == {"arcada": 39.98, "mic-cis": 37.06, "spinningbytes": 40.78, "uh_ritual": 41.86}


def test_text2kg_responses_get_the_unfiltered_pooled_f1(project, test_data):
    folder = test_data / "text2kgbench"
    import_and_freeze(project, "text2kg", folder / "ground_truth/ont_7_space_ground_truth.jsonl")
    responses = folder.glob("baselines/*/llm_responses/ont_7_space_*")
    store_answers(project, "text2kg", {path.parts[-3][:6].lower(): path for path in responses})
    metrics = metrics_by_subject(project)
    assert metrics["vicuna"]["relation_f1"]["value"] == pytest.approx(2 * 165 / (471 + 279))
    assert metrics["alpaca"]["relation_f1"]["value"] == pytest.approx(2 * 135 / (366 + 279))
    assert "not_observed" in metrics["vicuna"]["entity_f1"]


@pytest.mark.parametrize("suite", BUILT_IN)
def test_the_gold_of_a_built_in_suite_scores_one(project, suite):
    lines = []
    for path in (CASES / suite).glob("*.toml"):
        if path.name != "suite.toml":
            gold = tomli.loads(path.read_text(encoding="utf-8"))
            lines.append(orjson.dumps({"id": path.stem, "entities": []} | gold))
    (path := project.root / "gold").write_bytes(b"\n".join(lines))
    store_answers(project, "jsonl", {"gold": path})
    shutil.copytree(CASES / suite, project.root / "cases" / suite)
    project.cli("freeze", suite, "--partition", "development")
    metrics = metrics_by_subject(project, "--suite", suite)["gold"]
    assert (metrics["entity_f1"]["value"], metrics["relation_f1"]["value"]) == (1, 1)
    assert metrics["mention_f1"] == {"not_observed": "the gold has no spans"}


def test_a_subject_without_spans_has_no_mention_score(project):
    ann = {"name": "Ann", "type": "person"}
    project.suite("data", {"a": {"text": "Ann rows.", "entities": [ann | {"spans": [[0, 3]]}]}})
    (path := project.root / "names").write_bytes(orjson.dumps({"id": "a", "entities": [ann]}))
    store_answers(project, "jsonl", {"names": path})
    project.cli("freeze", "data", "--partition", "development")
    metrics = metrics_by_subject(project)["names"]
    assert metrics["entity_f1"]["value"] == 1
    assert metrics["mention_f1"] == {"not_observed": "the subject gave no spans"}
