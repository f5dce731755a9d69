import hashlib
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redbench.records.errors import Refusal
from redbench.tasks.ingestion.corpus import Corpus
from redbench.tasks.ingestion.model import IngestionCase, IngestionSettings
from redbench.tasks.ingestion.task import Ingestion

SMOKE = Path(__file__).parents[2] / "cases/ingestion-smoke/five.toml"


@given(st.integers(-(2**63), 2**63), st.integers(2, 12), st.integers(100, 3000))
def test_count_and_size_are_exact_and_each_keyword_is_in_one_document(seed, count, size):
    corpus = Corpus(seed, count, size)
    assert [len(text.encode()) for text in corpus.texts.values()] == [size] * count
    for word, target in zip(corpus.probes["keyword"], corpus.keyword_targets, strict=True):
        assert [key for key, text in corpus.texts.items() if word in text] == [target]
    assert Corpus(seed + 1, count, size).fingerprint != corpus.fingerprint


def test_the_generator_still_gives_the_pinned_bytes():
    def framed(text):
        return len(text).to_bytes(8, "little") + text.encode()

    corpus = Corpus(1, 5, 1000)
    items = [hashlib.sha256(framed(k) + framed(v)).digest() for k, v in corpus.texts.items()]
    pinned = tomllib.loads(SMOKE.read_text())["fingerprint"]
    assert hashlib.sha256(b"".join(sorted(items))).hexdigest() == corpus.fingerprint == pinned


def test_a_corpus_that_is_not_the_frozen_one_is_refused():
    case = IngestionCase(seed=1, documents=5, document_bytes=1000, fingerprint="0" * 64)
    task = Ingestion(IngestionSettings())
    with pytest.raises(Refusal, match="generates another corpus"), task.open({"c": case}, None):
        pass


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"fingerprint": None}, 'fingerprint: missing; write fingerprint = "'),
        ({"seed": 2}, "fingerprint: not that of this corpus"),
        ({"documents": 1}, "documents: expected 2 to 100,000"),
        ({"document_bytes": 99}, "document_bytes: expected 100 to"),
        ({"documents": 100_000, "document_bytes": 8192}, "over 256 MiB"),
        ({"gates": ["reboot"]}, "expected one of 'restart', 'term', 'kill'"),
    ],
)
def test_a_bad_case_is_not_frozen(project, fields, message):
    case = tomllib.loads(SMOKE.read_text()) | fields
    project.suite("load", {"c": case}, task="ingestion", extra='tier = "smoke"')
    assert message in project.cli("freeze", "load", "--partition", "development", exit=2).output


def test_a_small_corpus_is_no_decision_tier(workshop):
    workshop.draft(tier="decision")
    output = workshop.project.cli("freeze", "load", "--partition", "development", exit=2).output
    assert "documents: the decision tier needs 100 or more" in output
    assert "document_bytes: the decision tier needs 8,192 or more" in output
