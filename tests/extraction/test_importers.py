import json
import re

import pytest
from extraction.extraction_kit import (
    FERRY,
    FERRY_ENTITIES,
    FERRY_LINK,
    TASK,
    entity,
    imported,
    link,
)
from hypothesis import given
from hypothesis import strategies as st

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.tasks.extraction.model import ExtractionCase
from redbench.tasks.importing import OtherTask

FERRY_CASE = {"id": "f", "text": FERRY, "entities": FERRY_ENTITIES, "relations": [FERRY_LINK]}
CONLL = "Ilse B-PER\nBrandt I-PER\nruns O\nKorva B-ORG\n\nRain O\n"
ANN = (
    "T1\tperson 0 11\tIlse Brandt\nT2\torganization 17 30\tKorva Ferries\n"
    "R1\tleads Arg1:T1 Arg2:T2\n"
)
PLACED = [FERRY_ENTITIES[0] | {"spans": [[0, 11]]}, FERRY_ENTITIES[1] | {"spans": [[17, 30]]}]


def mention(name, type, sent_id, *pos):
    return {"name": name, "type": type, "sent_id": sent_id, "pos": list(pos)}


DOCUMENT = {
    "title": "Ann Lée (rower)",
    "sents": [["Ann", "Lee", "left", "York", "."], ["Lee", "joined", "York", "."]],
    "vertexSet": [
        [mention("Lee", "PER", 1, 0, 1), mention("Ann Lee", "PER", 0, 0, 2)],
        [mention("York", "LOC", 0, 3, 4)],
        [mention("York", "ORG", 1, 2, 3)],
    ],
    "labels": [{"h": 0, "t": 2, "r": "P54"}],
}


@pytest.fixture
def read(tmp_path):
    def read(format, content):
        if not isinstance(content, str):
            content = "".join(json.dumps(line) + "\n" for line in content)
        path = tmp_path / ("f.ann" if format == "brat" else "data")
        path.write_bytes(content.encode())
        if format == "brat" and not (tmp_path / "f.txt").exists():
            (tmp_path / "f.txt").write_text(FERRY)
        return imported(format, path)

    return read


def cases_of(result):
    return {one.pop("id"): parse(ExtractionCase, one, "case") for one in result.cases}


def test_jsonl_keeps_native_cases_and_says_what_it_left_out(read):
    result = read("jsonl", [FERRY_CASE | {"url": "x"}, {"text": "Rain."}])
    assert result.cases == [FERRY_CASE, {"id": "case-00002", "text": "Rain."}]
    assert result.settings == {
        "entity_types": ["organization", "person"],
        "relation_types": ["leads"],
    }
    assert result.notes[:2] == [
        "Read 2 cases, 2 entities, 0 mentions and 1 relation.",
        "Entities are ungraded in 1 case.",
    ]
    assert result.notes[-1].startswith("Values of the field 'url' left out: 1 (first at ")


def test_jsonl_reads_a_labelling_tools_export(read):
    line = {
        "ID": "f",
        "text": FERRY,
        "entities": [
            {"id": 5, "label": "person", "start_offset": 0, "end_offset": 12},
            {"id": 6, "label": "organization", "start_offset": 17, "end_offset": 30},
        ],
        "relations": [{"from_id": 5, "to_id": 6, "type": "leads"}] * 2,
    }
    result = read("jsonl", [line])
    assert result.cases == [FERRY_CASE | {"entities": PLACED}]
    assert "Spans trimmed of outer spaces: 1" in result.notes[1]
    assert "Repeated relations kept once: 1" in result.notes[2]


def test_a_span_that_cuts_a_word_is_pointed_out(read):
    notes = read("jsonl", [{"text": FERRY, "entities": [[1, 11, "person"]]}]).notes
    assert notes[-1].startswith("Spans that cut a word, kept as given: 1")


