"""What a measurement runs, keeps and concludes."""

import json
import os
import signal
from pathlib import Path

import pytest

from redbench.records.errors import InputError, Interrupted, Refusal
from redbench.registry.layout import find_registry
from redbench.report.measurement import measurement_blocks
from redbench.report.table import blocks_as_text
from redbench.runner.measure.protocol import Protocol, Workload
from redbench.runner.measure.start import measure
from redbench.runner.request import Listener
from redbench.scoring.measurement import find_measurement

EMPTY = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"  # FIPS 180-2


def shell(script, **fields):
    return Workload(command=("sh", "-c", script), **fields)


def one(script, samples=2, **fields):
    return measure(Protocol(workloads={"w": shell(script, **fields)}, samples=samples))


def causes(record):
    return [problem.cause for problem in record.problems]


def text(record):
    return " ".join(blocks_as_text(measurement_blocks(record)).split())


def test_a_command_gets_one_prime_and_thirty_samples(project):
    result = project.cli("measure", "--command", "sh -c 'echo >> log; printf abc'", "--json")
    record = json.loads(result.stdout)
    (row,) = record["rows"]
    assert record["profile"] == "redbench-measurement/1"
    assert (row["workload"], row["phase"]) == ("sh -c 'echo >> log; printf abc'", "NOT_APPLICABLE")
    assert Path("log").read_text() == "\n" * 31
    walls = sorted(sample["wall_s"] for sample in row["samples"])
    figure = row["metrics"]["wall_s"]
    assert [figure[k] for k in ("p50", "p95", "max", "n")] == [walls[14], walls[28], walls[29], 30]
    assert row["samples"][0]["stdout"] == {"bytes": 3, "sha256": ABC}
    assert row["samples"][0]["stderr"] == {"bytes": 0, "sha256": EMPTY}
    folder = f"results/runs/{record['name']}"
    assert result.stderr == f"Saved in {folder}\n"
    assert project.read_json(f"{folder}/measurement.json") == record
    assert len(Path(folder, "samples.jsonl").read_text().splitlines()) == 31


def test_workloads_rotate_and_phases_interleave(project):
    cached = shell('echo "a$(ls "$C" | wc -l)" >> log; touch "$C/entry"', cache_env="C")
    record = measure(Protocol(workloads={"a": cached, "b": shell("echo b >> log")}, samples=3))
    log = Path("log").read_text().replace(" ", "").split()
    assert " ".join(log) == "a0 b a0 a1 b a1 b a0 b a0 a1"  # a0 found an empty cache
    assert [(row.phase, [s.order for s in row.samples]) for row in record.rows] == [
        ("COLD_UNIQUE", [2, 7, 9]),
        ("PRIMED_SHARED", [3, 5, 10]),
        ("NOT_APPLICABLE", [4, 6, 8]),
    ]


def test_each_cold_sample_has_its_own_folder_and_none_is_left(project):
    one('echo "$C" >> log', samples=3, cache_env="C", cache="COLD_UNIQUE")
    folders = set(Path("log").read_text().splitlines())
    assert len(folders) == 4
    assert not any(map(os.path.exists, folders))


def test_the_executable_is_hashed(project):
    project.write("tool", "#!/bin/sh\n").chmod(0o755)
    (workload,) = measure(commands=["./tool"], samples=1).workloads.values()
    expected = "a8076d3d28d21e02012b20eaf7dbf75409a6277134439025f282e368e3305abf"  # sha256sum
    assert (workload.executable, workload.executable_sha256) == ("tool", expected)


def test_peak_memory_is_the_commands_own(project):
    large = ["dd", "if=/dev/zero", "of=/dev/null", "bs=40000000", "count=1"]
    record = measure(commands=[large, "true"], samples=2, allow=["stderr"])
    assert min(record.rows[0].values("max_rss_bytes")) > 40e6
    assert max(record.rows[1].values("max_rss_bytes")) < 20e6


