import pytest
from extraction.extraction_kit import FERRY_ENTITIES, FERRY_LINK, TASK, answer, case, entity, link
from hypothesis import given
from hypothesis import strategies as st

NAMES = [f"Name{at}" for at in range(14)]
TEXT = case(text=", ".join(NAMES))


def grade(entities, relations):
    return TASK.structure(TEXT, answer(entities, relations))["grade"]


def test_a_worked_example():
    entities = [*FERRY_ENTITIES, entity("ilse brandt"), entity("Atlantis"), entity("Korva")]
    mirror = link("Korva Ferries", "leads", "Ilse Brandt")
    given = answer(entities, [FERRY_LINK, mirror, link("Korva", "owns", "Nobody")])
    # Two connected entities, an unconnected one at a half, and one relation: 3.5 of 8 items.
    assert TASK.structure(case(), given) == pytest.approx(
        {
            "grade": 43.75,
            "grounded": 75,
            "distinct": 600 / 7,
            "attached": 200 / 3,
            "unmirrored": 50,
            "connected": 200 / 3,
            "balanced": 100,
        }
    )


def test_an_empty_answer_has_no_grade_and_part_of_a_word_is_not_grounded():
    assert TASK.structure(TEXT, answer()) is None
    assert grade([entity("Name"), entity(","), entity("")], []) == 0


@st.composite
def sound_graphs(draw):
    """A ring of names from the text, with or without descriptions."""
    names = draw(st.permutations(NAMES[:-1]))[: draw(st.integers(9, 13))]
    described = {"description": "A person."} if draw(st.booleans()) else {}
    links = [link(name, "knows", names[at - 1]) for at, name in enumerate(names)]
    return [entity(name, **described) for name in names], links


DEFECTS = {
    "absent name": lambda e, r: ([*e, entity("Atlantis")], r),
    "duplicate": lambda e, r: ([*e, {**e[0], "name": e[0]["name"].upper()}], r),
    "repeated relation": lambda e, r: (e, [*r, r[0]]),
    "dangling end": lambda e, r: (e, [*r, link(e[0]["name"], "knows", "Nobody")]),
    "mirror": lambda e, r: (e, [*r, link(r[0]["target"], "knows", r[0]["source"])]),
    "loop": lambda e, r: (e, [*r, link(e[0]["name"], "knows", e[0]["name"])]),
    "isolated": lambda e, r: ([*e, {**e[0], "name": NAMES[-1]}], r),
    "hub": lambda e, r: (e, [*r, *(link(e[0]["name"], "met", x["name"]) for x in e[1:9])]),
    "blank description": lambda e, r: ([e[0], {**e[1], "description": " "}, *e[2:]], r),
}


@given(sound_graphs(), st.permutations(list(DEFECTS)))
def test_each_defect_lowers_the_grade_of_a_sound_graph(graph, order):
    assert grade(*graph) == 100
    for name in order:
        assert grade(*DEFECTS[name](*graph)) < 100, name


@given(sound_graphs(), st.permutations([name for name in DEFECTS if name != "hub"]))
def test_each_further_defect_lowers_it_again(graph, order):
    for name in order:
        worse = DEFECTS[name](*graph)
        assert grade(*worse) < grade(*graph), name
        graph = worse


any_name = st.sampled_from([*NAMES[:8], "Atlantis", "Mu"])
descriptions = st.sampled_from([None, "", "Name1", "A person."])
any_entities = st.lists(st.builds(entity, any_name, description=descriptions), min_size=1)
any_links = st.lists(st.builds(link, any_name, st.sampled_from("xyz"), any_name), max_size=25)


@given(any_entities, any_links, st.lists(any_name), descriptions)
def test_adding_an_absent_name_never_raises_it(entities, links, neighbours, description):
    more = [link("Mu", "x", neighbour) for neighbour in neighbours]
    before = grade(entities, links)
    assert 0 <= grade([*entities, entity("Mu", description=description)], links + more) <= before
    assert before <= 100


@given(any_entities, any_links)
def test_changing_a_name_to_an_absent_one_never_raises_it(entities, links):
    old = entities[0]["name"]
    renamed = [{key: "Thule" if end == old else end for key, end in one.items()} for one in links]
    changed = [{**entities[0], "name": "Thule"}, *entities[1:]]
    assert max(grade(changed, links), grade(changed, renamed)) <= grade(entities, links) + 1e-9


@given(any_entities, any_links)
def test_longer_descriptions_change_nothing(entities, links):
    longer = [{**one, "description": (d := one["description"]) and d * 40} for one in entities]
    assert grade(longer, links) == grade(entities, links)
