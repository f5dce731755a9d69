import asyncio
from pathlib import Path
from types import SimpleNamespace

import pytest

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.records.reading import read_toml
from redbench.tasks.bench import Reply, Workspace
from redbench.tasks.retrieval.answer import Answer
from redbench.tasks.retrieval.model import RetrievalCase, RetrievalSettings
from redbench.tasks.retrieval.symbols import symbol_lines
from redbench.tasks.retrieval.task import Retrieval

CORPUS = {"corpus": {"name": "small", "path": "corpus"}}
ONE, TWO = "symbol:a.py:one", "symbol:a.py:two"


def task_with(settings):
    return Retrieval(parse(RetrievalSettings, settings, "suite.toml"))


def workspace(folder):
    return Workspace(root=folder, folder=folder, cache=folder, live=False)


def conduct(folder, case, raw):
    async def ask(request, within):
        return Reply(answer=raw)

    task, bench = task_with(CORPUS), SimpleNamespace(arm=0, observed={}, ask=ask)
    with task.open({"c": case}, workspace(folder)):
        asyncio.run(task.conduct(case, bench))
    return parse(Answer, raw, "answer", ignore_unknown=True), bench.observed


@pytest.fixture
def folder(project):
    # Each function is 20 bytes, a.py 40, and b.txt 10 whatever its line ends.
    project.write("corpus/a.py", "def one():\n    pass\ndef two():\n    1234\n")
    (project.root / "corpus/b.txt").write_bytes(b"1234\r\n6789\r\n")
    return project.root


@pytest.fixture
def grade(folder):
    def counts(results, answered=None, **gold):
        case = parse(RetrievalCase, {"query": "q", **gold}, "case")
        answer, observed = conduct(folder, case, {"results": results, "state": answered})
        return task_with(CORPUS).score(case, answer, observed).counts

    return counts


@pytest.mark.parametrize(
    ("results", "found", "useful", "size"),
    [
        ([ONE], 1, 20, 20),
        (["a.py"], 1, 20, 40),
        (["file:./a.py", "b.txt"], 1, 20, 50),
        ([TWO], 0, 0, 20),
        ([ONE, ONE, ONE], 1, 20, 60),
        ([ONE, "a.py"], 1, 20, 60),
        ([{"path": "a.py", "symbol": "one"}], 1, 20, 20),
        ([{"path": "a.py", "symbol": "unknown"}], 1, 20, 40),
        ([{"path": "a.py", "lines": [2, 10**15]}], 1, 9, 29),
        ([{"path": "a.py", "text": "def two():\n    1234"}], 0, 0, 20),
        ([{"path": "a.py", "symbol": "one", "text": "x" * 500, "bytes": 1}], 1, 20, 500),
        (["../corpus/a.py"], 0, 0, 14),
    ],
)
def test_bytes_are_counted_in_the_corpus_and_credited_once(grade, results, found, useful, size):
    counts = grade(results, required=[ONE], budget_bytes=40)
    assert counts["required_found"] == counts["top_five"] == counts["ndcg@10"] == found
    assert (counts["useful_bytes"], counts["packet_bytes"]) == (useful, size)
    assert counts["within_budget"] == (size <= 40)


def test_a_part_of_a_file_must_hold_a_ground_truth_line(grade):
    gold = {"critical": ["b.txt"], "ground_truth": [{"path": "b.txt", "line": 2, "contains": "6"}]}
    assert grade([{"path": "b.txt", "lines": [1, 1]}], **gold)["critical_misses"] == 1
    assert grade([{"path": "b.txt", "lines": [2, 2]}], **gold)["critical_misses"] == 0


@pytest.mark.parametrize(
    ("forbidden", "result", "hits"),
    [
        ("file:a.py", TWO, 1),
        (TWO, "a.py", 1),
        (TWO, ONE, 0),
        ("test:a.py", "file:a.py", 1),
        ("file:a.py", "src/..//a.py", 1),
        ("file:a.py", {"path": "a.py", "lines": [90, 99]}, 1),
        (TWO, {"path": "a.py", "lines": [90, 99]}, 0),
    ],
)
def test_forbidding_follows_containment(grade, forbidden, result, hits):
    assert grade([result], required=["b.txt"], forbidden=[forbidden])["forbidden_hits"] == hits


