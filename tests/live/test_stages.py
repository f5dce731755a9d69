"""All three stages on a real llama-server."""

import pytest

CHAT, EMBEDDING = "smollm2-135m-instruct", "all-minilm-l6-v2"
TEXT = "Ilse Brandt runs Korva Ferries in Tallinn."
QUESTION = {
    "question": "Who runs Korva Ferries?",
    "context": TEXT,
    "answer": "Ilse Brandt",
    "entities": ["Ilse Brandt", "Korva Ferries"],
}


@pytest.fixture
def staged(project, live_endpoint):
    entities = [
        {"name": "Ilse Brandt", "type": "person"},
        {"name": "Korva Ferries", "type": "organization"},
    ]
    types = 'entity_types = ["person", "organization", "place"]'
    project.suite("ferry", {"one": {"text": TEXT, "entities": entities}}, extra=types)
    project.suite("asked", {"who": QUESTION}, task="qa")
    chat = f'{{ url = "{live_endpoint}", model = "{CHAT}" }}'
    stages = f"""
        suites = ["ferry", "asked"]
        extractors = ["extractor"]
        embedders = [{{ url = "{live_endpoint}", embedding_model = "{EMBEDDING}" }}]
        chat_models = ["answerer"]
    """
    project.write(
        "redbench.toml",
        f"""
        [subjects.extractor]
        task = "extraction"
        builtin = "llm"
        endpoint = {chat}
        params = {{ max_items = 3, max_tokens = 400 }}
        warm_up = "Maria Okafor lives in Lisbon."

        [subjects.answerer]
        task = "qa"
        builtin = "graph-answer"
        endpoint = {chat}
        params = {{ max_tokens = 200 }}

        [plans.plain]
        {stages}
        [plans.judged]
        {stages}
        judge = {chat}
        allow_self_judging = true
        """,
    )
    for suite in ("ferry", "asked"):
        project.cli("freeze", suite, "--partition", "development")
    return project


def test_each_stage_answers_from_the_one_before(staged):
    done = staged.json("run", "plain", "--rebuild-graphs")
    extracted, retrieved, answered = done["accuracy"]["rows"]
    assert [row["failed"] for row in (extracted, retrieved, answered)] == [0, 0, 0]
    assert extracted["metrics"]["entity_recall"]["value"] > 0
    assert retrieved["metrics"]["mrr"]["value"] > 0
    assert answered["metrics"]["exact_match"]["value"] in (0, 1)
    assert [row["metrics"]["calls"]["value"] for row in done["cost"]["rows"]] == [1, 2, 1]


def test_the_tiny_model_is_refused_as_a_judge(staged):
    assert "judge" in staged.cli("run", "judged", exit=1).stderr
    assert not list(staged.root.glob("results/runs/*/run.json"))
