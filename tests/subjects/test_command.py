import signal
import sys
from pathlib import Path

import pytest

from redbench.endpoint.config import Endpoint
from redbench.tasks.bench import Interrupt


@pytest.fixture
def script(project, started):
    def start(text, *arguments, **fields):
        project.write("tool", f"#!/bin/sh\n{text}\n").chmod(0o755)
        return started(command=("./tool", *arguments), **fields)

    return start


def test_request_answer_and_progress(script):
    reply = script("""echo 'redbench: {"phase": "merge"}' >&2; echo chatter >&2; cat""").ask(
        {"text": "Zoë"}
    )
    assert reply.answer == {"text": "Zoë"} and reply.failure is None
    assert [event.fields for event in reply.events] == [{"phase": "merge"}]
    assert 0 <= reply.events[0].at_s <= reply.wall_s and reply.max_rss_bytes > 0


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("echo no $PWD/model >&2; exit 2", "crash", "code 2; its last output: no model"),
        ("echo Loading; echo {}", "malformed", "it starts: Loading"),
        ("true", "malformed", "stdout is empty"),
        ("echo 'redbench: {oops' >&2; echo {}", "malformed", "a progress event is not JSON"),
        ("yes", "flood", "the answer is over 32 MiB"),
        ("yes $(printf %0999d 1) >&2", "flood", "printed over 8 MiB"),
        ("yes 'redbench: {}' >&2", "flood", "100,000 progress events"),
    ],
)
def test_faults(script, text, code, words):
    failure = script(text).ask().failure
    assert failure.code == code and words in failure.message


def test_timeout(script):
    assert script("sleep 60", timeout_s=0.1).ask().failure.code == "timeout"


def test_files_in_the_argv_are_found_from_another_folder(script, project, tmp_path):
    project.write("answer.json", "[1]")
    subject = script('echo "[$(cat "$1"), $(cat "${2#*=}")]"', "answer.json", "--x=answer.json")
    assert subject.ask(cwd=tmp_path).answer == [[1], [1]]


def test_interrupt(script):
    subject = script("""echo 'redbench: {"n": 1}' >&2; sleep 60""")
    reply = subject.ask(interrupt=Interrupt(signal.SIGTERM, lambda event: event.fields["n"] == 1))
    assert reply.interrupted and "signal 15" in reply.failure.message


@pytest.mark.parametrize(("cache", "seen"), [("COLD_UNIQUE", [0, 0]), ("PRIMED_SHARED", [1, 2])])
def test_cache_folders(project, opened, loop, cache, seen):
    text = 'printf \'["%s", %d]\' "$STORE" $(ls "$STORE" | wc -l); : >"$STORE/$$"'
    subject = opened(command=("sh", "-c", text), cache=cache, cache_env="STORE")
    subject.start(1, [{}])
    answers = [subject.ask().answer for _ in range(2)]
    assert [count for _, count in answers] == seen
    loop.run(subject.driver.close())
    assert not any(Path(folder).exists() for folder, _ in answers)


def test_a_subject_gets_the_gateways_token_and_never_the_key(script, monkeypatch):
    class Meter:
        async def access(self, token):
            return {"url": "gateway", "model": "m", "api_key": "token"}

    monkeypatch.setenv("OPENAI_API_KEY", "sk-real-0123")
    subject = script(
        """printf '["%s", "%s", %s]' "$OPENAI_BASE_URL" "$OPENAI_API_KEY" "$(cat)" """,
        endpoint=Endpoint(url="http://127.0.0.1/v1", model="m", api_key_env="OPENAI_API_KEY"),
    )
    access = {"url": "gateway", "model": "m", "api_key": "token"}
    assert subject.ask(meter=Meter()).answer == ["gateway", "token", {"endpoint": access}]
    assert subject.driver.secrets == ("sk-real-0123",)


@pytest.mark.parametrize("arguments", [("-m", "tool"), ("main.py",)])
def test_what_a_python_script_imports_is_content(project, started, arguments):
    project.write("main.py", "import tool.__main__")
    project.write("tool/__main__.py", "import json\nfrom . import part\nprint(part.VALUE)")
    project.write("tool/part.py", "from helper import VALUE")
    project.write("tool/unused.py", "")
    project.write("helper.py", "VALUE = 1")
    subject = started(command=(sys.executable, *arguments))
    files = {key for key in subject.content if key.startswith("file:")} - {"file:main.py"}
    assert files == {"file:tool/__main__.py", "file:tool/part.py", "file:helper.py"}
    assert subject.ask().answer == 1
