"""Bad usage and bad protocols: one message, exit 2, and nothing run or written."""

from pathlib import Path

import pytest

TRUE = '[workloads.w]\ncommand = ["true"]\n'


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ("[workloads", "not valid TOML"),
        ("", "workloads: missing"),
        ("[workloads]", "workloads: expected 1 to 64"),
        ("sample = 3\n" + TRUE, "did you mean 'samples'?"),
        ("samples = 0\n" + TRUE, "samples: expected 1 to 100,000"),
        ('head = "main"\n' + TRUE, "head: expected a commit's id"),
        ('inputs = ["/data/x"]\n' + TRUE, "inputs: write each path from the registry"),
        ('[workloads.w]\ncommand = "true"', "workloads.w.command: expected a list"),
        ("[workloads.w]\ncommand = []", "name a program"),
        ('[workloads.w]\ncommand = ["no-such"]', "workloads.w.command: there is no program"),
        (TRUE + "shell = true", "workloads.w.shell: unknown field"),
        (TRUE + 'env = ["NOT_SET_HERE"]', "NOT_SET_HERE is not set"),
        (TRUE + 'cache = "WARM"', "expected one of 'COLD_UNIQUE'"),
        (TRUE + 'cache = "COLD_UNIQUE"', "cache_env: missing"),
        (TRUE + "cache = []", "name each phase once"),
        (TRUE + 'cache = ["COLD_UNIQUE", "NOT_APPLICABLE"]', "goes with no other phase"),
        (TRUE + 'cache = "COLD_UNIQUE"\ncache_env = "C"\nmax_p95_s = 1', "applies to primed"),
        (TRUE + "max_p95_s = 0", "max_p95_s: expected more than 0"),
        (TRUE + "max_stdout_bytes = -1", "max_stdout_bytes: expected 0 or more"),
        (TRUE + "timeout_s = 0", "timeout_s: expected more than 0"),
        (TRUE + "expected_exit = 256", "expected 0 to 255"),
        (TRUE + 'stdout_sha256 = "ab"', "64 hexadecimal digits"),
        (TRUE + f'stdout_sha256 = "{"a" * 64}"\nallow = ["changing-output"]', "contradicts"),
    ],
)
def test_a_bad_protocol(project, protocol, message):
    project.write("p.toml", protocol)
    error = project.cli("measure", "p.toml", exit=2).stderr
    assert "p.toml: " in error and message in error
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to measure"),
        (["sleep 1"], "put --command before it"),
        (["p.toml", "--command", "true"], "a protocol declares its own workloads"),
        (["p.toml", "--timeout", "1"], "a protocol declares its own workloads"),
        (["--command", " "], "it is empty"),
        (["--command", "echo 'a"], "no closing quotation"),
        (["--command", "echo a | wc"], "'|' needs a shell"),
        (["--command", "echo a>b"], "'>' needs a shell"),
        (["--command", "echo $HOME"], "needs a shell"),
        (["--command", "A=1 true"], "'A=' needs a shell"),
        (["--command", "./p.toml"], "is not executable"),
        (["--command", "true", "--samples", "100001"], "expected 1 to 100,000"),
        (["--command", "true", "--timeout", "nan"], "expected a finite number"),
        (["--command", "true"] * 65, "expected 1 to 64"),
        (["--command", "true", "--out", "results/claims/m"], "kept for evidence"),
    ],
)
def test_bad_usage(project, arguments, message):
    project.write("p.toml", TRUE)
    assert message in project.cli("measure", *arguments, exit=2).stderr
    assert not Path("results").exists()


def test_quoted_operators_are_arguments(project):
    command = r"""printf %s '|' "a;b" \>"""
    (row,) = project.json("measure", "--command", command, "--samples", 1)["rows"]
    assert row["samples"][0]["stdout"]["bytes"] == 5


def test_a_measurement_is_never_overwritten(project, monkeypatch):
    arguments = ("measure", "--command", "true", "--samples", 1, "--out", "m")
    first = project.json(*arguments)
    assert "is in use" in project.cli(*arguments, exit=2).stderr
    # A second writer that looked while the folder was still free.
    monkeypatch.setattr("redbench.runner.measure.start.development_folder", lambda *_: Path("m"))
    assert "is in use" in project.cli(*arguments, exit=2).stderr
    assert project.read_json("m/measurement.json") == first
