import json
import tomllib

import pytest
from registry.steps import OTHER, SECRET, THIRD, develop, load, snapshot, texts

from redbench.registry.draft import read_cases
from redbench.registry.layout import find_registry

PROVENANCE = ("--source", "original", "--licence", "CC0-1.0", "--labelled-by", "model")


def ids(name):
    return {entry.id for entry in read_cases(find_registry(), name)[1].checked()}


def test_init_leaves_an_example_that_runs_and_passes(project):
    project.cli("init")
    assert "PASS" in project.cli("run", "--partition", "development").stdout
    project.commit()
    assert "results/runs" not in project.git("ls-files")


def test_init_keeps_the_users_files(project):
    project.write(".gitignore", "secret.txt")
    project.write("example_subject.py", "mine")
    project.suite("example", texts(a=SECRET))
    assert project.json("init")["kept"] == ["cases/example", "example_subject.py"]
    assert (project.root / ".gitignore").read_text().splitlines()[:3] == [
        "secret.txt",
        "# redbench",
        "/results/runs/",
    ]
    assert (project.root / "example_subject.py").read_text() == "mine"
    assert project.json("list")["drafts"] == ["example"]
    before = snapshot(project.root)
    assert project.json("init")["written"] == []
    assert snapshot(project.root) == before


def test_import_writes_a_draft_that_freezes(project):
    project.write("in.jsonl", json.dumps({"id": "a", "text": SECRET, "entities": []}))
    done = project.json("import", "jsonl", "in.jsonl", "--suite", "s", *PROVENANCE, "--external")
    assert (done["task"], done["cases"]) == ("extraction", 1)
    spec = tomllib.loads((project.root / "cases/s/suite.toml").read_text())
    assert (spec["licence"], spec["external"]) == ("CC0-1.0", True)
    develop(project, "s")
    assert load("s").entries[0].case.text == SECRET
    again = project.cli("import", "jsonl", "in.jsonl", "--suite", "s", *PROVENANCE, exit=1)
    assert "already exists" in again.stderr


@pytest.mark.parametrize(
    ("format", "content", "more", "message"),
    [
        ("jsnl", "", (), "did you mean 'jsonl'?"),
        ("jsonl", '{"colour": "red"}', (), "as extraction:"),
        ("jsonl", '{"text": "x"}', ("--task", "none"), "there is no task 'none'"),
        ("jsonl", '{"text": "x"}', ("--source", " "), "source: blank"),
    ],
)
def test_a_failed_import_leaves_nothing(project, format, content, more, message):
    project.write("in.jsonl", content)
    result = project.cli("import", format, "in.jsonl", "--suite", "s", *PROVENANCE, *more, exit=2)
    assert message in result.stderr
    assert list(project.root.glob("cases/*")) == []


def test_split_is_seeded_and_keeps_groups_and_equal_inputs_together(project):
    cases = {f"{n // 2}-{n % 2}": {"text": f"text {n}", "group": f"g{n // 2}"} for n in range(100)}
    for name in ("a", "b", "c"):
        project.suite(name, cases if name != "b" else dict(reversed(cases.items())))
        done = project.json("split", name, "--held-out", 0.2, "--seed", int(name == "c"))
        assert (done["cases"], done["held_out_cases"]) == (80, 20)
    held = ids("a-held-out")
    assert held == ids("b-held-out") != ids("c-held-out")
    assert held | ids("a") == set(cases) and not held & ids("a")
    assert len({case_id.split("-")[0] for case_id in held}) == 10

    tied = {"p": {"text": "x", "group": "1"}, "q": {"text": " X", "group": "2"}}
    project.suite("d", tied | {"r": {"text": "y", "group": "2"}, "s": {"text": "z"}})
    project.cli("split", "d", "--held-out", 0.25)
    assert ids("d-held-out") == {"s"}


def test_split_moves_case_files_with_their_texts(project):
    project.suite("s", {})
    for name, text in (("a", SECRET), ("b", OTHER)):
        project.write(f"cases/s/{name}.toml", f'# kept\ntext_file = "texts/{name}.txt"\n')
        project.write(f"cases/s/texts/{name}.txt", text)
    project.cli("split", "s", "--held-out", 0.5)
    for suite in ("s", "s-held-out"):
        (name,) = ids(suite)
        folder = project.root / "cases" / suite
        files = {path.relative_to(folder).as_posix() for path in snapshot(folder)}
        assert files == {"suite.toml", f"{name}.toml", f"texts/{name}.txt"}


def test_split_completes_a_killed_one_and_refuses_the_rest(project):
    three = texts(a=SECRET, b=OTHER, c=THIRD)
    project.suite("s", three)
    assert "between 0 and 1" in project.cli("split", "s", "--held-out", 20, exit=2).stderr
    project.cli("split", "s", "--held-out", 0.3)
    left = ids("s")
    assert "already exists" in project.cli("split", "s", "--held-out", 0.3, exit=1).stderr
    project.suite("s", three)
    project.cli("split", "s", "--held-out", 0.3)
    assert ids("s") == left
    one = project.cli("split", "s-held-out", "--held-out", 0.3, exit=2)
    assert "two independent cases" in one.stderr
    develop(project, "s")
    assert "already frozen" in project.cli("split", "s", "--held-out", 0.3, exit=1).stderr


def test_a_checkout_needs_an_id_and_a_folder(project):
    assert "expected ID=PATH" in develop(project, "s", "--checkout", "x", exit=2).stderr
    assert "is no folder" in develop(project, "s", "--checkout", "x=none", exit=2).stderr


def test_bad_usage_is_a_json_document_too(project):
    assert project.json("freeze", "a", "--partition", "nope", exit=2)["exit"] == 2
    assert project.json("claim", exit=2) == {"errors": ["Missing option '--subject'."], "exit": 2}
