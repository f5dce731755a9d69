import copy
import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.tasks.importing import ImportSource
from redbench.tasks.retrieval.model import RetrievalCase, RetrievalSettings
from redbench.tasks.retrieval.task import Retrieval
from redbench.tasks.retrieval.trec import read_judgments
from redbench.tasks.retrieval.trec_run import read_run

COMMIT = "ab" * 20
SAMPLE = {
    "id": "s1",
    "task_type": "comment2context",
    "repo": "port/office",
    "base_commit": COMMIT,
    "query": {"path": "dues.py", "comment": "Is this tested?", "line": 3},
    "gold": {"given_files": ["dues.py"], "must_context_files": [{"path": "test_dues.py"}]},
    "metadata": {"hint": "test_dues.py"},
}
CORVINT = {
    "repository": "port/office",
    "commit": COMMIT,
    "cases": [
        {
            "id": "rebate",
            "mode": "feature",
            "feature_id": "shore-power",
            "budget_bytes": 900,
            "ground_truth": [{"path": "list.yaml", "line": 4, "contains": "id: shore-power"}],
            "expected": {
                "must_include": ["feature:shore-power", "path:a.py", "reverse-import:a.py"],
                "relevant": ["symbol:b.py:f", "scenario:unplaced"],
                "must_exclude": ["decision:old.md"],
            },
        },
        {"id": "none", "mode": "query", "text": "payroll", "expected": {"state": "OUT_OF_SCOPE"}},
        {"id": "lost", "mode": "impact", "paths": ["a"], "expected": {"critical": ["feature:x"]}},
    ],
}


def imported(format, path, qrels=None):
    return Retrieval.importers[format](ImportSource(Path(path), qrels and Path(qrels)))


@pytest.fixture
def beir(project):
    query = {"_id": "q1", "text": "tides", "metadata": {"evidence": "d1"}}
    project.write("sea/queries.jsonl", json.dumps(query) + '\n{"_id": 2, "text": "fog"}\n')
    project.write("sea/qrels/test.tsv", "query-id\tcorpus-id\tscore\nq1\td1\t1\n")
    project.write("sea/qrels/dev.tsv", "query-id\tcorpus-id\tscore\n2\tnot here\t2\n")
    documents = b'{"_id": "d1", "title": null, "text": "High tides"}\n'
    (project.root / "sea/corpus.jsonl.gz").write_bytes(gzip.compress(documents))
    return "sea"


def test_beir_takes_the_test_split_and_no_metadata(beir):
    result = imported("beir", beir)
    assert result.cases == [{"id": "q1", "query": "tides", "judgments": {"d1": 1}}]
    assert result.settings == {"corpus": {"name": "sea", "path": "corpus/documents.jsonl"}}
    document = json.loads(result.files["corpus/documents.jsonl"])
    assert document == {"id": "d1", "title": "", "text": "High tides"}
    assert "left out 1 query without judgments" in result.notes


@pytest.mark.parametrize("qrels", ["dev", "dev.tsv", "qrels/dev.tsv", "sea/qrels/dev.tsv"])
def test_qrels_picks_the_split(beir, qrels):
    result = imported("beir", beir, qrels)
    assert result.cases == [{"id": "2", "query": "fog", "judgments": {"not here": 2}}]
    assert result.settings["corpus"]["partial"] is True


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("queries.jsonl", '{"_id": "other", "text": "x"}', "no text for 1 of the judged"),
        ("corpus.jsonl", '{"_id": "a", "text": ""}\n' * 2, r"corpus.jsonl:2: id: 'a' is used"),
        ("corpus.jsonl", '{"_id": "a"}', "text: expected text"),
        ("corpus.jsonl", '{"text": "a"}', "id: missing"),
        ("corpus.jsonl", "[]", "expected an object"),
        ("corpus.jsonl", "", "empty"),
        ("qrels/test.tsv", "q\tdoc\tscore\tvotes\nq1\td1\t1\t3\n", "test.tsv:1: grade"),
        ("qrels/test.tsv", "qid,docno,rel\nq1,,1\n", "test.tsv:2: a query or document is blank"),
        ("qrels/test.tsv", "q1\t\t1\n", "found 2 columns"),
        ("qrels/test.tsv", "q1\td1\t0.5\n", "test.tsv:1: grade"),
        ("qrels/test.tsv", "q1 0 d1 1\nq1 d2 1\n", "test.tsv:2: found 3 columns"),
        ("qrels/test.tsv", "q1 0 d1 1\nq1 0 d1 2\n", "another grade"),
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\n", "no judgments"),
    ],
)
def test_a_broken_beir_folder_is_refused(beir, project, file, text, message):
    project.write(f"sea/{file}", text)
    with pytest.raises(InputError, match=message):
        imported("beir", beir)


