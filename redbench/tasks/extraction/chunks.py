"""Cutting a text into pieces that a model can read."""

import re

_BREAKS = ("\n\n", "\n", ". ", "\u3002", " ")  # best first
_SPACE = re.compile(r"\s")


def split_text(text: str, size: int, overlap: int) -> list[str]:
    """Return chunks of at most `size` characters that share at most `overlap` with the last.

    A chunk ends at the best break in its last quarter. `overlap` is at most half of `size`.
    """
    chunks, start = [], 0
    while len(text) - start > size:
        end = start + size
        for mark in _BREAKS:
            if (found := text.rfind(mark, end - size // 4, end)) >= 0:
                end = found + len(mark)
                break
        chunks.append(text[start:end])
        space = _SPACE.search(text, end - overlap - 1, end)  # so as not to begin inside a word
        start = space.end() if space else end - overlap
    chunks.append(text[start:])
    return [chunk for chunk in chunks if chunk.strip()]