def test_unsafe_ids_are_respelt_and_stored_answers_still_find_them(read, tmp_path):
    ids = ["../up", "Doc", "doc", "-x", "文書 1"]
    cases = cases_of(read("jsonl", [{"id": one, "text": one} for one in ids]))
    assert [re.sub("[0-9a-f]{8}$", "*", one) for one in cases] == [
        "up-*",
        "Doc",
        "doc-*",
        "x-*",
        "文書 1",
    ]
    path = tmp_path / "answers.jsonl"
    path.write_text("".join(json.dumps({"id": one, "echo": one}) + "\n" for one in ids))
    answers = TASK.read_answers(path, "jsonl", cases)
    assert [answers[one]["echo"] for one in cases] == ids


LISTED = "Ilse Brandt (person); Korva Ferries: organization"
AS_JSON = json.dumps(FERRY_ENTITIES).replace('"', '""')
ARROWS = "Ilse Brandt -> leads -> Korva Ferries"


@pytest.mark.parametrize(
    "content",
    [
        f"id,text,entities,relations\nf,{FERRY},{LISTED},{ARROWS}\n",
        f"\ufeffGold, v2\r\n\r\n ID ;Text;Entities;Relations;\r\n"
        f';;;\r\nf;{FERRY};"{LISTED}";{ARROWS};',
        f'id\ttext\tentities\trelations\nf\t{FERRY}\t"{AS_JSON}"\t{ARROWS}\n',
        f"id,text,entity,Entity Type,source,relation,target\nf,{FERRY},Ilse Brandt,person\n"
        ",,Korva Ferries,organization,Ilse Brandt,leads,Korva Ferries\n",
    ],
)
def test_csv_layouts_give_the_same_case(read, content):
    assert read("csv", content).cases == [FERRY_CASE]


def test_csv_says_how_it_read_empty_cells_and_what_it_left_out(read):
    result = read("csv", 'Title\ntext,entities,checked\n"Rain,\n""heavy"".",,yes\n')
    assert result.cases == [{"id": "case-00001", "text": 'Rain,\n"heavy".', "entities": []}]
    assert "Left out 1 row above the header." in result.notes
    assert "Left out 1 column: 'checked'." in result.notes
    assert "read as having no entities to find: 1" in result.notes[-1]


def test_csv_rows_of_one_text_are_one_case(read):
    rows = f"text,start,end,label\n{FERRY},0,11,person\nRain.,,,\n{FERRY},17.0,30,organization\n"
    assert [one["entities"] for one in read("csv", rows).cases] == [PLACED, []]


@pytest.mark.parametrize(
    ("format", "content"),
    [
        ("csv", "question,answer\nWho?,Ann\n"),
        ("csv", "question,text,answer\nWho?,Ann rows.,Ann\n"),
        ("jsonl", [{"question": "Who?", "answer": "Ann"}]),
        ("jsonl", [{"question": "Who?", "text": "Ann rows."}]),
    ],
)
def test_another_tasks_file_is_passed_on(read, format, content):
    with pytest.raises(OtherTask):
        read(format, content)


@pytest.mark.parametrize(
    "content",
    [
        CONLL,
        "\ufeff" + CONLL.replace(" ", "\t").replace("\n", "\r\n"),
        "-DOCSTART- -X- O\n\nIlse B-NP I-PER\nBrandt I-NP I-PER\nruns B-VP O\nKorva B-NP I-ORG\n"
        " \n\nRain B-NP O",
        "# id = 1\n1 Ilse B-PER -\n2 Brandt L-PER -\n3 runs O -\n4 Korva U-ORG -\n\n1 Rain O -",
    ],
)
def test_conll_dialects_give_the_same_cases(read, content):
    entities = [
        entity("Ilse Brandt", "PER", spans=[[0, 11]]),
        entity("Korva", "ORG", spans=[[17, 22]]),
    ]
    assert read("conll", content).cases == [
        {"id": "s00001", "text": "Ilse Brandt runs Korva", "entities": entities},
        {"id": "s00002", "text": "Rain", "entities": []},
    ]


