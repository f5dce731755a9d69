"""Corpora and repositories, through the command line."""

import json
import shutil

import pytest

from redbench.records.convert import parse
from redbench.tasks.retrieval.model import RetrievalCase, RetrievalSettings
from redbench.tasks.retrieval.task import Retrieval

CASE = {
    "query": "where is tonnage_charge",
    "critical": ["symbol:dues.py:tonnage_charge"],
    "rationale": "It is defined there.",
    "ground_truth": [{"path": "dues.py", "line": 1, "contains": "def tonnage_charge"}],
}
FREEZE = ("freeze", "code", "--partition", "development")
RUN = ("run", "--suite", "code", "--subject", "grep")
SUBJECTS = """
    import json, pathlib, subprocess, time

    def rewriter(request):
        pathlib.Path(request["corpus"], "dues.py").write_text("gone")
        return {"results": ["dues.py"]}

    def absolute(request, progress):
        path = str(pathlib.Path(request["corpus"], "dues.py"))
        progress(path=path)
        return {"results": {path: 1.0}}

    indexed = {}

    def indexer(request):
        if request.get("warm_up"):
            indexed[request["corpus"]] = request["query"]
            time.sleep(0.5)
            return {"results": []}
        return {"results": [indexed[request["corpus"]]]}

    def witness(request):
        def git(*arguments):
            argv = ["git", "-C", request["corpus"], *arguments]
            return subprocess.run(argv, capture_output=True, text=True).stdout.split()

        files = git("ls-files")
        return {
            "results": files,
            "text": pathlib.Path(request["corpus"], "dues.py").read_text(),
            "objects": git("cat-file", "--batch-all-objects", "--batch-check=%(objecttype)"),
            "remotes": git("remote"),
            "keys": sorted(request),
        }
"""


@pytest.fixture
def upstream(project, tmp_path):
    """A repository whose pinned commit has one before it and a fix after it."""
    clone = type(project)(tmp_path / "upstream")
    clone.write("dues.py", "old\n")
    clone.commit()
    clone.write("dues.py", "def tonnage_charge(): pass\n")
    clone.commit()
    clone.pinned = clone.git("rev-parse", "HEAD").strip()
    clone.write("fix.py", "the answer\n")
    clone.commit()
    clone.git("checkout", "--detach", clone.pinned)
    clone.option = ("--checkout", f"office={clone.root}")
    clone.settings = f'[repositories.office]\nurl = "../upstream"\ncommit = "{clone.pinned}"\n'
    project.suite("code", {"charge": CASE}, "retrieval", clone.settings)
    return clone


def declare(project, *names, more=""):
    project.write("mine.py", SUBJECTS)
    tables = [f'[subjects.{n}]\ntask = "retrieval"\npython = "mine:{n}"\n{more}' for n in names]
    project.write("redbench.toml", "".join(tables))


def trials(project, *arguments, exit=0):
    journal = project.root / project.json(*arguments, exit=exit)["run"] / "trials.jsonl"
    return list(map(json.loads, journal.read_text().splitlines()))


def test_a_subject_sees_the_pinned_commit_alone_whatever_another_did(project, upstream):
    declare(project, "rewriter", "witness")
    project.cli(*FREEZE, *upstream.option)
    journal = trials(project, "run", "--repeats", 2, *upstream.option)
    assert [trial["counts"]["packet_bytes"] for trial in journal] == [27] * 4
    seen = {
        "results": ["dues.py"],
        "text": "def tonnage_charge(): pass\n",
        "objects": ["blob", "commit", "tree"],
        "remotes": [],
        "keys": ["corpus", "limit", "params", "query", "repository"],
    }
    answers = [trial["answer"] for trial in journal if trial["subject"] == "witness"]
    assert [a | {"objects": sorted(a["objects"])} for a in answers] == [seen] * 2
    assert upstream.git("status", "--porcelain") == ""


def test_a_folder_corpus_is_copied_and_pinned(project):
    declare(project, "rewriter")
    project.suite("code", {"charge": CASE}, "retrieval", 'corpus = {name = "c", path = "corpus"}')
    source = project.write("cases/code/corpus/dues.py", "def tonnage_charge(): pass\n")
    project.cli(*FREEZE)
    journal = trials(project, "run", "--subject", "rewriter", "--subject", "grep-ident")
    assert [trial["answer"] for trial in journal] == [{"results": ["dues.py"]}] * 2
    source.write_text(source.read_text() + "# more\n")
    assert "corpus/dues.py" in project.cli(*RUN, exit=1).output


def test_a_path_into_the_copy_names_its_file_and_is_recorded_as_relative(project, upstream):
    declare(project, "absolute")
    project.cli(*FREEZE, *upstream.option)
    (trial,) = trials(project, "run", *upstream.option)
    assert (trial["answer"], trial["counts"]["critical_misses"]) == ({"results": {"dues.py": 1}}, 0)
    assert "first_correct_s" in trial["samples"]
    assert "/dues.py" not in json.dumps(trial)


