import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.tasks.importing import ImportSource, OtherTask
from redbench.tasks.qa.model import Question, case_problems
from redbench.tasks.qa.task import QA

PROVENANCE = ("--suite", "s", "--source", "own", "--licence", "CC0-1.0", "--labelled-by", "model")


@pytest.fixture
def read(tmp_path):
    def read(format, text):
        (path := tmp_path / f"in.{format}").write_text(text, encoding="utf-8", newline="")
        return QA.importers[format](ImportSource(path))

    return read


def test_a_spreadsheet(read):
    imported = read(
        "csv",
        "\ufeffQuiz;;\r\n\r\n"
        "ID;Question;Expected Answer;Aliases;Unanswerable;Category;Entities;Notes\r\n"
        '1;Who runs it?; Ilse Brandt ;"Brandt; Ilse";FALSE;easy;Korva|Ilse Brandt;ok\r\n;;;;;;;\r\n'
        "2;When?;;;Yes;;;\r\n",
    )
    assert imported.cases == [
        {
            "id": "1",
            "question": "Who runs it?",
            "answer": "Ilse Brandt",
            "aliases": ["Brandt", "Ilse"],
            "band": "easy",
            "entities": ["Korva", "Ilse Brandt"],
        },
        {"id": "2", "question": "When?", "unanswerable": True},
    ]
    assert imported.notes == [
        "Read 2 questions: 1 unanswerable, 0 with a context.",
        "Left out 1 row above the header.",
        "Left out 1 column: 'Notes'.",
    ]


@pytest.mark.parametrize(
    ("line", "case"),
    [
        ({"answer": 1969}, {"answer": "1969"}),
        ({"answer": ["a", "b", "a"]}, {"answer": "a", "aliases": ["b"]}),
        ({"answers": {"text": ["a"], "answer_start": [3]}}, {"answer": "a"}),
        ({"answers": [{"text": "a"}], "aliases": "b"}, {"answer": "a", "aliases": ["b"]}),
        ({"answers": [], "is_impossible": True}, {"unanswerable": True}),
        ({"ground_truth": "a", "contexts": ["x", "y"]}, {"answer": "a", "context": "x\n\ny"}),
        ({"answer": "a", "text": "x", "context": None}, {"answer": "a", "context": "x"}),
        (
            {"answer": "a", "entities": [{"name": "E", "type": "t"}]},
            {"answer": "a", "entities": [{"name": "E"}]},
        ),
    ],
)
def test_json_lines(read, line, case):
    imported = read("jsonl", json.dumps({"question": "Q", **line}))
    assert imported.cases == [{"id": "case-00001", "question": "Q", **case}]


@pytest.mark.parametrize(
    ("format", "text", "problem"),
    [
        ("csv", "question,answer\nQ,\n", ":2: answer: missing"),
        ("csv", "question,answer\n,A\n", ":2: question: blank"),
        ("csv", "question,answer\n", "holds no case"),
        ("csv", "question,unanswerable\nQ,maybe\n", ":2: unanswerable: cannot read 'maybe'"),
        ("csv", "question,answer,aliases\nQ,A,['B']\n", ":2: aliases: not valid JSON"),
        ("csv", "id,question,answer\n1,Q,A\n1,R,B\n", ":3: id: '1' is also at"),
        ("jsonl", "[1]", ":1: not a JSON object"),
        ("jsonl", '{"question": "Q", "answer": true}', ":1: answer: expected text"),
        ("jsonl", '{"question": "Q", "answers": []}', ":1: answer: missing"),
    ],
)
def test_faults(read, format, text, problem):
    with pytest.raises(InputError, match=problem) as raised:
        read(format, text)
    assert not isinstance(raised.value, OtherTask)


@pytest.mark.parametrize(("format", "text"), [("csv", "text\nT\n"), ("jsonl", '{"text": "T"}')])
def test_without_questions_it_is_for_another_task(read, format, text):
    with pytest.raises(OtherTask):
        read(format, text)


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@pytest.mark.parametrize("more", [{}, {"entities": ["Ada"]}])
def test_questions_beside_a_text_are_imported_as_questions(project, format, more):
    row = {"text": "Ada left.", "question": "Who left?", "answer": "Ada"}
    as_csv = row | dict.fromkeys(more, "Ada")
    text = (
        json.dumps(row | more)
        if format == "jsonl"
        else f"{','.join(as_csv)}\n{','.join(as_csv.values())}"
    )
    project.write("in", text)
    assert "'text' read as the context" in project.cli("import", format, "in", *PROVENANCE).output
    assert project.read_json("cases/s/cases.jsonl")["context"] == "Ada left."
    project.cli("freeze", "s", "--partition", "development")


KEYS = st.sampled_from(
    [
        *("id", "question", "answer", "Answers", "aliases", "unanswerable"),
        *("context", "text", "band", "entities", "name", "group"),
    ]
)
TEXT = st.text(max_size=5) | st.sampled_from(["yes", "[1]", '["a"]', '[{"name": "a"}]', "a;b"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)


def require_sound(read, format, text):
    cases = []
    with suppress(InputError):
        cases = read(format, text).cases
    for case in cases:
        assert case.pop("id")
        assert not list(case_problems(parse(Question, case, "")))


@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_json_gives_sound_cases_or_an_input_error(read, fields):
    require_sound(read, "jsonl", json.dumps({"question": "Q", "answer": "A"} | fields))


@given(st.dictionaries(KEYS, TEXT, max_size=3), st.text(max_size=4))
def test_any_table_gives_sound_cases_or_an_input_error(read, fields, tail):
    row, out = {"question": "Q", "answer": "A"} | fields, io.StringIO()
    csv.writer(out).writerows([row, row.values()])
    require_sound(read, "csv", out.getvalue())
    require_sound(read, "csv", out.getvalue() + tail)