def test_results_past_the_limit_cost_but_do_not_earn(grade):
    counts = grade(["b.txt", ONE, TWO], required=[ONE], forbidden=[TWO], limit=1)
    assert [counts[n] for n in ("required_found", "forbidden_hits", "packet_bytes")] == [0, 1, 50]


def test_the_sixth_result_is_not_in_the_top_five(grade):
    counts = grade([*"vwxyz", ONE], required=[ONE])
    assert (counts["required_found"], counts["top_five"]) == (1, 0)


@pytest.mark.parametrize(
    ("expected", "results", "answered", "right"),
    [
        ("out_of_scope", [], None, 1),
        ("out_of_scope", [], "ready", 0),
        ("out_of_scope", ["b.txt"], "out_of_scope", 0),
        ("needs_widening", [ONE], "needs_widening", 1),
        ("needs_widening", [], "needs_widening", 0),
        ("needs_widening", [ONE], None, 0),
        (None, [ONE], None, 1),
        (None, [], None, 0),
    ],
)
def test_states(grade, expected, results, answered, right):
    required = [] if expected == "out_of_scope" else [ONE]
    assert grade(results, answered, state=expected, required=required)["right_state"] == right


def test_a_failed_trial_passes_nothing():
    case = RetrievalCase(query="q", critical=(ONE,), forbidden=("b.txt",), budget_bytes=9)
    counts = task_with(CORPUS).score(case, None, {}).counts
    assert (counts["critical_misses"], counts["forbidden_hits"]) == (1, 1)
    assert (counts["within_budget"], counts["right_state"], counts["required_found"]) == (0, 0, 0)
    assert "packets" not in counts


def test_the_explanation_names_what_was_missed_and_forbidden(folder):
    case = RetrievalCase(
        query="q", critical=(TWO,), required=(ONE,), forbidden=("b.txt",), budget_bytes=9
    )
    shown = task_with(CORPUS).explain(case, *conduct(folder, case, {"results": ["b.txt", ONE]}))
    assert (shown.hits, shown.missed) == ((f"{ONE} (rank 2)",), (f"{TWO} (critical)",))
    assert shown.invented == ("b.txt (forbidden)", "30 bytes in all, over the budget of 9")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"query": " "}, "query: missing"),
        ({"judgments": {}}, "judgments: empty"),
        ({"judgments": {"a.py": 1}, "required": [ONE]}, "keep one kind"),
        ({"judgments": {"A.py": 1}}, "did you mean 'a.py'"),
        ({"state": "out_of_scope", "required": [ONE]}, "there is gold"),
        ({"state": "needs_widening"}, "no gold"),
        ({"required": ["symbol:a.py"]}, "incomplete"),
        ({"required": [ONE], "forbidden": ["file:a.py"]}, "overlaps"),
        ({"required": [ONE], "forbidden": ["file:a.py"]}, "shares lines"),
        ({"required": ["file:c.py"]}, "has no 'c.py'"),
        ({"required": ["symbol:a.py:three"]}, "no definition of three"),
        ({"ground_truth": [{"path": "a.py", "line": 1, "contains": "two"}]}, "it is on line 3"),
        ({"ground_truth": [{"path": "c", "line": 1, "contains": "x"}]}, "has no 'c'"),
        ({"repository": "x"}, "suite.toml has no 'x'"),
        ({"commit": "a" * 40}, "has no repositories"),
    ],
)
def test_bad_gold_is_refused(folder, fields, message):
    task, case = task_with(CORPUS), parse(RetrievalCase, {"query": "q"} | fields, "case")
    assert message in "\n".join(
        [*task.problems(case), *task.verify({"c": case}, workspace(folder))]
    )