def test_conll_groups_by_document_and_keeps_hashtags(read):
    cases = read("conll", "-DOCSTART- O\n\n# O\n\n#a B-X\n\n-DOCSTART- O\n\nb O\n").cases
    assert [(one["text"], one["group"][-1]) for one in cases] == [
        ("#", "1"),
        ("#a", "1"),
        ("b", "2"),
    ]


def test_conll_answers_follow_the_words_and_else_the_position(read, tmp_path):
    cases, path = cases_of(read("conll", CONLL)), tmp_path / "answers"
    path.write_text("Rain B-X\n")
    assert TASK.read_answers(path, "conll", cases) == {
        "s00002": {"entities": [entity("Rain", "X", spans=[[0, 4]])]}
    }
    path.write_text("I O\nB B-PER\nr O\nK O\n")
    assert TASK.read_answers(path, "conll", cases) == {
        "s00001": {"entities": [entity("Brandt", "PER", spans=[[5, 11]])]}
    }
    path.write_text("Ilse O\n")
    with pytest.raises(InputError, match="1 tokens, but case s00001 has 4"):
        TASK.read_answers(path, "conll", cases)


def test_brat_reads_relations_and_counts_what_it_cannot_use(read):
    result = read("brat", ANN + "A1\tNegated T1\n#1\tAnnotatorNotes T1\tsure\n")
    assert result.cases == [FERRY_CASE | {"entities": PLACED}]
    assert [note.split(" (")[0] for note in result.notes[1:]] == [
        "Attributes left out: 1",
        "Notes left out: 1",
    ]


@pytest.mark.parametrize("offsets", ["4 7", "5 8"])
def test_brat_offsets_may_count_carriage_returns_or_not(read, tmp_path, offsets):
    (tmp_path / "f.txt").write_bytes("Hé.\r\nAnn\r\n".encode())
    assert read("brat", f"T1\tPER {offsets}\tAnn\r\n").cases == [
        {"id": "f", "text": "Hé.\nAnn\n", "entities": [entity("Ann", "PER", spans=[[4, 7]])]}
    ]


def test_brat_folders_pieces_and_unlabelled_texts(read, tmp_path):
    read("brat", "T1\tX 0 4;12 16\tIlse runs\n")
    (tmp_path / "g.txt").write_text("Rain.")
    pieces, unlabelled = imported("brat", tmp_path).cases
    assert pieces["entities"] == [
        entity("Ilse runs", "X", aliases=["Ilse Brandt runs"], spans=[[0, 16]])
    ]
    assert unlabelled == {"id": "g", "text": "Rain."}


def test_docred_gives_aliases_ids_for_namesakes_and_relation_names(read, tmp_path):
    assert "no rel_info.json" in read("docred", [[DOCUMENT]]).notes[-1]
    (tmp_path / "rel_info.json").write_text('{"P54": "member of"}')
    first, second = read("docred", [[DOCUMENT, DOCUMENT]]).cases
    assert second["id"] == "ann-lee-rower_2"
    assert first == {
        "id": "ann-lee-rower",
        "text": "Ann Lee left York . Lee joined York .",
        "entities": [
            entity("Ann Lee", "PER", aliases=["Lee"], spans=[[0, 7], [20, 23]]),
            entity("York", "LOC", id="#2", spans=[[13, 17]]),
            entity("York", "ORG", id="#3", spans=[[31, 35]]),
        ],
        "relations": [link("Ann Lee", "member of", "#3")],
    }


SENTENCE = {"id": "t", "sent": FERRY, "triples": [{"sub": "Ilse", "rel": "is in", "obj": "A_B"}]}


