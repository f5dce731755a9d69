import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redbench.endpoint.unwrap import unwrap

_PIECES = ["<think>", "</think>", "```", "```json\n", "\n```\n", "\n", "{}", '"', "word", " "]
noise = st.lists(st.sampled_from(_PIECES) | st.text(max_size=3), max_size=8).map("".join)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (" Paris\n", "Paris"),
        ('```json\r\n{"a": 1}\r\n```', '{"a": 1}'),
        ('```{"a": 1}```', '{"a": 1}'),
        ('Here it is:\n```JSON\n{"a": 1}\n```\nAnything else?', '{"a": 1}'),
        ('<think>{"draft": 1}</think>\n{"a": 1}', '{"a": 1}'),
        ('```json\n{"draft": 1}\n```\nNo.</think>{"a": 1}', '{"a": 1}'),
        ("<think>a</think><reasoning>b</reasoning> Paris", "Paris"),
        ('<think>\n```json\n{"draft": 1}\n```\n', ""),
        ("<think>a</think><think>Paris", ""),
        ('It is {"a": 1}.', 'It is {"a": 1}.'),
        ("```\n1\n```\nor\n```\n2\n```", "```\n1\n```\nor\n```\n2\n```"),
    ],
)
def test_the_declared_rule(reply, answer):
    assert unwrap(reply) == answer


@given(noise, noise, st.sampled_from(["{}", "```json\n{}\n```", "Sure:\n```\n{}\n```\nDone."]))
def test_json_survives_any_wrapping_whatever_it_holds(value, thought, wrapping):
    answer = json.dumps({"name": value}, indent=1)
    reasoning = f"<think>{thought.replace('</think>', '')}</think>\n"
    assert unwrap(wrapping.format(answer)) == answer
    assert unwrap(reasoning + wrapping.format(answer)) == answer


@given(noise)
def test_the_answer_is_always_a_piece_of_the_reply(reply):
    assert unwrap(reply) in reply
