import csv
import io
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pipelines import people, set_up

import redbench
from redbench.report.table import Table, blocks_as_markdown

FORMATS = ("text", "markdown", "html", "csv", "junit")
HOSTILE = ["<script>", "=SUM(A1)", "[red]", "\x1b[31m"]


def show(project, form, *arguments):
    return project.cli("show", *arguments, "--format", form).stdout


def sheet(project, *arguments):
    text = show(project, "csv", *arguments)
    assert text[0] == "\ufeff"
    return list(csv.DictReader(io.StringIO(text[1:])))


def verdicts(project, *arguments):
    """Return each JUnit test with its fault, once the totals are seen to add up."""
    root = ElementTree.fromstring(show(project, "junit", *arguments).encode())
    for node in (root, *root):
        counts = [len(node.findall(f".//{tag}")) for tag in ("testcase", "failure", "error")]
        assert counts == [int(node.get(name)) for name in ("tests", "failures", "errors")]
    return {
        (case.get("classname"), case.get("name")): next(
            (child.tag for child in case if child.tag != "system-out"), None
        )
        for case in root.iter("testcase")
    }


def test_hostile_text_stays_text_in_every_format(project):
    text = " ".join(HOSTILE)
    cases = {
        "odd": {"text": f"Ada {text}", "entities": people("Ada")},
        "crash": {"text": "Flo slept.", "entities": people("Flo")},
    }
    body = f"names.append('=SUM(A1)')\nif 'Flo' in text:\n    raise ValueError({text!r})"
    plan = f"[plans.p]\nsweep = {{ x = {json.dumps(HOSTILE)} }}"
    set_up(project, body, config=plan, cases=cases, extra="gates = { entity_f1 = { min = 1 } }")
    project.cli("run", "p", exit=1)
    project.cli("compare", "--out", "compared.json")
    others = map(redbench.show, ("results", "compared.json"))
    for report in (redbench.show(), redbench.show(case="odd"), *others):
        made = {form: report.render(form) for form in FORMATS[:4]}
        assert [form for form in made if "\x1b" in made[form]] == []
        assert all(f"x={one}" in made["text"] for one in (*HOSTILE[:3], "\\x1b[31m"))
        assert "x=\\<script\\>" in made["markdown"] and "x=\\[red\\]" in made["markdown"]
        assert "x=&lt;script&gt;" in made["html"] and "<script>" not in made["html"]
        cells = [cell for row in csv.reader(io.StringIO(made["csv"])) for cell in row]
        assert [cell for cell in cells if cell.startswith("=")] == []
    assert {row["params.x"] for row in sheet(project)} == {
        "<script>",
        "'=SUM(A1)",
        "[red]",
        "\\x1b[31m",
    }
    groups = {group for group, _ in verdicts(project)}
    assert groups == {"run", *(f"tiny: mine x={one}" for one in (*HOSTILE[:3], "\\x1b[31m"))}


def test_csv_has_a_row_for_each_figure(project):
    set_up(project)
    project.cli("run")
    rows = {(row["record"], row["metric"]): row for row in sheet(project)}
    precision, unknown = rows["accuracy", "entity_precision"], rows["accuracy", "relation_f1"]
    assert (precision["value"], precision["n"]) == ("0.6", "3")
    assert (unknown["value"], unknown["not_observed"]) == ("", "the gold has no relations")
    assert float(rows["speed", "trial_wall_s"]["p50"]) > 0


def test_junit_shows_each_gate(project):
    gates = "entity_recall = { min = 0.7 }, entity_f1 = { min = 0.9 }, relation_f1 = { min = 0.1 }"
    set_up(project, extra=f"gates = {{ {gates} }}")
    project.cli("run", exit=1)
    assert verdicts(project) == {
        ("tiny: mine", "entity_recall >= 0.7"): None,
        ("tiny: mine", "entity_f1 >= 0.9"): "failure",
        ("tiny: mine", "relation_f1 >= 0.1"): "error",
        ("run", "passes"): "failure",
    }


def test_the_records_have_every_format(project, rivals):
    rivals.suite()
    rivals.run("r", old="knows = 40", new="knows = 0")
    project.cli("compare", "r:old", "r:new", "--out", "loss.json")
    project.cli("measure", "--command", "true", "--samples", "3", "--out", "quick")
    project.cli("claim", "--subject", "new", "--version", "1", "--keep", exit=1)
    (claim,) = Path("results/claims").iterdir()
    assert verdicts(project, "loss.json") == {
        ("people", "new does not regress from old"): "failure"
    }
    assert verdicts(project, "quick") == {("measurement", "is valid"): None}
    assert verdicts(project, claim.name)["claim", "new is ready as version 1"] == "failure"
    assert float(sheet(project, "loss.json")[0]["difference"]) == pytest.approx(-1 / 3)
    assert sheet(project, "quick")[0]["n"] == "3"
    assert {row["ready"] for row in sheet(project, claim)} == {"false"}
    for source, word in (("loss.json", "REGRESSION"), ("quick", "Valid"), (claim, "NOT READY")):
        assert all(word in show(project, form, source) for form in FORMATS[:3])