def test_text2kg_grades_relations_and_the_last_response_counts(read, tmp_path):
    result = read("text2kg", [SENTENCE])
    assert result.cases == [{"id": "t", "text": FERRY, "relations": [link("Ilse", "is in", "A B")]}]
    path = tmp_path / "responses"
    path.write_text('{"id": "t", "triples": []}\n{"id": "t", "triples": [["A_B", "is_in", " C"]]}')
    answers = TASK.read_answers(path, "text2kg", cases_of(result))
    assert answers["t"]["relations"] == [link("A B", "is_in", "C")]


@pytest.mark.parametrize(
    ("format", "content", "problem"),
    [
        ("jsonl", "", "holds no case"),
        ("jsonl", [[FERRY_CASE]], "data:1: not a JSON object"),
        ("jsonl", [FERRY_CASE, FERRY_CASE], "data:2: id: 'f' is also at"),
        ("jsonl", [FERRY_CASE, {"id": "g"}], "data:2: text: missing"),
        ("jsonl", [{"text": "a", "id": 1.5}], "id: expected text or a whole number"),
        ("jsonl", [{"sentence": "a", "content": "b"}], "a second field gives the text"),
        ("jsonl", [{"text": "a", "entities": [{"start": 0}]}], "give start and end as whole"),
        ("jsonl", [FERRY_CASE | {"entities": []}], "'Ilse Brandt' is not an entity"),
        ("csv", "text\nRain, then sun\n", "data:2: 2 cells under 1 heading; quote"),
        ("csv", 'id,text\na,b\nc,"open\nd,e\n', "data:3: not valid CSV"),
        ("csv", "text,Sentence\na,b\n", "'text' and 'Sentence' both give the text"),
        ("csv", "id,text\na,b\na,c\n", "data:3: text: differs from an earlier row"),
        ("csv", "id,text\na,b\nA.,b\n", "data:3: id: 'A.' has the text of 'a'"),
        ("csv", "id,text\na,\n", "data:2: text: blank"),
        ("csv", "text,entities\na,Ann\n", "cannot read 'Ann'"),
        ("csv", 'text,entities\na,"Ann (x), Bo (y)"\n', "cannot read"),
        ("csv", "text,entities\na,['Ann']\n", "entities: not valid JSON"),
        ("conll", "Ann\n", "data:1: one column"),
        ("conll", "a O\nb c O\n", "data:2: 3 columns, but line 1 has 2"),
        ("conll", "a B-NP O\nb B-NP O\nc B-NP PER\n", "data:3: 'PER' is not a tag"),
        ("brat", "T1\tPER 1 5\tIlse\n", "f.ann:1: the offsets cover 'lse '"),
        ("brat", ANN + ANN, "f.ann:4: T1 is used twice"),
        ("brat", "R1\tleads Arg1:T1 Arg2:T2\n", "no mention is T1"),
        ("brat", "Ilse,person\n", "not a brat annotation"),
        ("docred", [DOCUMENT], "not a JSON list"),
        ("docred", [[DOCUMENT | {"labels": [{"h": -1, "t": 0, "r": "P1"}]}]], "h or t is no"),
        ("docred", [[DOCUMENT | {"sents": [["a"]]}]], "there is no sentence 1"),
        ("docred", [[DOCUMENT | {"sents": [["a"], ["b"]]}]], "[0, 2] is no part of the sentence"),
        ("docred", [[DOCUMENT | {"vertexSet": [[]]}]], "has no mention"),
        ("text2kg", [{"id": "t", "triples": []}], "data:1: sent: missing"),
    ],
)
def test_bad_input_is_refused_with_its_place(read, format, content, problem):
    with pytest.raises(InputError) as refusal:
        read(format, content)
    assert problem in str(refusal.value)


def test_brat_needs_annotations(tmp_path):
    with pytest.raises(InputError, match=r"holds no \.ann file"):
        imported("brat", tmp_path)
    with pytest.raises(InputError, match="not a folder or an"):
        imported("brat", tmp_path / "absent")


