"""Clones, branches and history."""

import shutil
from pathlib import Path

import pytest
from registry.steps import edit

import redbench

RUN = Path("results/first-run/exam")


@pytest.mark.parametrize(
    ("options", "notes"),
    [((), set()), (("-c", "core.autocrlf=true"), set()), (("--depth", "1"), {"shallow-clone"})],
    ids=["plain", "crlf", "shallow"],
)
def test_a_stranger_verifies_a_claim_in_a_clone(project, ready, monkeypatch, options, notes):
    made = redbench.claim("mine", "1")
    project.commit()
    monkeypatch.chdir(ready.clone(*options))
    assert (b"\r\n" in (RUN / "trials.jsonl").read_bytes()) == ("-c" in options)
    assert ready.notes() == notes
    assert not Path("results/runs").exists()
    assert redbench.claim("mine", "1", keep=False) == made
    edit(Path("pipeline.py"), "100", "101")
    assert ready.notes() == notes
    assert ready.missing() == {"development-missing", "held-out-missing"}


def test_without_git(project, ready, monkeypatch):
    assert ready.missing() == set()
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert ready.notes() == {"no-git"}
    shutil.rmtree(".git")
    assert (ready.notes(), ready.missing()) == ({"no-git"}, set())
    project.git("init")
    assert ready.notes() == {"no-history"}


def test_a_registry_below_the_top_of_its_repository(project, ready, monkeypatch):
    shutil.rmtree(".git")
    shutil.copytree(project.root, project.root.with_name("bench"))
    for path in project.root.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    monkeypatch.chdir(shutil.move(project.root.with_name("bench"), project.root))
    assert ready.missing() == set()
    project.commit()
    assert ready.notes() == set()
    shutil.rmtree("results/claims")
    assert ready.findings() == {"claim-missing"}
    project.commit()
    assert ready.findings() == {"history-deleted"}


def test_evidence_that_git_ignores(project, release):
    project.write(".gitignore", "results/\n")
    release.hold()
    project.commit()
    assert release.notes() == {"evidence-ignored"}


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda: edit(RUN / "trials.jsonl", "Ravn", "Eve"), "history-changed"),
        (lambda: edit(Path("manifests/exam.toml"), "0.5", "0.1"), "history-changed"),
        (lambda: shutil.rmtree(RUN), "history-deleted"),
        (lambda: next(Path("results/ledger").glob("*-held-*")).unlink(), "history-deleted"),
    ],
)
def test_a_reverted_rewrite_still_shows(project, ready, damage, code):
    damage()
    project.commit()
    project.git("revert", "--no-edit", "HEAD")
    assert ready.findings() == {code}
    project.cli("retire", "exam", "--reason", "a slip")
    assert ready.notes() == {code}


def test_a_damaged_development_event_can_be_disclosed(project, ready):
    edit(next(Path("results/ledger").glob("*-exposed-*")), "CC0-1.0", "MIT")
    project.commit()
    assert "event-edited" in ready.findings()
    project.cli("retire", "tiny", "--reason", "search and replace")
    project.cli("freeze", "tiny", "--partition", "development")
    project.commit()
    assert ready.missing() == set()


@pytest.fixture
def other(project, release):
    """A second clone, made while `exam` was unobserved."""
    release.develop()
    release.hold()
    project.commit()
    return type(project)(release.clone())


def merge(project, other):
    project.commit()
    other.commit()
    project.git("pull", "--no-rebase", "--no-edit", "-X", "ours", other.root, "main")


def test_two_first_observations_after_a_merge(project, release, other):
    release.first_run()
    redbench.run(partition="held-out", suites=["exam"], yes=True, repeats=2, root=other.root)
    merge(project, other)
    assert "observed-twice" in release.findings()
    assert "audit-failed" in release.missing()
    project.cli("retire", "exam", "--reason", "run in two clones")
    assert "observed-twice" in release.notes()
    assert len(redbench.claim("mine", "1").attempts) == 2


def test_one_first_run_finished_in_two_clones(project, release):
    release.develop()
    release.hold()
    release.interrupted_first_run()
    project.commit()
    other = type(project)(release.clone())
    project.cli("run", "--resume", "exam")
    redbench.resume(other.root / RUN, root=other.root)
    merge(project, other)
    assert "observed-twice" in release.findings()


