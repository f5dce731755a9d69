"""SIGKILL at random moments of a real freeze and first run: 100 times in CI, else 10."""

import os
import random
import shutil
import signal
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from pipelines import people, set_up

import redbench

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

KILLS = 100 if os.environ.get("CI") else 10
CASES = {
    f"c{n}": {"text": f"Quill rang {n} bells.", "entities": people("Quill")} for n in range(20)
}
RUN = Path("results/first-run/exam")


def freeze():
    redbench.freeze("exam", "held-out", target_version="1")


def first_run():
    redbench.run(partition="held-out", suites="exam", yes=True)


def killed(action, after_s):
    """Return whether the kill came before the action's end."""
    if (child := os.fork()) == 0:
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    if after_s is not None:
        time.sleep(after_s)
        os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def whole_lines(path):
    data = path.read_bytes() if path.exists() else b""
    return data[: data.rfind(b"\n") + 1].splitlines()


def recover():
    """Do as the messages say. Return the number of trials that the kill left in the journal."""
    shown = whole_lines(Path("seen.log"))
    journal = whole_lines(RUN / "trials.jsonl")
    assert len(journal) >= len(shown) - 1  # only the trial in flight is lost
    with suppress(redbench.Refusal):  # it was complete
        freeze()
    if RUN.exists():
        with pytest.raises(redbench.Refusal):
            first_run()
        with suppress(redbench.Refusal):  # likewise
            redbench.resume(RUN)
    else:
        assert not shown
        first_run()
    assert redbench.audit().findings == ()
    final = whole_lines(RUN / "trials.jsonl")
    assert (final[: len(journal)], len(final)) == (journal, len(CASES))
    assert len(whole_lines(Path("seen.log"))) <= len(CASES) + 1
    kinds = Counter(path.name.split("-")[1] for path in Path("results/ledger").glob("*.json"))
    assert (kinds["held"], kinds["observed"], kinds["finished"]) == (1, 1, 1)
    return len(journal)


def test_no_kill_loses_a_trial_or_permits_a_second_observation(project, monkeypatch):
    set_up(project, "time.sleep(0.005)")
    project.git("init", "--template=")
    project.suite("exam", CASES)
    copy = project.root.with_name("copy")

    def prepare(action):
        monkeypatch.chdir(project.root)
        # A killed run's worker may still be writing there.
        monkeypatch.chdir(shutil.copytree(project.root, copy / os.urandom(8).hex()))
        if action is first_run:
            freeze()

    prepare(first_run)
    first_run()  # imports all that the children need
    dice, left = random.Random(0), Counter()
    for action, kills in ((freeze, KILLS * 3 // 10), (first_run, KILLS * 7 // 10)):
        prepare(action)
        started = time.perf_counter()
        killed(action, None)
        span = time.perf_counter() - started
        while kills:
            prepare(action)
            if killed(action, dice.uniform(0, span)):
                kills -= 1
                left[action.__name__, recover()] += 1
            else:
                span *= 0.95
    print("kills by action and journalled trials:", sorted(left.items()))
    assert left.total() == KILLS
