import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.tasks.bench import Event, Reply
from redbench.tasks.retrieval.answer import Answer
from redbench.tasks.retrieval.model import RetrievalCase, RetrievalSettings
from redbench.tasks.retrieval.task import Retrieval
from redbench.tasks.retrieval.trec_run import read_run

CUTOFFS = (1, 3, 10, 20)
PEER_NAMES = {"ndcg": "ndcg", "map": "map", "mrr": "recip_rank", "r_precision": "Rprec"} | {
    f"{ours}@{k}": f"{theirs}_{k}"
    for ours, theirs in [
        ("ndcg", "ndcg_cut"),
        ("precision", "P"),
        ("recall", "recall"),
        ("success", "success"),
    ]
    for k in CUTOFFS
}
names = st.text("abB1é", min_size=1, max_size=2)
scores = st.dictionaries(names, st.integers(-3, 6).map(lambda n: n / 2), min_size=1, max_size=25)


def counts(answer, settings=None, **case):
    task = Retrieval(RetrievalSettings(**settings or {}))
    parsed = None if answer is None else parse(Answer, answer, "answer", ignore_unknown=True)
    return task.score(RetrievalCase(query="q", **case), parsed, {}).counts


@given(st.dictionaries(names, st.integers(0, 4), min_size=1), scores, st.integers(1, 3))
def test_every_measure_agrees_with_pytrec_eval(tmp_path, judgments, run, level):
    peer = pytrec_eval.RelevanceEvaluator({"q": judgments}, PEER_NAMES.values(), level)
    expected = peer.evaluate({"q": run})["q"]
    path = tmp_path / "run"
    path.write_text("".join(f"q Q0 {d} 1 {s} tag\n" for d, s in run.items()), encoding="utf-8")
    listed = [{"id": name, "score": run[name]} for name in sorted(run, key=run.get, reverse=True)]
    for answer in (read_run(path, {"q": None})["q"], {"results": run}, {"results": listed}):
        ours = counts(answer, {"cutoffs": CUTOFFS, "relevant_grade": level}, judgments=judgments)
        assert {n: ours[n] for n in PEER_NAMES} == pytest.approx(
            {n: expected[theirs] for n, theirs in PEER_NAMES.items()}
        )


def test_a_repeat_takes_no_rank_and_earns_nothing():
    found = counts({"results": ["x", "x", "a", "a"]}, judgments={"a": 1, "b": 1})
    assert (found["mrr"], found["recall@10"], found["precision@5"]) == (0.5, 0.5, 0.2)


def test_numbers_are_ids():
    assert counts({"results": [7, {"id": 8}]}, judgments={"7": 1, "8": 1})["map"] == 1


def test_results_past_the_cases_limit_earn_nothing():
    assert counts({"results": ["x", "a"]}, judgments={"a": 1}, limit=1)["mrr"] == 0


def test_a_failed_trial_scores_zero_and_is_no_abstention():
    failed = counts(None, judgments={"a": 1})
    assert failed.pop("ranked") == 1
    assert set(failed.values()) == {0}
    assert counts(None, state="out_of_scope")["abstained"] == 0
    assert counts({"results": []}, state="out_of_scope")["abstained"] == 1


def test_a_case_without_gold_is_not_graded():
    assert counts({"results": ["a"]}) == {}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"docs": ["a"]}, "results: missing"),
        ({"results": "a"}, "expected a list or a table"),
        ({"results": [{"score": 1}]}, "give id or path"),
        ({"results": [{"id": "a", "lines": [3, 2]}]}, "first and last line"),
        ({"results": [{"id": "a", "score": 0.1}, {"id": "b", "score": 0.7}]}, "a score rises"),
    ],
)
def test_a_malformed_answer_is_refused(answer, message):
    with pytest.raises(InputError, match=message):
        counts(answer)


def test_first_correct_is_the_first_streamed_result_that_is_relevant():
    task, case = Retrieval(RetrievalSettings()), RetrievalCase(judgments={"a": 1, "x": 0})
    events = [Event(0.1, {"phase": "a"}), Event(0.2, {"id": "x"}), Event(0.3, {"path": "a"})]
    assert task.timings(case, None, [Reply(events=events)]) == {"first_correct_s": [0.3]}
    assert task.timings(case, None, [Reply(events=events[:2])]) == {}


def test_the_explanation_gives_ranks():
    task, case = Retrieval(RetrievalSettings()), RetrievalCase(judgments={"a": 1, "b": 1})
    shown = task.explain(case, Answer(results=("x", "a")), {})
    assert (shown.hits, shown.missed, shown.invented) == (("a (rank 2)",), ("b",), ("x (rank 1)",))
