import hashlib
import json
import os
import py_compile
import shutil
import sys
from importlib.metadata import version

import pytest

from redbench.records.errors import InputError
from redbench.subjects.config import Subject
from redbench.subjects.identity import described

LAZY = """
    import helper

    def run(request):
        if request.get("crash"):
            __import__("os")._exit(1)
        if request.get("more"):
            import late, tomli_w
        return helper.VALUE
"""


def test_modules_count_by_source_and_packages_by_version(python, project, opened):
    project.write("helper.py", "VALUE = 1")
    project.write("late.py", "")
    subject = python(LAZY)
    assert set(subject.content) == {"file:pipeline.py", "file:helper.py", "python"}
    assert subject.content["file:helper.py"] == hashlib.sha256(b"VALUE = 1").hexdigest()
    loaded = subject.ask({"more": True}).loaded
    empty = hashlib.sha256().hexdigest()
    assert loaded == {"file:late.py": empty, "package:tomli-w": version("tomli-w")}
    assert subject.ask({"more": True}).loaded == {}

    whole = subject.content | loaded
    assert opened(python="pipeline:run").recheck([*whole, "package:absent"]) == whole
    (project.root / "late.py").unlink()
    project.write("helper.py", "VALUE = (")
    now = opened(python="pipeline:run").recheck(whole)
    assert {key for key in whole if now.get(key) != whole[key]} == {
        "file:late.py",
        "file:helper.py",
    }


def test_a_package_is_found_by_its_files_and_not_its_name(python):
    assert python("import attr\nrun = lambda request: 1").content["package:attrs"] == version(
        "attrs"
    )


def test_a_worker_that_loads_other_source_says_so(python, project):
    project.write("helper.py", "VALUE = 1")
    subject = python(LAZY)
    project.write("helper.py", "VALUE = 2")
    subject.ask({"crash": True})
    assert subject.ask().loaded == {"file:helper.py": hashlib.sha256(b"VALUE = 2").hexdigest()}


@pytest.mark.parametrize("kind", ["python", "command"])
def test_stale_bytecode_does_not_run(project, started, kind):
    helper = project.write("helper.py", "VALUE = 1")
    before = helper.stat()
    py_compile.compile(helper, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    helper.write_text("VALUE = 2")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    project.write("pipeline.py", "import helper\nrun = lambda _: helper.VALUE\nprint(run(0))")
    command = {"command": (sys.executable, "pipeline.py")}
    assert started(**command if kind == "command" else {"python": "pipeline:run"}).ask().answer == 2


def test_equal_in_another_folder_with_other_line_ends(project, started, tmp_path):
    project.write("pipeline.py", "import shared.part\n\ndef run(request): pass\n")
    project.write("prompts/a.txt", "one\ntwo\n")
    project.write("../library/shared/part.py", "x = 1\n")
    other = tmp_path / "deep/er/project"
    shutil.copytree(project.root, other)
    shutil.copytree(tmp_path / "library", other.parent / "library")
    for path in (other / "pipeline.py", other / "prompts/a.txt"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    env = {"PYTHONPATH": "{root}/../library"}
    fields = {"python": "pipeline:run", "files": ("prompts",), "env": env}
    here, there = started(**fields), started(root=other, **fields)
    assert here.content == there.content == there.recheck(here.content)
    assert set(here.content) == {
        *("env:PYTHONPATH", "file:pipeline.py", "file:prompts/a.txt", "files:prompts"),
        *("module:shared.part", "python"),
    }


def test_a_module_loaded_by_path_counts(python, project):
    project.write("../plugin.py", "")
    subject = python("""
        from importlib.util import module_from_spec, spec_from_file_location
        spec = spec_from_file_location("plugin", "../plugin.py")
        spec.loader.exec_module(module_from_spec(spec))
        run = lambda request: None
    """)
    assert "file:../plugin.py" in subject.recheck(subject.content)


def test_a_commands_content(project, started, monkeypatch):
    for name in ("rules.toml", "words.txt", "data/a.csv", "data/.DS_Store", "seen.jsonl"):
        project.write(name, name)
    monkeypatch.setenv("HF_TOKEN", "first")
    monkeypatch.setenv("MAX_TOKENS", "100")
    subject = started(
        command=("cat", "rules.toml", "--words=words.txt", "plain"),
        files=("data",),
        training=("seen.jsonl",),
        env=("HF_TOKEN", "MAX_TOKENS"),
    )
    assert set(subject.content) == {
        *("executable:cat", "file:rules.toml", "file:words.txt", "file:data/a.csv", "files:data"),
        *("file:seen.jsonl", "env:HF_TOKEN", "env:MAX_TOKENS"),
    }
    monkeypatch.setenv("HF_TOKEN", "rotated")
    monkeypatch.setenv("MAX_TOKENS", "200")
    project.write("data/b.csv", "")
    now = subject.recheck(subject.content)
    assert {key for key in now if now[key] != subject.content[key]} == {
        "env:MAX_TOKENS",
        "files:data",
    }


def test_stored_answers_count_by_their_file(project, started):
    project.write("out.jsonl", "{}")
    expected = {"file:out.jsonl": hashlib.sha256(b"{}").hexdigest()}
    assert started(answers="out.jsonl").content == expected


def test_a_standalone_builtin_is_its_file_alone(started):
    subject = started(builtin="rules")
    assert set(subject.content) == {"module:redbench.tasks.extraction.rules", "python"}
    assert subject.recheck(subject.content) == subject.content
    assert subject.ask({"text": "Ilse Brandt runs Korva Ferries.", "params": {}}).answer["entities"]


def test_the_description_can_be_published(project):
    def describe(url):
        subject = Subject(
            task="extraction",
            command=(sys.executable, f"{project.root}/x.py", "--token", "abcd12345", "--db", url),
            params={"api_key": "hunter", "sort_key": "name", "model": "/srv/models/big.bin"},
            env={"PASSWORD": "letmein", "HOST": "db.invalid"},
        )
        return described(subject, project.root)

    plain = describe("postgres://db.invalid/a")
    for private in (str(project.root), sys.prefix, "abcd1", "hunter", "letmein", "invalid", "/srv"):
        assert private not in json.dumps(plain)
    assert plain["command"][1:5] == ["x.py", "--token", "<secret>", "--db"]
    assert plain["params"]["sort_key"] == "name" and plain["env"] == ["HOST", "PASSWORD"]
    assert plain != describe("postgres://db.invalid/b")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"command": ("./absent",)}, "command: there is no program './absent'"),
        ({"command": ("cat -n",)}, "each argument in a string of its own"),
        ({"command": ("./plain",)}, "chmod +x"),
        ({"command": ("plain",)}, 'write "./plain"'),
        ({"answers": "absent"}, "answers: there is no 'absent'"),
        ({"python": "a:b", "files": ("*.txt",)}, "files: no file matches '*.txt'"),
        ({"python": "a:b", "env": ("NOT_SET_HERE",)}, "env: NOT_SET_HERE is not set"),
        ({"python": "a:b", "interpreter": "python0"}, "interpreter: there is no program"),
        ({"builtin": "rule"}, "did you mean 'rules'?"),
        ({"builtin": "llm"}, "endpoint: llm needs one"),
        ({"builtin": "llm", "requires": ("x",)}, "requires: llm runs inside redbench"),
    ],
)
def test_what_is_missing_is_refused_at_once(project, opened, fields, words):
    project.write("plain", "")
    with pytest.raises(InputError) as caught:
        opened(**fields)
    assert words in str(caught.value)
