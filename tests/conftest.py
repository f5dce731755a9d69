import json
import os
import signal
import subprocess
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from redbench.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def test_data():
    """The folder of public labelled data."""
    if folder := os.environ.get("REDBENCH_TEST_DATA"):
        return Path(folder).resolve()
    if os.environ.get("CI"):
        pytest.fail("REDBENCH_TEST_DATA is not set")
    pytest.skip("REDBENCH_TEST_DATA is not set")


class Project:
    """A user's folder, which is also the current one."""

    def __init__(self, root):
        self.root = root

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def read_json(self, name):
        return json.loads((self.root / name).read_text(encoding="utf-8"))

    def suite(self, name, cases, task="extraction", extra=""):
        """Write a draft suite from cases by id."""
        provenance = 'source = "original"\nretrieved = 2027-01-02\nlicence = "CC0-1.0"\n'
        head = f'task = "{task}"\n{provenance}labelled_by = "model"\n'
        self.write(f"cases/{name}/suite.toml", head + textwrap.dedent(extra))
        lines = [json.dumps({"id": case_id, **case}) + "\n" for case_id, case in cases.items()]
        self.write(f"cases/{name}/cases.jsonl", "".join(lines))

    def cli(self, *arguments, exit=0):
        """Run redbench in this process, and require the exit code."""
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exit, result.output
        return result

    def json(self, *arguments, exit=0):
        return json.loads(self.cli(*arguments, "--json", exit=exit).stdout)

    def git(self, *arguments):
        argv = ["git", *map(str, arguments)]
        return subprocess.run(
            argv, cwd=self.root, check=True, capture_output=True, text=True
        ).stdout

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "Save")


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    monkeypatch.setenv("REDBENCH_CACHE", os.environ.get("REDBENCH_CACHE", str(tmp_path / "cache")))
    return Project(root)
