import subprocess
import sys

import pytest
from extraction.extraction_kit import TASK, answer, link
from hypothesis import given
from hypothesis import strategies as st

from redbench.tasks.extraction import rules

TEXT = (
    "The board met in Tarvik. Dr. Ann Lee's firm, Nordic Tools Ltd, was founded by Bo Ek. Lee left."
)


def found(text, **types):
    given = rules.extract({"text": text, **types})
    return {entity["name"]: entity["type"] for entity in given["entities"]}, given["relations"]


def test_it_finds_names_types_and_relations():
    assert found(TEXT) == (
        {
            "Tarvik": "location",
            "Ann Lee": "person",
            "Nordic Tools Ltd": "organization",
            "Bo Ek": "person",
        },
        [link("Bo Ek", "founded", "Nordic Tools Ltd")],
    )


def test_a_surname_is_a_mention_of_the_full_name():
    [lee] = [e for e in rules.extract({"text": TEXT})["entities"] if e["name"] == "Ann Lee"]
    assert [TEXT[start:end] for start, end in lee["spans"]] == ["Ann Lee", "Lee"]


def test_it_keeps_to_the_suites_types():
    assert found(TEXT, entity_types=["PER", "ORG"], relation_types=["owns"]) == (
        {"Ann Lee": "PER", "Nordic Tools Ltd": "ORG", "Bo Ek": "PER"},
        [],
    )


def test_a_text_without_names_gives_nothing():
    assert found("It rained. Rain is common, and the rain went on.") == ({}, [])


@pytest.mark.parametrize(
    "kind", ["PER", "ORG", "LOC", "MISC", "event", "work", "product", "concept", "DATE", "gene"]
)
def test_it_passes_the_warm_up_whatever_the_types(kind):
    request = TASK.warm_ups(None, 0)[0] | {"entity_types": [kind]}
    assert TASK.warm_up_problem(request, answer(**rules.extract(request))) is None


words = st.sampled_from(["Ann", "of", "Bank", ".", "J", "in", "1999", "\n\n", "Dr", "“", "É", "7"])


@given(st.lists(words | st.text(max_size=3)).map(" ".join))
def test_any_text_gives_spans_inside_it_and_no_dangling_end(text):
    given = answer(**rules.extract({"text": text, "entity_types": ["per", "org", "loc", "time"]}))
    names = {entity.name for entity in given.entities}
    assert all(0 <= a < b <= len(text) for entity in given.entities for a, b in entity.spans)
    assert all({one.source, one.target} <= names for one in given.relations)


def test_it_needs_only_the_standard_library():
    subprocess.run([sys.executable, "-I", "-S", rules.__file__], check=True)