@pytest.mark.parametrize(
    ("script", "fields", "cause", "timed"),
    [
        ("echo $$", {}, "changing-output", 2),
        ("echo x", {"stdout_sha256": ABC}, "wrong-output", 2),
        ("echo x >&2", {}, "stderr", 2),
        ("exit 3", {}, "exit", 0),
        ("true", {"expected_exit": 1}, "exit", 0),
        ("kill $$", {}, "signal", 0),
        ("exec sleep 30", {"timeout_s": 0.05}, "timeout", 0),
        ("head -c 8388609 /dev/zero; sleep 30", {}, "overflow", 0),
        ("yes >&2", {"allow": ("stderr",)}, "overflow", 0),
    ],
)
def test_what_makes_a_record_invalid(project, script, fields, cause, timed):
    record = one(script, **fields)
    assert (record.valid, record.passed, causes(record)) == (False, False, [cause])
    assert len(record.rows[0].values("wall_s")) == timed
    assert "Invalid: w: " in text(record)
    if cause in ("timeout", "overflow"):
        prime = record.workloads["w"].prime
        assert (prime.stdout.sha256, prime.stderr.sha256, prime.exit) == (None, None, -9)
    assert find_measurement(find_registry(), record.name) == record


@pytest.mark.parametrize(
    ("script", "fields"),
    [
        ("echo $$", {"allow": ("changing-output",)}),
        ("printf abc", {"stdout_sha256": ABC.upper()}),
        ("echo $$ >&2", {"allow": ("stderr",)}),
        ("exit 3", {"expected_exit": 3}),
        ("head -c 8388608 /dev/zero", {}),
    ],
)
def test_what_is_declared_is_valid(project, script, fields):
    assert one(script, samples=1, **fields).passed


def test_a_command_is_told_how_to_allow_what_it_does(project):
    arguments = ("measure", "--samples", 1, "--command", "sh -c 'echo $$; echo oops >&2; exit 4'")
    result = project.cli(*arguments, exit=1)
    assert "oops" in result.stderr
    assert "--expected-exit" in result.stdout
    output = " ".join(project.cli(*arguments, "--expected-exit", 4, exit=1).stdout.split())
    assert "--allow stderr" in output and "--allow changing-output" in output
    project.cli(*arguments, "--expected-exit", 4, "--allow", "stderr", "--allow", "changing-output")


def test_a_failed_sample_is_kept_but_gives_no_figure(project):
    record = one("echo >> log; test $(wc -l < log) -lt 4", samples=9)
    (row,) = record.rows
    assert [(s.exit, s.timed) for s in row.samples] == [(0, True), (0, True), (1, False)]
    assert row.metrics["wall_s"].n == 2


@pytest.mark.parametrize(
    ("limits", "samples", "verdict", "code"),
    [
        ("max_p95_s = 60", 30, "PASS", 0),
        ("max_p95_s = 1e-9", 30, "FAIL", 1),
        ("max_p95_s = 60", 29, "NOT_RUN", 1),
        ("max_stdout_bytes = 3", 1, "PASS", 0),
        ("max_stdout_bytes = 2\nmax_p95_s = 60", 1, "FAIL", 1),
    ],
)
def test_limits_are_apart_from_validity(project, limits, samples, verdict, code):
    project.write("p.toml", f'[workloads.w]\ncommand = ["printf", "abc"]\n{limits}')
    result = project.cli("measure", "p.toml", "--samples", samples, "--out", "m", exit=code)
    record = find_measurement(find_registry(), "m")
    assert (record.valid, record.verdict, len(record.rows[0].samples)) == (True, verdict, samples)
    assert f"Valid; limits: {verdict}" in result.stdout
    assert result.stdout.endswith("Saved in m\n")


def test_a_p95_limit_reads_only_primed_samples(project):
    record = one("true", cache_env="C", max_p95_s=1, max_stdout_bytes=0)
    checked = [[check.metric for check in row.checks] for row in record.rows]
    assert checked == [["stdout_bytes"], ["wall_s", "stdout_bytes"]]


def test_limits_that_pass_do_not_mend_an_invalid_record(project):
    record = one("echo $$", max_stdout_bytes=99)
    assert (record.verdict, record.passed) == ("PASS", False)


