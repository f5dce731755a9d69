import asyncio
import os
import signal
import subprocess
import sys

import pytest

from redbench.subjects.supervisor import Supervisor

LINUX = sys.platform == "linux"
linux_only = pytest.mark.skipif(not LINUX, reason="needs a child subreaper")
ENV = {"PATH": os.environ["PATH"]}
MIB = 2**20


@pytest.fixture(params=[True, False] if LINUX else [False], ids=lambda a: f"adopt={a}")
def sh(request, loop, tmp_path):
    """Run a shell script, or an argv, on one supervisor."""
    one = Supervisor(adopt=request.param)

    def run(script, **options):
        argv = ["sh", "-c", script] if isinstance(script, str) else script
        return loop.run(one.run(argv, **{"cwd": tmp_path, "env": ENV, "timeout_s": 30} | options))

    run.adopts, run.supervisor = request.param, one
    yield run
    loop.run(one.close())


def test_streams_exit_folder_and_environment(sh, tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVATE", "x")
    done = sh('cat; echo "$A$PRIVATE" >&2; : >here; exit 3', stdin=b"in", env=ENV | {"A": "a b"})
    assert (done.exit, done.stdout, done.stderr, done.leftovers) == (3, b"in", b"a b\n", 0)
    assert (tmp_path / "here").exists()
    assert b"a.b=1" in sh(["env"], env=ENV | {"a.b": "1"}).stdout


def test_arguments_meet_no_shell(sh):
    assert sh(["printf", "%s|", "$HOME", "a b", "*", "", ";"]).stdout == b"$HOME|a b|*||;|"


def test_large_input_whether_or_not_it_is_read(sh):
    data = os.urandom(3 * MIB)
    assert sh(["cat"], stdin=data).stdout == data
    assert sh(["true"], stdin=data).exit == 0


def test_what_cannot_start_exits_127(sh, tmp_path):
    done = sh(["no-such-program"])
    assert done.exit == 127 and b"no-such-program" in done.stderr
    assert sh(["true"], cwd=tmp_path / "absent").exit == 127
    assert sh(["true"]).exit == 0


def test_signals_have_their_default_meaning(sh):
    for name in ("INT", "PIPE", "TERM"):
        assert sh(f"kill -{name} $$; sleep 5").exit == -getattr(signal, f"SIG{name}")


def test_timeout_ends_the_whole_tree(sh, gone):
    done = sh("trap '' TERM; sleep 60 & echo $!; wait", timeout_s=0.3)
    assert done.timed_out and done.exit == -9 and done.wall_s >= 0.3
    assert gone(done.stdout, 0 if sh.adopts else 10)


def test_a_stream_may_reach_its_limit_but_not_pass_it(sh):
    assert not sh(["head", "-c", str(8 * MIB), "/dev/zero"]).overflowed
    for script, stream in (("yes", "stdout"), ("yes >&2", "stderr")):
        done = sh(script)
        assert done.overflowed and not done.timed_out and len(getattr(done, stream)) == 8 * MIB


def test_leftovers_are_counted_and_killed(sh, gone):
    if sh.adopts:
        done = sh("(setsid sh -c 'sleep 60 & echo $$ $!; wait' &) | head -n 1")
        assert done.leftovers == 2 and all(map(gone, done.stdout.split()))
    else:
        done = sh("sleep 60 & echo $!")
        assert done.leftovers == 1 and gone(done.stdout, 10)


@linux_only
def test_peak_memory_is_the_commands_own(loop, tmp_path):
    async def peaks():
        async with Supervisor() as one:
            large = [sys.executable, "-S", "-c", "b'x' * (60 << 20)"]
            runs = [
                await one.run(a, cwd=tmp_path, env=ENV, timeout_s=30) for a in (large, ["true"])
            ]
        return [done.max_rss_bytes / MIB for done in runs]

    large, small = loop.run(peaks())
    assert 60 < large < 80 and 0 < small < 4


def test_cancelling_kills(sh, loop, tmp_path, gone):
    async def cancel():
        heard = asyncio.Future()
        argv = ["sh", "-c", "echo $$; exec sleep 60"]
        options = {"cwd": tmp_path, "env": ENV, "timeout_s": 60}
        run = sh.supervisor.run(argv, on_stdout=lambda data, _: heard.set_result(data), **options)
        task = asyncio.create_task(run)
        pid = await heard
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return pid

    assert gone(loop.run(cancel()))
    assert sh("echo next").stdout == b"next\n"


def test_no_descriptor_leaks(loop, tmp_path):
    def once():
        one = Supervisor()
        assert loop.run(one.run(["true"], cwd=tmp_path, env=ENV, timeout_s=30)).exit == 0
        loop.run(one.close())
        return len(os.listdir("/dev/fd"))

    assert once() == once()


HOST = """
import asyncio, os, signal, sys
from pathlib import Path
from redbench.subjects.supervisor import Supervisor

async def run(argv, **options):
    async with Supervisor() as supervisor:
        return await supervisor.run(argv, **options)

signal.signal(signal.SIGINT, lambda *_: Path("go").touch())
tell = lambda data, _: os.write(1, data)
options = dict(cwd=Path.cwd(), env=os.environ, timeout_s=60, on_stdout=tell)
print(asyncio.run(run(["sh", "-c", sys.argv[1]], **options)).exit)
"""


def host(script, folder):
    argv = [sys.executable, "-c", HOST, script]
    return subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, start_new_session=True)


@linux_only
def test_nothing_outlives_a_killed_redbench(tmp_path, gone):
    with host("setsid sleep 60 & echo $$ $!; wait", tmp_path) as process:
        pids = process.stdout.readline().split()
        os.killpg(process.pid, signal.SIGKILL)
    assert len(pids) == 2 and all(gone(pid, 10) for pid in pids)


def test_ctrl_c_does_not_reach_the_command(tmp_path):
    with host("echo ready; until [ -e go ]; do sleep 0.01; done", tmp_path) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.read() == b"0\n"