def test_only_beir_and_trec_take_qrels(beir, project):
    options = ("--qrels", "dev", "--suite", "s", "--source", "a", "--licence", "b")
    refused = project.cli("import", "arb", beir, *options, "--labelled-by", "c", exit=2)
    assert "--qrels is for the beir and trec formats" in refused.stderr
    project.cli("import", "beir", beir, *options, "--labelled-by", "c")
    assert project.read_json("cases/s/cases.jsonl")["query"] == "fog"


def test_a_wrong_folder_or_split_is_refused(beir):
    with pytest.raises(InputError, match="pick one of dev, test"):
        imported("beir", beir, "train")
    with pytest.raises(InputError, match=r"no queries\.jsonl"):
        imported("beir", ".")


@pytest.mark.parametrize(
    "topics",
    [
        "51\tHarbour dues\n",
        '"51"\t"Harbour dues"\t\n',
        '{"id": 51, "text": "Harbour dues"}\n',
        "<top>\n<num> Number: 051\n<title> Topic: Harbour\n dues\n<desc> Description:\nx\n</top>",
    ],
)
def test_trec_topics(project, topics):
    path = project.write("topics.jsonl" if topics[0] == "{" else "topics", topics)
    result = imported("trec", path, project.write("qrels", "# note\n51 0 a#1 2\n"))
    assert result.cases == [{"id": "51", "query": "Harbour dues", "judgments": {"a#1": 2}}]


@pytest.mark.parametrize(
    ("topics", "message"),
    [
        ("51\tdues\ta#1\n", "topics:1: found 3 columns"),
        ("51\tdues\n51\tfog\n", "two texts"),
        ("<top><num>51</top>", "lacks its <num> or <title>"),
    ],
)
def test_broken_topics_are_refused(project, topics, message):
    with pytest.raises(InputError, match=message):
        imported("trec", project.write("topics", topics), project.write("qrels", "51 0 a 1\n"))


@pytest.mark.parametrize(
    "text",
    [
        "q\t0\tfog horn\t2\n",
        "corpus-id\tquery-id\tscore\nfog horn\tq\t2\n",
        "Judged in May\n\nScore;Query ID;Doc ID;Remarks\n2;q;fog horn;seen\n;;;\n",
        'query_id,doc_id,relevance,iteration\n# a note\n"q","fog horn",2.0,0\n',
    ],
)
def test_judgments_as_a_spreadsheet_saves_them(project, text):
    assert read_judgments(project.write("qrels", text), []) == {"q": {"fog horn": 2}}


def test_ids_with_spaces_in_a_run_with_tabs(project):
    run = project.write("run", "q\tQ0\tpier 9\t1\t0.5\tx\nq\tQ0\tfog horn\t2\t0.25\tmy run\n")
    assert read_run(run, {"q": None}) == {"q": {"results": ["pier 9", "fog horn"]}}


scored = st.dictionaries(st.tuples(st.sampled_from("qr"), st.integers(0, 12)), st.integers(-1, 2))


@given(scored.filter(bool), st.booleans())
def test_a_run_is_ranked_by_score_then_id_in_any_order_of_lines(tmp_path, scores, in_order):
    rows = [(topic, "Q0", str(name), 1, score, "x") for (topic, name), score in scores.items()]
    if in_order:
        rows.sort(key=lambda row: (row[0], -row[4]))
    run = read_run(lay_out(tmp_path / "run", rows, ("", " ", "\n")), dict.fromkeys("qr"))
    ranked = sorted(rows, key=lambda row: (row[4], row[2]), reverse=True)
    assert run == {topic: {"results": [r[2] for r in ranked if r[0] == topic]} for topic in "qr"}


