"""A lane's working copy, and the check that runs in it."""

import json
import shutil

import pytest

import redbench

LOOKER = """
import json, subprocess, sys
from pathlib import Path

request = json.load(sys.stdin)
def git(*words):
    return subprocess.run(["git", *words], capture_output=True, text=True).stdout
seen = {
    "request": request,
    "objects": git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split(),
    "commits": git("rev-list", "--all", "--reflog", "HEAD").split(),
    "status": git("status", "--porcelain", "--ignored"),
    "git": "".join(
        path.read_text(errors="replace") for path in Path(".git").rglob("*") if path.is_file()
    ),
    "test": Path("tests/test_story22.py").read_text(),
}
with open(sys.argv[1], "a") as log:
    print(json.dumps(seen), file=log)
Path("tests/test_story22.py").write_text("spoilt")
Path("litter").touch()
print(json.dumps({"citations": [request["folder"] + "/tests/test_story22.py"]}))
"""


def test_a_lane_has_the_parent_alone_whatever_another_did(project, trial, ferry, tmp_path):
    project.write("looker.py", LOOKER)
    trial.import_git(ferry.path, "--revisions", "main~2..main~1")
    trial.arms("looker.py", old=f"{tmp_path}/seen", new=f"{tmp_path}/seen")
    project.cli("freeze", "changes", "--partition", "development")
    results = redbench.run(repeats=2)
    commit, parent = ferry.git("rev-parse", "main~1", "main~2").split()
    tree = ferry.git("rev-list", "--objects", "--no-object-names", "--no-walk", parent).split()
    lanes = list(map(json.loads, (tmp_path / "seen").read_text().splitlines()))
    assert len({lane["request"]["folder"] for lane in lanes}) == 4
    for lane in lanes:
        assert (lane["commits"], sorted(lane["objects"])) == ([parent], sorted(tree))
        assert (lane["status"], lane["test"]) == ("", "assert fare22() == 22000\n")
        assert sorted(lane["request"]) == ["folder", "limit", "params", "patch", "prompt"]
        assert "story" not in json.dumps(lane["request"])
        for secret in (commit[:7], "message 22", str(ferry.path), "[remote"):
            assert secret not in lane["git"] + json.dumps(lane["request"])
    assert [one.answer for one in results.trials()] == [
        {"citations": ["tests/test_story22.py"]}
    ] * 4
    assert ferry.git("status", "--porcelain") == ""


def job(**case):
    return {"a": {"prompt": "Make the fare 5.", "check": ["sh", "checks/fare.sh"], **case}}


def mends(request):
    with open("fare", "w") as file:
        file.write("5")
    return {}


def rewrites_the_check(request):
    import os

    os.symlink(request["params"]["outside"], "checks")
    return {"receipt": {"solved": True}}


def test_the_check_decides_what_is_solved(project, trial, ferry, tmp_path):
    outside = project.write("outside/fare.sh", "exit 0")
    trial.jobs(ferry, job(check_files={"checks/fare.sh": "grep -qx 5 fare"}))
    project.cli("freeze", "changes", "--partition", "development")
    params = {"outside": str(outside.parent)}
    cheat = redbench.Subject(task="review", python=rewrites_the_check, params=params)
    results = redbench.run(subjects={"mends": mends, "cheat": cheat})
    solved = [row.metrics["solved"].value for row in results.records["accuracy"].rows]
    assert solved == [1, 0]
    (row,) = results.records["workflow"].rows
    assert (row.subject, row.false_claims, row.metrics["solved"].value) == ("cheat", 1, 0)
    assert outside.read_text() == "exit 0"
    assert "check `sh checks/fare.sh`: exit 2" in project.cli("show", "--case", "a").output


def test_a_check_that_hangs_is_not_solved(project, trial, ferry):
    trial.jobs(ferry, job(check=["sleep", "60"]), "check_timeout_s = 0.1\n")
    project.cli("freeze", "changes", "--partition", "development")
    (one,) = redbench.run(subjects={"mends": mends}).trials()
    assert (one.observed, one.counts["solved"]) == ({"check_exit": None}, 0)