def test_selectors_need_a_corpus():
    assert "need a corpus" in next(
        task_with({}).problems(RetrievalCase(query="q", required=(ONE,)))
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"corpus": {"name": "x", "path": "../x"}}, "a subfolder"),
        ({"corpus": {"name": "x", "path": "."}}, "a subfolder"),
        ({"corpus": {"name": "x", "path": "documents.jsonl"}}, "a subfolder"),
        ({"repositories": {"r": {"url": "https://me:token@example.invalid/r"}}}, "credential"),
        ({"repositories": {"r": {"url": "--help"}}}, "git clone"),
        ({"repositories": {"r": {"url": "u", "commit": "main"}}}, "full commit"),
        (CORPUS | {"repositories": {"r": {"url": "u"}}}, "not both"),
        ({"cutoffs": [0]}, "cutoffs"),
        ({"relevant_grade": 0}, "relevant_grade"),
        ({"headline": ["ndcg10"]}, "did you mean 'ndcg@10'"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        task_with(settings).metrics()


def test_the_pin_covers_each_file_and_refuses_a_link(folder, project):
    project.write("corpus/__pycache__/a.pyc", "litter")
    assert list(task_with(CORPUS).pin(folder)) == ["corpus/a.py", "corpus/b.txt"]
    (folder / "corpus/link").symlink_to(project.write("outside", "x"))
    with pytest.raises(InputError, match="not a plain file"):
        task_with(CORPUS).pin(folder)


@pytest.mark.parametrize(
    ("path", "source", "name", "lines"),
    [
        ("a.py", "class A:\n  @x\n  def f(s):\n    '''\nz'''\ndef f(): 1\n", "A.f", {2, 3, 4, 5}),
        ("a.py", "def f(): 1\nclass A:\n  def f(s): 2\n", "f", {1, 3}),
        ("a.py", "def f():\n  print 'old'\nf()\n", "f", {1, 2}),
        (
            "a.go",
            "func (c *C) Run(\n\ta int,\n) {\n\tx()\n}\n\nfunc RunE() {}\n",
            "Run",
            {1, 2, 3, 4, 5},
        ),
        ("a.rs", "use x::go;\npub(crate) async fn go() {\n    go();\n}\n", "go", {2, 3, 4}),
        ("a.ts", "f();\nexport const f = () => {\n  g();\n};\n", "f", {2, 3, 4}),
        (
            "A.java",
            "class A {\n  public int f(int a) {\n    return f(a);\n  }\n}\n",
            "f",
            {2, 3, 4},
        ),
        ("a.c", "int f(void);\nint f(void)\n{\n  g();\n}\n", "f", {2, 3, 4, 5}),
        ("a.rb", "def go\n  1\nend\ngo\n", "go", {1, 2, 3}),
        ("a.yaml", "- id: a-b\n  area: x\n- id: a-b-c\n", "a-b", {1, 2}),
        ("a.md", "# A\n## B\ntext\n### C\n## D\n", "B", {2, 3, 4}),
        ("a.go", "// calls Run\n", "Run", set()),
    ],
)
def test_symbol_spans(path, source, name, lines):
    assert symbol_lines(path, source.splitlines(keepends=True), name) == lines


def test_the_built_in_suites_gold_earns_full_marks():
    folder = Path(__file__).parents[2] / "cases/harbour"
    paths = [path for path in folder.glob("*.toml") if path.stem != "suite"]
    cases = {path.stem: parse(RetrievalCase, read_toml(path), path.name) for path in paths}
    task = task_with(CORPUS)
    assert list(task.verify(cases, workspace(folder))) == []
    scores = []
    for case in cases.values():
        assert list(task.problems(case)) == []
        raw = {"results": list(case.wanted), "state": case.state}
        scores.append(task.score(case, *conduct(folder, case, raw)).counts)

    def total(weights):
        return sum(counts.get(name, 0) for counts in scores for name in weights)

    shares = {m.name: total(m.numerator) / total(m.denominator) for m in task.metrics() if m.share}
    partial = {name for name, share in shares.items() if share != 1}
    assert all(name.startswith("precision@") or name == "recall@1" for name in partial), partial
    assert total(["critical_misses", "forbidden_hits"]) == 0
