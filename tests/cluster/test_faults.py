"""Workers, schedulers and coordinators that die, and workers that are not what they should be."""

import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from pipelines import people, runs, seen, set_up, trials

import redbench
from redbench.runner.cluster import pool

HANG = """
    with open("hung.log", "a") as log:
        print(os.environ["LOGNAME"], file=log)
    while not os.path.exists("go"):
        time.sleep(0.01)
"""
# The subject's parent is its warden, whose parent is the worker that the test started.
KILL_THE_WORKER = """
    if {when} and os.environ["LOGNAME"].startswith("worker-"):
        import psutil
        time.sleep(0.3)
        psutil.Process().parent().parent().kill()
        time.sleep(60)
"""


class Notes(redbench.Listener):
    text = ""

    def note(self, text):
        self.text += text + "\n"


def hung(project):
    log = project.root / "hung.log"
    return log.read_text().split() if log.exists() else []


@contextmanager
def running(project, cluster, **options):
    """Yield a run that goes on in a thread, and its notes."""
    notes = Notes()
    with ThreadPoolExecutor(1) as thread:
        try:
            yield (
                thread.submit(redbench.run, cluster=cluster.address, listener=notes, **options),
                notes,
            )
        finally:
            project.write("go", "")


def copy_of(project, tmp_path, **edits):
    """A worker's own folder, with the subject's code and no cases."""
    (folder := tmp_path / "copy").mkdir()
    for file in project.root.glob("*.py"):
        shutil.copy(file, folder)
    for name, addition in edits.items():
        (folder / f"{name}.py").write_text((folder / f"{name}.py").read_text() + addition)
    return {"REDBENCH_WORKER_ROOT": str(folder)}


def test_a_killed_worker_loses_no_trial_and_counts_none_twice(project, empty):
    set_up(project, HANG)
    empty.add("a")
    empty.add("b")
    empty.wait()
    with running(project, empty, jobs=2, repeats=2) as (run, notes):
        empty.until(lambda: len(hung(project)) == 2)
        subjects = empty.offspring()
        empty.kill("a")
        empty.until(lambda: "was lost" in notes.text)
    journal = list(run.result().trials())
    assert sorted(trial.position for trial in journal) == [0, 1, 2, 3, 4, 5]
    assert [trial.failure for trial in journal] == [None] * 6
    assert sorted(hung(project)) == ["worker-a"] + ["worker-b"] * 6
    assert [p for p in subjects if p.is_running() and p.status() != "zombie"] == []


def test_a_subject_that_kills_every_worker_fails_alone(project, empty):
    set_up(project, KILL_THE_WORKER.format(when='"Ada" in text') + "    time.sleep(1)")
    empty.add("a", threads=3, nanny=True)
    journal = trials(project.json("run", "--cluster", empty.address, "--jobs", 3)["run"])
    failures = {trial["case"]: trial.get("failure", {}).get("code") for trial in journal}
    assert failures == {"one": "crash", "two": None, "three": None}
    assert seen(project).count("Ada met Bo.") == 3


def test_a_later_worker_is_checked_and_warmed_up(project, empty, tmp_path):
    set_up(project, HANG)
    empty.add("first")
    with running(project, empty, jobs=3) as (run, notes):
        empty.until(lambda: hung(project))
        empty.add("stale", **copy_of(project, tmp_path, pipeline="# older\n"))
        empty.add("sound")
        empty.until(lambda: "left out" in notes.text and len(hung(project)) == 2)
    assert run.result().passed
    assert "is left out: subject mine is not the same as here (file:pipeline.py)" in notes.text
    assert set(hung(project)) == {"worker-first", "worker-sound"}
    assert not (tmp_path / "copy/seen.log").exists()
    assert empty.offspring() == []


def test_a_first_run_is_not_spent_on_a_cluster_that_is_refused(project, empty, tmp_path):
    set_up(project)
    project.suite("exam", {"alpha": {"text": "Quill came.", "entities": people("Quill")}})
    project.cli("freeze", "exam", "--partition", "held-out", "--target-version", "1")
    project.commit()
    first = ("run", "--partition", "held-out", "--suite", "exam", "--yes", "--cluster")
    empty.add("a", **copy_of(project, tmp_path, pipeline="# older\n"))
    assert "(file:pipeline.py)" in project.cli(*first, empty.address, exit=1).stderr
    assert project.git("status", "--porcelain") == ""
    shutil.copy("pipeline.py", tmp_path / "copy")
    assert project.json(*first, empty.address)["accuracy"]["rows"][0]["partition"] == "held-out"
    assert (tmp_path / "copy/seen.log").read_text() == "Quill came.\n"


