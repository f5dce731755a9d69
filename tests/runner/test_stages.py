import json
import re
from pathlib import Path

import pytest
from loopback import Loopback, Say
from pipelines import CASES, metrics, seen, set_up, trials

QUESTIONS = {
    "met": {
        "question": "Who met Bo?",
        "answer": "Ada",
        "entities": ["Ada"],
        "context": "Ada met Bo.",
    },
    "came": {
        "question": "Who came?",
        "answer": "de Vries",
        "entities": ["de Vries"],
        "context": "then de Vries came.",
    },
}
# The later stages as a user's own subjects, so that every figure follows from the extractor's.
LATER = """\
def search(request):
    assert "context" not in request
    names = [entity["name"] for entity in request["upstream"]["entities"]]
    return {"retrieved": names, "context": names}

def reply(request):
    return {"answer": request["upstream"]["context"][0]}
"""
PLAN = """
[subjects.search]
task = "qa"
python = "later:search"
[subjects.reply]
task = "qa"
python = "later:reply"
[plans.p]
suites = ["tiny", "asked"]
"""
ALL = 'extractors = ["mine"]\nembedders = ["search"]\nchat_models = ["reply"]\n'


def staged(project, body="", stages=ALL, questions=QUESTIONS):
    set_up(project, body, config=PLAN + stages)
    project.write("later.py", LATER)
    project.suite("asked", questions, task="qa")
    project.cli("freeze", "asked", "--partition", "development")


@pytest.fixture(autouse=True)
def own_cache(project, monkeypatch, tmp_path):
    monkeypatch.setenv("REDBENCH_CACHE", str(tmp_path / "graphs"))


def test_each_stage_is_fed_by_the_one_before(project):
    staged(project)
    done = project.json("run", "p")
    assert [trial["arm"] for trial in trials(done["run"])] == [0, 0, 0, 1, 1, 2, 2]
    assert metrics(done, "accuracy", 1)["mrr"]["value"] == 0.5  # the graph lacks de Vries
    assert metrics(done, "accuracy", 2)["exact_match"]["value"] == 0.5
    shown = project.cli("show").stdout
    assert all(f"Accuracy of {stage}" in shown for stage in ("extraction", "retrieval", "answers"))
    assert "mine > search > reply" in shown


def test_a_failed_extraction_fails_what_it_feeds(project):
    staged(project, "assert 'Ada' not in text")
    done = project.json("run", "p")
    assert [row["failed"] for row in done["accuracy"]["rows"]] == [1, 1, 1]
    assert metrics(done, "accuracy", 1)["mrr"]["value"] == 0


def test_a_reused_graph_gives_no_speed_sample_or_repeat(project):
    staged(project)
    first = project.json("run", "p", "--repeats", "2")
    again = project.json("run", "p", "--repeats", "2")
    assert len(seen(project)) == 6
    assert again["accuracy"] == first["accuracy"]
    assert "reused" in metrics(again, "speed")["trial_wall_s"]["not_observed"]
    assert "reused" in metrics(again, "stability")["jaccard"]["not_observed"]
    project.cli("run", "p", "--rebuild-graphs")
    assert len(seen(project)) == 9
    project.write("pipeline.py", (project.root / "pipeline.py").read_text() + "# edited")
    project.cli("run", "p")
    assert len(seen(project)) == 12


def test_a_later_stage_cannot_claim_the_document_as_its_context(project):
    staged(project)
    project.write("later.py", LATER.replace("[0]}", '[0], "context": True}'))
    failure = trials(project.json("run", "p", exit=1)["run"])[-1]["failure"]
    assert failure["message"].startswith("context: a later stage's request has none")


def test_a_damaged_graph_is_extracted_again(project, tmp_path):
    staged(project)
    first = project.json("run", "p")
    for graph in tmp_path.glob("graphs/graphs/*.json"):
        graph.write_bytes(graph.read_bytes()[:-5])
    assert project.json("run", "p")["accuracy"] == first["accuracy"]
    assert len(seen(project)) == 6


def test_a_module_loaded_late_counts_towards_a_graph(project):
    project.write("late.py", "")
    staged(project, "import late")
    project.cli("run", "p")
    project.write("late.py", "X = 1")
    project.cli("run", "p")
    assert len(seen(project)) == 6


def test_working_folders_are_kept_on_request(project):
    staged(project, "open(request['folder'] + '/notes', 'w').write(text)")
    assert not (Path(project.json("run", "p")["run"]) / "work").exists()
    kept = Path(project.json("run", "p", "--keep-folders", "--rebuild-graphs")["run"]) / "work"
    assert (kept / "0" / "notes").read_text() == CASES["one"]["text"]
    assert len(list(kept.glob("*/answer.json"))) == 7


def test_a_later_stage_resumes_from_the_journal(project):
    staged(project)
    folder = Path(project.json("run", "p")["run"])
    lines = (folder / "trials.jsonl").read_text().splitlines(keepends=True)
    (folder / "trials.jsonl").write_text("".join(lines[:4]))
    for name in ("outcome", "accuracy"):
        (folder / f"{name}.json").unlink()
    assert (
        metrics(project.json("run", "--resume", folder), "accuracy", 2)["exact_match"]["value"]
        == 0.5
    )


