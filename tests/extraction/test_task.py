import pytest
from extraction.extraction_kit import (
    FERRY,
    FERRY_ENTITIES,
    FERRY_LINK,
    TASK,
    answer,
    case,
    entity,
    link,
)

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.tasks.bench import Event, Reply
from redbench.tasks.extraction.model import Answer, ExtractionSettings
from redbench.tasks.extraction.task import Extraction
from redbench.tasks.task import Mark

TYPED = Extraction(
    ExtractionSettings(entity_types=("person", "organization"), relation_types=("leads",))
)
ANNS = [entity("Ann", id="a"), entity("Ann", id="b")]


def test_the_request_has_the_types_and_no_gold():
    gold = case(FERRY_ENTITIES, [FERRY_LINK])
    assert TASK.request(gold) == {"text": FERRY}
    assert TYPED.request(gold) == {
        "text": FERRY,
        "entity_types": ["person", "organization"],
        "relation_types": ["leads"],
    }


def test_a_blank_type_in_the_settings_is_refused():
    with pytest.raises(InputError, match="entity_types: a type is blank"):
        parse(ExtractionSettings, {"entity_types": [" "]}, "suite.toml")


@pytest.mark.parametrize("given", [{}, {"error": "quota"}, {"relations": []}, {"entities": None}])
def test_an_answer_without_entities_is_malformed(given):
    with pytest.raises(InputError, match="entities: "):
        parse(Answer, given, "answer", ignore_unknown=True)


@pytest.mark.parametrize(
    ("gold", "problem"),
    [
        (case(text=" \n"), "text: blank"),
        (case([entity(" ")]), "entities[0].name: blank"),
        (case([entity("Ann", "")]), "entities[0].type: blank"),
        (case([entity("Ann", aliases=[""])]), "entities[0].aliases: one is blank"),
        (case([entity("Ann", "persn")]), "entity_types; add it there, or did you mean 'person'?"),
        (case([entity("Ann"), entity("ANN")]), "entities[1]: 'ANN' repeats entities[0]"),
        (case([entity("Ann", id="a"), entity("Bo", id="a")]), "entities[1].id: entities[0] is"),
        (case([entity("Ilse", spans=[[0, 99]])]), "[0, 99] is no part of the text"),
        (case([entity("Ilse", spans=[[1, 5]])]), "spans[0]: covers 'lse ', not 'Ilse'"),
        (case([entity("Ilse", spans=[[0, 5]])]), "spans[0]: covers 'Ilse ', not 'Ilse'"),
        (case([entity("Ilse", spans=[[0, 4]]), entity("Bo")]), "entities[1].spans: missing"),
        (case(FERRY_ENTITIES[:1], [FERRY_LINK]), "target: 'Korva Ferries' is not an entity"),
        (case(ANNS, [link("Ann", "leads", "b")]), "source: 'Ann' could mean 2 entities"),
        (case(ANNS, [link("a", "likes", "b")]), "'likes' is not in the suite's relation_types"),
        (case(None, [link("", "leads", "b")]), "relations[0].source: blank"),
        (case(FERRY_ENTITIES, [FERRY_LINK] * 2), "relations[1]: repeats relations[0]"),
    ],
)
def test_each_faulty_case_gets_its_one_problem(gold, problem):
    [found] = TYPED.problems(gold)
    assert problem in found


def test_a_name_outranks_anothers_alias_as_a_relations_end():
    entities = [entity("Ilse Brandt", aliases=["Brandt"]), entity("Brandt", "organization")]
    assert not list(TYPED.problems(case(entities, [link("Ilse Brandt", "leads", "Brandt")])))


@pytest.mark.parametrize("name", ["", " ", "a", ".", "Okaf", "Atlantis", "4"])
def test_the_warm_up_is_not_fooled(name):
    request = {"text": "Maria Okafor has a boat. It is 4."}
    assert "no name that occurs" in TASK.warm_up_problem(request, answer([entity(name)]))


def test_the_warm_up_needs_one_real_name():
    [request] = TYPED.warm_ups("昨日、田中さんに会った。", 0)
    assert request["entity_types"] == ["person", "organization"]
    assert TASK.warm_up_problem(request, answer([entity("Atlantis"), entity("田中")])) is None
    assert "found no entity" in TASK.warm_up_problem(request, answer())


def test_an_empty_answer_is_blank_unless_the_gold_vouches_for_it():
    assert TASK.is_blank(case(FERRY_ENTITIES), answer())
    assert TASK.is_blank(case(FERRY_ENTITIES), answer([entity(" ")]))
    assert TASK.is_blank(case(None, [FERRY_LINK]), answer())
    assert TASK.is_blank(case(), answer())
    assert not TASK.is_blank(case([]), answer())
    assert not TASK.is_blank(case(FERRY_ENTITIES), answer([entity("Tove")]))


def test_timings_are_only_what_was_reported():
    events = tuple(Event(at, {"entities": n}) for at, n in ((0.1, 0), (0.2, 3), (0.4, 5)))
    assert TASK.timings(case(), answer(), [Reply(wall_s=0.5, events=events)]) == {
        "chars_per_s": [62],
        "first_entity_s": [0.2],
    }
    assert TASK.timings(case(), answer(), [Reply()]) == {}


def test_findings_are_names_whatever_the_ids():
    given = answer(
        [entity("Ann", id=7), entity("ANN"), entity("")], [link("7", "Lives in", "Oslo")]
    )
    assert TASK.findings(given) == {"": {"ann"}, "relation_": {"ann\tlives_in\toslo"}}


def test_naming_drift_counts_the_shorter_forms():
    assert TASK.naming_drift({"brandt", "ilse", "ilse brandt", "korva ferries"}) == 2
    assert TASK.naming_drift({"ilse brandt", "brandt,ilse"}) == 1
    assert TASK.naming_drift({"ann", "anna", "tom brandt", "ilse brandt"}) == 0


def test_explain_names_and_marks_each_outcome():
    gold = case([entity("Ilse Brandt", aliases=["Brandt"]), FERRY_ENTITIES[1]], [FERRY_LINK])
    given = answer([entity("Brandt"), entity("Ilse Brandt"), entity("runs", "event")])
    shown = TASK.explain(gold, given, {})
    assert shown.hits == ("Ilse Brandt (person)",)
    assert shown.missed == ("Korva Ferries (organization)", "Ilse Brandt -leads-> Korva Ferries")
    assert shown.invented == ("Brandt (person)", "runs (event)")
    assert shown.marks == (Mark(0, 11, "hit"), Mark(12, 16, "invented"), Mark(17, 30, "missed"))


def test_explain_marks_no_span_outside_the_text():
    gold = case([entity("Ilse Brandt", spans=[[0, 11]])])
    shown = TASK.explain(gold, answer([entity("Ilse Brandt", spans=[[-3, 2], [20, 99]])]), {})
    assert shown.marks == (Mark(0, 11, "missed"),)
    assert shown.missed == ('"Ilse Brandt" at 0-11 (person)',)
