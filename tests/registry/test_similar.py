import random
import string

import pytest

from redbench.registry.similar import nearest


def test_similarity_is_the_jaccard_of_five_character_pieces():
    # 12 letters have 8 pieces. One more letter adds a ninth.
    assert list(nearest(["abcdefghijkl"], ["zzzzzzzz", "ABCDEFGHIJKLM!"])) == [(0, 1, 8 / 9)]
    assert list(nearest(["abcdefghijkl"], ["abcdefghijXY"])) == []  # 6 of 10


@pytest.mark.parametrize(
    "text", ["a", "?!", "東京の川沿いにある古い橋を渡った", "long text " * 20_000]
)
def test_short_unspaced_and_long_texts_are_found(text):
    assert list(nearest(["something else", text], [text, "unrelated words"])) == [(1, 0, 1.0)]


def test_planted_copies_are_found_among_many_and_nothing_else_is():
    draw = random.Random(0)
    words = ["".join(draw.choices(string.ascii_lowercase, k=6)) for _ in range(500)]
    old, new = ([draw.choices(words, k=20) for _ in range(1000)] for _ in range(2))
    for index in range(0, 1000, 10):
        new[index] = [*old[999 - index][:9], "changed", *old[999 - index][10:]]
    found = nearest(list(map(" ".join, new)), list(map(" ".join, old)))
    assert [pair[:2] for pair in found] == [(index, 999 - index) for index in range(0, 1000, 10)]
