from itertools import permutations

import pytest
from extraction.extraction_kit import (
    FERRY_ENTITIES,
    FERRY_LINK,
    TASK,
    answer,
    case,
    entity,
    link,
    tally,
)
from hypothesis import given
from hypothesis import strategies as st

from redbench.records.errors import InputError
from redbench.tasks.extraction.model import ExtractionSettings
from redbench.tasks.extraction.task import Extraction

BRANDT = entity("Ilse Brandt", aliases=["Brandt"])


@pytest.mark.parametrize(
    ("gold", "found", "correct"),
    [
        ("Ilse Brandt", " ILSE \n brandt", 1),
        ("Zo\u00eb", "Zoe\u0308", 1),
        ("Straße", "STRASSE", 1),
        ("Halo 3 : ODST", "Halo 3: ODST", 1),
        ("Lincoln 's Inn", "Lincoln's Inn", 1),
        ("Zoë", "Zoe", 0),
        ("Ilse Brandt", "Ilse", 0),
        ("Ilse Brandt", "IlseBrandt", 0),
        ("C++", "C", 0),
    ],
)
def test_names_match_after_folding_and_no_further(gold, found, correct):
    assert tally(case([entity(gold)]), answer([entity(found)])) == (correct, 1, 1)


def test_the_type_must_agree_in_any_spelling():
    gold = case([entity("Dune", "creative-work")])
    assert tally(gold, answer([entity("Dune", "Creative Work")])) == (1, 1, 1)
    assert tally(gold, answer([entity("Dune", "location")])) == (0, 1, 1)


def test_a_repeat_counts_once_but_a_second_name_is_invented():
    gold = case([BRANDT])
    assert tally(gold, answer([entity("Brandt"), entity("brandt")])) == (1, 1, 1)
    assert tally(gold, answer([entity("Brandt", id=1), entity("Brandt", id=2)])) == (1, 1, 1)
    assert tally(gold, answer([entity("Tove"), entity("Tove")])) == (0, 1, 1)
    assert tally(gold, answer([entity("Brandt"), entity("Ilse Brandt")])) == (1, 2, 1)


def test_an_answers_aliases_earn_nothing():
    assert tally(case([BRANDT]), answer([entity("Tove", aliases=["Brandt"])])) == (0, 1, 1)


def test_a_shared_alias_gives_way_to_the_full_name():
    gold = case([BRANDT, entity("Tom Brandt", aliases=["Brandt"])])
    assert tally(gold, answer([entity("Brandt"), entity("Ilse Brandt")])) == (2, 2, 2)
    assert tally(gold, answer([entity("Brandt"), entity("Brandt")])) == (1, 1, 2)


def test_namesakes_are_told_apart_by_id():
    entities = [entity("Ann", id="a"), entity("Ann", id="b"), entity("Oslo", "location")]
    links = [link("a", "lives_in", "Oslo"), link("b", "lives_in", "Oslo")]
    gold = case(entities, links)
    assert tally(gold, answer(entities, links)) == (3, 3, 3)
    assert tally(gold, answer(entities, links), "relation") == (2, 2, 2)
    by_name = answer([entity("Ann")], [link("Ann", "lives_in", "Oslo")] * 2)
    assert tally(gold, by_name, "relation") == (1, 1, 2)


@pytest.mark.parametrize(
    ("found", "correct"),
    [
        (link("brandt", "LEADS", "Korva Ferries"), 1),
        (link("Korva Ferries", "leads", "Ilse Brandt"), 0),
        (link("Ilse Brandt", "owns", "Korva Ferries"), 0),
    ],
)
def test_relations_are_directed_and_typed(found, correct):
    gold = case([BRANDT, FERRY_ENTITIES[1]], [FERRY_LINK])
    assert tally(gold, answer([], [found]), "relation") == (correct, 1, 1)


def test_mentions_need_start_end_and_type():
    gold = case([entity("Ann", spans=[[0, 3], [8, 11]])], text="Ann met Ann.")
    found = [
        entity("Ann", start=0, end=3),
        entity("Ann", spans=[[0, 3], [8, 12]]),
        entity("Ann", "location", start=8, end=11),
    ]
    assert tally(gold, answer(found), "mention") == (1, 3, 2)


