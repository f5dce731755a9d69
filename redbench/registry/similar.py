"""Near-duplicate texts in linear time: MinHash finds candidates, exact sets confirm them."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from redbench.records.text import fold

THRESHOLD = 0.7  # Jaccard similarity of the texts' five-character pieces
_PIECE = 5
# A pair at the threshold shares a band with probability 1 - (1 - 0.7**4)**24, over 99.8%.
_BANDS, _ROWS = 24, 4
_TRIED_PER_BAND = 3  # texts from one template crowd a bucket; trying them all would be quadratic
_BATCH_CHARS = 1 << 16
_MIX = np.uint64(0x9E3779B97F4A7C15)

Words = NDArray[np.uint32]


def nearest(texts: Sequence[str], others: Sequence[str]) -> Iterator[tuple[int, int, float]]:
    """Yield (index in `texts`, index in `others`, similarity), at most once for each text."""
    if not texts or not others:
        return
    texts, others = list(map(_plain, texts)), list(map(_plain, others))
    ours, theirs = _signatures(texts), _signatures(others)
    best = np.zeros(len(texts), dtype=np.intp)
    agreement = np.zeros(len(texts), dtype=np.intp)
    for band in range(0, _BANDS * _ROWS, _ROWS):
        wanted, offered = (_combine(side[:, band : band + _ROWS].T) for side in (ours, theirs))
        order = np.argsort(offered, kind="stable")
        first = np.searchsorted(offered[order], wanted)
        for step in range(_TRIED_PER_BAND):
            candidates = order[np.minimum(first + step, len(order) - 1)]
            rows = np.flatnonzero(offered[candidates] == wanted)
            agreed = (ours[rows] == theirs[candidates[rows]]).sum(axis=1)
            better = agreed > agreement[rows]
            best[rows[better]], agreement[rows[better]] = candidates[rows[better]], agreed[better]
    for index in np.flatnonzero(agreement >= _BANDS * _ROWS * (THRESHOLD - 0.2)).tolist():
        left, right = _pieces(texts[index]), _pieces(others[best[index]])
        if (similarity := len(left & right) / len(left | right)) >= THRESHOLD:
            yield index, int(best[index]), similarity


def _plain(text: str) -> str:
    return (" ".join(re.findall(r"\w+", fold(text))) or text).ljust(_PIECE)


def _pieces(text: str) -> set[str]:
    return {text[start : start + _PIECE] for start in range(len(text) - _PIECE + 1)}


def _combine(columns: Sequence[Words] | Words) -> NDArray[np.uint64]:
    total = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        total = (total ^ column) * _MIX
        total ^= total >> np.uint64(29)
    return total


def _signatures(texts: Sequence[str]) -> Words:
    seeds = _combine([np.arange(1, _BANDS * _ROWS + 1, dtype=np.uint32)] * 2)
    multipliers = seeds.astype(np.uint32) | np.uint32(1)
    signatures = np.empty((len(texts), len(multipliers)), dtype=np.uint32)
    lengths = np.array([len(text) for text in texts])
    ends = np.cumsum(lengths)
    start = 0
    while start < len(texts):
        stop = int(np.searchsorted(ends, ends[start] + _BATCH_CHARS, side="right"))
        points = np.frombuffer("".join(texts[start:stop]).encode("utf-32-le"), dtype=np.uint32)
        count = len(points) - _PIECE + 1
        pieces = _combine([points[shift : shift + count] for shift in range(_PIECE)])
        bounds = np.cumsum(lengths[start:stop])[:-1]
        straddling = (bounds[:, None] - np.arange(1, _PIECE)).ravel()
        hashes = np.delete(pieces, straddling).astype(np.uint32)
        firsts = np.concatenate([[0], np.cumsum(lengths[start:stop] - _PIECE + 1)[:-1]])
        for column, multiplier in enumerate(multipliers):
            signatures[start:stop, column] = np.minimum.reduceat(hashes * multiplier, firsts)
        start = stop
    return signatures