def test_later_commands_are_held_against_the_first(project):
    record = measure(commands=["true", "true"], samples=8)
    first, second = record.rows
    assert (first.ratio, second.workload, second.ratio.against) == (None, "true (2)", "true")
    medians = [sorted(row.values("wall_s"))[3] for row in record.rows]
    assert second.ratio.ratio == pytest.approx(medians[1] / medians[0])
    assert second.ratio.low <= second.ratio.ratio <= second.ratio.high
    assert "95% interval" in text(record)
    assert "needs at least 7 samples" in text(measure(commands=["true", "true"], samples=2))
    assert measure(commands=["true", "sh -c 'echo $$'"], samples=2).rows[1].ratio is None


def test_a_command_gets_the_users_folder_and_environment(project, monkeypatch):
    project.write("redbench.toml", "")
    monkeypatch.chdir(project.write("sub/x", "").parent)
    monkeypatch.setenv("MINE", "1")
    monkeypatch.setenv("BASH_FUNC_f%%", "() { :; }")
    result = project.cli("measure", "--command", "sh -c 'env > seen'", "--samples", 1, "--json")
    record = json.loads(result.stdout)
    assert (record["environment"], record["folder"]) == ("inherited", "sub")
    assert "MINE=1" in Path("seen").read_text()
    assert "Not passed on" in result.stderr


def test_a_workload_gets_the_root_and_only_declared_variables(project, monkeypatch):
    project.write("redbench.toml", "")
    monkeypatch.chdir(project.write("sub/x", "").parent)
    monkeypatch.setenv("AMBIENT", "1")
    monkeypatch.setenv("PASSED", "2")
    record = one('echo "$AMBIENT,$PASSED,$SET,{root}" > seen', env=("PASSED", "SET=3"))
    assert (project.root / "seen").read_text() == f",2,3,{project.root}\n"
    assert (record.environment, record.folder) == ("minimal", ".")
    assert list(record.workloads["w"].env) == ["PASSED", "SET"]


def test_evidence_holds_no_path_host_or_secret(project, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "tok-11112222")
    secrets = ["tok-11112222", "hunter", "tok-33334444", "tok-55556666"]
    command = (
        """/bin/sh -c 'echo "$@" >&2; : --api-key=tok-55556666' - tok-11112222 --password hunter"""
        f" 'Authorization: Bearer tok-33334444' {project.root}/a {project.root.parent}/b"
        f" {os.uname().nodename}"
    )
    result = project.cli("measure", "--command", command, "--samples", 1, "--out", "m", exit=1)
    stored = "".join(path.read_text() for path in Path("m").iterdir())
    assert "<secret>" in result.stderr
    for private in (*secrets, str(project.root.parent), "/bin/", f" {os.uname().nodename}"):
        assert private not in stored + result.output


def test_ctrl_c_loses_no_sample(project):
    class Impatient(Listener):
        def progress(self, done, total):
            if done == 4:
                assert len(Path("m/samples.jsonl").read_text().splitlines()) == 4
                signal.raise_signal(signal.SIGINT)

    with pytest.raises(Interrupted, match="3 samples kept in m"):
        measure(commands=["true"], out="m", listener=Impatient())
    record = find_measurement(find_registry(), "m/measurement.json")
    assert (causes(record), len(record.rows[0].samples)) == (["interrupted"], 3)


def test_processes_left_behind_are_reported(project):
    assert "left 1 process behind" in text(one("sleep 30 &", samples=1))


def test_finding_what_is_no_finished_measurement(project):
    with pytest.raises(InputError, match="no measurement has this folder or name"):
        find_measurement(find_registry(), "nothing")
    project.write("results/runs/killed/samples.jsonl", "")
    with pytest.raises(Refusal, match="still runs or was killed"):
        find_measurement(find_registry(), "killed")


def test_stdin_is_the_null_device(project):
    """Given an empty pipe, a search tool searches that instead of the folder."""
    assert project.json("measure", "--command", "test -c /dev/stdin", "--samples", 1)["valid"]
