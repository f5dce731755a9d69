import errno
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from pipelines import CASES, metrics, runs, seen, set_up, trials

HANG_ON_THE_LAST = """
    if "Vries" in text:
        import helper
        while not os.path.exists("go"):
            time.sleep(0.01)
"""


@contextmanager
def hanging_run(project, *arguments):
    """Yield a real redbench process that has finished two trials and is in its third."""
    argv = [sys.executable, "-m", "redbench", "run", *arguments]
    with subprocess.Popen(
        argv, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            while len(seen(project)) < 3:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


@pytest.fixture
def interrupted(project):
    """A run that lacks its last trial and its records."""
    project.write("helper.py", "")
    set_up(project, "import helper")
    project.cli("run")
    (folder,) = runs(project)
    lines = (folder / "trials.jsonl").read_text().splitlines(keepends=True)
    (folder / "trials.jsonl").write_text("".join(lines[:2]) + lines[2][:40])
    for name in ("outcome", "speed", "stability", "accuracy", "structure"):
        (folder / f"{name}.json").unlink()
    return folder


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_resume_repeats_no_finished_trial(project, number, code):
    project.write("helper.py", "")
    set_up(project, HANG_ON_THE_LAST)
    with hanging_run(project) as process:
        (folder,) = runs(project)
        assert "another redbench" in project.cli("run", "--resume", folder, exit=1).stderr
        os.killpg(process.pid, number)
        assert process.wait() == code
        assert code == -9 or f"--resume results/runs/{folder.name}" in process.stderr.read()
    assert "not finished" in project.cli("show", exit=1).stderr
    project.write("go", "")
    done = project.json("run", "--resume", folder.name)
    assert seen(project)[3:] == ["then de Vries came."]
    assert (done["resumed"], done["accuracy"]["rows"][0]["failed"]) == (1, 0)
    assert metrics(done, "accuracy")["entity_f1"]["value"] == pytest.approx(2 / 3)
    assert "had already finished" in project.cli("run", "--resume", folder).stderr


def test_a_torn_last_line_is_run_again(project, interrupted):
    project.cli("run", "--resume", interrupted)
    assert [trial["case"] for trial in trials(interrupted)] == ["one", "two", "three"]


def test_a_full_disk_stops_the_run_resumable(project, monkeypatch):
    set_up(project)
    write = os.write

    def filling(descriptor, data):
        if b'"case":"two"' in data:
            return write(descriptor, data[:-9])
        if os.fstat(descriptor).st_size and len(data) == 9:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, data)

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", filling)
        error = project.cli("run", exit=1).stderr
    assert "No space left" in error and "--resume" in error
    (folder,) = runs(project)
    assert len(trials(folder)) == 1
    assert project.json("run", "--resume", folder)["accuracy"]["rows"][0]["trials"] == 3


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("pipeline.py", "A-Z", "B-Z", "subject mine changed (file:pipeline.py)"),
        ("helper.py", "", "X = 1", "subject mine changed (file:helper.py)"),
        ("redbench.toml", '"1"', '"2"', "subject mine changed (version)"),
        ("redbench.toml", "mine", "other", "subject mine is not in redbench.toml"),
        ("cases/tiny/cases.jsonl", "Oslo", "Rome", "two"),
    ],
)
def test_resume_refuses_what_changed(project, interrupted, name, old, new, message):
    before = (interrupted / "trials.jsonl").read_bytes()
    project.write(name, (project.root / name).read_text().replace(old, new))
    assert message in project.cli("run", "--resume", interrupted, exit=1).stderr
    assert (interrupted / "trials.jsonl").read_bytes() == before


def test_resume_refuses_a_suite_frozen_again(project, interrupted):
    project.suite("tiny", CASES | {"four": {"text": "Di sang."}})
    project.cli("freeze", "tiny", "--partition", "development")
    assert "was frozen again" in project.cli("run", "--resume", interrupted, exit=1).stderr


@pytest.mark.parametrize(
    ("target", "value", "message"),
    [
        ("redbench.runner.resume.__version__", "9", "redbench is 9"),
        ("redbench.tasks.extraction.task.Extraction.scorer_version", 99, "the scorer of tiny"),
    ],
)
def test_resume_refuses_after_an_upgrade(project, interrupted, monkeypatch, target, value, message):
    monkeypatch.setattr(target, value)
    assert message in project.cli("run", "--resume", interrupted, exit=1).stderr


def test_speed_is_not_pooled_over_unlike_hosts(project, interrupted):
    path = interrupted / "run.json"
    path.write_text(path.read_text().replace('"cpu": "', '"cpu": "other '))
    rows = project.json("run", "--resume", interrupted)["speed"]["rows"]
    assert sorted(row["metrics"]["trial_wall_s"]["n"] for row in rows) == [1, 2]
