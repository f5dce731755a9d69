"""Inputs and the checkout: refused at the start, and watched afterwards."""

import os
from pathlib import Path

import pytest

from redbench.records.errors import InputError, Refusal
from redbench.runner.measure import drift
from redbench.runner.measure.protocol import Protocol, Workload
from redbench.runner.measure.start import measure

ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


def run(script="true", **fields):
    workloads = {"w": Workload(command=("sh", "-c", script))}
    return measure(Protocol(workloads=workloads, **{"samples": 3} | fields))


@pytest.fixture
def head(project):
    project.write("data", "abc")
    project.write("code", "one")
    project.commit()
    return project.git("rev-parse", "HEAD").strip()


def test_inputs_are_fingerprinted_before_and_after(project):
    project.write("data", "abc")
    record = run("touch data", inputs=("./data",))
    assert record.valid
    assert (record.inputs["data"].before, record.inputs["data"].after) == (ABC, ABC)


@pytest.mark.parametrize("script", ["printf abd > data", "rm data", "printf '\\r' >> data"])
def test_a_changed_input_is_drift(project, script):
    project.write("data", "abc")
    record = run(script, inputs=("data",))
    assert [(p.cause, p.message) for p in record.problems] == [("drift", "the input data changed")]
    assert record.inputs["data"].after != ABC


def test_an_input_is_watched_around_every_execution(project):
    project.write("data", "abc")
    script = "echo >> log; if [ $(wc -l < log) -eq 3 ]; then echo; else printf abc; fi > data"
    record = run(script, inputs=("data",), samples=5)
    assert (record.valid, len(record.rows[0].samples)) == (False, 2)


def test_a_changed_executable_is_drift(project):
    project.write("tool", '#!/bin/sh\necho >> "$0"\n').chmod(0o755)
    (problem,) = measure(commands=["./tool"]).problems
    assert problem.message == "the executable tool changed"


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda p: os.symlink("real", p), str])
def test_an_input_must_be_a_regular_file(project, make):
    project.write("real", "abc")
    make("data")
    with pytest.raises(InputError, match="inputs: 'data' is no regular file"):
        run(inputs=("data",))
    assert not Path("results").exists()


def test_a_pinned_checkout_ignores_the_protocol_and_earlier_results(project, head):
    project.write("code", "abc")
    project.write(
        "p.toml", f'head = "{head[:7]}"\ndirty = ["code"]\n[workloads.w]\ncommand = ["true"]'
    )
    project.cli("measure", "p.toml", "--samples", 1)
    record = project.json("measure", "p.toml", "--samples", 1, "--out", "m")
    assert (record["head"], record["dirty"]) == (head, {"code": {"before": ABC, "after": ABC}})


def test_dirty_paths_start_at_a_registry_inside_the_repository(project, head, monkeypatch):
    monkeypatch.chdir(project.write("bench/redbench.toml", "").parent)
    project.write("code", "two")
    assert run(head=head, dirty=("redbench.toml", "../code")).valid


def test_another_checkout_is_refused_before_anything_runs(project, head):
    with pytest.raises(Refusal, match=f"HEAD is {head[:12]}, not 0000000"):
        run(head="0000000")
    with pytest.raises(Refusal, match="clean, but listed in `dirty`: code"):
        run(dirty=("code",))
    project.write("new/file", "")
    with pytest.raises(Refusal, match="dirty, but not listed in `dirty`: new/file"):
        run(head=head)
    assert not Path("results").exists()


def test_a_pin_needs_a_repository(project):
    with pytest.raises(InputError, match="git finds no commit"):
        run(head="0000000")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo >> code", "the dirty file code changed"),
        ("echo >> data", "dirty, but not listed in `dirty`: data"),
        (
            "git -c user.name=t -c user.email=t@example.invalid commit -qm x --allow-empty",
            "HEAD is",
        ),
    ],
)
def test_a_changing_checkout_is_drift(project, head, script, message):
    project.write("code", "two")
    (problem,) = run(script, head=head, dirty=("code",), samples=1).problems
    assert problem.cause == "drift"
    assert message in problem.message


@pytest.mark.parametrize(("pause", "calls"), [(0, 6), (1e6, 2)])
def test_git_is_asked_between_executions_only_as_time_allows(head, monkeypatch, pause, calls):
    asked, real = [], drift.git_bytes
    monkeypatch.setattr(drift, "_GIT_PAUSE", pause)
    monkeypatch.setattr(drift, "git_bytes", lambda *words: asked.append(words) or real(*words))
    assert run(head=head).valid
    assert len(asked) == calls
