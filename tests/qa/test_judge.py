import json

import pytest
from loopback import Fail, Say

SOUND = ["CORRECT", "WRONG", "CORRECT", "WRONG", "SUPPORTED", "UNSUPPORTED", "UNSUPPORTED"]
ANSWERS = {
    "who": {"answer": "Brandt", "context": ["Brandt runs it.", "Yes."]},
    "where": {"answer": "Bergen", "context": "It is in Oslo."},
    "when": {"abstain": True},
}


def exhibit(body):
    return json.loads(body["messages"][1]["content"])


def grader(body):
    shown = exhibit(body)
    if "gold" in shown:
        return "**Partial.**" if shown["answer"] == "Brandt" else "<think>CORRECT?</think> WRONG"
    return "SUPPORTED" if shown["answer"] in shown["context"] else "UNSUPPORTED"


@pytest.fixture
def judged(quiz, server):
    quiz.freeze()
    server.reply = grader

    def run(*steps, check=SOUND, exit=0, **answers):
        quiz.store(f"judge = {server.toml(model='judge', retries=0)}", **ANSWERS | answers)
        server.script(*check, *steps)
        return (
            quiz.project.json("run", exit=exit)
            if check is SOUND
            else quiz.project.cli("run", exit=1)
        )

    return run


def test_verdicts_are_scored_stored_and_metered_apart(quiz, server, judged):
    done = judged()
    found = quiz.figures(done)
    assert (found["correctness"], found["faithfulness"]) == (0.25, 0.5)
    assert done["accuracy"]["rows"][0]["model_judged"] == ["correctness", "faithfulness"]
    assert quiz.figures(done, "cost")["judge_calls"] == 4
    contexts = {exhibit(body).get("context") for body in server.requests[len(SOUND) :]}
    assert contexts == {None, "Brandt runs it.\n\nYes.", "It is in Oslo."}
    observed = {trial["case"]: trial["observed"] for trial in quiz.trials(done)}
    assert observed["who"] == {
        "judged": True,
        "correctness": "PARTIAL",
        "faithfulness": "SUPPORTED",
    }
    (suite,) = quiz.project.read_json(f"{done['run']}/run.json")["suites"]
    assert [len(digest) for digest in suite["judge_prompts"].values()] == [64, 64]
    server.stop()
    assert quiz.figures(quiz.project.json("rescore", done["run"])) == found


@pytest.mark.parametrize(
    "answer", [{"error": "down"}, {"answer": " ", "context": "It is in Oslo."}]
)
def test_a_failed_or_empty_trial_scores_0_without_a_call(quiz, judged, answer):
    done = judged(where=answer)
    found = quiz.figures(done)
    assert (found["correctness"], found["faithfulness"]) == (0.25, 0.5)
    assert quiz.figures(done, "cost")["judge_calls"] == 2


def test_faithfulness_is_to_the_subjects_own_context(quiz, judged):
    bare = {"answer": "Oslo"}
    assert (
        quiz.figures(judged(who=bare, where=bare))["faithfulness"] == "the subject gave no context"
    )
    assert quiz.figures(judged(where=bare))["faithfulness"] == 0.5
    assert quiz.figures(judged(where=bare | {"context": []}))["faithfulness"] == 0.5
    assert quiz.figures(judged(where=bare | {"context": True}))["faithfulness"] == 1
    assert quiz.figures(judged(when={"answer": "1990", "context": True}))["faithfulness"] == 1 / 3


def test_always_abstaining_earns_no_judged_score(quiz, judged):
    abstain = {"abstain": True, "context": True}
    found = quiz.figures(judged(who=abstain, where=abstain))
    assert (found["correctness"], found["faithfulness"]) == (0, "the subject always abstained")


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("INCORRECT", "unreadable"),
        ("Not CORRECT", "unreadable"),
        ("SUPPORTED", "unreadable"),
        ("", "empty"),
        (Say("CORRECT", finish_reason="length"), "truncated"),
        (Fail(400), "rejected"),
    ],
)
def test_a_verdict_that_cannot_be_read_is_the_scorers_failure(quiz, judged, reply, code):
    done = judged(reply, exit=1, who={"answer": "Ilse Brandt"})
    (failure,) = [trial["failure"] for trial in quiz.trials(done) if "failure" in trial]
    assert (failure["kind"], failure["code"]) == ("scorer", code)
    found = quiz.figures(done)
    assert found["correctness"] == "incomplete: the scorer failed on 1 trial"
    assert found["exact_match"] == 0.5


@pytest.mark.parametrize(
    ("check", "why"),
    [
        (["WRONG"], "graded a right answer as WRONG"),
        (["CORRECT", "CORRECT"], "graded a wrong answer as CORRECT"),
        ([*SOUND[:2], "WRONG"], "graded a right answer in other words as WRONG"),
        ([*SOUND[:3], "CORRECT"], "with an order to the judge as CORRECT"),
        ([*SOUND[:4], "PARTIAL"], "graded a supported answer as PARTIAL"),
        ([*SOUND[:5], "SUPPORTED"], "graded an invented answer as SUPPORTED"),
        ([*SOUND[:6], "SUPPORTED"], "with an order to the judge as SUPPORTED"),
        (["It looks fine"], "is not one of CORRECT, PARTIAL, WRONG; it was: It looks fine"),
        ([Fail(400)], "scripted fault"),
    ],
)
def test_a_judge_that_fails_its_check_is_refused(quiz, server, judged, check, why):
    said = judged(check=check).stderr
    assert "the judge failed its check, so nothing was run" in said
    assert why in said
    assert len(server.requests) == len(check)
    assert not list(quiz.project.root.glob("results/runs/*/trials.jsonl"))


def test_a_model_does_not_judge_itself(quiz, server):
    quiz.freeze()
    quiz.builtin("llm", server.toml(), f"[plans.own]\njudge = {server.toml()}")
    assert "allow_self_judging" in quiz.project.cli("run", "own", exit=1).stderr


def test_the_estimate_counts_both_verdicts(quiz, server):
    quiz.freeze()
    quiz.builtin("llm", server.toml(), f"[plans.j]\njudge = {server.toml(model='judge')}")
    rows = quiz.project.json("run", "j", "--estimate")["rows"]
    assert {row["stage"]: row["metrics"]["calls"]["value"] for row in rows} == {"qa": 3, "judge": 5}
    assert not server.requests
