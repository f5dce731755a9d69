"""The `overlap` baseline: a name from the context's sentence that is most like the question.

It uses no model, and imports nothing from redbench.
"""

import math
import re
from collections import Counter
from typing import Any

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[.!?][\"”])\s+|(?<=。)|\n")
_WORD = re.compile(r"\w+")
_NAME_OR_NUMBER = re.compile(r"\b[A-Z\d][\w'-]*(?: (?:(?:of|&) )?[A-Z][\w'-]*)*")
_STEM = 5  # letters, so that "founded" meets "founder"
_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be by did do does for from has have he how in is it its many of on or"
        " she that the their they this to was were what when where which who whom whose why with",
    )
)


def answer(request: dict[str, Any]) -> dict[str, Any]:
    asked = _stems(request["question"])
    sentences, weights = _read(request.get("context", ""))

    def shared(sentence: tuple[str, frozenset[str]]) -> float:
        return math.fsum(weights[stem] for stem in sentence[1] & asked)

    best = max(sentences, key=shared, default=None)
    # Without half of the question's words in one sentence, it has nothing to go on.
    if best is None or not asked or 2 * len(best[1] & asked) < len(asked):
        return {"abstain": True}
    sentence = best[0]
    names = [found for found in _NAME_OR_NUMBER.finditer(sentence) if _is_new(found[0], asked)]
    # A sentence's first word has a capital whether or not it is a name.
    names.sort(key=lambda found: found.start() == 0 and " " not in found[0])
    return {"answer": names[0][0] if names else sentence, "context": sentence}


def _is_new(name: str, asked: frozenset[str]) -> bool:
    return not _stems(name) <= asked


def _stems(text: str) -> frozenset[str]:
    words = _WORD.findall(text.casefold())
    return frozenset(word[:_STEM] for word in words if word not in _FUNCTION_WORDS)


def _read(context: str) -> tuple[list[tuple[str, frozenset[str]]], dict[str, float]]:
    """Return each sentence with its stems, and a weight for each stem that rises with rarity."""
    parts = filter(None, map(str.strip, _SENTENCE_END.split(context)))
    sentences = [(sentence, _stems(sentence)) for sentence in parts]
    holders = Counter(stem for _, stems in sentences for stem in stems)
    return sentences, {stem: math.log(1 + len(sentences) / n) for stem, n in holders.items()}
