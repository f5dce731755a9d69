"""Functions as subjects, through the names that redbench exports."""

import asyncio
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas
import pytest
from pipelines import CASES, people, runs, seen

import redbench
from redbench import InputError, Plan, Subject

HIDDEN = {"alpha": {"text": "Quill wrote to Ravn.", "entities": people("Quill", "Ravn")}}


def finder(pattern):
    def extract(request):
        names = re.findall(request["params"].get("pattern", pattern), request["text"])
        return {"entities": [{"name": name, "type": "person"} for name in names]}

    return extract


words = finder(r"[A-Z]\w+")  # 3 right of 5 given, against 4 in the gold
longer = finder(r"(?:de )?[A-Z]\w+")  # 4 right of 5


@pytest.fixture(autouse=True)
def tiny(project):
    project.suite("tiny", CASES)
    redbench.freeze("tiny", "development")


def f1(results):
    table = pandas.DataFrame(redbench.rows(results))
    return table[table.metric == "entity_f1"].set_index("subject").value.round(3).to_dict()


def test_closures_are_run_compared_and_tabled():
    results = redbench.run(subjects={"old": words, "new": longer}, repeats=2)
    assert f1(results) == {"old": 0.667, "new": 0.889}
    compared = pandas.DataFrame(redbench.rows(redbench.compare((results, "old"), (results, "new"))))
    row = compared.set_index("metric").loc["entity_f1"]
    assert (row.first_arm, row.difference) == ("old", pytest.approx(2 / 9))
    trials = pandas.DataFrame(redbench.rows(results, "trials"))
    assert trials.groupby("subject")["counts.entity_correct"].sum().to_dict() == {
        "old": 6,
        "new": 8,
    }
    speed = pandas.DataFrame(redbench.rows(results, "speed"))
    assert list(speed[speed.metric == "trial_wall_s"].n) == [6, 6]


@pytest.mark.parametrize(
    ("subjects", "names"),
    [
        (words, ["extract"]),
        ("rules", ["rules"]),
        ([words, "rules"], ["extract", "rules"]),
        ({"floor": "rules"}, ["floor"]),
        (Subject(task="extraction", python=words, files=[Path("cases")]), ["extract"]),
    ],
)
def test_the_ways_to_give_subjects(subjects, names):
    assert list(redbench.run(subjects=subjects, suites="tiny").run.subjects) == names


def test_a_plan_from_python_and_its_estimate(project):
    plan = Plan(sweep={"pattern": [r"[A-Z]\w+", r"(?:de )?[A-Z]\w+"]}, repeats=2)
    forecast = pandas.DataFrame(redbench.rows(redbench.estimate(plan, subjects=words)))
    assert list(forecast[forecast.metric == "calls"].trials) == [6, 6] and not runs(project)
    table = pandas.DataFrame(redbench.rows(redbench.run(plan, subjects=words)))
    assert list(table[table.metric == "entity_recall"].value) == [0.75, 1]


def test_from_freeze_to_claim_inside_an_event_loop(project):
    async def notebook():
        mine = {"mine": Subject(task="extraction", python=longer, version="1")}
        project.suite("exam", HIDDEN, extra="gates = { entity_f1 = { min = 0.9 } }")
        redbench.freeze("exam", "held-out", target_version="1")
        project.commit()
        first = {"partition": "held-out", "suites": "exam", "yes": True}
        with pytest.raises(redbench.Refusal, match=r'Subject\(.*version="1"'):
            redbench.run(subjects={"mine": longer}, **first)
        assert redbench.run(subjects=mine).passed
        assert redbench.run(subjects=mine, **first).passed
        project.commit()
        assert redbench.audit().passed
        other = {"mine": Subject(task="extraction", python=words, version="1")}
        assert not redbench.claim("mine", "1", subjects=other).ready
        with pytest.raises(InputError, match="a bare function has no task"):
            redbench.claim("mine", "1", subjects={"mine": longer})
        made = redbench.claim("mine", "1", subjects=mine)
        assert made.ready, made.missing
        project.commit()
        assert redbench.audit().passed

    asyncio.run(notebook())


