import asyncio
import signal
import sys
from pathlib import Path

import pytest

from redbench.records.errors import InputError
from redbench.tasks.bench import Interrupt

DOES = """
    import os, subprocess, sys, threading, time

    def run(request, progress):
        exec(request.get("do", ""), globals(), scope := {"progress": progress})
        return scope.get("answer", {"pid": os.getpid()})
"""
OLD_PYTHONS = Path.home() / ".pyenv/versions"


def test_noise_on_the_standard_streams_does_no_harm(python):
    subject = python("""
        import os, subprocess, sys
        print("loading")

        def run(request):
            print("R{}\\t{}", "é" * 200_000)
            os.write(1, b"\\xff\\n")
            subprocess.run(["cat"])
            return {"echo": request, "stdin": sys.stdin.read()}
    """)
    request = {"text": "Zoë\n\u2028\t" * 100_000}
    assert subject.ask(request).answer == {"echo": request, "stdin": ""}


def test_async_functions_share_one_loop(python):
    subject = python("""
        import asyncio
        loops = set()

        async def run(request):
            await asyncio.sleep(0)
            loops.add(asyncio.get_running_loop())
            return len(loops)
    """)
    assert [subject.ask().answer for _ in range(2)] == [1, 1]


def test_time_memory_and_progress_are_the_workers_own(python):
    ballast = b"x" * (100 << 20)
    reply = python(DOES).ask({"do": "progress(phase='a'); time.sleep(0.1); progress(entities=3)"})
    first, second = reply.events
    assert (first.fields, second.fields) == ({"phase": "a"}, {"entities": 3})
    assert first.at_s + 0.1 <= second.at_s <= reply.wall_s
    assert reply.cpu_s < 0.05 and 2**20 < reply.max_rss_bytes < len(ballast) / 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux resets a peak")
@pytest.mark.parametrize(
    "do", ["bytes([1]) * 2**27", "subprocess.run([sys.executable, '-c', 'bytes([1]) * 2**27'])"]
)
def test_a_requests_peak_memory_is_not_an_earlier_ones(python, do):
    subject = python(DOES)
    large, small = (subject.ask({"do": each}).max_rss_bytes for each in (do, "1"))
    assert small < 50 << 20 and large > 100 << 20


@pytest.mark.parametrize(
    ("do", "code", "words"),
    [
        ("1 / 0", "exception", "ZeroDivisionError: division by zero (at <string>:1 in <module>)"),
        ("sys.exit(4)", "exception", "SystemExit: 4"),
        ("print('bye'); os._exit(4)", "crash", "exited with code 4; its last output: bye"),
        ("os.kill(os.getpid(), 9)", "crash", "signal 9"),
        ("while True: print('x' * 9999)", "flood", "printed over 8 MiB"),
        ("answer = 'x' * (32 << 20)", "flood", "the answer is over 32 MiB"),
        ("while True: progress(note='x' * 9999)", "flood", "100,000 progress events, or 8 MiB"),
        ("answer = {1, 2}", "malformed", "type set"),
        ("answer = float('nan')", "malformed", "not JSON"),
        ("answer = chr(0xD800)", "malformed", "not JSON"),
        ("answer = eval('[' * 70 + ']' * 70)", "malformed", "nested over 64"),
        ("os.write(3, b'noise\\n'); time.sleep(9)", "malformed", "descriptor 3"),
    ],
)
def test_a_fault_fails_that_request_alone(python, do, code, words):
    subject = python(DOES)
    reply = subject.ask({"do": do})
    assert (reply.answer, reply.failure.kind, reply.failure.code) == (None, "subject", code)
    assert words in reply.failure.message
    assert subject.ask({"do": "answer = 1"}).answer == 1


def test_a_hung_worker_is_replaced_by_a_warm_one(project, opened, gone):
    project.write("pipeline.py", DOES)
    subject = opened(python="pipeline:run", timeout_s=0.5)
    subject.start(1, [{"do": "os.warm = getattr(os, 'warm', 0) + 1"}])
    child = subject.ask({"do": "answer = subprocess.Popen(['sleep', '60']).pid"}).answer
    assert subject.ask({"do": "time.sleep(60)"}).failure.message == "no answer within 0.5 s"
    assert gone(child, 0 if sys.platform == "linux" else 10)
    assert subject.ask({"do": "answer = os.warm"}).answer == 1


