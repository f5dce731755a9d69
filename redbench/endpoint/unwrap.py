"""The one rule for finding a model's answer inside its reply.

1. Reasoning is dropped: everything up to the first closing tag (`</think>`, `</thinking>` or
   `</reasoning>`), and likewise for each further block that opens what is left. The opening tag
   of the first may be missing, since some chat templates supply it. A block that never closes
   leaves nothing.
2. If what is left holds exactly one fenced block, its content is the answer.
3. A reply that is JSON as it stands is the answer, whatever its strings hold.

Nothing is repaired, and no JSON is picked out of prose.
"""

import re

import orjson

_OPENING = re.compile(r"\s*<(think|thinking|reasoning)>")
_CLOSING = re.compile(r"</(?:think|thinking|reasoning)>")
_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*\r?$", re.MULTILINE)
_INLINE_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


def unwrap(reply: str) -> str:
    """Return the answer in a reply, without white space around it."""
    if "</" not in reply and "```" not in reply:
        return "" if _OPENING.match(reply) else reply.strip()
    answer = _unfenced(reply)
    # With a tag outside it, a fenced block may be a draft.
    tags_inside = len(_CLOSING.findall(answer)) == len(_CLOSING.findall(reply))
    if tags_inside and not _OPENING.match(reply) and _is_json(answer):
        return answer
    return _unfenced(_after_reasoning(reply))


def _after_reasoning(reply: str) -> str:
    start = 0
    while start == 0 or _OPENING.match(reply, start):
        if not (closing := _CLOSING.search(reply, start)):
            return "" if _OPENING.match(reply, start) else reply
        start = closing.end()
    return reply[start:]


def _unfenced(text: str) -> str:
    text = text.strip()
    if len(pieces := _FENCE.split(text)) == 3:
        return str(pieces[1].strip())
    if len(pieces) < 3 and (inline := _INLINE_FENCE.fullmatch(text)):
        return inline[1].strip()
    return text


def _is_json(text: str) -> bool:
    try:
        orjson.loads(text)
    except ValueError:
        return False
    return True
