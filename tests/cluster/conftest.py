"""A real Dask scheduler and workers, each a process, all on 127.0.0.1."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest
from distributed import Client

LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def until(condition, limit_s=60):
    deadline = time.monotonic() + limit_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


class Cluster:
    """A subject can tell which worker it is on by LOGNAME, which is no part of its identity."""

    until = staticmethod(until)

    def __init__(self, folder):
        self.folder, self.workers = folder, {}
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add(self, name, *options, threads=1, nanny=False, **env):
        options += ("--nthreads", str(threads), "--nanny" if nanny else "--no-nanny")
        env["LOGNAME"] = f"worker-{name}"
        self.workers[name] = self._start("worker", self.address, *options, **env)

    def wait(self):
        running = sum(worker.poll() is None for worker in self.workers.values())
        with Client(self.address) as client:
            until(lambda: len(client.nthreads()) == running)

    def kill(self, name):
        self.workers[name].kill()
        self.workers[name].wait()

    def offspring(self):
        running = [worker for worker in self.workers.values() if worker.poll() is None]
        return [p for w in running for p in psutil.Process(w.pid).children(recursive=True)]

    def stop(self):
        for process in (*self.offspring(), *self.workers.values(), self.scheduler):
            process.kill()
        for process in (*self.workers.values(), self.scheduler):
            process.wait()

    def _start(self, kind, *options, **env):
        with (self.folder / "dask.log").open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-m", f"distributed.cli.dask_{kind}", *options, *LOCAL],
                cwd=self.folder,
                env=os.environ | {"REDBENCH_CACHE": str(self.folder / "cache")} | env,
                stdout=log,
                stderr=log,
            )


@pytest.fixture
def empty(tmp_path):
    """A scheduler without workers."""
    (folder := tmp_path / "dask").mkdir()
    cluster = Cluster(folder)
    yield cluster
    cluster.stop()


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Two workers with a key each, of which the second is a larger machine."""
    folder = tmp_path_factory.mktemp("dask")
    (folder / "large.py").write_text("import os\nos.cpu_count = lambda: 96\n")
    cluster = Cluster(folder)
    try:
        cluster.add("a", MODEL_KEY="sk-of-worker-a-0123456789")
        cluster.add("b", "--preload", "large.py", MODEL_KEY="sk-of-worker-b-0123456789")
        cluster.wait()
        yield cluster
    finally:
        cluster.stop()
