"""The audit derives every kind of run again, with no subject, model or repository at hand."""

import shutil
from pathlib import Path

import pytest
from loopback import Loopback
from qa.test_judge import SOUND, grader
from registry.steps import edit, snapshot
from review.conftest import History, Trial, module
from runner.test_stages import staged

import redbench
from redbench.registry.layout import find_registry
from redbench.registry.ledger import Archive
from redbench.release.derivation import derive
from redbench.tasks.ingestion.corpus import Corpus


def assert_derived(release, folder, *edits):
    """Each edit is a file of the run, its old and new text, and the code that it must give."""
    assert release.notes() <= {"no-git"}
    for name, old, new, code in edits:
        path = Path(folder, name)
        sound = path.read_bytes()
        edit(path, old, new)
        assert code in release.findings(), name
        path.write_bytes(sound)


def test_judged_verdicts(project, release):
    project.write(
        "asker.py", 'def answer(request):\n    return {"answer": "Brandt", "context": "Brandt."}'
    )
    gate = "gates = { correctness = { min = 0.5 } }"
    for name in ("quiz", "exam"):
        question = "Who runs Korva?" if name == "quiz" else "Name the harbour master."
        project.suite(name, {"q": {"question": question, "answer": "Ilse Brandt"}}, "qa", gate)
    project.cli("freeze", "quiz", "--partition", "development")
    project.cli("freeze", "exam", "--partition", "held-out", "--target-version", "1")
    with Loopback("", models=("judge",)) as server:
        subject = '[subjects.mine]\ntask = "qa"\npython = "asker:answer"\nversion = "1"'
        project.write("redbench.toml", f"judge = {server.toml(model='judge')}\n{subject}")
        server.reply = grader
        server.script(*SOUND)
        project.cli("run")
        server.script(*SOUND)
        release.first_run()
    assert release.missing() == set()
    assert "model-judged" in redbench.claim("mine", "1").paragraph
    verdict = ("trials.jsonl", "PARTIAL", "CORRECT", "counts-mismatch")
    assert_derived(release, "results/first-run/exam", verdict)


def test_an_oracle(project, release):
    case = {"seed": 77, "documents": 5, "document_bytes": 1000}
    cases = {"c": case | {"fingerprint": Corpus(77, 5, 1000).fingerprint}}
    project.suite("exam", cases, "ingestion", 'tier = "smoke"')
    subject = '[subjects.mine]\ntask = "ingestion"\nbuiltin = "sqlite"\nversion = "1"'
    project.write("redbench.toml", subject)
    project.cli("freeze", "exam", "--partition", "held-out", "--target-version", "1")
    release.first_run()
    valid = ("oracle.json", '"valid": true', '"valid": false', "record-mismatch")
    assert_derived(release, "results/first-run/exam", valid)


def test_a_paired_trial_with_receipts(project, release, tmp_path, monkeypatch):
    ferry, trial = History(tmp_path / "ferry"), Trial(project)
    ferry.commit({name: text for n in range(3, 11) for name, text in module(n, 0).items()})
    for number in range(3, 11):
        ferry.commit(module(number, 1))
    edit(Path("retrievers.py"), "cited}", 'cited, "receipt": {"turns": 3, "solved": True}}')
    trial.import_git(ferry.path, suite="exam")
    trial.register(suite="exam")
    trial.arms(old="names", new="grep")
    project.cli("freeze", "exam", "--partition", "held-out", "--target-version", "2")
    redbench.run(partition="held-out", suites="exam", yes=True)
    shutil.rmtree(ferry.path)
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    assert_derived(
        release,
        "results/first-run/exam",
        ("paired.json", '"first": 0.625', '"first": 0.875', "record-mismatch"),
        ("workflow.json", '"value": 24', '"value": 12', "record-mismatch"),
    )
    # Under another numpy, an interval may differ, and its reading with it.
    monkeypatch.setattr("numpy.__version__", "99.0")
    assert release.notes() == {"no-git"}
    monkeypatch.setattr("redbench.stats.paired._unseen_ends", lambda *_: [-1.0, 1.0])
    assert release.notes() == {"no-git", "derived-otherwise"}
    monkeypatch.setattr(
        "numpy.__version__", redbench.load("exam").records["paired"].rows[0].numpy_version
    )
    assert release.findings() == {"record-mismatch"}


def test_a_staged_run_is_derived_and_backs_no_claim(project, release, monkeypatch, tmp_path):
    monkeypatch.setenv("REDBENCH_CACHE", str(tmp_path / "graphs"))
    staged(project)
    registry = find_registry()
    for _ in ("built", "reused"):
        results = redbench.run("p")
        assert derive(registry, Archive(registry).history, results).faults == []
    edit(results.folder / "trials.jsonl", '"answer":"Ada"', '"answer":"Eve"')
    ((code, _),) = derive(registry, Archive(registry).history, results).faults
    assert code == "counts-mismatch"
    assert "development-missing" in release.missing()


def test_folds(project, release):
    release.develop()
    project.cli("folds", "freeze", "tiny")
    Path("results/folds/tiny/map-1.json").write_text("{}")
    assert release.findings() == {"folds-edited"}


@pytest.fixture
def absent(project, tmp_path):
    """Write a suite of two cases, of which one needs a repository that is not here."""
    office = History(tmp_path / "office")
    commit = office.commit({"dues.py": "tonnage"})
    project.write(
        "redbench.toml", '[subjects.mine]\ntask = "retrieval"\nbuiltin = "grep"\nversion = "1"'
    )
    cases = {
        name: {
            "query": "tonnage",
            "judgments": {"dues.py": 1},
            "repository": name,
            "commit": commit,
        }
        for name in ("near", "far")
    }
    urls = '[repositories.near]\nurl = "../office"\n[repositories.far]\nurl = "../far"\n'
    project.suite("exam", cases, "retrieval", urls)
    return ("--checkout", f"near={office.path}"), ("--checkout", f"far={office.path}")


def test_a_run_that_skipped_a_repository_backs_no_claim(project, release, absent):
    near, far = absent
    project.cli("freeze", "exam", "--partition", "development")
    assert project.json("run", *near)["accuracy"]["rows"][0]["skipped"]
    assert "development-missing" in release.missing()
    project.cli("run", *near, *far)
    assert release.missing() == {"held-out-missing"}


def test_a_first_run_that_would_skip_a_repository_spends_nothing(project, release, absent):
    near, far = absent
    project.cli("freeze", "exam", "--partition", "held-out", "--target-version", "1")
    before = snapshot(project.root)
    refusal = " ".join(release.first_run("exam", *near, exit=1).stderr.split())
    assert "1 case would be skipped" in refusal and "--checkout far=PATH" in refusal
    assert snapshot(project.root) == before
    release.first_run("exam", *near, *far)