@pytest.mark.parametrize(("knows", "status"), [(40, "promotable"), (20, "not promotable")])
def test_fold_b_shows_the_verdict_on_its_choice(project, rivals, knows, status):
    rivals.suite()
    ids = [f"c{n}" for n in range(40)]
    project.write("map.toml", f"A = {ids[:20]}\nB = {ids[20:]}\n")
    project.cli("folds", "freeze", "people", "--map", "map.toml")
    rivals.run("a", "--fold", "A", old="knows = 0", new=f"knows = {knows}")
    project.cli("folds", "declare", "--choose", "new", "--over", "old")
    project.cli("run", "--fold", "B", exit=int(knows < 40))
    fault = verdicts(project)["people: new", "is promotable over old"]
    assert fault == (None if knows == 40 else "failure")
    assert f">{status.capitalize()}</span>" in show(project, "html")
    latest = project.json("show", "results")["entries"][0]
    assert latest["result"] == status
    assert latest["about"].endswith("fold B (development, cross-fitted)")


@pytest.mark.parametrize(
    ("options", "metric"),
    [
        (("--suite", "harbour", "--subject", "bm25"), "ndcg@10"),
        (("--suite", "island-questions", "--subject", "mute"), "exact_match"),
        (("--suite", "ingestion-smoke", "--subject", "sqlite", "--repeats", 3), "passed"),
    ],
)
def test_every_task_has_every_format(project, options, metric):
    project.write("mute.py", "def answer(request):\n    return {'answer': 'no'}\n")
    project.write("redbench.toml", '[subjects.mute]\ntask = "qa"\npython = "mute:answer"\n')
    project.cli("run", *options)
    assert all(metric in show(project, form).replace("\u2060", "") for form in FORMATS[:4])
    assert set(verdicts(project).values()) == {None}


def test_markdown_of_a_large_sweep_fits_a_comment(project, rivals):
    for name in "abcdefghij":
        rivals.suite(name, count=1, extra="gates = { entity_f1 = { min = 0.9 } }")
    plan = f"[plans.p]\nsweep = {{ knows = [0, 1], {'é' * 40!r} = {list(range(8))} }}"
    rivals.run("r", "p", exit=1, config=plan, mine="")
    for options in ((), ("--details",)):
        comment = show(project, "markdown", *options)
        assert len(comment.encode()) <= 65_536 < len(show(project, "text", *options).encode())
        assert comment.splitlines()[0].endswith("FAILED")
        assert "would not fit in a comment" in comment


def test_markdown_cuts_rows_and_keeps_the_last_table():
    long = Table("Long", ["n"], [[f"row {n}"] for n in range(20_000)])
    comment = blocks_as_markdown([long, Table("Gates", ["verdict"], [["FAIL"]])])
    assert "| row 199 |\n\n19,800 more lines would not fit" in comment
    assert comment.endswith("| FAIL |")


def test_out_takes_the_format_from_the_name(project):
    set_up(project)
    project.cli("run")
    for name, start in {"a.MD": "Run ", "new/a.html": "<!doctype", "a.xml": "<?xml"}.items():
        assert project.cli("show", "--out", name).stdout == ""
        assert Path(name).read_text().startswith(start)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--out", "cases/tiny/a.html"), "lies among the evidence"),
        (("--out", "r/run.json", "--format", "text"), "no report is a .json file"),
        (("--out", "report"), "tells no format"),
        (("--out", "r", "--format", "html"), "is no regular file"),
        (("--json", "--format", "csv"), "both ask for stdout"),
        (("--case", "one", "--format", "junit"), "this report has none"),
        (("results", "--format", "junit"), "not a folder's history"),
        (("results", "--case", "one"), "only a run has cases"),
        (("results", "--out", "pipeline.py"), "is a file"),
        (("results", "r"), "only runs are shown together"),
        (("r/speed.json",), "not a comparison, measurement or claim"),
        (("manifests",), "holds no run"),
    ],
)
def test_refusals(project, arguments, message):
    set_up(project)
    project.cli("run")
    project.cli("run", "--out", "r")
    assert message in " ".join(project.cli("show", *arguments, exit=2).stderr.split())


@pytest.mark.parametrize("verb", ["run", "show"])
def test_only_a_page_loads_jinja(project, verb):
    set_up(project)
    project.cli("run")
    argv = [sys.executable, "-X", "importtime", "-m", "redbench", verb]
    imported = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    assert "redbench.report.table" in imported and "jinja2" not in imported
    assert ("redbench.report.shown" in imported) == (verb == "show")
