"""SIGKILL before each step that changes the disk, in turn."""

import itertools
import os
import shutil
import signal
from contextlib import suppress

import pytest
from pyrage import x25519
from registry.steps import OTHER, SECRET, SUBJECTS, begin, finish, load, snapshot, texts

from redbench.records.errors import Refusal
from redbench.registry.differences import suite_differences
from redbench.registry.freezing import freeze
from redbench.registry.layout import find_registry
from redbench.registry.ledger import Archive, read_ledger
from redbench.registry.observation import resume_observation

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def killed(action, step):
    """Run `action` in a child that dies at its nth write. Return whether it got that far."""
    if (child := os.fork()) == 0:
        steps = itertools.count()

        def deadly(function):
            def call(*arguments, **keywords):
                if next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return function(*arguments, **keywords)

            return call

        try:
            for name in ("link", "replace", "unlink"):
                setattr(os, name, deadly(getattr(os, name)))
            action()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def after_each_kill(project, monkeypatch, action):
    for step in itertools.count():
        monkeypatch.chdir(shutil.copytree(project.root, project.root.with_name(f"copy{step}")))
        if not killed(action, step):
            assert step >= 4
            return
        yield find_registry()


def assert_sound(registry):
    ledger = read_ledger(registry)
    assert (ledger.faults, suite_differences(registry, "s", ledger)) == ((), [])


@pytest.fixture
def sealing(project, tmp_path):
    project.git("init", "--template=")
    project.suite("s", texts(a=SECRET))
    project.write("cases/s/b.toml", f'text = "{OTHER}"')
    identity = x25519.Identity.generate()
    (tmp_path / "key").write_text(str(identity))
    return {"target_version": "1", "seal": str(identity.to_public()), "key": tmp_path / "key"}


@pytest.mark.parametrize("partition", ["development", "held-out"])
def test_the_same_command_mends_a_killed_freeze(project, monkeypatch, sealing, partition):
    options = sealing if partition == "held-out" else {}
    for registry in after_each_kill(
        project, monkeypatch, lambda: freeze("s", partition, **options)
    ):
        freeze("s", partition, **options)
        assert_sound(registry)
        assert {entry.case.text for entry in load("s", sealing["key"]).entries} == {SECRET, OTHER}
        assert len(Archive(registry).history.holds) == (partition == "held-out")
        plain = any(b"Quorvath" in data for data in snapshot(registry.root).values())
        assert plain == (partition == "development")


def test_resuming_mends_a_killed_first_run(project, monkeypatch, sealing):
    freeze("s", "held-out", **sealing)
    key = sealing["key"]
    for registry in after_each_kill(project, monkeypatch, lambda: finish(begin("s", key=key))):
        suite = load("s", key)
        with suppress(Refusal):  # it had finished
            resume_observation(registry, suite, run_digest="run-1", subjects=SUBJECTS, trials=0)
            finish(suite)
        assert_sound(registry)
        assert load("s").manifest.first_observation.passed == {"mine": True}
        with pytest.raises(Refusal, match="already observed"):
            begin("s", "run-2")
        kinds = [event.kind for event in read_ledger(registry).events.values()]
        assert (kinds.count("observed"), kinds.count("finished")) == (1, 1)
