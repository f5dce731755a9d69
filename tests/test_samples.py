"""What a release stored must open whole in every later one. Add samples; never edit them."""

import json
import tomllib
from pathlib import Path

import jsonschema
import pytest

from redbench import schema
from redbench.records.profile import dump_record, parse_record
from redbench.release.profiles import profiles

SAMPLES = sorted(Path(__file__).with_name("samples").iterdir())


def documents(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".toml":
        return [json.loads(json.dumps(tomllib.loads(text), default=str))]
    return map(json.loads, text.splitlines() if path.suffix == ".jsonl" else [text])


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_a_stored_sample_opens_whole(path):
    for stored in documents(path):
        record = parse_record(profiles()[stored["profile"]], stored, path.name)
        assert json.loads(json.dumps(dump_record(record), default=str)) == stored
        jsonschema.validate(stored, schema(stored["profile"]))


def test_every_profile_has_a_sample():
    sampled = {stored["profile"] for path in SAMPLES for stored in documents(path)}
    assert set(profiles()) - sampled == set()
