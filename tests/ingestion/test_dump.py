import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redbench.records.errors import InputError
from redbench.tasks.ingestion.corpus import Corpus
from redbench.tasks.ingestion.dump import Contents

CORPUS = Corpus(1, 2, 400)


def items(split, vector=None):
    for key, text in CORPUS.texts.items():
        yield {"kind": "document", "id": key, "text": text}
        for piece in split(text):
            yield {"kind": "chunk", "document": key, "text": piece, "vector": vector}


def read(tmp_path, lines):
    path = tmp_path / "dump.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    contents = Contents(CORPUS, 2)
    contents.read(path)
    return contents


def windows(size, step):
    return lambda text: [text[at : at + size] for at in range(0, len(text), step)]


@pytest.mark.parametrize(
    "split",
    [
        str.split,
        lambda text: re.split(r"\.\s+", text),
        lambda text: [" ".join(text.upper().split())],
    ],
)
def test_chunkers_may_drop_spacing_and_punctuation_and_repeat_short_pieces(tmp_path, split):
    assert set(read(tmp_path, items(split)).flaws) == {"vectors.present"}


@given(st.integers(10, 200), st.integers(0, 100), st.randoms(use_true_random=True))
def test_any_window_in_any_order_is_sound_and_alike(tmp_path, step, overlap, random):
    lines = list(items(windows(step + overlap, step)))
    ordered = read(tmp_path, lines)
    random.shuffle(lines)
    shuffled = read(tmp_path, lines)
    assert set(shuffled.flaws) == {"vectors.present"}
    assert shuffled.fingerprints() == ordered.fingerprints()
    assert shuffled.chunks == len(lines) - 2


def test_a_gap_between_chunks_is_found(tmp_path):
    assert read(tmp_path, items(windows(97, 100))).flaws["chunks.cover"].count == 2


def test_null_in_a_vector_is_not_finite(tmp_path):
    assert read(tmp_path, items(lambda text: [text], [1, None])).flaws["vectors.finite"].count == 2


def test_an_unknown_id_is_not_repeated_in_the_record(tmp_path):
    flaws = read(tmp_path, [{"kind": "document", "id": "secret", "text": ""}]).flaws
    assert flaws["documents.intact"].first == "a document that is not in the corpus"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ([], 'dump:1: kind: expected "document" or "chunk"'),
        ({"kind": "document", "id": "a"}, "dump:1: text: missing"),
        ({"kind": "chunk", "document": "a", "text": "b", "vector": "AAAA"}, "a list of numbers"),
        ({"kind": "chunk", "document": "a", "text": "b", "vector": [10**400]}, "does not fit"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, [line])
