import json
import os
import subprocess
import sys

import pytest

MODULES = 24
NAMED = 6  # these have a test that is named after them; the others' tests only mention them

# Two real retrievers, as commands. Neither knows anything of the gold.
RETRIEVERS = """
import json, re, subprocess, sys
from pathlib import Path

request, how = json.load(sys.stdin), sys.argv[1]
tests = sorted(path.as_posix() for path in Path("tests").iterdir())
stems = re.findall(r"^\\+\\+\\+ b/src/(\\w+)\\.py", request["patch"], re.M)
if set(stems) & set(sys.argv[2:]):
    sys.exit("out of credit")
if how == "names":
    cited = [test for test in tests if Path(test).stem.removeprefix("test_") in stems]
elif how == "grep":
    words = re.findall(r"def (\\w+)", request["patch"])
    argv = ["git", "grep", "-lw", *(f"-e{word}" for word in words), "--", "tests"]
    cited = subprocess.run(argv, capture_output=True, text=True).stdout.split()
else:
    cited = tests
print(json.dumps({"citations": cited}))
"""


class History:
    """A git repository that a test writes commit by commit."""

    def __init__(self, path):
        self.path = path
        path.mkdir()
        self.git("init", "-b", "main")

    def git(self, *arguments):
        who = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        done = subprocess.run(
            ["git", *who, *arguments], cwd=self.path, check=True, capture_output=True, text=True
        )
        return done.stdout.strip()

    def commit(self, files, message="Change"):
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "-A")
        self.git("commit", "-m", message)
        return self.git("rev-parse", "HEAD")


def module(number, version):
    test = f"tests/test_part{number}.py" if number < NAMED else f"tests/test_story{number}.py"
    return {
        f"src/part{number}.py": f"def fare{number}():\n    return {number * 1000 + version}\n",
        test: f"assert fare{number}() == {number * 1000 + version}\n",
    }


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "ferry")


@pytest.fixture(scope="session")
def ferry(tmp_path_factory):
    """Each of 24 commits changes one module and its test."""
    made = History(tmp_path_factory.mktemp("upstream") / "ferry")
    made.commit({name: text for n in range(MODULES) for name, text in module(n, 0).items()})
    for number in range(MODULES):
        made.commit(module(number, 1), f"Confidential message {number}")
    return made


@pytest.fixture
def trial(project):
    return Trial(project)


class Trial:
    """The steps of a paired trial, in the user's project."""

    def __init__(self, project):
        self.project = project
        project.write("retrievers.py", RETRIEVERS)

    def import_git(self, path, *options, suite="changes", exit=0):
        provenance = ("--source", "original", "--licence", "CC0-1.0", "--labelled-by", "commits")
        arguments = ("import", "git", path, "--suite", suite, *provenance, *options)
        return self.project.cli(*arguments, exit=exit)

    def cases(self, suite="changes"):
        lines = (self.project.root / f"cases/{suite}/cases.jsonl").read_text().splitlines()
        return list(map(json.loads, lines))

    def register(self, extra="", suite="changes"):
        with (self.project.root / f"cases/{suite}/suite.toml").open("a") as file:
            file.write(f'[registration]\ncontrol = "old"\ntreatment = "new"\ntarget = 0.2\n{extra}')

    def arms(self, script="retrievers.py", **arguments):
        tables = (
            f'[subjects.{name}]\ntask = "review"\n'
            f"command = {json.dumps([sys.executable, '-S', script, *words.split()])}\n"
            + 'version = "2"\n'
            * (name == "new")
            for name, words in arguments.items()
        )
        self.project.write("redbench.toml", "".join(tables))

    def pilot(self, repository, *options, extra="", **arms):
        self.import_git(repository.path, *options)
        self.register(extra)
        self.arms(**arms)
        self.project.cli("freeze", "changes", "--partition", "development")

    def jobs(self, repository, cases, extra=""):
        """Freeze agent jobs at the repository's latest commit."""
        url = os.path.relpath(repository.path, self.project.root)
        commit = repository.git("rev-parse", "HEAD")
        pin = f'repositories.ferry = {{ url = "{url}", commit = "{commit}" }}\n'
        self.project.suite("changes", cases, "review", extra + pin)