SCRIPT = """
    import asyncio, os, re, sys, time
    import redbench

    def extract(request):
        if len(text := request["text"]) < 100:
            with open("seen.log", "a") as log:
                print(text, file=log)
        while "Vries" in text and not os.path.exists("go"):
            time.sleep(0.01)
        return {"entities": [{"name": n, "type": "person"} for n in re.findall(r"[A-Z]\\w+", text)]}

    def session():
        try:
            redbench.run(subjects=extract)
        except redbench.Interrupted as error:
            assert "redbench.resume(" in str(error)
            open("go", "w").close()
            print(redbench.resume(subjects=extract).outcome.resumed)

    async def cell():
        session()
        await asyncio.sleep(0)
        print("the loop lives")

    asyncio.run(cell()) if sys.argv[1] == "loop" else session()
"""


@pytest.mark.parametrize(("mode", "printed"), [("plain", "1\n"), ("loop", "1\nthe loop lives\n")])
def test_ctrl_c_stops_a_scripts_own_function_and_it_resumes(project, mode, printed):
    argv = [sys.executable, project.write("script.py", SCRIPT), mode]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        try:
            while len(seen(project)) < 3:
                assert process.poll() is None
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            assert (process.stdout.read(), process.wait()) == (printed, 0)
        finally:
            process.kill()
    assert seen(project)[3:] == ["then de Vries came."]
    assert f1(redbench.load()) == {"extract": 0.667}


def test_resume_needs_the_same_function():
    (redbench.run(subjects=words).folder / "outcome.json").unlink()
    with pytest.raises(redbench.Refusal, match="nor given as `subjects`"):
        redbench.resume()
    with pytest.raises(redbench.Refusal, match=r"extract changed \(function:"):
        redbench.resume(subjects=longer)


def test_resume_with_nothing_unfinished():
    with pytest.raises(InputError, match="every run in results/ has finished"):
        redbench.resume()


def test_what_is_left_out_is_logged(project, caplog):
    project.suite("draft", HIDDEN)
    redbench.run(subjects=words)
    assert "left out: suite draft is not frozen" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"plan": words}, "give a function as subjects=function"),
        ({"plan": Plan(suites="tiny")}, "plan: suites: expected a list"),
        ({"suite": "tiny"}, "did you mean 'suites'"),
        ({"repeats": "2"}, "repeats: expected a whole number"),
        ({"max_usd": "2"}, "max_usd: expected a number"),
        ({"partition": "dev"}, "partition: expected one of"),
        ({"cases": [1]}, "expected text"),
        ({"subjects": lambda request: {}}, "no name of its own"),
        ({"subjects": [words, longer]}, "two have the same name"),
        ({"subjects": {"a": 1}}, "subjects.a: expected a function"),
        ({"subjects": {1: words}}, "subjects: expected text"),
        ({"subjects": {"a:b": words}}, "name it with up to"),
        ({"subjects": Subject(task="extract", python=words)}, "did you mean 'extraction'"),
        ({"subjects": Subject(task="extraction", python=words, version=1)}, "version: expected"),
        ({"subjects": words, "suites": ["tiny", "harbour"]}, "name suites of one task"),
    ],
)
def test_bad_arguments_are_refused(project, arguments, message):
    with pytest.raises(InputError, match=message):
        redbench.run(**arguments)
    assert not runs(project)


@pytest.mark.parametrize(
    ("cls", "fields", "message"),
    [
        (Subject, {"task": "extraction"}, "give exactly one of"),
        (Plan, {"repeats": 0}, "repeats: expected 1 to"),
        (redbench.Endpoint, {"url": "here", "model": "m"}, "url: expected a base URL"),
        (redbench.Workload, {"command": ("true",), "expected_exit": -1}, "expected 0 to 255"),
    ],
)
def test_a_malformed_object_is_an_input_error(cls, fields, message):
    with pytest.raises(InputError, match=message):
        cls(**fields)
