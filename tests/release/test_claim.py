"""What a claim needs, and each refusal."""

import re
import shutil
from pathlib import Path

import pytest
from attrs import evolve
from pipelines import runs
from registry.steps import edit, snapshot

import redbench
from redbench.records.profile import dump_record, json_bytes

CLAIM = ("claim", "--subject", "mine", "--version", "1")
CONFIG = Path("redbench.toml")


def words(result):
    return " ".join(result.output.split())


def test_a_ready_claim_is_stored_once_with_its_evidence(project, ready):
    before = snapshot(project.root / "results")
    project.cli(*CLAIM, "--no-keep")
    assert snapshot(project.root / "results") == before
    assert "mine 1 is READY" in words(project.cli(*CLAIM))
    project.commit()
    document = project.json(*CLAIM)
    (folder,) = Path("results/claims").iterdir()
    assert document == project.read_json(folder / "claim.json")
    (made,) = redbench.load_claims()
    assert made.development[0].result.metrics["entity_f1"].value == pytest.approx(2 / 3)
    assert made.attempts[0].terms.spec.labelled_by == "model"
    paragraph = project.cli(*CLAIM, "--format", "markdown").stdout
    assert paragraph == (folder / "claim.md").read_text()
    for fact in (
        "**mine 1 is ready.**",
        "1.000 (95% interval",
        "n = 2, gate ≥ 0.5",
        "not reviewed",
    ):
        assert fact in paragraph
    assert not any(str(project.root).encode() in data for data in snapshot(folder).values())


def test_a_refusal_lists_all_that_is_missing_and_is_stored_on_request(project, release):
    project.write("redbench.toml", "")
    arguments = ("claim", "--subject", "rules", "--version", "0.1")
    missing = project.json(*arguments, exit=1)["missing"]
    codes = ["version-differs", "development-missing", "held-out-missing"]
    assert [one["code"] for one in missing] == codes
    assert redbench.load_claims() == []
    assert "Stored in results/claims/rules-0.1-" in project.cli(*arguments, "--keep", exit=1).stderr
    assert "is not ready" in redbench.load_claims()[0].paragraph
    project.cli("audit")


@pytest.mark.parametrize(
    ("subject", "version", "message"),
    [("mien", "1", "there is no subject 'mien'"), ("mine", " ", "--version: blank")],
)
def test_bad_usage(project, ready, subject, version, message):
    assert message in words(
        project.cli("claim", "--subject", subject, "--version", version, exit=2)
    )


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [("pipeline.py", "100", "101"), (CONFIG, "version", "params = { a = 1 }\nversion")],
)
def test_only_the_subject_as_it_is_now_counts(project, ready, path, old, new):
    edit(Path(path), old, new)
    assert ready.missing() == {"development-missing", "held-out-missing"}
    project.cli("run")
    assert "exam was passed before the subject changed" in words(project.cli(*CLAIM, exit=1))
    edit(Path(path), new, old)
    assert ready.missing() == set()


def test_another_version(project, ready):
    assert ready.missing("2") == {"version-differs", "held-out-missing"}
    edit(CONFIG, '"1"', '"2"')
    project.cli("run")
    assert ready.missing("2") == {"held-out-missing"}


def test_a_failed_attempt_blocks_the_same_subject_and_stays_listed(project, ready):
    ready.hold("fresh", passable=False)
    ready.first_run("fresh", exit=1)
    assert ready.missing() == {"held-out-failed"}
    edit(CONFIG, "subjects.mine", "subjects.renamed")
    assert ready.missing(subject="renamed") == {"held-out-failed"}
    edit(CONFIG, "subjects.renamed", "subjects.mine")
    shutil.rmtree("results/first-run/fresh")
    project.cli("retire", "fresh", "--reason", "unfair")
    assert ready.missing() == {"held-out-failed"}
    ready.revise()
    ready.hold("third")
    assert "--suite third --subject mine" in words(project.cli(*CLAIM, exit=1))
    ready.first_run("third")
    assert ready.missing() == set()
    made = redbench.claim("mine", "1")
    listed = [(one.suite, one.passed, one.same_subject) for one in made.attempts]
    assert listed == [("exam", True, False), ("fresh", False, False), ("third", True, True)]
    assert "failed the first run of the held-out suite fresh" in made.paragraph


@pytest.mark.parametrize("resume", [True, False])
def test_an_unfinished_attempt(project, ready, resume):
    ready.hold("fresh")
    ready.interrupted_first_run("fresh")
    assert ready.missing() == {"audit-failed", "held-out-unfinished"}
    assert "Torvald" not in project.cli(*CLAIM, "--json", exit=1).output
    if resume:
        project.cli("run", "--resume", "fresh")
        assert "resumed 1 time" in redbench.claim("mine", "1").paragraph
    else:
        project.cli("retire", "fresh", "--reason", "no time")
        assert ready.missing() == {"held-out-failed"}
    project.cli("audit")


@pytest.mark.parametrize("terms", [{"partition": "challenge"}, {"extra": ""}])
def test_a_challenge_or_ungated_suite_supports_nothing(project, release, terms):
    release.develop()
    project.cli("run")
    release.hold(**terms)
    release.first_run(partition=terms.get("partition", "held-out"))
    assert release.missing() == {"held-out-missing"}


def test_a_failed_challenge_or_rival_blocks_nothing(ready):
    def wrong(request):
        return {"entities": [{"name": request["text"].split()[0], "type": "place"}]}

    ready.hold("fresh", partition="challenge", passable=False)
    ready.first_run("fresh", partition="challenge", exit=1)
    ready.hold("third")
    nobody = redbench.Subject(task="extraction", python=wrong, version="1")
    subjects = {"mine": "mine", "nobody": nobody}
    assert not redbench.run(
        partition="held-out", suites="third", subjects=subjects, yes=True
    ).passed
    assert ready.missing() == set()


