import json
from pathlib import Path

import pytest
from loopback import Loopback

QUESTIONS = {
    "who": {"question": "Who runs Korva?", "answer": "Ilse Brandt", "entities": ["Ilse Brandt"]},
    "where": {"question": "Where is Korva based?", "answer": "Oslo", "entities": ["Korva", "Oslo"]},
    "when": {"question": "When did Korva start?", "unanswerable": True},
}


class Quiz:
    """A project with the suite `quiz`, whose questions are about one short text."""

    text = "Ilse Brandt runs Korva. Korva is based in Oslo."

    def __init__(self, project):
        self.project = project

    def freeze(self, extra=""):
        cases = {name: case | {"context": self.text} for name, case in QUESTIONS.items()}
        self.project.suite("quiz", cases, task="qa", extra=extra)
        self.project.cli("freeze", "quiz", "--partition", "development")

    def store(self, config="", **answers):
        """Declare a subject of stored answers, below `config`."""
        lines = [json.dumps({"id": name, **answer}) + "\n" for name, answer in answers.items()]
        self.project.write("answers.jsonl", "".join(lines))
        subject = '[subjects.mine]\ntask = "qa"\nanswers = "answers.jsonl"\n'
        self.project.write("redbench.toml", f"{config}\n{subject}")

    def builtin(self, name, endpoint, more=""):
        subject = f'[subjects.mine]\ntask = "qa"\nbuiltin = "{name}"\nendpoint = {endpoint}\n'
        self.project.write("redbench.toml", subject + more)

    @staticmethod
    def figures(done, record="accuracy", row=0):
        """Each metric's value, or the reason why it has none."""
        metrics = done[record]["rows"][row]["metrics"]
        return {name: f.get("value", f.get("not_observed")) for name, f in metrics.items()}

    @staticmethod
    def trials(done):
        lines = (Path(done["run"]) / "trials.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]


@pytest.fixture
def quiz(project):
    return Quiz(project)


@pytest.fixture
def server():
    with Loopback("Oslo", models=("tiny", "embedder", "judge"), dimensions=512) as running:
        yield running