def test_ungraded_gold_gives_no_counts_and_empty_gold_does():
    found = answer(FERRY_ENTITIES, [FERRY_LINK])
    assert TASK.score(case(), found, {}).counts == {}
    assert tally(case([], []), found) == (0, 2, 0)
    assert tally(case([], []), found, "relation") == (0, 1, 0)
    only_relations = TASK.score(case(None, [FERRY_LINK]), found, {}).counts
    assert only_relations == {"relation_correct": 1, "relation_gold": 1, "relation_predicted": 1}


def test_a_failed_trial_misses_all_its_gold():
    gold = case(FERRY_ENTITIES, [FERRY_LINK])
    assert (tally(gold, None), tally(gold, None, "relation")) == ((0, 0, 2), (0, 0, 1))


def test_slices_use_the_suites_spelling_and_hold_no_zeros():
    task = Extraction(ExtractionSettings(entity_types=("Person", "Organization")))
    found = answer([entity("Ilse Brandt", "PERSON"), entity("Korva Ferries", "ship")])
    assert task.score(case(FERRY_ENTITIES), found, {}).slices == {
        "entity_type=Person": {"entity_correct": 1, "entity_gold": 1, "entity_predicted": 1},
        "entity_type=Organization": {"entity_gold": 1},
        "entity_type=(other)": {"entity_predicted": 1},
    }


def test_half_a_span_is_malformed():
    with pytest.raises(InputError, match="start and end go together"):
        answer([entity("Ann", start=0)])


names = st.sampled_from("abcde")
kinds = st.sampled_from("xy")
golds = st.lists(st.tuples(st.lists(names, min_size=1, max_size=3), kinds), max_size=5)


def as_entities(gold):
    return [
        entity(forms[0], kind, aliases=forms[1:], id=f"e{at}")
        for at, (forms, kind) in enumerate(gold)
    ]


def best_pairing(predictions, gold, fits):
    """Try every assignment."""
    slots = [*gold, *[None] * (len(predictions) - len(gold))]
    return max(
        sum(
            item is not None and fits(found, item)
            for found, item in zip(predictions, order, strict=False)
        )
        for order in permutations(slots, len(predictions))
    )


@given(golds, st.lists(st.tuples(names, kinds), max_size=6))
def test_entity_matching_equals_an_exhaustive_search(gold, found):
    distinct = list(set(found))
    best = best_pairing(distinct, gold, lambda f, g: f[0] in g[0] and f[1] == g[1])
    given = answer(entity(*item) for item in found)
    assert tally(case(as_entities(gold)), given) == (best, len(distinct), len(gold))


@st.composite
def graphs(draw):
    gold = draw(golds.filter(len))
    ends = st.integers(0, len(gold) - 1)
    return gold, draw(st.lists(st.tuples(ends, kinds, ends), max_size=5, unique=True))


def as_links(stated):
    return [link(f"e{source}", kind, f"e{target}") for source, kind, target in stated]


@given(graphs(), st.lists(st.tuples(names, kinds, names), max_size=6, unique=True))
def test_relation_matching_equals_an_exhaustive_search(graph, found):
    gold, stated = graph
    best = best_pairing(
        found, stated, lambda f, g: f[0] in gold[g[0]][0] and f[1] == g[1] and f[2] in gold[g[2]][0]
    )
    given = answer([], [link(*item) for item in found])
    counts = tally(case(as_entities(gold), as_links(stated)), given, "relation")
    assert counts == (best, len(found), len(stated))


@given(graphs(), graphs(), st.randoms())
def test_shuffles_and_repeats_change_no_count(truth, guess, random):
    parts = [as_entities(truth[0]), as_links(truth[1]), as_entities(guess[0]), as_links(guess[1])]
    expected = TASK.score(case(*parts[:2]), answer(*parts[2:]), {})
    parts[2:] = parts[2] * 2, parts[3] * 2
    for _ in range(5):
        for part in parts:
            random.shuffle(part)
        assert TASK.score(case(*parts[:2]), answer(*parts[2:]), {}) == expected


@given(graphs())
def test_any_gold_given_as_the_answer_is_right(graph):
    entities, links = as_entities(graph[0]), as_links(graph[1])
    gold, given = case(entities, links), answer(entities, links)
    assert tally(gold, given) == (len(entities),) * 3
    assert tally(gold, given, "relation") == (len(links),) * 3


def test_a_long_chain_of_aliases_needs_no_recursion():
    gold = case([entity(f"n{at}", aliases=[f"n{at + 1}"]) for at in range(3000)])
    found = [entity(f"n{at}") for at in (*range(1, 3000), 0)]
    assert tally(gold, answer(found)) == (3000, 3000, 3000)