@pytest.mark.parametrize(
    "arguments", [("--limit", 2), ("--case", "one"), ("--fold", "A"), ("sweep",)], ids=str
)
def test_part_of_a_suite_or_another_setting_never_counts(project, release, arguments):
    release.develop(config="[plans.sweep]\nsweep = { a = [1, 2] }\n", extra="")
    cases = {f"c{n}": {"text": f"Ada ran lap {n}.", "entities": []} for n in range(39)}
    project.suite("tiny", cases | {"one": {"text": "Bo."}})
    project.cli("freeze", "tiny", "--partition", "development")
    project.cli("folds", "freeze", "tiny")
    project.cli("run", *arguments)
    assert "development-missing" in release.missing()


def test_every_development_suite_must_pass(project, ready):
    ready.draft("third", passable=False)
    project.cli("freeze", "third", "--partition", "development")
    assert ready.missing() == {"development-missing"}
    project.cli("run", exit=1)
    assert ready.missing() == {"development-failed"}
    shutil.rmtree("cases/third")
    Path("manifests/third.toml").unlink()
    assert ready.missing() == set()
    assert "since removed: third" in redbench.claim("mine", "1").paragraph


def test_a_run_of_an_earlier_revision_does_not_count(project, ready):
    edit(Path("cases/tiny/suite.toml"), "0.5", "0.6")
    project.cli("freeze", "tiny", "--partition", "development")
    assert ready.missing() == {"development-missing"}
    project.cli("run", "--out", "elsewhere")
    assert ready.missing() == {"development-missing"}
    project.cli(*CLAIM, "--run", "elsewhere")


def test_a_doctored_development_run(project, ready):
    edit(runs(project)[0] / "trials.jsonl", "Oslo", "Cy")
    assert ready.missing() == {"development-damaged"}
    project.cli("run")
    assert ready.missing() == set()


def test_training_on_development_cases(project, ready):
    project.write("train.txt", "ada met  bo.\n")
    edit(CONFIG, "version", 'training = ["train.txt"]\nversion')
    assert "training-overlap" in ready.missing()


def test_near_duplicates_and_unobserved_suites_are_shown(project, ready):
    texts = ["Quill wrote to Ravn so."]
    ready.hold("fresh", "--accept-near-duplicates", texts=texts)
    assert "and not run: fresh" in redbench.claim("mine", "1").paragraph
    ready.first_run("fresh")
    assert "with 1 accepted near-duplicate." in redbench.claim("mine", "1").paragraph
    assert ready.notes() == {"claim-outdated"}


def test_a_function_is_claimed_from_python(project, ready):
    def subject(pattern):
        def extract(request):
            names = pattern.findall(request["text"])
            return {"entities": [{"name": name, "type": "person"} for name in names]}

        return {"inline": redbench.Subject(task="extraction", python=extract, version="1")}

    subjects = subject(re.compile(r"[A-Z]\w+"))
    ready.hold("fresh")
    redbench.run(subjects=subjects)
    redbench.run(subjects=subjects, partition="held-out", suites=["fresh"], yes=True)
    assert ready.missing(subject="inline", subjects=subjects) == set()
    missing = ready.missing(subject="inline", subjects=subject(re.compile(r"\w+")))
    assert missing == {"development-missing", "held-out-missing"}


def forge(made, **changes):
    """Edit a stored claim, and give it the digest that fits."""
    forged = evolve(made, **changes)
    forged = evolve(forged, digest=forged.content_digest)
    Path("results/claims", made.name, "claim.json").write_bytes(json_bytes(dump_record(forged)))


def test_a_claim_is_held_to_its_evidence(project, ready):
    ready.hold("fresh", passable=False)
    ready.first_run("fresh", exit=1)
    project.cli("retire", "fresh", "--reason", "we read it")
    made = redbench.claim("mine", "1", keep=True)
    good, bad = made.attempts
    (developed,) = made.development
    for changes in (
        {"ready": True},
        {"ready": True, "missing": ()},
        {"ready": True, "missing": (), "attempts": (good,)},
        {"ready": True, "missing": (), "attempts": (good, evolve(bad, same_subject=False))},
        {"ready": True, "missing": (), "attempts": (good, evolve(bad, passed=True))},
        {"retirements": ()},
        {"retirements": (evolve(made.retirements[0], reason="a typo"),)},
        {"development": ()},
        {"development": (evolve(developed, result=evolve(developed.result, trials=300)),)},
    ):
        forge(made, **changes)
        assert ready.findings() == {"claim-unfounded"}, changes
    forge(made)
    assert ready.findings() == set()


def test_a_damaged_claim_can_be_withdrawn(project, ready):
    made = redbench.claim("mine", "1")
    project.commit()
    edit(Path("results/claims", made.name, "claim.md"), "1.000", "1.100")
    assert ready.findings() == {"claim-edited"}
    project.commit()
    project.cli("retire", made.name, "--reason", "its paragraph was edited")
    assert ready.notes() == {"claim-withdrawn", "history-changed"}
    assert ready.missing() == set()
    assert redbench.claim("mine", "1").name != made.name


def test_a_reason_keeps_no_absolute_path(project, ready):
    redbench.retire("exam", "pasted into /home/someone/notes/prompt.txt")
    assert [one.reason for one in redbench.claim("mine", "1").retirements] == [
        "pasted into .../prompt.txt"
    ]


def test_an_edit_after_a_pass_can_be_undone(ready):
    ready.revise()
    (missing,) = redbench.claim("mine", "1").missing
    assert "(file:pipeline.py); undo that change, or hold out fresh cases" in missing.text
