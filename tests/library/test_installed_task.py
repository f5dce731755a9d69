"""The example task, installed into a folder of its own and found through its entry point."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import redbench

EXAMPLE = Path(__file__).parents[2] / "docs/example-task"
SOURCE = EXAMPLE / "src/redbench_labels/__init__.py"
LABELS = 'labels = ["bug", "question"]\n'
TRIAGE = 'def label(request): return {"label": "question" if "?" in request["text"] else "bug"}'
CONFIG = '[subjects.mine]\ntask = "labels"\npython = "triage:label"\nversion = "1"'


def tickets(word, count):
    """A quarter are bugs. The last question lacks its question mark."""
    cases = {
        f"t{n}": {"text": f"{word}{n}" + "?" * bool(n % 4), "label": "question" if n % 4 else "bug"}
        for n in range(count)
    }
    cases[f"t{count - 1}"]["text"] = f"{word} without a mark"
    return cases


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    install = ["pip", "install", "--offline", "--no-cache", "--no-deps", "--target", folder]
    argv = [sys.executable, "-m", "uv", *install, "--python", sys.executable, EXAMPLE]
    subprocess.run(argv, check=True)
    return folder


def cli(site, *arguments, exit=0):
    argv = [sys.executable, "-m", "redbench", *arguments, "--json"]
    env = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run(argv, env=env, capture_output=True, text=True)
    assert done.returncode == exit and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stderr if exit == 2 else json.loads(done.stdout)


def test_it_is_small_and_uses_exported_names_alone():
    assert sum(p.read_text().count("\n") for p in (SOURCE, EXAMPLE / "pyproject.toml")) < 100
    tree = ast.walk(ast.parse(SOURCE.read_text()))
    imports = {n.module: {a.name for a in n.names} for n in tree if isinstance(n, ast.ImportFrom)}
    assert imports.keys() == {"typing", "attrs", "redbench"}
    assert imports["redbench"] <= set(redbench.__all__)


def test_from_freeze_to_claim(project, site):
    project.write("triage.py", TRIAGE)
    project.write("redbench.toml", CONFIG)
    project.suite("tickets", tickets("ticket", 40), "labels", LABELS)
    gate = "gates = { accuracy = { min = 0.7 } }"
    project.suite("exam", tickets("exam", 4), "labels", LABELS + gate)
    cli(site, "freeze", "tickets", "--partition", "development")
    cli(site, "freeze", "exam", "--partition", "held-out", "--target-version", "1")
    project.commit()
    done = cli(site, "run", "--subject", "first", "--subject", "mine")
    assert [r["metrics"]["accuracy"]["value"] for r in done["accuracy"]["rows"]] == [0.25, 0.975]
    (row,) = cli(site, "compare", f"{done['run']}:first", f"{done['run']}:mine")["rows"]
    change = row["metrics"]["accuracy"]
    assert (change["difference"], change["verdict"]) == (pytest.approx(0.725), "better")
    cli(site, "run", "--partition", "held-out", "--suite", "exam", "--yes")
    project.commit()
    assert cli(site, "audit")["first_runs"] == 1
    assert cli(site, "claim", "--subject", "mine", "--version", "1")["ready"]
    # This process lacks the package.
    assert "task-missing" in {one["code"] for one in project.json("audit", exit=1)["findings"]}


def test_its_own_checks_stop_a_freeze(project, site):
    project.suite("tickets", {"a": {"text": "Hello", "label": "chat"}}, "labels", LABELS)
    error = cli(site, "freeze", "tickets", "--partition", "development", exit=2)
    assert "cases.jsonl:1: label: 'chat' is not one of the suite's labels" in error


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import absent", "cannot be imported (ModuleNotFoundError"),
        ("class Odd: ...", "is no subclass of redbench.Task"),
        ("import redbench\nclass Odd(redbench.Task): name = 'odd'", "lacks scorer_version, case_"),
        (SOURCE.read_text() + "Odd = Labels", "has the name 'labels', unlike its entry point"),
    ],
    ids=["import", "class", "lacking", "name"],
)
def test_a_faulty_task_is_named(project, source, message):
    project.write("site/odd.py", source)
    project.write("site/odd-1.dist-info/METADATA", "Name: odd\nVersion: 1\n")
    project.write("site/odd-1.dist-info/entry_points.txt", "[redbench.tasks]\nodd = odd:Odd\n")
    project.suite("tiny", {"a": {"text": "Hello"}}, "odd")
    error = cli(project.root / "site", "freeze", "tiny", "--partition", "development", exit=2)
    assert f"task odd: odd:Odd {message}" in error
