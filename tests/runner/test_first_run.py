import shutil
import subprocess
import sys

import pytest
from pipelines import people, seen, set_up, trials

HIDDEN = {
    "alpha": {"text": "Quill wrote to Ravn.", "entities": people("Quill", "Ravn")},
    "beta": {"text": "Only Sunniva stayed.", "entities": people("Sunniva")},
}
FIRST = ("run", "--partition", "held-out", "--suite", "exam")


def hold_out(project, body="", config="", limit=0.5, partition="held-out"):
    set_up(project, body, config=config)
    project.suite("exam", HIDDEN, extra=f"gates = {{ entity_f1 = {{ min = {limit} }} }}")
    project.cli("freeze", "exam", "--partition", partition, "--target-version", "1")
    project.commit()


def evidence(project):
    paths = [*project.root.glob("results/**/*"), *project.root.glob("manifests/*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.mark.parametrize(("limit", "code"), [(0.5, 0), (0.99, 1)])
def test_a_first_run_stays_pass_or_fail(project, limit, code):
    hold_out(project, limit=limit)
    done = project.json(*FIRST, "--yes", exit=code)
    assert done["run"] == str(project.root / "results/first-run/exam")
    assert done["accuracy"]["rows"][0]["partition"] == "held-out"
    before = evidence(project)
    project.cli(*FIRST, "--yes", exit=1)
    project.cli("run", "--resume", "exam", exit=1)
    assert evidence(project) == before
    shutil.rmtree(done["run"])
    project.cli(*FIRST, "--yes", exit=1)
    assert len(seen(project)) == 2
    rows = project.json("run", exit=code)["accuracy"]["rows"]
    assert {(row["suite"], row["partition"]) for row in rows} == {
        ("exam", "development"),
        ("tiny", "development"),
    }


@pytest.mark.parametrize(
    ("arguments", "config", "code", "message"),
    [
        (FIRST, "", 1, "confirm with --yes"),
        ((*FIRST, "--estimate"), "", 0, "nothing was run"),
        ((*FIRST[:3], "--yes"), "", 2, "give --suite NAME"),
        ((*FIRST, "--yes", "--out", "x"), "", 2, "--out is for development"),
        ((*FIRST, "--yes", "--limit", "1"), "", 1, "takes every case"),
        ((*FIRST, "--yes", "--seed", "1"), "", 1, "drop --seed"),
        ((*FIRST, "--yes", "p"), "[plans.p]\nsweep = { a = [1, 2] }", 1, "takes no sweep"),
        (
            (*FIRST, "--yes"),
            '[subjects.s]\ntask = "extraction"\nanswers = "a"',
            1,
            "no stored answers",
        ),
        ((*FIRST, "--yes", "--subject", "rules"), "", 1, "rules has no version"),
        (
            (*FIRST, "--yes"),
            '[subjects.s]\ntask = "extraction"\npython = "a:b"\nversion = "2"',
            1,
            "has version 2, and exam targets 1",
        ),
        ((*FIRST, "--yes"), 'warm_up = "nothing to see"', 1, "failed its warm-up"),
        (("run", "--suite", "exam"), "", 1, "runs only once"),
        (
            ("run", "--partition", "challenge", "--suite", "exam", "--yes"),
            "",
            1,
            "give --partition held-out",
        ),
        (("run", "--partition", "held-out", "--suite", "tiny", "--yes"), "", 1, "no first run"),
    ],
)
def test_a_refusal_spends_nothing(project, arguments, config, code, message):
    hold_out(project, config=config)
    before = evidence(project)
    output = project.cli(*arguments, exit=code).output
    assert message in output and "Quill" not in output
    assert evidence(project) == before
    assert not any("Quill" in line for line in seen(project))


def test_the_observation_is_on_disk_before_a_subject_sees_a_case(project):
    body = "assert 'first_observation' in open('manifests/exam.toml').read()"
    hold_out(project, body, limit=0.99)
    done = project.json(*FIRST, "--yes", "--subject", "mine", "--subject", "rules", exit=1)
    assert [row["failed"] for row in done["accuracy"]["rows"]] == [0, 0]


def test_a_challenge_suite_may_be_tried_by_an_earlier_version(project):
    hold_out(project, partition="challenge")
    project.write(
        "redbench.toml", (project.root / "redbench.toml").read_text().replace('"1"', '"0"')
    )
    done = project.json("run", "--partition", "challenge", "--suite", "exam", "--yes")
    assert done["accuracy"]["rows"][0]["partition"] == "challenge"


def test_of_two_that_start_together_one_runs(project):
    hold_out(project)
    argv = [sys.executable, "-m", "redbench", *FIRST, "--yes"]
    both = [subprocess.Popen(argv, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert sorted(process.wait() for process in both) == [0, 1]
    assert len(seen(project)) == 2


def test_an_interrupted_first_run_shows_nothing_and_resumes_as_the_same_subject(
    project, monkeypatch
):
    from redbench.runner.journal import Journal

    hold_out(project)
    append = Journal.append

    def once(journal, trial):
        if trial.case == "beta":
            raise OSError("the disk is full")
        append(journal, trial)

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "append", once)
        project.cli(*FIRST, "--yes", exit=1)
    for arguments in (("show", "exam"), ("show", "exam", "--case", "alpha"), ("rescore", "exam")):
        assert "not finished" in project.cli(*arguments, exit=1).stderr
    project.cli("run", "--suite", "exam", exit=1)
    shutil.copytree("results/first-run/exam", "copy")
    assert "a copy of a first run" in project.cli("run", "--resume", "copy", exit=1).stderr
    code = (project.root / "pipeline.py").read_text()
    project.write("pipeline.py", code + "# tuned\n")
    assert "redbench retire exam" in project.cli("run", "--resume", "exam", exit=1).stderr
    project.write("pipeline.py", code)
    assert "resumed once" in " ".join(project.cli("run", "--resume", "exam").stdout.split())
    assert [trial["case"] for trial in trials("results/first-run/exam")] == ["alpha", "beta"]
