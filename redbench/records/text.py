"""Text made comparable, printable, or fit to be published."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ABSOLUTE_PATH = re.compile(r"(?<![\w./~<>])/(?:[\w.@+-]+/)+")
_URL = re.compile(r"\b[a-z][a-z0-9+]{1,15}://[^\s'\"<>)]+")
_ADDRESS = re.compile(r"(?<![\w.])\d{1,3}(\.\d{1,3}){3}:\d+\b")  # the port tells it from a version


def fold(text: str) -> str:
    """Return text after NFC, case folding and collapsing of white space."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())
    return " ".join(text.lower().split())


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal. Newlines and tabs stay."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def scrub(text: str, root: Path, secrets: Iterable[str] = ()) -> str:
    """Return a message without secrets, URLs, absolute paths or this machine's name."""
    for secret in filter(None, secrets):
        text = text.replace(secret, "<secret>")
    text = _URL.sub("<url>", text).replace(f"{root}/", "")
    text = _ADDRESS.sub("<host>", _ABSOLUTE_PATH.sub(".../", text))
    return re.sub(rf"\b{re.escape(os.uname().nodename)}\b", "<host>", text)


def public_line(text: str, root: Path, secrets: Iterable[str] = ()) -> str:
    """Return a subject's words as committed evidence may hold them: scrubbed, and on one line."""
    return printable(" ".join(scrub(text, root, secrets).split()))


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return "1 case" or "1,200 cases"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Collection[str]) -> str:
    """Return "a, b, c and 9 more", in the order of the alphabet."""
    return first_few(sorted(names), 3)


def first_few(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