def test_a_module_that_is_loaded_later_is_checked_too(project, empty, tmp_path):
    project.write("helper.py", "")
    set_up(project, "import helper")
    empty.add("a", **copy_of(project, tmp_path, helper="OLDER = 1\n"))
    error = project.cli("run", "--cluster", empty.address, exit=1).stderr
    assert "is not the same as here (file:helper.py)" in error
    assert trials(*runs(project)) == []


def test_a_command_that_changes_on_a_worker_fails_the_run(project, empty, tmp_path):
    set_up(project)
    tool = """
        if "Vries" in input():
            open(__file__, "a").write("#")
        print('{"entities": [{"name": "Lisbon", "type": "person"}]}')
    """
    project.write("tool.py", tool)
    command = f'command = ["{sys.executable}", "tool.py"]'
    project.write("redbench.toml", f'[subjects.tool]\ntask = "extraction"\n{command}')
    empty.add("a", **copy_of(project, tmp_path))
    assert redbench.run(cluster=empty.address).outcome.changed == {"tool": ("file:tool.py",)}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_nothing_is_left_on_a_worker_when_the_coordinator_goes(project, empty, number):
    set_up(project, HANG)
    empty.add("a")
    argv = [sys.executable, "-m", "redbench", "run", "--cluster", empty.address]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as coordinator:
        empty.until(lambda: hung(project))
        assert empty.offspring()
        coordinator.send_signal(number)
        assert "Traceback" not in coordinator.stderr.read()
    assert coordinator.returncode == (130 if number == signal.SIGINT else -number)
    empty.until(lambda: not empty.offspring(), 10)
    project.write("go", "")
    project.cli("run", "--resume", *runs(project), "--cluster", empty.address)
    assert len(trials(*runs(project))) == 3


@pytest.mark.parametrize("victim", ["scheduler", "worker"])
def test_the_loss_of_the_cluster_stops_the_run_and_blames_no_trial(
    project, empty, victim, monkeypatch
):
    set_up(project, HANG)
    empty.add("a")
    empty.wait()
    monkeypatch.setattr(pool, "PATIENCE_S", 1)
    with running(project, empty) as (run, _):
        empty.until(lambda: hung(project))
        (empty.scheduler if victim == "scheduler" else empty.workers["a"]).kill()
        with pytest.raises(redbench.Refusal, match=rf"stopped: .*{victim}.*\n.*--resume"):
            run.result(60)
    assert trials(*runs(project)) == []
    empty.until(lambda: not empty.offspring())


def test_a_worker_that_is_not_fit_is_named(project, empty):
    set_up(project)
    scripts = {
        "No module named 'redbench": "import sys\nsys.modules['redbench'] = None",
        "it has redbench 0.0": "import redbench.records.version as v\nv.__version__ = '0.0'",
        "names no folder": "import os\nos.environ['REDBENCH_WORKER_ROOT'] = 'absent'",
    }
    for message, script in scripts.items():
        empty.add("a", "--preload", project.write("unfit.py", script))
        empty.wait()
        assert message in project.cli("run", "--cluster", empty.address, exit=1).stderr
        empty.kill("a")
    assert runs(project) == []


def test_a_cluster_that_is_not_there(project, empty, monkeypatch):
    set_up(project)
    monkeypatch.setattr(pool, "PATIENCE_S", 0.1)
    assert "it has no worker" in project.cli("run", "--cluster", empty.address, exit=1).stderr
    for address in ("", "ftp://127.0.0.1:1", "tcp://127.0.0.1:port"):
        assert "like tcp://" in project.cli("run", "--cluster", address, exit=2).stderr
    empty.stop()
    monkeypatch.setattr(pool, "CONNECT_S", 0.5)
    assert "no scheduler answers" in project.cli("run", "--cluster", empty.address, exit=1).stderr
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "redbench[cluster]" in project.cli("run", "--cluster", empty.address, exit=2).stderr
    assert runs(project) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--suite", "harbour", "--subject", "bm25"), "suite harbour gives its subjects folders"),
        (("--suite", "ingestion-smoke", "--subject", "sqlite", "--repeats", 3), "folders on this"),
        (("--subject", "mine", "--keep-folders"), "drop --keep-folders"),
        (("--subject", "primed"), "PRIMED_SHARED"),
    ],
)
def test_what_needs_this_machine_is_refused_before_connecting(project, arguments, message):
    primed = 'task = "extraction"\ncommand = ["true"]\ncache = "PRIMED_SHARED"\ncache_env = "C"'
    set_up(project, config=f"[subjects.primed]\n{primed}")
    assert message in project.cli("run", *arguments, "--cluster", "", exit=1).stderr
