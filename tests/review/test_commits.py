"""`import git`: which commits become cases, and what a case shows."""

import pytest

from redbench.tasks.review.baselines import looks_like_evidence

START = {"dues.py": "RATE = 1\n", "tests/test_dues.py": "1\n", "docs/tariff.md": "1\n"}


def test_a_case_shows_the_source_hunks_and_withholds_the_tests(project, trial, history):
    parent = history.commit(START | {"spec/old.md": "1\n"})
    tests = {"tests/test_dues.py": "2\n", "tests/test_new.py": "2\n", "spec/old.md": None}
    commit = history.commit({"dues.py": "RATE = 2\n"} | tests, "Raise the rate")
    for setting in ("diff.noprefix=true", "color.diff=always", "diff.context=0"):
        history.git("config", *setting.split("="))
    trial.import_git(history.path)
    assert trial.cases() == [
        {
            "id": commit[:12],
            "commit": parent,
            "outcome_commit": commit,
            "patch": "diff --git a/dues.py b/dues.py\n--- a/dues.py\n+++ b/dues.py\n"
            "@@ -1 +1 @@\n-RATE = 1\n+RATE = 2\n",
            "evidence": ["spec/old.md", "tests/test_dues.py"],
        }
    ]
    assert 'url = "../ferry"' in (project.root / "cases/changes/suite.toml").read_text()


def test_unfit_commits_are_left_out_and_counted(trial, history):
    history.commit(START)
    history.commit({"dues.py": "RATE = 2\n", "tests/test_added.py": "1\n"})
    history.commit({"tests/test_dues.py": "2\n"})
    history.commit({"logo.png": b"\0\1", "tests/test_dues.py": "3\n"})
    history.commit({"notes.txt": "See test_dues.py\n", "tests/test_dues.py": "4\n"})
    history.commit({"latin.txt": b"caf\xe9\n", "tests/test_dues.py": "5\n"})
    history.commit({"long.txt": "word\n" * 20_000, "tests/test_dues.py": "6\n"})
    history.commit({f"m{n}.py": "1\n" for n in range(21)} | {"tests/test_dues.py": "7\n"})
    kept = history.commit({"tolls [é]*.py": "a\r\n", "tests/test_dues.py": "8\n"})
    printed = " ".join(trial.import_git(history.path).output.split())
    (case,) = trial.cases()
    assert case["outcome_commit"] == kept
    assert "+++ b/tolls [é]*.py\t\n@@ -0,0 +1 @@\n+a\r\n" in case["patch"]
    for note in (
        "1 commit touching no existing test",
        "2 commits with no source hunk",
        "1 commit whose source hunks name a gold file",
        "1 commit with text that is not UTF-8",
        "2 commits with over 10 gold files",
    ):
        assert note in printed


def test_merges_and_repeated_patches_make_no_case(trial, history):
    history.commit(START)
    history.git("checkout", "-b", "side")
    for rate in (2, 1, 2):
        history.commit({"dues.py": f"RATE = {rate}\n", "tests/test_dues.py": f"{rate}\n"})
    history.git("checkout", "main")
    history.git("merge", "--no-ff", "side", "-m", "Merge")
    assert "1 commit repeating" in trial.import_git(history.path).output
    latest = history.git("rev-parse", "side~1", "side").split()
    assert [case["outcome_commit"] for case in trial.cases()] == latest


def test_gold_can_be_named(trial, history):
    history.commit(START)
    history.commit({"dues.py": "RATE = 2\n", "docs/tariff.md": "2\n"})
    assert "--gold GLOB" in trial.import_git(history.path, exit=2).output
    trial.import_git(history.path, "--gold", "docs/*")
    assert trial.cases()[0]["evidence"] == ["docs/tariff.md"]


@pytest.mark.parametrize(
    ("folder", "options", "message"),
    [
        ("src", [], "expected the top folder of a git clone"),
        ("..", [], "expected the top folder of a git clone"),
        (".", ["--revisions", "v9..main"], "git does not know 'v9..main'"),
        (".", ["--revisions", "--all"], "git does not know '--all'"),
        (".", ["--limit", 0], "--limit: expected 1 or more"),
    ],
)
def test_bad_input_writes_nothing(project, trial, ferry, folder, options, message):
    refused = trial.import_git(ferry.path / folder, *options, exit=2)
    assert message in " ".join(refused.output.split())
    assert not (project.root / "cases/changes").exists()


def test_other_formats_refuse_the_options_of_git(project):
    provenance = ("--suite", "s", "--source", "s", "--licence", "l", "--labelled-by", "w")
    refused = project.cli("import", "csv", ".", *provenance, "--limit", 5, exit=2)
    assert "are for the git format" in refused.output


def test_what_looks_like_a_test_or_specification():
    yes = "tests/a.py a/Test/b.cs test_a.py a_test.go a.spec.ts a_spec.rb FareTest.java a.feature"
    no = "contest.py latest/a.py src/attest_a.py inspect.py Contest.java protests/a.md"
    assert [path for path in f"{yes} {no}".split() if looks_like_evidence(path)] == yes.split()
