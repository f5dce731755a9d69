"""What no report may hold."""

import shutil
from pathlib import Path

import pytest
from pipelines import people, set_up

import redbench
from redbench.runner import finish
from redbench.runner.journal import Journal

HIDDEN = {
    "quillcase": {"text": "Quill wrote to Ravn.", "entities": people("Quill", "Ravn")},
    "ravncase": {"text": "Only Sunniva stayed.", "entities": people("Sunniva")},
}
FIRST = ("run", "--partition", "held-out", "--suite", "exam", "--yes")
FORMATS = ("text", "markdown", "html", "csv")


@pytest.fixture
def held(project):
    set_up(project)
    project.suite("exam", HIDDEN)
    project.cli("freeze", "exam", "--partition", "held-out", "--target-version", "1")
    project.commit()
    project.cli("run", "--out", "results/runs/dev")


def published(project):
    project.cli("show", "results", "--out", "site")
    return "".join(page.read_text() for page in Path("site").rglob("*.html"))


def everything(project):
    sources = ((), ("results",), ("dev", "--details"))
    printed = (project.cli("show", *s, "--format", f).output for s in sources for f in FORMATS)
    return "".join([*printed, project.cli("show", "results", "--json").output, published(project)])


def leaks(text):
    return [word for word in ("quill", "ravn", "sunniva") if word in text.lower()]


def test_cases_appear_only_once_they_are_observed(project, held):
    assert leaks(everything(project)) == []
    assert leaks(project.cli("show", "--case", "nine", exit=2).output) == []
    project.cli(*FIRST)
    assert leaks(published(project)) == ["quill", "ravn", "sunniva"]
    assert "Held-out first run for version 1" in Path("site/index.html").read_text()
    boards = project.json("show", "results")["leaderboard"]["boards"]
    assert [board["partition"] for board in boards] == ["held-out", "development"]


@pytest.mark.parametrize("stop", ["in mid-run", "before the ledger's event"])
def test_an_unfinished_first_run_is_listed_without_a_score(project, held, monkeypatch, stop):
    append = Journal.append

    def full(*_):
        raise OSError("the disk is full")

    with monkeypatch.context() as patch:
        if stop == "in mid-run":
            patch.setattr(Journal, "append", lambda j, t: (full if t.position else append)(j, t))
        else:
            patch.setattr(finish, "close_observation", full)
        project.cli(*FIRST, exit=1)
    for sources in (("exam",), ("dev", "exam"), ("exam", "--case", "quillcase")):
        for form in (*FORMATS, "junit"):
            refused = project.cli("show", *sources, "--format", form, exit=1)
            assert refused.stdout == "" and "--resume" in refused.stderr
    assert leaks(published(project)) == []
    assert [page.name for page in Path("site/pages").iterdir()] == ["run-dev.html"]
    index = project.json("show", "results")
    assert [board["suite"] for board in index["leaderboard"]["boards"]] == ["tiny"]
    results = {entry["name"]: entry["result"] for entry in index["entries"]}
    assert results == {"exam": "unfinished", "dev": "passed"}

    project.cli("retire", "exam", "--reason", "the disk filled")
    refused = project.cli("show", "exam", exit=1).stderr
    assert "was retired" in refused and "--resume" not in refused
    with pytest.raises(redbench.InputError, match="every run"):
        redbench.resume()


def test_a_site_holds_no_external_case(project):
    body = "if 'Ravn' in text:\n    raise ValueError(text)"
    set_up(project, body, cases=HIDDEN, extra="external = true")
    project.cli("run")
    assert "Sunniva" in project.cli("show", "--format", "html").stdout
    site = published(project)
    assert leaks(site) == [] and "are external, and not in this page" in site


def test_a_page_names_no_path_of_the_machine(project):
    set_up(project, "names.append(os.path.abspath('notes.txt'))")
    project.cli("run")
    site = published(project)
    assert "notes.txt" in site and str(project.root) not in site


def test_a_site_drops_deleted_runs_and_spares_other_files(project, held):
    project.cli("run", "--out", "results/runs/gone")
    mine = project.write("site/pages/notes.html", "mine")
    assert "Run gone" in published(project)
    shutil.rmtree("results/runs/gone")
    assert "gone" not in published(project)
    index = project.write("site/index.html", "my own")
    assert "is not redbench's" in project.cli("show", "results", "--out", "site", exit=2).stderr
    assert (mine.read_text(), index.read_text()) == ("mine", "my own")