def test_an_overlap_after_a_merge(project, release, other):
    release.hold("fresh")
    type(release)(other).draft("leak", texts=["WENDEL  overslept again."])
    redbench.freeze("leak", "development", root=other.root)
    merge(project, other)
    assert release.findings() == {"overlap"}


def test_an_attempt_on_another_branch_cannot_be_left_behind(project, ready):
    project.git("switch", "-c", "try")
    ready.hold("fresh", passable=False)
    ready.first_run("fresh", exit=1)
    project.commit()
    project.git("switch", "main")
    assert ready.notes() == {"event-elsewhere"}
    assert ready.missing() == {"attempt-elsewhere"}
    project.git("branch", "-D", "try")
    assert "attempt-elsewhere" in ready.missing()
    project.cli("retire", "fresh", "--reason", "its branch is gone")
    assert ready.missing() == {"held-out-failed"}


def test_external_cases_stay_out_of_a_claim(project, release, monkeypatch):
    extra = "external = true\ngates = { entity_f1 = { min = 0.5 } }\n"
    release.develop(extra=extra)
    project.cli("run")
    release.hold(extra=extra)
    release.first_run()
    assert release.missing() == set()
    project.commit()
    assert release.notes() == set()
    monkeypatch.chdir(release.clone())
    assert not [
        *Path().rglob("exam.jsonl"),
        *Path().rglob("tiny.jsonl"),
        *Path().rglob("cases.jsonl"),
    ]
    assert (release.notes(), release.missing()) == ({"external-absent"}, set())
    edit(RUN / "accuracy.json", '"value": 1.0', '"value": 0.9')
    assert "record-mismatch" in release.findings()


def test_moving_the_registry_gives_no_second_run(project, release, monkeypatch):
    release.develop()
    release.hold()
    project.commit()
    project.git("checkout", "-b", "try")
    release.first_run()
    project.commit()
    project.git("checkout", "-")
    Path("bench").mkdir()
    project.git("mv", "cases", "manifests", "results", "redbench.toml", "pipeline.py", "bench")
    project.commit()
    monkeypatch.chdir("bench")
    assert "already observed" in release.first_run(exit=1).stderr
    assert release.notes() == {"event-elsewhere"}
    texts = {one.code: one.text for one in redbench.claim("mine", "1").missing}
    assert "attempt-elsewhere" in texts and "--suite exam" not in texts["held-out-missing"]


def test_two_registries_of_a_repository_may_each_have_an_exam(project, ready, monkeypatch):
    shutil.copytree("cases/exam", "other/cases/exam")
    Path("other/cases/exam/cases.jsonl").write_text('{"id": "a", "text": "Hi Bo.", "entities": []}')
    Path("other/redbench.toml").touch()
    monkeypatch.chdir("other")
    redbench.freeze("exam", "held-out", target_version="1")
    assert ready.notes() == set()
    assert "unobserved" in project.cli("list").stdout


@pytest.mark.parametrize("partition", ["held-out", "development"])
def test_a_freeze_that_git_cleaned_away_comes_back(project, release, partition):
    release.develop()
    release.draft("exam")
    project.commit()
    release.hold()
    frozen = Path("manifests/exam.toml").read_text()
    project.git("clean", "-fd")
    again = ("freeze", "exam", "--partition", partition, "--target-version", "2")
    edit(Path("cases/exam/cases.jsonl"), "wrote", "sang")
    assert "its cases changed" in project.cli(*again, exit=1).stderr
    project.git("restore", "cases")
    assert "already frozen as held-out for 1" in project.cli(*again, exit=1).stderr
    assert Path("manifests/exam.toml").read_text() == frozen
    release.first_run()
    assert release.notes() == set()


def test_the_mend_for_a_deleted_suite_works(project, ready):
    for name in ("exam", "tiny"):
        shutil.rmtree(f"cases/{name}")
        (mend,) = {finding.mend for finding in redbench.audit().findings}
        assert mend in project.cli("run", "--suite", name, exit=1).stderr
        assert mend.endswith(f"delete manifests/{name}.toml")
        if "retire" in mend:
            redbench.retire(name, "not needed")
        Path(f"manifests/{name}.toml").unlink()
        project.commit()
        assert ready.findings() == set()


def test_a_lost_first_run_is_not_blamed_on_the_subject(project, ready):
    shutil.rmtree(RUN)
    shutil.rmtree("results/runs")
    assert "exam was passed, but that run is lost" in redbench.claim("mine", "1").missing[-1].text
