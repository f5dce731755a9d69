import asyncio

import pytest
from loopback import Fail, Say

from redbench.endpoint.connection import Connection
from redbench.endpoint.errors import EndpointFault
from redbench.tasks.bench import TrialFailed
from redbench.tasks.qa import graph, llm, overlap

GRAPH = {
    "entities": [
        {"name": "Oslo", "type": "city", "description": "Where Korva is based"},
        {"name": "Ilse Brandt", "type": "person", "id": 7, "description": "Who runs things"},
        {"name": "OSLO", "type": "city"},
        {"name": "Korva", "type": "firm"},
    ],
    "relations": [
        {"source": "7", "type": "leads", "target": "Korva"},
        {"source": "Korva", "type": "based_in", "target": "Oslo"},
    ],
}


def ask(server, subject, **request):
    async def once():
        async with Connection(server.endpoint(embedding_model="embedder")) as connection:
            return await subject({"question": "Who runs it?", **request}, connection.meter(), dict)

    return asyncio.run(once())


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>UNANSWERABLE</think> Oslo\n", {"answer": "Oslo"}),
        ("**Unanswerable.**", {"abstain": True}),
        ("UNANSWERABLE: the text does not say", {"abstain": True}),
        ("Unanswerable Questions", {"answer": "Unanswerable Questions"}),
        ('{"answer": "Oslo", "retrieved": ["Oslo"]}', {"answer": "Oslo"}),
        ('{"abstain": true}', {"abstain": True}),
        ("{1, 2}", {"answer": "{1, 2}"}),
    ],
)
def test_llm_reads_a_reply(server, reply, answer):
    server.script(reply)
    assert ask(server, llm.answer) == answer


@pytest.mark.parametrize(
    ("reply", "code"), [(Say("UNANSWERABLE", finish_reason="length"), "truncated"), ("", "empty")]
)
def test_a_cut_or_empty_reply_is_no_abstention(server, reply, code):
    server.script(reply)
    with pytest.raises(TrialFailed) as failed:
        ask(server, llm.answer)
    assert failed.value.failure.code == code


def test_llm_runs_a_suite(quiz, server):
    quiz.freeze()
    quiz.builtin("llm", server.toml(), "params = { max_tokens = 9, seed = 3 }")
    done = quiz.project.json("run")
    assert (quiz.figures(done)["exact_match"], quiz.figures(done, "cost")["calls"]) == (0.5, 3)
    assert quiz.trials(done)[0]["answer"] == {"answer": "Oslo", "context": True}
    last = server.requests[-1]
    assert quiz.text in last["messages"][1]["content"]
    assert (last["max_tokens"], last["seed"]) == (9, 3)


@pytest.mark.parametrize(
    ("builtin", "param"),
    [
        ("llm", "max_tokens = 0"),
        ("llm", "temperature = -1"),
        ("graph-retrieval", "top_k = 0"),
        ("graph-retrieval", "batch_size = 0"),
    ],
)
def test_bad_parameters(quiz, server, builtin, param):
    quiz.freeze()
    quiz.builtin(builtin, server.toml(), f"params = {{ {param} }}\n[plans.p]\n")
    if builtin != "llm":
        staged = (
            f'params = {{ {param} }}\n[plans.p]\nextractors = ["rules"]\nembedders = ["mine"]\n'
        )
        quiz.builtin(builtin, server.toml(embedding_model="embedder"), staged)
        stage(quiz)
    assert f"{param.split()[0]}: expected" in quiz.project.cli("run", "p", exit=2).stderr


def test_retrieval_gives_the_nearest_entities_and_their_relations(server):
    found = ask(server, graph.Retriever(), upstream=GRAPH, params={"top_k": 1, "batch_size": 2})
    context = "Ilse Brandt (person): Who runs things\nIlse Brandt -> leads -> Korva"
    assert found == {"retrieved": ["Ilse Brandt"], "context": context}
    assert [len(body["input"]) for body in server.requests] == [1, 2, 1]


def test_ties_keep_the_graphs_order_and_an_empty_graph_gives_nothing(server):
    found = ask(server, graph.Retriever(), question=" ", upstream=GRAPH)
    assert found["retrieved"] == ["Oslo", "Ilse Brandt", "Korva"]
    assert ask(server, graph.Retriever(), upstream={"entities": []}) == {
        "retrieved": [],
        "context": "",
    }