ids = st.text("ab1é-", min_size=1, max_size=3)
layouts = st.tuples(
    st.sampled_from(["", "\ufeff", "# a b c d 1 e\n", "\n"]),
    st.sampled_from([" ", "\t", "  "]),
    st.sampled_from(["\n", "\r\n", " \n", "\n\n"]),
)


def lay_out(path, rows, layout):
    start, gap, end = layout
    path.write_bytes((start + end.join(gap.join(map(str, row)) for row in rows)).encode())
    return path


@given(st.dictionaries(ids, st.integers(-2, 9), min_size=1), layouts)
def test_layout_changes_no_judgment_or_ranking(tmp_path, grades, layout):
    qrels = lay_out(tmp_path / "qrels", [("q", 0, *pair) for pair in grades.items()], layout)
    assert read_judgments(qrels, []) == {"q": grades}
    rows = [(t, "Q0", name, 1, score, "x") for name, score in grades.items() for t in ("q", "r")]
    order = sorted(grades, key=lambda name: (grades[name], name), reverse=True)
    run = read_run(lay_out(tmp_path / "run", rows, layout), {"q": None, "absent": None})
    assert run == {"q": {"results": order}, "absent": {"results": []}, "r": {"results": []}}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("q Q0 a 1 2\nq Q0 b 1 2 3 x\n", "run:9001: found 5 columns"),
        ("q Q0 two words 1 2 x\n", "run:9001: the fourth column is no rank"),
        ("q Q0 a 1 2 x\nother Q0 a 1 2 x\nq Q0 a 2 1 x\n", "lists 'a' twice"),
        ("q Q0 a 1 nan x\n", "run:9001: score"),
        ("q Q0 a 1 1,5 x\n", "run:9001: score"),
        ("q Q0 a 1 2 x\nq Q0 a 2 1 x\n", "lists 'a' twice"),
        ("", "none of its topics"),
    ],
)
def test_a_broken_run_is_refused(project, lines, message):
    with pytest.raises(InputError, match=message):
        read_run(project.write("run", "other Q0 a 1 2 x\n" * 9000 + lines), {"q": None})


def test_arb_gives_the_subject_no_gold_or_metadata(project):
    absent = SAMPLE | {"id": "s2", "gold": {"files": [], "no_gold": True}}
    project.write("samples.jsonl", f"{json.dumps(SAMPLE)}\n{json.dumps(absent)}\n")
    result = imported("arb", ".")
    first, second = result.cases
    assert (first.pop("id"), first["judgments"]) == ("s1", {"test_dues.py": 1})
    assert (second["state"], "judgments" in second) == ("out_of_scope", False)
    task = Retrieval(parse(RetrievalSettings, result.settings, "settings"))
    assert task.request(parse(RetrievalCase, first, "case")) == {
        "query": "Is this tested?\ndues.py",
        "fields": SAMPLE["query"],
        "given": ["dues.py"],
        "limit": 1000,
        "repository": "port/office",
    }


@pytest.mark.parametrize(
    ("samples", "message"),
    [([SAMPLE] * 2, "used twice"), ([SAMPLE | {"gold": {}}], "names no file"), ([], "no samples")],
)
def test_broken_arb_samples_are_refused(project, samples, message):
    with pytest.raises(InputError, match=message):
        imported("arb", project.write("s.jsonl", "\n".join(map(json.dumps, samples))))


