import json
import shutil
from pathlib import Path

import pytest

from redbench.tasks.ingestion.corpus import Corpus


class Workshop:
    """A project with one ingestion suite, `load`, whose one case is `c`."""

    def __init__(self, project):
        self.project = project

    def draft(self, tier="smoke", documents=5, document_bytes=1000, **fields):
        pinned = Corpus(1, documents, document_bytes).fingerprint
        case = {"seed": 1, "documents": documents, "document_bytes": document_bytes}
        cases = {"c": {**case, "fingerprint": pinned, **fields}}
        self.project.suite("load", cases, task="ingestion", extra=f'tier = "{tier}"\n')

    def freeze(self, **fields):
        self.draft(**fields)
        self.project.cli("freeze", "load", "--partition", "development")

    def subject(self, file, settings, extra=""):
        """Declare a file of this folder as the subject `mine`."""
        shutil.copy(Path(__file__).with_name(file), self.project.root)
        config = f'[subjects.mine]\ntask = "ingestion"\n{settings}\n{extra}'
        self.project.write("redbench.toml", config)

    def broken(self, fault, extra=""):
        settings = f'python = "broken:ingest"\nparams = {{ fault = "{fault}" }}'
        self.subject("broken.py", settings, extra)

    def run(self, *arguments, exit=0):
        return Outcome(self.project.json("run", *arguments, exit=exit))


class Outcome:
    def __init__(self, document):
        self.folder = Path(document["run"])
        self.rows = document["oracle"]["rows"]
        self.speed = document["speed"]["rows"][0]["metrics"]
        self.valid = self.rows[0]["valid"]
        oracle = self.rows[0]["cases"]["c"]
        self.checks = {check["name"]: check for check in oracle["checks"]}
        self.fingerprints = oracle.get("fingerprints", {})
        self.left_out = oracle.get("left_out", {})

    def named(self, status):
        return {name for name, check in self.checks.items() if check["status"] == status}

    def trials(self):
        return list(map(json.loads, (self.folder / "trials.jsonl").read_text().splitlines()))


@pytest.fixture
def workshop(project):
    return Workshop(project)