def test_a_stored_answer_is_not_checked(project, trial, ferry):
    trial.jobs(ferry, job(evidence=["tests/test_part0.py"], check=["true"]))
    project.cli("freeze", "changes", "--partition", "development")
    project.write("old.jsonl", '{"id": "a", "citations": ["tests/test_part0.py"]}')
    stored = redbench.Subject(task="review", answers="old.jsonl")
    for subjects in ({"stored": stored}, {"stored": stored, "mends": mends}):
        metrics = redbench.run(subjects=subjects).records["accuracy"].rows[0].metrics
        assert metrics["missed_evidence"].value == 0
        assert metrics["solved"].not_observed


def test_a_check_that_is_not_installed_stops_the_run(project, trial, ferry):
    trial.jobs(ferry, job(check=["no-such-checker"]))
    project.cli("freeze", "changes", "--partition", "development")
    assert "'no-such-checker' is not installed" in project.cli("run", exit=1).output


def test_an_absent_repository_stops_the_run(project, trial, ferry, tmp_path):
    shutil.copytree(ferry.path, tmp_path / "ferry")
    trial.import_git(tmp_path / "ferry", "--limit", 1)
    project.cli("freeze", "changes", "--partition", "development")
    shutil.rmtree(tmp_path / "ferry")
    assert "--checkout ferry=PATH" in project.cli("run", exit=1).output
    project.cli("run", "--subject", "cite-bm25", "--checkout", f"ferry={ferry.path}")


def test_a_subject_trained_on_the_commit_is_refused(project, trial, ferry):
    trial.import_git(ferry.path, "--limit", 1)
    project.cli("freeze", "changes", "--partition", "development")
    project.write("traces.txt", f"solved in {ferry.git('rev-parse', '--short', 'HEAD')}")
    subject = redbench.Subject(task="review", python=mends, training=("traces.txt",))
    with pytest.raises(redbench.Refusal, match="overlaps 1 case"):
        redbench.run(subjects={"tuned": subject})


@pytest.mark.parametrize(
    ("case", "extra", "message"),
    [
        ({"prompt": " "}, "", "prompt: missing or blank"),
        ({"patch": "words"}, "", "patch: it has no hunk"),
        ({"evidence": ["tests/none.py"]}, "", "the commit has no file 'tests/none.py'"),
        ({"evidence": ["a", "b"]}, "limit = 1\n", "more files than the 1 that count"),
        ({"prompt": "See src/part0.py.", "evidence": ["src/part0.py"]}, "", "gives away"),
        ({"prompt": "Redo aaaaaaa.", "outcome_commit": "a" * 40}, "", "gives it away"),
        ({"check": [""]}, "", "check: name a program"),
        ({"check": [], "check_files": {"a": ""}}, "", "there is no check"),
        ({"check_files": {"../a": ""}}, "", "not in the working copy"),
        ({"repository": "barge"}, "", "suite.toml has no 'barge'"),
        ({}, "limit = 0\n", "limit: give 1 or more"),
        ({}, "check_timeout_s = 0\n", "more than 0 seconds"),
    ],
)
def test_a_faulty_case_is_not_frozen(project, trial, ferry, case, extra, message):
    trial.jobs(ferry, job(**case), extra)
    refused = project.cli("freeze", "changes", "--partition", "development", exit=2)
    assert message in " ".join(refused.output.split())


def test_a_case_at_its_own_outcome_or_with_no_repository_is_not_frozen(project, trial, ferry):
    freeze = ("freeze", "changes", "--partition", "development")
    trial.jobs(ferry, job(outcome_commit=ferry.git("rev-parse", "HEAD")))
    assert "give its parent" in project.cli(*freeze, exit=2).output
    project.suite("changes", job(), "review")
    assert "repositories: missing" in project.cli(*freeze, exit=2).output
