"""Each finding and note, from the damage that causes it."""

import re
import shutil
from pathlib import Path
from typing import get_args

import pytest
from pyrage import x25519
from registry.steps import edit, snapshot

import redbench
from redbench.release.findings import FindingCode, NoteCode
from redbench.release.record import ShortfallCode
from redbench.tasks import catalog
from redbench.tasks.extraction.task import Extraction

RUN = Path("results/first-run/exam")
MANIFEST = Path("manifests/exam.toml")
CASES = Path("cases/exam/cases.jsonl")
DOCS = Path(__file__).parents[2] / "docs"


def event(kind):
    (path,) = Path("results/ledger").glob(f"*-{kind}-*")
    return path


def lines(path, change):
    path.write_text("".join(change(path.read_text().splitlines(keepends=True))))


def forget_the_first_run():
    for kind in ("observed", "finished"):
        event(kind).unlink()


EDITED = "first-run-edited"
DAMAGE = {
    "gold": (lambda: edit(CASES, '"name": "Ravn"', '"name": "Quill wrote"'), {"case-edited"}),
    "new case": (lambda: Path("cases/exam/x.toml").write_text('text = "Hi."'), {"case-added"}),
    "lost case": (lambda: lines(CASES, lambda all: all[:1]), {"case-missing"}),
    "broken case": (lambda: Path("cases/exam/x.toml").write_text("text ="), {"case-unreadable"}),
    "suite's gate": (lambda: edit(CASES.with_name("suite.toml"), "0.5", "0.1"), {"suite-edited"}),
    "gate": (lambda: edit(MANIFEST, "0.5", "0.1"), {"manifest-edited", "suite-edited"}),
    "partition": (lambda: edit(MANIFEST, '"held-out"', '"challenge"'), {"manifest-edited"}),
    "target": (lambda: edit(MANIFEST, 'version = "1"', 'version = "2"'), {"manifest-edited"}),
    "broken manifest": (lambda: MANIFEST.write_text("<<<<<<<"), {"manifest-edited"}),
    "provenance": (lambda: edit(MANIFEST, "mine = true", "mine = false"), {"manifest-stale"}),
    "lost manifest": (MANIFEST.unlink, {"manifest-missing"}),
    "lost development manifest": (Path("manifests/tiny.toml").unlink, {"manifest-missing"}),
    "event": (
        lambda: edit(event("exposed"), "CC0-1.0", "MIT"),
        {"event-edited", "manifest-unanchored"},
    ),
    "lost tip": (
        lambda: event("finished").unlink(),
        {"event-missing", "manifest-unanchored", "first-run-unfinished"},
    ),
    "lost observation": (
        forget_the_first_run,
        {"event-missing", "manifest-unanchored", "first-run-unrecorded"},
    ),
    "lost run": (lambda: shutil.rmtree(RUN), {"first-run-missing"}),
    "stray file": ((RUN / "notes.txt").touch, {EDITED}),
    "answer": (lambda: edit(RUN / "trials.jsonl", "Ravn", "Eve"), {EDITED, "counts-mismatch"}),
    "score": (
        lambda: edit(RUN / "accuracy.json", '"value": 1.0', '"value": 0.9'),
        {EDITED, "record-mismatch"},
    ),
    "verdict": (lambda: edit(RUN / "gates.json", "PASS", "FAIL"), {EDITED, "record-mismatch"}),
    "outcome": (lambda: edit(RUN / "outcome.json", "true", "false"), {EDITED, "record-mismatch"}),
    "lost trial": (
        lambda: lines(RUN / "trials.jsonl", lambda all: all[:1]),
        {EDITED, "run-mismatch", "record-mismatch"},
    ),
    "second try": (
        lambda: lines(RUN / "trials.jsonl", lambda all: all * 2),
        {EDITED, "run-mismatch"},
    ),
    "kept case": (
        lambda: edit(RUN / "cases/exam.jsonl", "wrote", "sang"),
        {EDITED, "run-unreadable"},
    ),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_found_and_git_mends_it(project, ready, name):
    damage, expected = DAMAGE[name]
    damage()
    before = snapshot(project.root)
    findings = project.json("audit", exit=1)["findings"]
    assert expected <= {finding["code"] for finding in findings} <= expected | {"record-mismatch"}
    assert all(finding["mend"] for finding in findings)
    assert snapshot(project.root) == before
    assert "audit-failed" in ready.missing()
    project.git("restore", ".")
    project.git("clean", "-fd")
    assert ready.notes() == set()


@pytest.mark.parametrize(
    "name", ["gold", "gate", "broken manifest", "lost observation", "lost run", "answer"]
)
def test_committed_damage_is_not_fatal(project, ready, name):
    DAMAGE[name][0]()
    project.commit()
    project.cli("audit", exit=1)
    project.cli("retire", "exam", "--reason", "a bad merge")
    if name == "broken manifest":
        assert "again as development" in project.cli("list", exit=1).stderr
        project.cli("freeze", "exam", "--partition", "development")
        project.cli("run")
    project.commit()
    project.cli("audit")
    assert ready.missing() == {"held-out-missing"}
    ready.hold("fresh")
    ready.first_run("fresh")
    assert ready.missing() == set()
    assert "a bad merge" in redbench.claim("mine", "1").paragraph


def test_no_file_of_evidence_breaks_the_audit_or_goes_unnoticed(project, ready):
    redbench.claim("mine", "1")
    folders = ("manifests", "results/ledger", "results/first-run", "results/claims")
    for path, data in (item for name in folders for item in snapshot(Path(name)).items()):
        for spoilt in (None, b"[]\n", data[: len(data) // 2] + b"\xff"):
            path.unlink() if spoilt is None else path.write_bytes(spoilt)
            assert ready.findings(), (path, spoilt)
        assert not redbench.claim("mine", "1").ready
        path.write_bytes(data)
    assert ready.notes() == set()


def test_every_finding_comes_at_once(project, ready):
    for name in ("gold", "lost development manifest", "lost run"):
        DAMAGE[name][0]()
    shown = " ".join(project.cli("audit", exit=1).stdout.split())
    assert "FINDING case-edited: exam case c0 was changed Mend: restore it from git" in shown
    assert "Audit FAILED with 3 findings." in shown


def test_it_quotes_no_unobserved_case(project, release):
    release.hold()
    edit(CASES, '"type": "person"', '"kind": "Quill"')
    for output in (project.cli("audit", exit=1), project.cli("audit", "--json", exit=1)):
        assert "case-unreadable" in output.output and "Quill" not in output.output


def test_a_pinned_corpus(project, release):
    corpus = 'corpus = { name = "sea", path = "corpus" }'
    project.suite("s", {"q": {"query": "tides", "judgments": {"a.txt": 1}}}, "retrieval", corpus)
    for name in "ab":
        project.write(f"cases/s/corpus/{name}.txt", "tides")
    project.cli("freeze", "s", "--partition", "development")
    project.write("cases/s/corpus/a.txt", "winds")
    Path("cases/s/corpus/b.txt").rename("cases/s/corpus/c.txt")
    assert release.findings() == {"file-edited", "file-added", "file-missing"}


@pytest.mark.parametrize("committed", [False, True])
def test_a_seal_needs_no_key(project, release, tmp_path, committed):
    identity = x25519.Identity.generate()
    (key := tmp_path / "key").write_text(str(identity))
    project.commit()
    if committed:
        release.draft("exam")
        project.commit()
    release.hold("exam", "--seal", identity.to_public(), "--key", key)
    assert release.notes() == {"sealed", *["seal-in-git"] * committed}
    release.draft("exam")
    Path("cases/exam/cases.age").write_bytes(b"other")
    assert release.findings() == {"seal-edited", "seal-plain-text"}


def test_an_unfinished_first_run_may_be_committed_and_resumed(project, release):
    release.develop()
    release.hold()
    release.interrupted_first_run()
    project.commit()
    assert release.findings() == {"first-run-unfinished"}
    project.cli("run", "--resume", RUN)
    project.commit()
    assert release.notes() == set()


def test_a_corrected_suite_breaks_no_first_run_or_claim(project, ready):
    assert ready.missing() == set()
    DAMAGE["gold"][0]()
    edit(Path("cases/tiny/cases.jsonl"), "Oslo", "Bergen")
    for name in ("exam", "tiny"):
        project.cli("freeze", name, "--partition", "development")
    project.commit()
    assert ready.notes() == set()


def test_under_a_later_scorer_records_are_held_to_the_counts(ready, monkeypatch):
    assert ready.missing() == set()
    monkeypatch.setattr(Extraction, "scorer_version", Extraction.scorer_version + 1)
    assert ready.notes() == {"scorer-changed"}
    DAMAGE["score"][0]()
    assert "record-mismatch" in ready.findings()


def test_a_task_that_is_not_installed_is_no_damage(ready, monkeypatch, request):
    assert ready.missing() == set()
    monkeypatch.delitem(catalog._BUILT_IN, "extraction")
    catalog.task_class.cache_clear()
    request.addfinalizer(catalog.task_class.cache_clear)
    found = {(finding.code, finding.mend) for finding in redbench.audit().findings}
    assert found == {("task-missing", "install the package that provides its task")}


def test_an_empty_folder(release):
    assert release.notes() == {"nothing-frozen", "no-git"}


@pytest.mark.parametrize(
    ("page", "codes"),
    [
        ("audit.md", get_args(FindingCode) + get_args(NoteCode)),
        ("claims.md", get_args(ShortfallCode)),
    ],
)
def test_every_code_is_documented_and_tested(page, codes):
    cells = re.findall(r"^\| (.+?) \|", (DOCS / page).read_text(), re.MULTILINE)
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    assert [code for code in codes if f"`{code}`" not in "".join(cells)] == []
    assert [code for code in codes if f'"{code}"' not in tests] == []