def test_every_lane_is_warmed_and_a_failing_one_is_reported(project, opened, loop):
    project.write("pipeline.py", DOES)
    subject = opened(python="pipeline:run")
    assert len(subject.start(3, [{"do": "os.warm = True"}])) == 1

    async def three():
        request = {"do": "answer = os.warm and os.getpid()"}
        return await asyncio.gather(*(subject.driver.ask(request) for _ in range(3)))

    assert len({reply.answer for reply in loop.run(three())} - {None}) == 3
    only_once = {"do": "os.mkdir('once')"}
    assert "FileExists" in opened(python="pipeline:run").start(2, [only_once])[0].failure.message


def test_cancelling_ends_the_worker(python, loop, gone):
    subject = python(DOES)
    pid = subject.ask().answer["pid"]
    with pytest.raises(TimeoutError):
        loop.run(asyncio.wait_for(subject.driver.ask({"do": "time.sleep(60)"}), 0.05))
    assert gone(pid) and subject.ask().answer["pid"] != pid


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import absent", "No module named 'absent' (at pipeline.py:1 in <module>)"),
        ("def run(:", "SyntaxError"),
        ("def rum(request): pass", "has no attribute 'run'"),
        ("run = 3", "run is not a function"),
        ("import os; os._exit(5)", "exited with code 5"),
    ],
)
def test_an_import_error_shows_the_subjects_own(python, source, words):
    with pytest.raises(InputError, match=r"subjects\.mine: cannot load pipeline:run") as caught:
        python(source)
    assert words in str(caught.value)


def test_secrets_and_paths_reach_no_reply(python, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "sk-0123456789")
    monkeypatch.setenv("UNDECLARED", "x")
    subject = python(DOES, env=("MY_API_KEY", "MODE=fast"))
    do = "raise OSError('\\x1b' + os.environ['MY_API_KEY'] + ' ' + __file__ + ' ' + 'z' * 9999)"
    message = subject.ask({"do": do}).failure.message
    assert message.startswith("OSError: \\x1b<secret> pipeline.py zz") and len(message) < 700
    reply = subject.ask({"do": "answer = dict(os.environ); progress(**answer)"})
    assert reply.answer["MY_API_KEY"] == reply.events[0].fields["MY_API_KEY"] == "<secret>"
    assert reply.answer["MODE"] == "fast" and "UNDECLARED" not in reply.answer


def test_the_folder_changes_for_one_request(python, project, tmp_path):
    subject, where = python(DOES), {"do": "answer = os.getcwd()"}
    assert subject.ask(where, cwd=tmp_path).answer == str(tmp_path)
    assert subject.ask(where).answer == str(project.root)


def test_a_fresh_process_ends_after_its_answer(python, gone):
    subject = python(DOES)
    do = "subprocess.Popen(['sleep', '60']); threading.Timer(0.2, int).start()"
    reply = subject.ask({"do": do}, fresh=True)
    assert reply.leftovers == 1 and reply.shutdown_s > 0 and gone(reply.answer["pid"])
    bad_exit = {"do": "import atexit; atexit.register(os._exit, 7)"}
    assert subject.ask(bad_exit, fresh=True).failure.message == "exited with code 7"


def test_a_fresh_process_that_lingers_times_out(python):
    reply = python(DOES, timeout_s=0.4).ask({"do": "threading.Timer(60, int).start()"}, fresh=True)
    assert reply.failure.code == "timeout" and "after its answer" in reply.failure.message


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupt_lands_at_its_event(python, project, number):
    do = "for n in range(9): open('last', 'w').write(str(n)); progress(n=n)"
    interrupt = Interrupt(number, lambda event: event.fields["n"] == 4)
    reply = python(DOES).ask({"do": do}, fresh=True, interrupt=interrupt)
    assert reply.interrupted and f"signal {number:d}" in reply.failure.message
    assert (project.root / "last").read_text() == "4"


def test_dataclasses_and_arrays_become_json(python):
    subject = python("""
        import array, dataclasses

        @dataclasses.dataclass
        class Entity:
            name: str

        def run(request):
            return [Entity("Ilse"), array.array("d", [0.5])]
    """)
    assert subject.ask().answer == [{"name": "Ilse"}, [0.5]]


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_another_interpreter(python, version):
    found = next(OLD_PYTHONS.glob(f"{version}.*/bin/python"), None) or pytest.skip("not installed")
    subject = python(DOES, interpreter=str(found))
    assert subject.content["python"] == f"cpython {version}"
    assert subject.ask({"do": "progress(n=1); answer = 1"}).answer == 1
    assert subject.ask({"do": "1 / 0"}).failure.code == "exception"


def test_an_interpreter_that_is_too_old(python):
    found = next(OLD_PYTHONS.glob("3.8.*/bin/python"), None) or pytest.skip("not installed")
    with pytest.raises(InputError, match=r"needs Python 3\.9 or later"):
        python(DOES, interpreter=str(found))
