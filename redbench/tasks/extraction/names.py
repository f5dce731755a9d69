"""Comparing names with each other and with the text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import lru_cache

from redbench.records.text import fold
from redbench.tasks.extraction.model import Answer, Entity, Span

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul do not set a name off with spaces.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"[^\W_{UNSPACED}]+|\S")
_words = re.compile(r"[^\W_]+").findall
_PUNCTUATION = r"[!-/:-@\[-`{-~\u2010-\u2027]"
_LOOSE_SPACE = re.compile(rf" (?:(?={_PUNCTUATION})|(?<={_PUNCTUATION} ))")
_FEW_NAMES = 64


@lru_cache(maxsize=1024)  # one trial asks for each name several times
def name_key(name: str) -> str:
    """Return a name folded, and without the spaces that a tokeniser puts around punctuation."""
    return _LOOSE_SPACE.sub("", fold(name))


@lru_cache(maxsize=1024)
def type_key(kind: str) -> str:
    """Return the one spelling of `works_for`, `Works for` and `WORKS-FOR`."""
    return fold(kind.replace("_", " ").replace("-", " ")).replace(" ", "_")


def occurring(names: Iterable[str], text: str) -> set[str]:
    """Return those of the names' keys that are whole words of the text."""
    doubtful, found = set(names), set[str]()
    if len(doubtful) <= _FEW_NAMES:  # most are settled without splitting the text into tokens
        lowered = f" {text.lower() if text.isascii() else fold(text)} "
        for name in tuple(doubtful):
            start = lowered.find(name)
            if start > 0 and name[:1].isalnum():
                if not (lowered[start - 1].isalnum() or lowered[start + len(name)].isalnum()):
                    found.add(name)
            elif (first := _TOKEN.match(name)) is None or first[0] not in lowered:
                doubtful.remove(name)
    if doubtful := doubtful - found:
        found.update(name for name, _, _ in _search(doubtful, tuple(_TOKEN.findall(fold(text)))))
    return found


def places(names: Iterable[str], text: str) -> Iterator[tuple[str, Span]]:
    """Yield each occurrence of the names' keys in the text."""
    tokens = list(_TOKEN.finditer(text))
    for name, first, last in _search(names, tuple(fold(token[0]) for token in tokens)):
        yield name, (tokens[first].start(), tokens[last].end())


def _search(names: Iterable[str], tokens: tuple[str, ...]) -> Iterator[tuple[str, int, int]]:
    """Yield each name with its first and last token, in one pass however many names there are."""
    wanted: dict[tuple[str, ...], list[str]] = {}
    lengths: dict[str, set[int]] = {}
    for name in names:
        if any(map(str.isalnum, name)):
            parts = tuple(_TOKEN.findall(name))
            wanted.setdefault(parts, []).append(name)
            lengths.setdefault(parts[0], set()).add(len(parts))
    for at, token in enumerate(tokens):
        if token in lengths:
            for length in lengths[token]:
                parts = tokens[at : at + length]
                for name in wanted.get(parts, ()):
                    yield name, at, at + len(parts) - 1


def count_variants(names: Set[str]) -> int:
    """Return how many names have all their words in another name. Of equals, one is spared."""
    spellings = [words for name in names if (words := frozenset(_words(name)))]
    distinct = set(spellings)
    holders: dict[str, list[frozenset[str]]] = {}
    for words in distinct:
        for word in words:
            holders.setdefault(word, []).append(words)
    shortened = sum(
        any(words < other for other in min((holders[word] for word in words), key=len))
        for words in distinct
    )
    return shortened + len(spellings) - len(distinct)


def names_by_id(answer: Answer) -> dict[str, str]:
    return {str(entity.id): entity.name for entity in answer.entities if entity.id is not None}


def end_name(end: str | int, names: Mapping[str, str]) -> str:
    """Return the name that a relation's end stands for. `names` are by id."""
    return names.get(str(end), str(end))


def named_relations(answer: Answer) -> list[tuple[str, str, str]]:
    """Return each relation of an answer as its folded source name, type and target name."""
    if not answer.relations:
        return []
    names = names_by_id(answer)
    return [
        (
            name_key(end_name(link.source, names)),
            type_key(link.type),
            name_key(end_name(link.target, names)),
        )
        for link in answer.relations
    ]


class Roster:
    """A case's gold entities, found by what they are called. Each is known by its position."""

    __slots__ = ("by_id", "by_name", "entities")

    def __init__(self, entities: Sequence[Entity]) -> None:
        self.entities = entities
        self.by_id: dict[str, int] = {}
        self.by_name: dict[str, list[int]] = {}  # aliases too
        for index, entity in enumerate(entities):
            self.by_name.setdefault(name_key(entity.name), []).append(index)
            for alias in entity.aliases:
                bearers = self.by_name.setdefault(name_key(alias), [])
                if index not in bearers[-1:]:
                    bearers.append(index)
            if entity.id is not None:
                self.by_id[entity.id] = index

    def meant_by(self, end: str) -> list[int]:
        """Return the entities that a gold relation's end could mean: by id, name or else alias."""
        if end in self.by_id:
            return [self.by_id[end]]
        key = name_key(end)
        bearers = self.by_name.get(key, [])
        if len(bearers) < 2:
            return bearers
        return [at for at in bearers if name_key(self.entities[at].name) == key] or bearers
