import pytest
from hypothesis import given
from hypothesis import strategies as st

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.tasks.qa.model import Answer, Needed, Question
from redbench.tasks.qa.scorer import token_f1
from redbench.tasks.qa.task import QA
from redbench.tasks.task import Settings

TASK = QA(Settings())
ABSTAIN = {"abstain": True}
RIGHT = {"who": {"answer": "Ilse Brandt"}, "where": {"answer": "Oslo"}, "when": ABSTAIN}


def counts(case, **answer):
    return TASK.score(case, Answer(**answer), {}).counts


@pytest.mark.parametrize(
    ("text", "exact", "f1"),
    [
        (" ilse\n BRANDT ", 1, 1),
        ("brandt", 1, 1),
        ("Ilse Brandt.", 0, 1),
        ("It is the “Ilse Brandt”", 0, 2 / 3),
        ("Brandt Brandt Brandt", 0, 0.5),
        ("Oslo", 0, 0),
    ],
)
def test_an_answer_meets_the_best_of_its_gold(text, exact, f1):
    found = counts(Question(question="?", answer="Ilse Brandt", aliases=("Brandt",)), answer=text)
    assert (found["exact"], found["token_f1"]) == (exact, pytest.approx(f1))


@pytest.mark.parametrize(
    ("text", "gold", "f1"),
    [
        ("東京都", "東京", 0.8),
        ("A.", "A", 1),
        ("the", "a", 0),
        ("?", "!", 0),
        ("35", "3.5", 0),
        ("5 °C", "-5 °C", 0.5),
        ("$1,000.", "1000", 1),
        ("COVID-19", "covid19", 1),
    ],
)
def test_tokens(text, gold, f1):
    assert token_f1(text, gold) == f1


@given(st.text(), st.text())
def test_token_f1_is_a_symmetric_share(one, other):
    assert 0 <= token_f1(one, other) == token_f1(other, one) <= 1


def test_a_number_is_an_answer_and_an_abstention_asserts_nothing():
    case = Question(question="?", answer="0", band="sums")
    assert [counts(case, answer=given)["exact"] for given in (0, 0.0, 0.1, "0.0")] == [1, 1, 0, 0]
    assert "exact" not in counts(case, answer="0", abstain=True)
    assert list(TASK.score(case, None, {}).slices) == ["band=sums"]


def test_ranks_count_each_gold_entity_once():
    entities = (Needed(name="Ilse Brandt", aliases=("Brandt",)), "Korva", "Oslo", "Bergen")
    case = Question(question="?", answer="x", entities=entities)
    found = counts(case, retrieved=("Ferry", "BRANDT", "Ilse Brandt", "korva"))
    assert [found[name] for name in ("mrr", "recall@1", "recall@3", "recall@10")] == [
        0.5,
        0,
        0.25,
        0.5,
    ]
    assert counts(case, retrieved=("Ferry",))["mrr"] == 0


@pytest.mark.parametrize(
    "raw", [{}, {"error": "boom"}, {"answer": None}, {"abstain": "true"}, {"answer": True}, "Oslo"]
)
def test_what_is_no_answer(raw):
    with pytest.raises(InputError):
        parse(Answer, raw, "answer", ignore_unknown=True)


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"question": " ", "answer": "x"}, "question: blank"),
        ({}, "answer: missing"),
        ({"answer": " "}, "answer: blank"),
        ({"answer": "x", "context": ""}, "context: blank"),
        ({"answer": "x", "band": ""}, "band: blank"),
        ({"answer": "x", "aliases": ("",)}, "aliases: one is blank"),
        ({"answer": "x", "unanswerable": True}, "unanswerable: the case also has"),
        ({"answer": "x", "entities": ("",)}, "entities[0]: a name is blank"),
        ({"answer": "x", "entities": ("Bo", "BO")}, "entities[1]: 'BO' also names entities[0]"),
    ],
)
def test_faulty_gold(fields, problem):
    (found,) = TASK.problems(Question(**{"question": "?", **fields}))
    assert found.startswith(problem)


def test_the_subject_gets_no_gold():
    case = Question(question="Q", context="C", answer="A", band="b", entities=("E",))
    assert TASK.request(case) == {"question": "Q", "context": "C"}
    assert (TASK.input_text(case), TASK.wording(case)) == ("Q\nC", "Q")


@pytest.mark.parametrize(
    ("answers", "exact", "refusal"),
    [
        (RIGHT, 1, 1),
        (dict.fromkeys(RIGHT, ABSTAIN), 0, 1 / 3),
        (RIGHT | {"when": {"answer": "1990"}}, 1, 0),
        (RIGHT | {"when": {"answer": ""}}, 1, 0),
        (RIGHT | {"when": {"error": "down"}}, 1, 0),
        (RIGHT | {"who": ABSTAIN}, 0.5, 0.5),
        (RIGHT | {"who": {"error": "down"}}, 0.5, 0.5),
    ],
)
def test_refusal_accuracy_rewards_neither_habit_nor_failure(quiz, answers, exact, refusal):
    quiz.freeze()
    quiz.store(**answers)
    found = quiz.figures(quiz.project.json("run"))
    assert (found["exact_match"], found["refusal_accuracy"]) == pytest.approx((exact, refusal))
    assert found["mrr"] == "the subject gave no ranking"
    assert found["correctness"] == "there is no judge"


def test_a_subject_that_only_retrieves_has_no_answer_figures(quiz):
    quiz.freeze()
    quiz.store(who={"retrieved": ["Oslo", "Ilse Brandt"]}, when={"retrieved": []})
    found = quiz.figures(quiz.project.json("run"))
    assert found["mrr"] == 0.25  # the missing answer counts as 0
    assert found["exact_match"] == found["refusal_accuracy"] == "the subject only retrieves"


def test_failing_every_trial_fails_the_gates(quiz):
    quiz.freeze("gates = { exact_match = { min = 0.1 }, mrr = { min = 0.1 } }")
    quiz.store(**{name: {"error": "down"} for name in RIGHT})
    checks = quiz.project.json("run", exit=1)["gates"]["rows"][0]["checks"]
    assert [(check["verdict"], check["value"]) for check in checks[:2]] == [("FAIL", 0)] * 2


def test_a_case_is_explained():
    case = Question(question="Who?", answer="Bo", entities=("Bo", "Cy"))
    told = TASK.explain(case, Answer(answer="Al", retrieved=("Al", "Bo")), {"correctness": "WRONG"})
    assert told.hits == ("entity: Bo (rank 2)",)
    assert told.missed == ("answer: Bo", "entity: Cy")
    assert told.invented == ("answer: Al (judge: correctness WRONG)",)


def test_repeats_are_compared_by_answer_and_by_ranking():
    assert TASK.findings(Answer(answer="Bo ", retrieved=("Cy",))) == {
        "": {"bo"},
        "retrieved_": {"cy"},
    }
    assert TASK.findings(Answer(retrieved=("Cy",))) == {"": {"cy"}}
    assert TASK.findings(Answer(abstain=True)) != TASK.findings(Answer(answer="abstention"))
