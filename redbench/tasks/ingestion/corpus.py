"""Generated documents: the same bytes on every platform and in every release.

They come from SHAKE-256 and integer arithmetic alone. Changing anything here changes the
fingerprint that each frozen case pins.
"""

import hashlib
import struct
from collections.abc import Iterable
from functools import cache

import orjson

from redbench.records.digest import digest_bytes

TOP = 10  # hits that a probe asks for
_KEYWORD_PROBES, _OTHER_PROBES = 200, 5
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
_TABLE_BITS = 13


class Corpus:
    def __init__(self, seed: int, count: int, size: int) -> None:
        self.texts = {f"doc-{n:06d}": _document(seed, n, size) for n in range(count)}
        self.fingerprint = fingerprint(map(item_digest, self.texts, self.texts.values()))
        # A document's first word is in no other, so redbench knows a keyword probe's first hit.
        self.keyword_targets = self._spread(_KEYWORD_PROBES)
        phrases = [
            " ".join(self.texts[key].split(" ", 9)[1:9]) for key in self._spread(_OTHER_PROBES)
        ]
        self.probes = {
            "keyword": [self.texts[key].split(" ", 1)[0] for key in self.keyword_targets],
            "semantic": phrases,
            "hybrid": phrases,
        }

    def lines(self) -> Iterable[bytes]:
        for key, text in self.texts.items():
            yield orjson.dumps({"id": key, "text": text}, option=orjson.OPT_APPEND_NEWLINE)

    def _spread(self, most: int) -> list[str]:
        """Return evenly spaced ids, with the first and the last."""
        keys, count = list(self.texts), min(most, len(self.texts))
        return [keys[step * (len(keys) - 1) // (count - 1)] for step in range(count)]


def item_digest(*parts: str | bytes) -> bytes:
    total = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        total.update(len(data).to_bytes(8, "little") + data)
    return total.digest()


def fingerprint(digests: Iterable[bytes]) -> str:
    """The order of the items does not count; how often each occurs does."""
    return digest_bytes(b"".join(sorted(digests)))


def _spelt(number: int, syllables: int) -> str:
    base = len(_SYLLABLES)
    return "".join(_SYLLABLES[number // base**place % base] for place in range(syllables))


@cache
def _table() -> list[str]:
    """Words with what follows them. A few are common and most are rare, as in prose."""
    entries = []
    for slot in range(1 << _TABLE_BITS):
        rank = slot**3 >> (3 * _TABLE_BITS - 12)
        word = _spelt(rank * 7919, 1 + (rank > 8) + (rank > 200) + (rank > 2000))
        entries.append(word + (".\n\n" if slot % 97 == 0 else ". " if slot % 13 == 0 else " "))
    return entries


def _document(seed: int, number: int, size: int) -> str:
    table, words = _table(), size // 3  # the shortest entry has three characters
    stream = hashlib.shake_256(f"redbench-corpus/1 {seed} {number}".encode()).digest(2 * words)
    body = "".join([table[draw % len(table)] for draw in struct.unpack(f"<{words}H", stream)])
    return f"zq{_spelt(number, 3)}x {body}"[: size - 1] + "."
