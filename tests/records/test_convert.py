from datetime import date
from typing import Any, Literal

import pytest
from attrs import Factory, frozen
from hypothesis import given
from hypothesis import strategies as st

from redbench.records.convert import dump, parse
from redbench.records.errors import InputError
from redbench.records.values import Estimate, Figure, NotObserved, Value


@frozen
class Part:
    name: str
    spans: tuple[tuple[int, int], ...] = ()


@frozen(kw_only=True)
class Sample:
    text: str = ""
    count: int = 0
    share: float = 0.0
    flag: bool = False
    day: date | None = None
    kind: Literal["a", "b"] = "a"
    names: tuple[str, ...] = ()
    parts: tuple[Part, ...] | None = None
    params: dict[str, Any] = Factory(dict)
    figure: Figure | None = None


def problems(data):
    with pytest.raises(InputError) as raised:
        parse(Sample, data, "f.toml")
    return list(raised.value.problems)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ({"flag": "false"}, "flag: expected true or false, found text"),
        ({"count": 3.9}, "count: expected a whole number, found a number"),
        ({"count": True}, "count: expected a whole number, found true or false"),
        ({"count": 2**64}, "count: the number does not fit in 64 bits"),
        ({"text": None}, "text: expected text in quotes, found null"),
        ({"share": "nan"}, "share: expected a number, found text"),
        ({"share": float("nan")}, "share: expected a finite number, found nan"),
        ({"names": "abc"}, "names: expected a list, found text"),
        ({"params": []}, "params: expected a table, found a list"),
        ({"params": {"t": [float("inf")]}}, "params.t: expected a finite number, found inf"),
        ({"day": "02/01/2027"}, "day: expected a date, written year first like 2027-01-31"),
        ({"kind": "c"}, "kind: expected one of 'a', 'b'"),
        ({"parts": [{}]}, "parts[0].name: missing; add it"),
        (
            {"parts": [{"name": "", "spans": [[1]]}]},
            "parts[0].spans[0]: expected a list of 2, found 1",
        ),
        ({"txet": ""}, "txet: unknown field; did you mean 'text'?"),
        ([], "expected a table, found a list"),
    ],
)
def test_nothing_is_coerced(data, problem):
    assert problems(data) == [f"f.toml: {problem}"]


def test_all_problems_come_at_once():
    found = problems({"text": 1, "parts": [{"name": 2}, 3], "extra": 4})
    assert [line.split(": ")[1] for line in found] == ["text", "parts[0].name", "parts[1]", "extra"]


def test_deep_nesting_is_refused():
    nested = []
    for _ in range(70):
        nested = [nested]
    assert "nested more than 64 levels" in problems({"params": {"deep": nested}})[0]


def test_a_share_outside_its_range_is_refused():
    figure = {"value": 1.2, "low": 0, "high": 1, "n": 3, "method": "m"}
    assert problems({"figure": figure}) == [
        "f.toml: figure: expected 0 <= low <= value <= high <= 1"
    ]


def test_only_an_answer_may_carry_unknown_fields():
    assert parse(Part, {"name": "a", "confidence": 1}, "", ignore_unknown=True) == Part("a")


def test_defaults_are_left_out_and_empty_differs_from_absent():
    assert dump(Sample(count=0, parts=())) == {"parts": []}


@given(
    st.builds(
        Sample,
        text=st.text(),
        count=st.integers(-(2**63), 2**63),
        share=st.floats(allow_nan=False, allow_infinity=False),
        day=st.none() | st.dates(),
        names=st.lists(st.text()).map(tuple),
        figure=st.sampled_from([None, Value(2.0), NotObserved("x"), Estimate(0.5, 0, 1, 2, "m")]),
    )
)
def test_round_trip(sample):
    assert parse(Sample, dump(sample), "") == sample


def test_a_type_that_two_classes_share_is_checked_in_both():
    @frozen
    class Other:
        params: dict[str, Any]

    parse(Sample, {"params": {}}, "")
    with pytest.raises(InputError, match="params: expected a table, found a list"):
        parse(Other, {"params": []}, "")
