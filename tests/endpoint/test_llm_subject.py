import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import Fail, Say

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.tasks.extraction import llm
from redbench.tasks.extraction.chunks import split_text
from redbench.tasks.extraction.params import LlmParams

ILSE, KORVA = {"name": "Ilse", "type": "person"}, {"name": "Korva", "type": "organization"}
LEADS = {"source": "Ilse", "type": "leads", "target": "Korva"}
SENTENCE = "Ilse runs Korva, which sails from the old harbour to the islands twice on every day. "


def extracting(sentences=1, types=None, events=None, **params):
    request = {"text": SENTENCE * sentences, "params": {"chunk_size": 100, "overlap": 0, **params}}
    events = [] if events is None else events
    return lambda meter: llm.extract(request | (types or {}), meter, lambda **e: events.append(e))


def test_replies_are_unwrapped_merged_and_counted(server, metered):
    blank, dangling = {"name": " ", "type": "person"}, {**LEADS, "target": "Nobody"}
    second = {"entities": [{"name": "ILSE", "type": "Person"}, KORVA], "relations": [LEADS]}
    server.script(
        {"entities": [ILSE, blank], "relations": [LEADS, dangling]},
        f"<think>Hmm</think>\n```json\n{json.dumps(second)}\n```",
    )
    events = []
    assert metered(extracting(2, events=events))[1] == {
        "entities": [ILSE, KORVA],
        "relations": [LEADS],
        "counts": {
            "chunks": 2,
            "raw_entities": 4,
            "raw_relations": 3,
            "entities": 2,
            "relations": 1,
        },
    }
    assert events == [{"entities": 2}, {"entities": 2}]


def test_the_model_is_told_the_suites_types_and_the_parameters(server, metered):
    server.reply = {"entities": []}
    params = {"prompt": "Be brief.", "seed": 4, "temperature": 0.5, "max_tokens": 70}
    metered(extracting(types={"entity_types": ["ship", "port"]}, max_items=3, **params))
    metered(extracting(schema=False))
    sent, plain = server.requests
    system, user = (message["content"] for message in sent["messages"])
    entities = sent["response_format"]["json_schema"]["schema"]["properties"]["entities"]
    assert system.startswith("Be brief.") and "ship, port" in system and user == SENTENCE
    assert (sent["seed"], sent["temperature"], sent["max_tokens"]) == (4, 0.5, 70)
    assert entities["items"]["properties"]["type"]["enum"] == ["ship", "port"]
    assert entities["maxItems"] == 3 and "response_format" not in plain


def test_concurrency_is_kept_and_does_not_reorder_the_answer(server, metered):
    server.reply = Say('{"entities": []}', delay_s=0.1)
    server.script(Say(json.dumps({"entities": [ILSE]}), delay_s=0.3), {"entities": [KORVA]})
    _, answer = metered(extracting(7, concurrency=3))
    assert (answer["entities"], server.most_in_flight) == ([ILSE, KORVA], 3)


@pytest.mark.parametrize(
    ("step", "code", "said"),
    [
        (Say('{"entities": []}', finish_reason="length"), "truncated", 'it was: {"entities": []}'),
        (Say("", finish_reason="content_filter"), "filtered", "content filter"),
        (Say(""), "empty", "the reply to chunk 1 of 1 holds no answer"),
        (Say('<think>{"entities": []}'), "empty", "it was: <think>"),
        (Say("I cannot. " * 900), "malformed", " ... "),
        (Say('{"entities": ["Ilse"]}'), "malformed", "Ilse"),
        (Say('{"entities": {}}'), "malformed", "not the JSON"),
        (Say('{"entities": [{"name": 3, "type": "x"}]}'), "malformed", "not the JSON"),
    ],
)
def test_a_useless_reply_is_an_outcome_of_its_own(server, metered, step, code, said):
    server.script(step)
    failure = metered(extracting())[1].failure
    assert (failure.kind, failure.code) == ("subject", code)
    assert said in failure.message and len(failure.message) < 500


def test_one_failed_chunk_stops_the_others(server, metered):
    server.reply = Say(delay_s=60)
    server.script(Fail(401))
    meter, fault = metered(extracting(9, concurrency=2))
    assert fault.code == "unauthorized"
    assert [call.fault for call in meter.calls] == ["unauthorized", "abandoned"]


def test_the_estimate_has_a_call_for_each_chunk():
    request = {"text": SENTENCE * 3, "params": {"chunk_size": 100, "overlap": 0, "max_tokens": 70}}
    calls = llm.estimate(request)
    assert [most for _, most in calls] == [70] * 3 and all(read > 85 / 4 for read, _ in calls)
    assert len(llm.estimate_redstring(request)) == 3


@pytest.mark.parametrize(
    "params",
    [
        {"chunk_size": 99},
        {"overlap": 1501},
        {"concurrency": 0},
        {"temperature": -1},
        {"max_tokens": 0},
        {"max_items": 0},
    ],
)
def test_a_parameter_out_of_range_is_refused(params):
    with pytest.raises(InputError, match=f"{next(iter(params))}: expected"):
        parse(LlmParams, params, "params")


def test_chunks_end_at_a_sentence_and_overlap_by_whole_words():
    text = "One two three four. Five six seven."
    assert split_text(text, 24, 8) == ["One two three four. ", "four. Five six seven."]


@given(st.text("ab. \n", max_size=200), st.integers(8, 40), st.floats(0, 0.5))
def test_chunks_keep_their_size_and_lose_nothing(shape, size, share):
    text = "".join(chr(0x4E00 + at) if char in "ab" else char for at, char in enumerate(shape))
    chunks = split_text(text, size, int(size * share))
    assert all(len(chunk) <= size and chunk in text for chunk in chunks)
    assert set(text) - set(" \n") <= set("".join(chunks))
    assert "".join(split_text(text, size, 0)).count(".") == text.count(".")
