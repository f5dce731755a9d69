"""Comparing names with each other and with the text."""

import re
from collections.abc import Iterable, Sequence, Set
from functools import lru_cache

from redbench.records.text import fold
from redbench.tasks.extraction.model import Answer, Entity

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul do not set a name off with spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_tokens = re.compile(rf"[^\W_{_UNSPACED}]+|\S").findall
_words = re.compile(r"[^\W_]+").findall
_PUNCTUATION = r"[!-/:-@\[-`{-~\u2010-\u2027]"
_LOOSE_SPACE = re.compile(rf" (?:(?={_PUNCTUATION})|(?<={_PUNCTUATION} ))")


@lru_cache(maxsize=1024)  # one trial asks for each name several times
def name_key(name: str) -> str:
    """Return a name folded, and without the spaces that a tokeniser puts around punctuation."""
    return _LOOSE_SPACE.sub("", fold(name))


@lru_cache(maxsize=1024)
def type_key(kind: str) -> str:
    """Return the one spelling of `works_for`, `Works for` and `WORKS-FOR`."""
    return fold(kind.replace("_", " ").replace("-", " ")).replace(" ", "_")


def occurring(names: Iterable[str], text: str) -> set[str]:
    """Return the folded names that are whole words of the text, in time linear in both."""
    wanted: dict[tuple[str, ...], list[str]] = {}
    lengths: dict[str, set[int]] = {}
    for name in names:
        if name.isalnum() and name.isascii():
            parts: tuple[str, ...] = (name,)
        elif any(map(str.isalnum, name)):
            parts = tuple(_tokens(name))
        else:
            continue
        wanted.setdefault(parts, []).append(name)
        lengths.setdefault(parts[0], set()).add(len(parts))
    found: set[str] = set()
    tokens = tuple(_tokens(fold(text)))
    for at, token in enumerate(tokens):
        if token in lengths:
            for length in lengths[token]:
                found.update(wanted.pop(tokens[at : at + length], ()))
    return found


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


def named_relations(answer: Answer) -> list[tuple[str, str, str]]:
    """Return each relation of an answer as its folded source name, type and target name."""
    if not answer.relations:
        return []
    name = names_by_id(answer).get
    return [
        (
            name_key(name(link.source, link.source)),
            type_key(link.type),
            name_key(name(link.target, link.target)),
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
