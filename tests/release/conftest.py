import json
import shutil
from pathlib import Path
from unittest.mock import patch

import pytest
from pipelines import people, set_up

import redbench
from redbench.runner.journal import Journal

GATE = "gates = { entity_f1 = { min = 0.5 } }\n"
TEXTS = {
    "exam": ["Quill wrote to Ravn.", "Sunniva stayed behind."],
    "fresh": ["Torvald mends nets with Yrsa.", "Wendel overslept again."],
    "third": ["Gudrun sells smoked eel to Piet.", "Imre paints the lighthouse."],
}


class Release:
    """The subject `mine` at version 1. It scores F1 2/3 on `tiny`, and 1 on each held suite."""

    def __init__(self, project):
        self.project, self.cli = project, project.cli

    def develop(self, body="", config="", extra=GATE):
        self.project.write(".gitignore", "/results/runs/\nseen.log\n__pycache__/\n")
        set_up(self.project, body, config=config, extra=extra)

    def draft(self, name, extra=GATE, passable=True, texts=None):
        cases = {}
        for number, text in enumerate(texts or TEXTS[name]):
            names = [word for word in text.rstrip(".").split() if word.istitle()]
            cases[f"c{number}"] = {"text": text, "entities": people(*names) if passable else []}
        self.project.suite(name, cases, extra=extra)

    def hold(self, name="exam", *more, partition="held-out", version="1", **draft):
        self.draft(name, **draft)
        self.cli("freeze", name, "--partition", partition, "--target-version", version, *more)

    def first_run(self, name="exam", *more, partition="held-out", exit=0):
        return self.cli("run", "--partition", partition, "--suite", name, "--yes", *more, exit=exit)

    def interrupted_first_run(self, name="exam"):
        append = Journal.append

        def once(journal, trial):
            if trial.position:
                raise OSError("the disk is full")
            append(journal, trial)

        with patch.object(Journal, "append", once):
            assert "the disk is full" in self.first_run(name, exit=1).stderr

    def revise(self):
        """Make it another subject, and run that on the development suite."""
        with Path("pipeline.py").open("a") as file:
            file.write("# revised\n")
        self.cli("run", "--suite", "tiny")

    def clone(self, *options):
        target = self.project.root.with_name("clone")
        self.project.git("clone", *options, self.project.root.as_uri(), target)
        return target

    @staticmethod
    def findings():
        return {finding.code for finding in redbench.audit().findings}

    @staticmethod
    def notes():
        done = redbench.audit()
        assert done.findings == ()
        return {note.code for note in done.notes}

    @staticmethod
    def missing(version="1", subject="mine", **options):
        """Return a claim's shortfalls. Whatever the verdict, the stored claim must audit clean."""
        before = redbench.audit().findings
        made = redbench.claim(subject, version, keep=True, **options)
        assert redbench.audit().findings == before
        assert made.ready == (not made.missing)
        return {shortfall.code for shortfall in made.missing}

    @staticmethod
    def rewrite(path, change):
        document = json.loads(Path(path).read_text())
        change(document)
        Path(path).write_text(json.dumps(document))


@pytest.fixture
def release(project):
    return Release(project)


@pytest.fixture
def ready(project, release, tmp_path_factory):
    """All that a claim needs, committed. It is made once, and then copied."""
    template = tmp_path_factory.getbasetemp() / "ready"
    if template.exists():
        shutil.copytree(template, project.root, dirs_exist_ok=True)
    else:
        release.develop()
        project.cli("run")
        release.hold()
        project.commit()
        release.first_run()
        project.commit()
        shutil.copytree(project.root, template)
    return release
