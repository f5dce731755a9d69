"""Receipts, on stored answers to questions: any task's subject may give one."""

import json

import pytest
from loopback import Loopback

import redbench
from redbench.records.values import NotObserved, Value

CASES = 20


def answers(cost, changes=None):
    """Right answers, whose receipts vary a little by case. A change of None leaves one out."""
    lines = {}
    for n in range(CASES):
        receipt = {"turns": 3, "tokens": cost + n * cost // 100, "solved": True}
        change = (changes or {}).get(n, {})
        if change is not None:
            lines[n] = {"answer": change.get("answer", f"pier {n}"), "receipt": receipt | change}
    return lines


@pytest.fixture
def run(project):
    def run(gold=True, **arms):
        cases = {
            f"q{n}": {"question": f"Where is boat {n}?"} | ({"answer": f"pier {n}"} if gold else {})
            for n in range(CASES)
        }
        project.suite("boats", cases, "qa")
        redbench.freeze("boats", "development")
        for name, lines in arms.items():
            text = "\n".join(json.dumps({"id": f"q{n}", **line}) for n, line in lines.items())
            project.write(f"{name}.jsonl", text)
        subjects = {name: redbench.Subject(task="qa", answers=f"{name}.jsonl") for name in arms}
        record = redbench.run(subjects=subjects).records.get("workflow")
        return record and record.rows

    return run


def shown(project):
    return " ".join(project.cli("show").output.split())


def test_totals_and_ratios(project, run):
    gave_up = {0: {"solved": False}, 1: {"cancelled": True}, 2: {"cancelled": True, "solved": None}}
    (row,) = run(mine=answers(100, gave_up))
    assert (row.trials, row.cancelled, row.self_reported) == (20, 2, 18)
    assert row.metrics["solved"] == Value(17)
    assert row.metrics["tokens"] == Value(2190)  # 100 to 119
    assert row.metrics["tokens_per_attempt"] == Value(109.5)
    assert row.metrics["turns_per_solved"] == Value(60 / 17)
    assert row.metrics["file_opens"] == NotObserved("it was never reported")
    assert "tokens 2,190 110 129" in shown(project)
    assert "mine: 20 attempts, 17 solved, 2 cancelled" in shown(project)


def test_without_a_receipt_there_is_no_record(run):
    assert run(mine={n: {"answer": "a", "receipt": {"shop": "a"}} for n in range(CASES)}) is None


def test_a_failed_attempt_stays_and_makes_totals_unknown(run):
    (row,) = run(mine=answers(100, {4: None}))
    assert (row.trials, row.failed, row.metrics["solved"]) == (20, 1, Value(19))
    unknown = NotObserved("1 of 20 attempts did not report it")
    assert row.metrics["tokens"] == row.metrics["tokens_per_solved"] == unknown


@pytest.mark.parametrize("given", [-1, 2.5, "3", True, [3], 1e300])
def test_an_unreadable_counter_is_unknown(run, given):
    (row,) = run(mine=answers(100, {0: {"turns": given, "solved": "yes"}}))
    assert row.metrics["turns"] == NotObserved("a receipt's turns is not a whole number from 0 up")
    assert row.metrics["solved"] == NotObserved("a receipt's solved is not true or false")
    assert row.metrics["tokens_per_solved"] == NotObserved("solved is not known")


def test_nothing_solved_leaves_ratios_undefined_and_saves_nothing(run):
    unsolved = {n: {"solved": False} for n in range(CASES)}
    _, row = run(old=answers(1000, unsolved), new=answers(100, unsolved))
    assert row.metrics["tokens_per_solved"] == NotObserved("nothing was solved")
    assert (row.saving.claimed, row.saving.withheld) == ((), ("nothing was solved",))


def test_a_saving_is_claimed_where_its_interval_shows_it(project, run):
    first, row = run(old=answers(1000), new=answers(100))
    assert (first.saving, row.saving.against, row.saving.claimed) == (None, 0, ("tokens",))
    tokens = row.saving.differences["tokens"]
    assert (tokens.first, tokens.second, tokens.difference) == (1095, 109.5, -985.5)
    assert "new saves tokens, and is no less correct." in shown(project)
    assert run(old=answers(100), new=answers(1000))[1].saving.claimed == ()
    assert "new spends more tokens. No saving is claimed" in shown(project)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"turns": None}, "the receipts of new are incomplete in turns"),
        ({"retries": 0}, "the receipts of old are incomplete in retries"),
        (None, "the receipts of new are incomplete in turns, tokens"),
        ({"solved": None}, "solved is not known for both arms"),
        ({"solved": False}, "solved is worse: 0.95 against 1"),
        ({"answer": "adrift"}, "exact_match is worse: 0.95 against 1"),
    ],
)
def test_a_saving_is_withheld(project, run, change, reason):
    _, row = run(old=answers(1000), new=answers(100, {7: change}))
    assert row.saving.claimed == ()
    assert reason in row.saving.withheld
    assert reason in shown(project)