def test_vectors_of_another_length_are_the_endpoints_fault(server):
    subject = graph.Retriever()
    ask(server, subject, upstream=GRAPH)
    server.dimensions = 8
    with pytest.raises(TrialFailed) as failed:
        ask(server, subject, upstream=GRAPH)
    assert failed.value.failure.kind == "transport"


def test_graph_answer_never_sees_the_document(server):
    upstream = {"retrieved": ["Bo"], "context": ["Bo (person)", "Cy (person)"]}
    found = ask(server, llm.answer_from_graph, upstream=upstream, context="the document")
    assert found == {"answer": "Oslo", "context": "Bo (person)\n\nCy (person)"}
    assert "the document" not in str(server.requests)
    for lacking in ({"retrieved": []}, {"retrieved": [], "context": True}):
        with pytest.raises(TrialFailed, match='no "context"'):
            ask(server, llm.answer_from_graph, upstream=lacking, context="the document")


@pytest.mark.parametrize("builtin", ["graph-retrieval", "graph-answer"])
def test_a_later_stage_outside_a_staged_plan(quiz, server, builtin):
    quiz.freeze()
    quiz.builtin(builtin, server.toml(embedding_model="embedder"))
    said = quiz.project.cli("run", "--subject", "mine", exit=2).stderr
    assert "subject mine is a later stage" in said
    assert not server.requests


def stage(quiz):
    quiz.project.suite("docs", {"doc": {"text": quiz.text}})
    quiz.project.cli("freeze", "docs", "--partition", "development")


@pytest.fixture
def staged(quiz, server):
    """Two arms of one endpoint search the same graph."""
    quiz.freeze()
    stage(quiz)
    quiz.project.write("graph.jsonl", str({"id": "doc", **GRAPH}).replace("'", '"'))
    embedder = f'{{ url = "{server.url}", embedding_model = "embedder" }}'
    quiz.project.write(
        "redbench.toml",
        f"""
        [subjects.stored]
        task = "extraction"
        answers = "graph.jsonl"
        [plans.stages]
        suites = ["docs", "quiz"]
        extractors = ["stored"]
        embedders = [{embedder}, {embedder}]
        chat_models = [{server.toml()}]
        """,
    )
    return quiz.project


def test_each_arm_of_each_run_indexes_once_and_times_it_apart(quiz, server, staged):
    for _ in range(2):
        # Slow for an index alone. 12 calls: 4 to warm up, then 4 from each embedder.
        server.script(*[lambda body: Say(delay_s=0.3 * (len(body.get("input", ())) > 1))] * 12)
        done = staged.json("run", "stages", "--jobs", "6")
        for row in (1, 2):
            speed = done["speed"]["rows"][row]["metrics"]
            assert speed["phase_s:index"]["n"] == 1
            assert speed["trial_wall_s"]["p50"] < speed["phase_s:index"]["p50"]
            assert quiz.figures(done, "cost", row)["calls"] == 4
    searched, answered = quiz.figures(done, row=1), quiz.figures(done, row=3)
    assert (searched["mrr"], searched["exact_match"]) == (1, "the subject only retrieves")
    assert (answered["mrr"], answered["exact_match"]) == ("the subject gave no ranking", 0.5)


def test_an_index_of_the_warm_up_serves_no_trial(server):
    subject = graph.Retriever()
    ask(server, subject, upstream=GRAPH, warm_up=True)
    ask(server, subject, upstream=GRAPH)
    ask(server, subject, upstream=GRAPH)
    assert [len(body["input"]) for body in server.requests] == [1, 3, 1, 3, 1]


def test_a_failed_index_is_built_by_the_next_trial(server):
    subject = graph.Retriever()
    server.script(Say(), Fail(400))
    with pytest.raises(EndpointFault, match="scripted fault"):
        ask(server, subject, upstream=GRAPH)
    assert ask(server, subject, upstream=GRAPH)["retrieved"][0] == "Ilse Brandt"


def test_the_estimate_counts_one_index_for_each_arm(server, staged):
    rows = staged.json("run", "stages", "--estimate")["rows"]
    assert [row["metrics"]["calls"]["value"] for row in rows] == [0, 4, 4, 3, 3]
    assert not server.requests


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Who runs Korva?", {"answer": "Ilse Brandt", "context": "Now, Ilse Brandt runs Korva."}),
        ("Who painted the green door?", {"abstain": True}),
    ],
)
def test_the_baseline(question, answer):
    context = "Korva is based in Oslo. Now, Ilse Brandt runs Korva."
    assert overlap.answer({"question": question, "context": context}) == answer
    assert overlap.answer({"question": question}) == {"abstain": True}
