import shutil
from pathlib import Path

import pytest

import redbench
from redbench.registry.layout import find_registry
from redbench.runner.folds.verify import fold_faults, fold_runs


def faults():
    return [message for _, message in fold_faults(find_registry())]


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.fixture
def kept(project, lab):
    folder = lab.declared()
    project.cli("run", "--fold", "B")
    return folder


def test_every_edit_and_loss_is_found(project, kept):
    shutil.copytree("results/folds", "sound")
    fold_map = kept.parent / "map-1.json"
    for damage, message in (
        (lambda: replace(kept / "fold-B/trials.jsonl", "Ada", "Eve"), "trials.jsonl was edited"),
        (lambda: replace(kept / "fold-A/accuracy.json", "20", "21"), "accuracy.json was edited"),
        (lambda: replace(kept / "choice.json", "entity_f1", "entity_recall"), "json was edited"),
        (lambda: replace(fold_map, '"c0": "A"', '"c0": "B"'), "they were edited"),
        (fold_map.unlink, "was declared on is missing"),
        (lambda: shutil.rmtree(kept / "fold-B"), "is missing"),
        (lambda: (kept / "fold-A/extra").touch(), "no part of the run"),
        (lambda: replace(kept / "fold-B/run.json", kept.name, "2-x"), "not the run of this choice"),
    ):
        assert faults() == []
        damage()
        assert message in "\n".join(faults())
        assert message in project.cli("folds", "show", exit=1).stderr
        assert "folds-edited" in {f["code"] for f in project.json("audit", exit=1)["findings"]}
        shutil.rmtree("results/folds")
        shutil.copytree("sound", "results/folds")


def test_what_git_once_had_must_stay(project, kept):
    project.commit()
    assert faults() == []
    runs = [(suite, run.folder.name) for suite, run in fold_runs(find_registry())]
    assert runs == [("people", "fold-A"), ("people", "fold-B")]
    project.cli("audit")
    replace(kept / "kept.json", '"run.json"', '"other.json"')
    assert "kept.json differs from what was first committed" in faults()[0]
    shutil.rmtree("results/folds")
    project.commit()
    assert len(faults()) == 4
    assert "choice.json was committed, and is gone" in " ".join(
        project.cli("audit", exit=1).stdout.split()
    )


def test_a_later_map_or_choice_cannot_hide_an_earlier_one(project, lab, kept):
    lab.subjects(old=(0, 0), new=(0, 39))
    project.cli("run", "--fold", "A")
    lab.declare()
    shutil.rmtree(kept)
    assert faults()[0].startswith("a choice before results/folds/people/2-")
    first = kept.parent / "map-1.json"
    first.rename("first.json")
    redbench.freeze_folds("people")
    first.rename(first.with_name("map-2.json"))
    Path("first.json").rename(first)
    assert "moves a group" in faults()[0]


def test_a_clone_with_crlf_and_without_external_cases_is_sound(project, lab, monkeypatch):
    lab.declared(extra="external = true")
    project.cli("run", "--fold", "B")
    project.commit()
    project.git("clone", "-c", "core.autocrlf=true", ".", "../clone")
    monkeypatch.chdir("../clone")
    assert not list(Path("results/folds").rglob("people.jsonl"))
    assert faults() == []