def test_a_stored_run_says_how_many_of_its_topics_are_no_cases(project):
    cases = {"301": {"query": "tides", "judgments": {"a": 1}}}
    project.suite("code", cases, "retrieval", 'corpus = {name = "c"}')
    project.write("run", "".join(f"{topic} Q0 a 1 1 x\n" for topic in (7, 8, 301)))
    stored = 'task = "retrieval"\nanswers = "run"\nanswers_format = "trec"\n'
    project.write("redbench.toml", f"[subjects.paper]\n{stored}")
    project.cli(*FREEZE)
    assert "left out 2 answers to cases that are not in code" in project.cli("run").stderr


@pytest.mark.parametrize(
    ("subjects", "failed"),
    [
        (("bm25-ident", "bm25"), []),
        (("bm25-ident", "rewriter"), ["bm25-ident"]),  # it would be beaten by anything
        (("released", "bm25"), ["released"]),
    ],
)
def test_only_another_baseline_excuses_a_baseline_that_finds_nothing(project, subjects, failed):
    released = '[subjects.released]\ntask = "retrieval"\nbuiltin = "bm25-ident"\nversion = "1"\n'
    declare(project, "rewriter", more=released)
    cases = {"dues": {"query": "harbour dues", "judgments": {"dues.py": 1}}}
    project.suite("code", cases, "retrieval", 'corpus = {name = "c", path = "corpus"}')
    project.write("cases/code/corpus/dues.py", "# harbour dues\n")
    project.cli(*FREEZE)
    done = project.json("run", *(f"--subject={name}" for name in subjects), exit=len(failed))
    assert [problem["subject"] for problem in done["problems"]] == failed


def test_a_checkout_of_no_repository_is_refused(project, upstream):
    typo = ("--checkout", f"ofice={upstream.root}")
    assert "did you mean 'office'?" in project.cli(*FREEZE, *typo, exit=2).stderr
    project.cli(*FREEZE, *upstream.option)
    assert "did you mean 'office'?" in project.cli(*RUN, *typo, exit=2).stderr


def test_a_wrong_commit_or_dirty_tree_is_refused(project, upstream):
    project.cli(*FREEZE, *upstream.option)
    upstream.write("dues.py", "edited\n")
    assert "dirty" in project.cli(*RUN, *upstream.option, exit=1).output
    upstream.git("checkout", "--force", "main")
    assert "not the pinned one" in project.cli(*RUN, *upstream.option, exit=1).output
    assert "not a git clone" in project.cli(*RUN, "--checkout", "office=cases", exit=1).output


def test_freeze_verifies_ground_truth_at_the_commit(project, upstream):
    assert "cannot be verified" in project.cli(*FREEZE, exit=2).output
    wrong = CASE | {"ground_truth": [{"path": "dues.py", "line": 1, "contains": "old"}]}
    project.suite("code", {"charge": wrong}, "retrieval", upstream.settings)
    assert "line 1 of dues.py lacks 'old'" in project.cli(*FREEZE, *upstream.option, exit=2).output


def test_prepare_fetches_once_and_an_absent_repository_is_skipped(project, upstream):
    cases = {
        "charge": CASE | {"repository": "office"},
        "away": {"query": "x", "judgments": {"a": 1}, "repository": "away", "commit": "a" * 40},
    }
    project.suite("code", {"charge": CASE}, "retrieval", upstream.settings)
    project.cli(*FREEZE, "--prepare")
    settings = upstream.settings + '[repositories.away]\nurl = "../nowhere"\n'
    project.suite("code", cases, "retrieval", settings)
    project.cli(*FREEZE)
    shutil.rmtree(upstream.root)
    journal = {trial["case"]: trial for trial in trials(project, *RUN)}
    assert journal["charge"]["counts"]["critical_misses"] == 0
    assert "--checkout away=PATH" in journal["away"]["skipped"]
    assert "code: skipping 1 case: repository away is not here" in project.cli(*RUN).stderr
    assert "cannot fetch" in project.cli(*RUN, "--prepare", exit=1).output


def test_cases_can_name_their_own_commits(project, upstream):
    declare(project, "witness")
    fix = upstream.git("rev-parse", "main").strip()
    cases = {
        name: {"query": name, "judgments": {"dues.py": 1}, "commit": commit}
        for name, commit in {"before": upstream.pinned, "after": fix}.items()
    }
    settings = '[repositories.office]\nurl = "../upstream"\n'
    project.suite("code", cases, "retrieval", settings)
    project.cli(*FREEZE)
    files = {t["case"]: t["answer"]["results"] for t in trials(project, "run", *upstream.option)}
    assert files == {"before": ["dues.py"], "after": ["dues.py", "fix.py"]}
    project.suite("code", {"a": cases["after"] | {"commit": "a" * 40}}, "retrieval", settings)
    assert "lacks commit" in project.cli(*FREEZE, *upstream.option, exit=1).output


