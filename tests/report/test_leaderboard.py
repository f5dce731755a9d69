import json
import shutil
from pathlib import Path

import pytest


def boards(project, *runs):
    return project.json("show", *runs)["leaderboard"]["boards"]


def ranks(board):
    return [(p["label"], p.get("rank"), p.get("worst_rank")) for p in board["places"]]


def said(project, *arguments):
    return " ".join(project.cli("show", *arguments).stdout.split())


def test_arms_whose_intervals_overlap_are_tied(project, rivals):
    rivals.suite()
    rivals.run("r", weak="knows = 0", near="knows = 39", best="knows = 40")
    (board,) = boards(project)
    assert ranks(board) == [("best", 1, 2), ("near", 1, 2), ("weak", 3, 3)]
    values = [place["accuracy"]["value"] for place in board["places"]]
    assert values == pytest.approx([1, 158 / 159, 2 / 3])
    text = said(project)
    assert "people: development, user suite, 40 cases rank subject entity_f1 structure p50" in text
    assert "1-2 best 1.000" in text and "3 weak 0.667" in text
    assert "A range of ranks is a tie" in text


def test_each_suite_has_its_own_board_and_nothing_sums_them(project, rivals):
    rivals.suite()
    rivals.suite("few", count=2)
    rivals.run("r", weak="knows = 2", best="knows = 40")
    leaderboard = project.json("show")["leaderboard"]
    assert leaderboard.keys() == {"boards", "unfinished"}
    assert {board["suite"]: sorted(ranks(board)) for board in leaderboard["boards"]} == {
        "few": [("best", 1, 2), ("weak", 1, 2)],
        "people": [("best", 1, 1), ("weak", 2, 2)],
    }


def test_what_did_not_complete_is_listed_and_not_ranked(project, rivals):
    rivals.suite()
    rivals.run("r", exit=1, broken="knows = 40, fails = 40", shaky="knows = 40, fails = 4")
    rivals.run("cut", mine="knows = 40")
    Path("results/runs/cut/outcome.json").unlink()
    (board,) = boards(project, "r", "cut")
    assert ranks(board) == [("shaky", 1, 1), ("broken", None, None)]
    assert board["places"][0]["accuracy"]["value"] == pytest.approx(144 / 152)
    lacking = "Did not complete broken on people: every trial failed. cut: the run is not finished."
    assert lacking in said(project, "r", "cut")
    page = said(project, "r", "cut", "--format", "html")
    assert "<b>broken</b>, every trial failed" in page and "cut did not complete" in page


@pytest.mark.parametrize(
    ("edit", "flag"),
    [
        (lambda run: run.update(redbench_version="0.0.1"), "Mixed redbench versions: 0.0.1, "),
        (lambda run: run["host"].update(cpu="Z80"), "Mixed hosts, so the times do not compare"),
        (lambda run: run["host"].update(id="0" * 16), "Mixed hosts of one kind"),
        (lambda run: run["options"].update(jobs=8), "do not compare: --jobs 1, 8."),
        (lambda run: run["suites"][0].update(scorer_version=99), "variant 1: another scorer"),
    ],
)
def test_a_mixture_is_flagged(project, rivals, edit, flag):
    rivals.suite(count=3)
    rivals.run("a", mine="knows = 3")
    shutil.copytree("results/runs/a", "results/runs/b")
    assert [board["flags"] for board in boards(project, "a", "b")] == [[]]
    run = project.read_json("results/runs/b/run.json")
    edit(run)
    Path("results/runs/b/run.json").unlink()
    project.write("results/runs/b/run.json", json.dumps(run))
    for form in ("text", "markdown", "html"):
        assert flag in said(project, "a", "b", "--format", form)


def test_runs_on_other_cases_are_ranked_apart(project, rivals):
    rivals.suite()
    rivals.run("before", old="knows = 0")
    rivals.suite(count=41)
    rivals.run("after", new="knows = 41")
    first, second = boards(project, "before", "after")
    assert (ranks(first), ranks(second)) == ([("old", 1, 1)], [("new", 1, 1)])
    assert "c40 only in the second" in second["flags"][0]


def test_a_folder_ranks_the_latest_run_of_each_version_and_not_the_best(project, rivals):
    rivals.suite()
    rivals.run("lucky", mine="knows = 40")
    code = Path("rivals.py").read_text()
    project.write("rivals.py", code.replace('["Ada", "Bo"]', '["Ada"]'))
    rivals.run("latest", mine="knows = 40")
    project.write("rivals.py", code)
    rivals.run("next", version="2", mine="knows = 40")
    (board,) = boards(project, "results")
    assert [(place["label"], place["run"]) for place in board["places"]] == [
        ("mine (version 2)", "next"),
        ("mine (version 1)", "latest"),
    ]
    (board,) = boards(project, "lucky", "latest")
    assert ranks(board) == [("lucky:mine", 1, 1), ("latest:mine", 2, 2)]


def test_without_gold_nothing_is_ranked_by_speed(project, rivals):
    project.suite("plain", {"a": {"text": "Ada met Bo at 1."}})
    project.cli("freeze", "plain", "--partition", "development")
    rivals.run("r", one="knows = 0", two="knows = 9")
    assert ranks(boards(project)[0]) == [("one", None, None), ("two", None, None)]
    assert "Not ranked: only accuracy ranks" in said(project)