def test_unknown_correctness_withholds_a_saving(project, trial, ferry):
    trial.jobs(ferry, {"a": {"prompt": "Tidy up."}})
    redbench.freeze("changes", "development")
    subjects = {
        "old": lambda _: {"receipt": {"input_tokens": 70, "output_tokens": 30}},
        "new": lambda _: {"receipt": {"tokens": 1}},
    }
    old, new = redbench.run(subjects=subjects).records["workflow"].rows
    assert old.metrics["tokens"] == Value(100)
    assert new.saving.withheld[0].startswith("correctness is not known")


def asks_then_crashes(request):
    import httpx

    access, message = request["endpoint"], {"role": "user", "content": request["prompt"]}
    httpx.post(
        f"{access['url']}/chat/completions",
        headers={"Authorization": f"Bearer {access['api_key']}"},
        json={"model": access["model"], "messages": [message]},
    )
    if "Crash" in request["prompt"]:
        raise RuntimeError
    return {"receipt": {"tokens": 1}}


def test_metered_tokens_outrank_a_receipt_and_survive_a_crash(project, trial, ferry):
    trial.jobs(ferry, {name: {"prompt": name, "check": ["true"]} for name in ("Work", "Crash")})
    redbench.freeze("changes", "development")
    with Loopback("done", models=("large", "small")) as server:
        subjects = {
            model: redbench.Subject(
                task="review",
                python=asks_then_crashes,
                endpoint=redbench.Endpoint(url=server.url, model=model),
            )
            for model in ("large", "small")
        }
        _, row = redbench.run(subjects=subjects).records["workflow"].rows
    assert (row.metrics["tokens"], row.metrics["tokens_per_solved"]) == (Value(30), Value(30))
    assert row.saving.withheld == ("the arms use different models",)


def test_a_trial_of_jobs_is_read_on_what_stays_unsolved(project, trial, history):
    history.commit({"README": "A ferry.\n"})
    cases = {f"j{n}": {"prompt": f"{n}", "check": ["test", "-e", f"{n}"]} for n in range(10)}
    terms = 'control = "old", treatment = "new", measure = "unsolved", target = 0.5'
    trial.jobs(history, cases, f"registration = {{ {terms} }}\n")
    project.write(
        "agent.py",
        """
        import json, sys
        job, skill = int(json.load(sys.stdin)["prompt"]), int(sys.argv[1])
        if job < skill:
            open(str(job), "w").close()
        print(json.dumps({"receipt": {"turns": 20 + job - skill}}))
        """,
    )
    trial.arms("agent.py", new="10", old="1")
    redbench.freeze("changes", "development")
    records = redbench.run().records
    (row,) = records["paired"].rows
    assert (row.reading, row.differences["unsolved"].difference) == ("met", -0.9)
    old, new = records["workflow"].rows
    assert (old.metrics["turns_per_solved"], new.metrics["turns_per_solved"]) == (
        Value(235),
        Value(14.5),
    )
    assert new.saving.claimed == ("turns",)