def test_corvint_selectors_are_translated_and_losses_are_told(project):
    project.write("bench/cases/office.json", json.dumps(CORVINT))
    entry = {"id": "office", "url": "u", "commit": COMMIT, "cases": "bench/cases/office.json"}
    private = entry | {"id": "private", "cases": "elsewhere.json"}
    project.write("bench/manifest.json", json.dumps({"repositories": [entry, private]}))
    result = imported("corvint", "bench/manifest.json")
    assert result.cases == imported("corvint", "bench/cases/office.json").cases
    rebate, none = result.cases
    assert rebate["required"] == ["symbol:list.yaml:shore-power", "file:a.py"]
    assert (rebate["relevant"], rebate["forbidden"]) == (["symbol:b.py:f"], ["file:old.md"])
    assert (rebate["query"], none["state"]) == ("shore-power", "out_of_scope")
    assert result.settings == {"repositories": {"office": {"url": "u", "commit": COMMIT}}}
    for lost in ("scenario:unplaced", "the case lost", "the repository private"):
        assert lost in "\n".join(result.notes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"repository": None}, "import its manifest"),
        ({"cases": CORVINT["cases"] * 2}, "used twice"),
        ({"cases": []}, "no cases"),
        ({"cases": [{"id": "a", "mode": "query", "expected": {"critical": ["x"]}}]}, "no Corvint"),
    ],
)
def test_broken_corvint_cases_are_refused(project, change, message):
    with pytest.raises(InputError, match=message):
        imported("corvint", project.write("c.json", json.dumps(CORVINT | change)))


junk = st.sampled_from([None, True, 0, -1, 1.5, "", "x", "a:b", [], [[]], [1], {}, {"path": 1}])


@pytest.mark.parametrize(("format", "document"), [("arb", SAMPLE), ("corvint", CORVINT)])
@given(data=st.data())
def test_a_damaged_field_gives_a_clear_error_or_valid_cases(tmp_path, format, document, data):
    holder = document = copy.deepcopy(document)
    while True:
        key = data.draw(st.sampled_from(range(len(holder)) if type(holder) is list else [*holder]))
        if not isinstance(holder[key], list | dict) or not data.draw(st.integers(0, 4)):
            break
        holder = holder[key]
    holder[key] = data.draw(junk)
    (tmp_path / "input.json").write_text(json.dumps(document))
    assert_clear_or_valid(format, tmp_path / "input.json")


@given(st.lists(st.sampled_from(["q", "1", "-", "#", " ", "\t", "\n", "\0", "é", "<top>", "1e9"])))
def test_noise_gives_a_clear_error_or_valid_cases(tmp_path, pieces):
    noise, qrels = tmp_path / "input.txt", tmp_path / "qrels"
    noise.write_text("".join(pieces), encoding="utf-8")
    qrels.write_text("q 0 a 1\n")
    for format in Retrieval.importers:
        assert_clear_or_valid(format, noise)
    assert_clear_or_valid("trec", noise, qrels)


cells = st.sampled_from(["q", "Q0", "1", "-.5", "nan", "", '"', "a b", "qid", "docno", "rel", "\0"])
tables = st.builds(
    lambda rows, gap: "\n".join(map(gap.join, rows)),
    st.lists(st.lists(cells, min_size=2, max_size=7), max_size=4),
    st.sampled_from(" \t,"),
)
fields = st.sampled_from(["id", "_id", "text", "title", "results", "sample_id", "top_files"])
objects = st.lists(st.dictionaries(fields, junk | st.just("q")) | junk, max_size=3)
contents = tables | objects.map(lambda lines: "\n".join(map(json.dumps, lines)))


@pytest.mark.parametrize("file", ["corpus.jsonl", "queries.jsonl", "qrels/test.tsv"])
@given(contents)
def test_any_file_in_a_beir_folder_gives_a_clear_error_or_valid_cases(beir, project, file, text):
    project.write(f"sea/{file}", text)
    assert_clear_or_valid("beir", Path(beir))


@pytest.mark.parametrize("format", ["trec", "arb", "jsonl"])
@given(contents)
def test_any_stored_answers_give_a_clear_error_or_answers(project, format, text):
    path = project.write("stored", text)
    try:
        answers = Retrieval(RetrievalSettings()).read_answers(path, format, {"q": None})
    except InputError as error:
        assert path.name in str(error)
    else:
        assert all(isinstance(answer, dict) for answer in answers.values())


def assert_clear_or_valid(format, path, qrels=None):
    try:
        result = imported(format, path, qrels)
    except InputError as error:
        assert path.name in str(error)
    else:
        parse(RetrievalSettings, result.settings, "settings")
        assert [parse(RetrievalCase, c, "case", ignore_unknown=True) for c in result.cases]
