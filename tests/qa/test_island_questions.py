import json
import shutil
import tomllib
from collections import Counter
from pathlib import Path

CASES = Path(__file__).parents[2] / "cases"
SUITE = CASES / "island-questions"
QUESTIONS = list(map(json.loads, (SUITE / "questions.jsonl").read_text("utf-8").splitlines()))


def needed(question):
    return [{"name": e} if isinstance(e, str) else e for e in question.get("entities", ())]


def test_it_asks_about_the_graded_long_document():
    document = "island-power.txt"
    assert (SUITE / document).read_bytes() == (CASES / "longform" / document).read_bytes()
    assert {question["context_file"] for question in QUESTIONS} == {document}
    bands = {"single-hop": 11, "multi-hop": 12, "paraphrase": 10, "out-of-scope": 8}
    assert Counter(question["band"] for question in QUESTIONS) == bands


def test_its_entities_are_the_documents_gold():
    gold = tomllib.loads((CASES / "longform/island-power.toml").read_text("utf-8"))["entities"]
    aliases = {entity["name"]: entity.get("aliases") for entity in gold}
    for question in QUESTIONS:
        assert all(aliases[e["name"]] == e.get("aliases") for e in needed(question))
        assert "unanswerable" in question or question["answer"] == needed(question)[-1]["name"]


def freeze(project):
    shutil.copytree(SUITE, project.root / "cases/copy")
    project.cli("freeze", "copy", "--partition", "development")


def test_the_gold_scores_1(quiz):
    freeze(quiz.project)
    answers = {
        q["id"]: {"answer": q["answer"], "retrieved": [e["name"] for e in needed(q)]}
        if "answer" in q
        else {"abstain": True}
        for q in QUESTIONS
    }
    quiz.store(**answers)
    done = quiz.project.json("run")
    found = quiz.figures(done)
    for name in ("exact_match", "token_f1", "refusal_accuracy", "mrr", "recall@10"):
        assert found[name] == 1
    slices = done["accuracy"]["rows"][0]["slices"]
    assert slices["band=paraphrase"]["metrics"]["recall@1"]["value"] == 1
    assert slices["band=single-hop"]["metrics"]["recall@1"]["value"] == 0.5  # two entities each


def test_the_baseline_runs_by_default_and_leaves_room(quiz):
    freeze(quiz.project)
    found = quiz.figures(quiz.project.json("run"))
    assert 0 < found["exact_match"] < 0.5
    assert 0 < found["refusal_accuracy"] < 0.5
