import sys
from pathlib import Path

import pytest

import redbench

COMMAND = """\
import hashlib, json, os, pathlib, sys
text = json.load(sys.stdin)["text"]
entry = pathlib.Path(os.environ["C"], hashlib.sha256(text.encode()).hexdigest())
state = "Warm" if entry.exists() else "Cold"
with open("asked.log", "a") as log:
    print(text[:20].strip(), file=log)
entry.touch()
print(json.dumps({"entities": [{"name": text.split()[0], "type": state}]}))
"""


@pytest.mark.parametrize(
    ("cache", "state", "asked"), [("PRIMED_SHARED", "Warm", 3), ("COLD_UNIQUE", "Cold", 2)]
)
def test_every_trial_meets_the_cache_that_its_label_names(project, cache, state, asked):
    project.write("tool.py", COMMAND)
    project.suite("s", {"a": {"text": "First case."}})
    project.cli("freeze", "s", "--partition", "development")
    command = (sys.executable, "-S", "tool.py")
    subject = redbench.Subject(task="extraction", command=command, cache=cache, cache_env="C")
    results = redbench.run(subjects={"tool": subject}, repeats=2, jobs=2)
    assert [trial.answer["entities"][0]["type"] for trial in results.trials()] == [state] * 2
    assert Path("asked.log").read_text().count("First case.") == asked