@pytest.mark.parametrize(
    ("stages", "arguments", "message"),
    [
        ('embedders = ["search"]', ["p"], "add extractors"),
        ('extractors = ["mine"]\nchat_models = ["reply"]', ["p"], "add embedders"),
        (
            'extractors = ["mine"]\njudge = { url = "http://localhost/v1", model = "j" }',
            ["p"],
            "add chat_models",
        ),
        (ALL + "sweep = { a = [1] }", ["p"], "takes no subjects, sweep"),
        ('extractors = ["reply"]', ["p"], "reply is not for extraction"),
        ('extractors = ["nobody"]', ["p"], "no subject 'nobody'"),
        (
            'extractors = ["mine"]\nembedders = [{ url = "http://localhost/v1", model = "m" }]',
            ["p"],
            "no embedding_model",
        ),
        (ALL, ["p", "--subject", "mine"], "drop --subject"),
        (
            ALL,
            ["p", "--case", "two", "--case", "met"],
            "is no text of the plan's extraction suites",
        ),
        (ALL, ["p", "--case", "met"], "nothing is left to feed"),
        (ALL, ["quick"], "needs models"),
        (ALL, ["quick", "--model", "m"], "give both"),
        (ALL, ["p", "--endpoint", "http://localhost/v1", "--model", "m"], "for the built-in plans"),
        (ALL, ["full", "--endpoint", "http://localhost/v1", "--model", "m"], "needs an embedder"),
    ],
)
def test_bad_plans_are_refused(project, stages, arguments, message):
    staged(project, stages=stages)
    assert message in project.cli("run", *arguments, "--estimate", exit=2).stderr


@pytest.mark.parametrize(
    ("plan", "arguments", "mend"),
    [
        ("", [], "name it under embedders or chat_models"),
        ("", ["--suite", "island-questions"], "name it under embedders or chat_models"),
        ("", ["--subject", "near"], "name it under embedders or chat_models"),
        ("", ["--subject", "graph-answer"], "name it under embedders or chat_models"),
        ('plans.p = { extractors = ["rules"], embedders = ["near"] }', [], "`redbench run p`"),
    ],
)
def test_a_later_stage_does_not_run_alone(project, plan, arguments, mend):
    endpoint = '{ url = "http://localhost/v1", embedding_model = "e" }'
    subject = f'task = "qa"\nbuiltin = "graph-retrieval"\nendpoint = {endpoint}'
    project.write("redbench.toml", f"{plan}\n[subjects.near]\n{subject}")
    said = " ".join(project.cli("run", *arguments, "--estimate", exit=2).stderr.split())
    assert "is a later stage" in said
    assert mend in said


def test_the_built_in_plans_need_only_an_endpoint_and_models(project):
    graph = '{"entities": [{"name": "Lisbon", "type": "location"}], "relations": []}'

    def reply(body):
        return Say(graph if "relations" in str(body.get("response_format")) else "Lisbon")

    with Loopback(reply) as server:
        models = ["--endpoint", server.url, "--model", "tiny", "--embedder", "embedder"]
        forecast = project.json("run", "full", *models, "--judge", "other", "--estimate")
        assert server.keys == []
        assert [row["stage"] for row in forecast["rows"]] == [
            "extraction",
            "retrieval",
            "answers",
            "judge",
        ]
        # 41 calls see 600 retrieved tokens, and not the document's 5,000. Prompts add the rest.
        assert 24_600 < forecast["rows"][-1]["metrics"]["input_tokens"]["value"] < 45_000
        assert (
            "its own answers"
            in project.cli("run", "full", *models, "--judge", "tiny", exit=1).stderr
        )
        rows = project.json("run", "full", *models)["accuracy"]["rows"]
        assert [(row["subject"], row["trials"], row["failed"]) for row in rows] == [
            ("tiny", 2, 0),
            ("embedder", 41, 0),
            ("tiny-chat", 41, 0),
        ]
        assert project.json("run", "quick", *models)["accuracy"]["rows"][0]["suite"] == "news"


def test_the_summary_of_a_judged_plan_shows_the_judged_figures(project):
    def reply(body):
        if "relations" in str(body.get("response_format")):
            return Say('{"entities": [{"name": "Lisbon", "type": "location"}], "relations": []}')
        if body["model"] != "judge":
            return Say("Lisbon")
        exhibit = json.loads(body["messages"][-1]["content"])
        right = "Marchetti" in exhibit["answer"] or "Lisbon" in exhibit.get("context", "")
        words = ("WRONG", "CORRECT") if "gold" in exhibit else ("UNSUPPORTED", "SUPPORTED")
        return Say(words[right])

    with Loopback(reply, models=("tiny", "embedder", "judge")) as server:
        models = ["--model", "tiny", "--embedder", "embedder", "--judge", "judge"]
        printed = project.cli("run", "full", "--endpoint", server.url, *models).stdout
    assert "Judged accuracy of answers" in printed
    assert re.search(r"faithfulness\n.* 1\.000", printed)
    assert "Model-judged by judge: correctness, faithfulness." in printed