SAMPLES = {
    "jsonl": json.dumps(FERRY_CASE | {"entities": PLACED})
    + '\n{"text": "Bo", "spans": [[0, 2, "x"]]}',
    "csv": f'id,text,entities,relations\nf,{FERRY},"{AS_JSON}",{ARROWS}\ng,Bo,Bo (x),\n',
    "conll": CONLL,
    "brat": ANN,
    "docred": json.dumps([DOCUMENT]),
    "text2kg": json.dumps(SENTENCE),
}
scraps = st.sampled_from([*'"\n\r\t ,;[]{}#-019\0\xa0\x1c', "", "null", "B-"]) | st.text(max_size=2)
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), scraps), min_size=1, max_size=3)


def assert_refused_or_sound(read, format, content):
    try:
        result = read(format, content)
    except InputError as error:
        assert all("data" in problem or "f." in problem for problem in error.problems)
        return
    cases = cases_of(result)
    assert len({one.casefold() for one in cases}) == len(result.cases)
    assert [problem for one in cases.values() for problem in TASK.problems(one)] == []


@pytest.mark.parametrize("format", SAMPLES)
@given(edits)
def test_a_damaged_file_is_refused_or_gives_sound_cases(read, format, edits):
    content = SAMPLES[format]
    for share, length, scrap in edits:
        at = int(share * len(content))
        content = content[:at] + scrap + content[at + length :]
    assert_refused_or_sound(read, format, content)


def replaced(value, path, new):
    if not path or not value or not isinstance(value, list | dict):
        return new
    key = (list(value) if isinstance(value, dict) else range(len(value)))[path[0] % len(value)]
    copy = value.copy()
    copy[key] = replaced(value[key], path[1:], new)
    return copy


@pytest.mark.parametrize(
    ("format", "sample"),
    [("jsonl", FERRY_CASE | {"entities": PLACED}), ("docred", [DOCUMENT]), ("text2kg", SENTENCE)],
)
@given(
    st.lists(st.integers(0, 11), max_size=6),
    st.sampled_from([None, True, -1, 99, 1.5, "", " ", "a", [], [[]], {}, [1, 2, 3], {"start": 1}]),
)
def test_any_value_anywhere_is_refused_or_gives_sound_cases(read, format, sample, path, new):
    assert_refused_or_sound(read, format, [replaced(sample, path, new)])


@given(
    st.lists(
        st.tuples(st.text("abé#", min_size=1), st.sampled_from(["O", "B-x", "I-x", "I-y"])),
        min_size=1,
    )
)
def test_conll_spans_cover_exactly_the_tagged_tokens(read, rows):
    [one] = read("conll", "".join(f"{token} {tag}\n" for token, tag in rows)).cases
    spans = sorted(span for entity in one["entities"] for span in entity["spans"])
    covered = " ".join(one["text"][start:end] for start, end in spans)
    assert covered.split() == [token for token, tag in rows if tag != "O"]


def test_offsets_as_pandas_and_spreadsheets_write_them(read):
    placed = [{"name": "Ivo", "type": "person", "spans": [[0, 3]]}]
    line = {"text": "Ivo left.", "entities": [{"type": "person", "start": 0.0, "end": 3.0}]}
    assert read("jsonl", [line]).cases[0]["entities"] == placed
    sheet = "text,type,start,end\nIvo left.,person,0,\uff13\n"
    assert read("csv", sheet).cases[0]["entities"] == placed
    with pytest.raises(InputError, match="data:3: start: '#N/A' is no offset"):
        read("csv", sheet + ",person,#N/A,3\n")


def test_brat_with_decomposed_accents_and_old_line_ends(read, tmp_path):
    (tmp_path / "f.txt").write_bytes("Hi.\rZoë left.".encode())
    (case,) = read("brat", "T1\tperson 4 7\tZoe\u0308\n").cases
    assert (case["text"], case["entities"][0]["spans"]) == ("Hi.\nZoë left.", [[4, 7]])
