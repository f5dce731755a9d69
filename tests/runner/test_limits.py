"""The limits of docs/limits.md at their real sizes, where no other test meets them."""

import json

import pytest
from pipelines import runs, set_up, trials

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.tasks.catalog import task_class
from redbench.tasks.ingestion.model import Report

MIB = 2**20
FREEZE = ("--partition", "development")


def nest(depth):
    return "[" * depth + "]" * depth


@pytest.mark.parametrize(
    ("size", "message"),
    [(16 * MIB, "the case is over 16 MiB"), (64 * MIB, "the line is over 67,108,864 characters")],
)
def test_a_large_case(project, size, message):
    project.suite("big", {"a": {"text": "x" * size}})
    assert f"cases.jsonl:1: {message}" in project.cli("freeze", "big", *FREEZE, exit=2).stderr
    assert not (project.root / "manifests/big.toml").exists()


def test_long_names(project):
    project.suite("s" * 80, {"a" * 200: {"text": "Ada"}})
    project.cli("freeze", "s" * 80, *FREEZE)
    project.suite("s" * 81, {"a": {"text": "Ada"}})
    assert "at most 80" in project.cli("freeze", "s" * 81, *FREEZE, exit=2).stderr
    project.suite("s", {"a" * 201: {"text": "Ada"}})
    assert "1 to 200 printable" in project.cli("freeze", "s", *FREEZE, exit=2).stderr
    project.write("redbench.toml", f'[subjects.{"s" * 101}]\ntask = "qa"\npython = "a:b"')
    assert "up to 100 letters" in project.cli("run", exit=2).stderr


@pytest.mark.parametrize("depth", [65, 100_000])
@pytest.mark.parametrize(
    ("name", "text"), [("a.toml", "text = %s"), ("a.jsonl", '{"id": "a", "text": %s}')]
)
def test_a_deep_case(project, name, text, depth):
    project.suite("deep", {})
    project.write(f"cases/deep/{name}", text % nest(depth))
    assert name in project.cli("freeze", "deep", *FREEZE, exit=2).stderr


@pytest.mark.parametrize(
    ("depth", "message"), [(65, "nested more than 64 levels"), (100_000, "not valid TOML")]
)
def test_deep_parameters(project, depth, message):
    set_up(project, config=f"params = {{ a = {nest(depth)} }}")
    assert message in project.cli("run", exit=2).stderr


@pytest.mark.parametrize(("depth", "code"), [(63, None), (64, "malformed"), (5000, "malformed")])
def test_a_deep_answer_fails_its_trial_alone(project, depth, code):
    body = f"""
        if "Ada" in text:
            deep = []
            for _ in range({depth} - 1):
                deep = [deep]
            return {{"entities": [], "more": deep}}
    """
    set_up(project, body)
    found = {
        t["case"]: t.get("failure", {}).get("code") for t in trials(project.json("run")["run"])
    }
    assert found == {"one": code, "two": None, "three": None}


def test_a_deep_stored_answer_fails_its_trial_alone(project):
    set_up(project, config='[subjects.paper]\ntask = "extraction"\nanswers = "a.jsonl"')
    sound = json.dumps({"id": "two", "entities": [{"name": "Cy", "type": "person"}]})
    project.write("a.jsonl", f'{{"id": "one", "entities": [], "more": {nest(500)}}}\n{sound}\n')
    journal = trials(project.json("run", "--subject", "paper")["run"])
    found = {t["case"]: t.get("failure", {}).get("message", "") for t in journal}
    assert "nested more than 64 levels" in found["one"] and not found["two"]


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (
            "sweep = { " + ", ".join(f"p{n} = {list(range(10))}" for n in range(12)) + " }",
            "1,000,000,000,000 arms, and the limit is 256",
        ),
        (
            "ablations = [" + ", ".join(f"{{ a = {n} }}" for n in range(256)) + "]",
            "257 arms, and the limit is 256",
        ),
        ("repeats = 10001", "repeats: expected 1 to 10,000"),
        ("jobs = 1025", "jobs: expected 1 to 1,024"),
        (
            f"suites = ['news']\nrepeats = 10000\nsweep = {{ a = {list(range(59))} }}",
            "10,030,000 trials, and the limit is 10,000,000",
        ),
    ],
    ids=["sweep", "ablations", "repeats", "jobs", "trials"],
)
def test_a_large_plan(project, plan, message):
    set_up(project, config=f"[plans.p]\n{plan}")
    assert message in project.cli("run", "p", exit=2).stderr
    assert not runs(project)


def test_the_largest_sweep_is_taken(project):
    set_up(project, config=f"[plans.p]\nsweep = {{ a = {list(range(256))} }}")
    assert len(project.json("run", "p", "--estimate")["rows"]) == 256


@pytest.mark.parametrize(
    ("task", "part", "data", "message"),
    [
        ("extraction", "llm", {"concurrency": 1025}, "concurrency: expected 1 to 1,024"),
        ("ingestion", "sqlite", {"dimensions": 4097}, "dimensions: expected 8 to 4,096"),
        ("retrieval", None, {"cutoffs": list(range(1, 52))}, "give up to 50 ranks"),
    ],
)
def test_a_tasks_own_limits(task, part, data, message):
    kind = task_class(task)
    with pytest.raises(InputError, match=message):
        parse(kind.builtins[part].params if part else kind.settings_type, data, "here")


def test_an_ingestion_report_with_many_names():
    with pytest.raises(InputError, match="work: over 32 names"):
        parse(Report, {"work": {f"stage{n}": 1 for n in range(33)}}, "answer")