def test_a_cases_own_commit_is_indexed_outside_its_time_by_the_same_worker(project, upstream):
    declare(project, "indexer", more='warm_up = "mine"\n')
    case = {"judgments": {"dues.py": 1}, "commit": upstream.pinned}
    cases = {name: case | {"query": name} for name in "abcd"}
    project.suite("code", cases, "retrieval", '[repositories.office]\nurl = "../upstream"\n')
    project.cli(*FREEZE)
    journal = trials(project, "run", "--jobs", 2, *upstream.option)
    assert [trial["answer"] for trial in journal] == [{"results": ["mine"]}] * 4
    assert all(trial["samples"]["warm_up_s"][0] >= 0.5 for trial in journal)
    assert min(trial["wall_s"] for trial in journal) < 0.5


def test_training_traces_that_share_a_commit_stop_the_run(project, upstream):
    declare(project, "witness", more='training = ["traces.jsonl"]\n')
    outcome = CASE | {"outcome_commit": "1f" * 20}
    project.suite("code", {"charge": outcome}, "retrieval", upstream.settings)
    project.cli(*FREEZE, "--prepare")
    for trace, exit in [
        ({"task": "Where is  TONNAGE_CHARGE"}, 1),
        ({"query": {"title": "where is", "words": "tonnage_charge"}}, 1),
        ({"task": "other", "commit": "1F1F1F1"}, 1),
        ({"task": "other", "revision": upstream.pinned}, 1),
        ({"task": "other", "revision": "2e" * 20, "scored_revision": upstream.pinned}, 0),
    ]:
        project.write("traces.jsonl", json.dumps(trace))
        assert ("overlaps" in project.cli("run", exit=exit).output) == bool(exit)


def test_judgments_without_queries_run_no_live_subject(project):
    project.suite("code", {"1": {"topic": "1", "judgments": {"a": 1}}}, "retrieval")
    project.cli(*FREEZE)
    assert "only score stored answers" in project.cli(*RUN, exit=1).output


def test_exposure_follows_the_query_and_repository_not_the_commit():
    def input_text(url, commit, query="q"):
        settings = {"repositories": {"r": {"url": url, "commit": commit * 40}}}
        task = Retrieval(parse(RetrievalSettings, settings, "settings"))
        return task.input_text(RetrievalCase(query=query))

    first = input_text("https://example.invalid/port/office.git", "a")
    assert first == input_text("git@example.invalid:port/office", "b")
    assert first != input_text("https://example.invalid/port/other.git", "a")
    assert first != input_text("https://example.invalid/port/office.git", "a", "another")


def test_a_corvint_case_runs_on_a_linked_worktree(project, upstream, tmp_path):
    upstream.git("worktree", "add", "--detach", tmp_path / "linked", upstream.pinned)
    case = {"id": "charge", "mode": "query", "text": CASE["query"], "budget_bytes": 26}
    case |= {"ground_truth": CASE["ground_truth"], "expected": {"critical": CASE["critical"]}}
    cases = {"repository": "port/office", "commit": upstream.pinned, "cases": [case]}
    path = project.write("office.json", json.dumps(cases))
    provenance = ("--source", "original", "--licence", "CC0-1.0", "--labelled-by", "model")
    project.cli("import", "corvint", path, "--suite", "theirs", *provenance)
    option = ("--checkout", f"office={tmp_path / 'linked'}")
    project.cli("freeze", "theirs", "--partition", "development", *option)
    run = project.json("run", "--suite", "theirs", "--subject", "bm25", *option)["run"]
    [row] = project.read_json(f"{run}/accuracy.json")["rows"]
    names = ("recall", "critical_misses", "packet_bytes", "budget_compliance")
    assert [row["metrics"][name]["value"] for name in names] == [1, 0, 27, 0]
    assert "not_observed" in row["metrics"]["abstention"]


def test_a_streaming_subject_gets_a_time_to_its_first_correct_result(project):
    project.write(
        "mine.py",
        """
        def stream(request, progress):
            progress(id="b")
            progress(id="a")
            return {"results": ["b", "a"]}
        """,
    )
    project.write("redbench.toml", '[subjects.mine]\ntask = "retrieval"\npython = "mine:stream"')
    project.suite("code", {"1": {"query": "q", "judgments": {"a": 1}}}, "retrieval")
    project.cli(*FREEZE)
    [trial] = trials(project, "run")
    assert trial["samples"]["first_correct_s"] == [trial["events"][1]["at_s"]]
