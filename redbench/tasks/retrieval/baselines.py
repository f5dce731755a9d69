"""The ladder of lexical baselines. Nothing here is tuned, or imports redbench.

Each loads a corpus on its first request, which is the warm-up. Ties go by name, ascending.
"""

import json
import os
import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

K1 = 1.2
B = 0.75
MAX_FILE_BYTES = 2**20

_RUN = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"\w{4,}", re.ASCII)
_COMPOUND = re.compile(r"[^_]_+[^_]|[a-z][A-Z]")
_SOURCE_FILE = re.compile(r"(?<![\w-])([\w-]{4,})\.(?:go|py|rs|tsx?|js|java|kt|rb|cs|cpp|c|h)\b")

Request = dict[str, Any]
Split = Callable[[str], list[str]]


def grep(request: Request) -> dict[str, Any]:
    """Rank by terms found: 2 for each in the path, else 1 for each in the text."""
    import numpy as np

    corpus = _corpus(request)
    in_texts, in_paths = corpus.substrings, corpus.path_tokens
    points, occurrences = np.zeros((2, len(corpus.names)))
    for term in _terms(request["query"]):
        counts = in_texts.counts(term)
        earned = np.minimum(counts, 1)
        earned[in_paths.documents[in_paths.span(term)]] = 2
        points += earned
        occurrences += counts
    best = np.lexsort((-occurrences, -points))[: min(np.count_nonzero(points), _depth(request))]
    return _answer(request, [corpus.names[index] for index in best.tolist()])


def grep_ident(request: Request) -> dict[str, Any]:
    """Rank by identifiers found: 1 for each as a whole word, and 1 for each in the path."""
    corpus = _corpus(request)
    words = {w: re.compile(rf"\b{re.escape(w)}\b") for w in identifiers(request["query"])}

    def match(index: int) -> tuple[int, int]:
        text, path = corpus.texts[index], corpus.paths[index].lower()
        counts = [len(whole.findall(text)) for word, whole in words.items() if word in text]
        return sum(map(bool, counts)) + sum(word.lower() in path for word in words), sum(counts)

    matches = list(map(match, range(len(corpus.names))))
    found = [index for index, (points, _) in enumerate(matches) if points]
    found.sort(key=matches.__getitem__, reverse=True)
    return _answer(request, [corpus.names[index] for index in found])


def bm25(request: Request) -> dict[str, Any]:
    """Rank by BM25 over all the query's terms."""
    return _answer(request, _by_bm25(request, _terms(request["query"])))


def bm25_ident(request: Request) -> dict[str, Any]:
    """Rank by BM25 over the tokens of the query's identifiers."""
    return _answer(request, _by_bm25(request, tokens(" ".join(identifiers(request["query"])))))


def tokens(text: str) -> list[str]:
    """Split at whatever is no letter or digit, and where lower case turns to upper."""
    return _RUN.findall(text if text.islower() else _HUMP.sub(" ", text).lower())


def identifiers(text: str) -> list[str]:
    """Return the snake_case and camelCase words, and the stems of source files."""
    compounds = filter(_COMPOUND.search, _WORD.findall(text))
    return list(dict.fromkeys(chain(compounds, _SOURCE_FILE.findall(text))))


def _terms(text: str) -> list[str]:
    return [term for term in dict.fromkeys(tokens(text)) if len(term) > 1]


def _answer(request: Request, ranking: list[str]) -> dict[str, Any]:
    if given := set(request.get("given", ())):
        ranking = [name for name in ranking if name not in given]
    return {"results": ranking[: request["limit"]]}


def _by_bm25(request: Request, terms: Iterable[str]) -> list[str]:
    corpus = _corpus(request)
    return [corpus.names[index] for index in corpus.index.search(terms, _depth(request))]


def _depth(request: Request) -> int:
    return int(request["limit"]) + len(request.get("given", ()))


class _Corpus:
    def __init__(self, place: str) -> None:
        is_folder = os.path.isdir(place)
        documents = sorted(_files(place) if is_folder else _documents(place))
        self.names = [name for name, _ in documents]
        self.texts = [text for _, text in documents]
        self.paths = self.names if is_folder else [""] * len(documents)

    @cached_property
    def substrings(self) -> "_Substrings":
        return _Substrings(map(str.lower, self.texts))

    @cached_property
    def path_tokens(self) -> "_Postings":
        return _Postings(self.paths, tokens)

    @cached_property
    def index(self) -> "_Index":
        return _Index(map(" ".join, zip(self.paths, self.texts, strict=True)))


class _Words(dict[str, list[int]]):
    """The term numbers of each word between spaces, so that a word is split only once."""

    def __init__(self, terms: dict[str, int], split: Split) -> None:
        self.terms, self.split = terms, split

    def __missing__(self, word: str) -> list[int]:
        terms = self.terms
        numbers = self[word] = [terms.setdefault(token, len(terms)) for token in self.split(word)]
        return numbers


class _Postings:
    """Each term's documents and its frequency in them, side by side in two arrays."""

    def __init__(self, texts: Iterable[str], split: Split) -> None:
        import numpy as np

        self.terms: dict[str, int] = {}
        words, stream, ends = _Words(self.terms, split), array("q"), [0]
        for text in texts:
            stream.fromlist(list(chain.from_iterable(map(words.__getitem__, text.split()))))
            ends.append(len(stream))
        self.lengths = np.diff(ends)
        self.size = size = len(self.lengths)
        pairs = np.asarray(stream) * size + np.repeat(np.arange(size), self.lengths)
        pairs, self.frequency = np.unique(pairs, return_counts=True)
        term, self.documents = np.divmod(pairs, max(size, 1))
        self.holders = np.bincount(term, minlength=len(self.terms))
        self.starts = np.cumsum(self.holders) - self.holders

    def span(self, term: str) -> slice:
        if (number := self.terms.get(term)) is None:
            return slice(0)
        return slice(self.starts[number], self.starts[number] + self.holders[number])


class _Substrings(_Postings):
    """A term lies inside a run of letters and digits, so only the distinct runs are searched."""

    def __init__(self, texts: Iterable[str]) -> None:
        import numpy as np

        super().__init__(texts, _RUN.findall)
        self.runs = " ".join(self.terms)
        self.run_ends = np.cumsum([len(run) + 1 for run in self.terms])

    def counts(self, term: str) -> Any:
        """Return how often each document holds the term, as `str.count` would."""
        import numpy as np

        places = [match.start() for match in re.finditer(term, self.runs)]
        runs = np.searchsorted(self.run_ends, places, side="right")
        sizes = self.holders[runs]
        # The postings of those runs, end to end.
        at = np.arange(sizes.sum()) + np.repeat(self.starts[runs] - np.cumsum(sizes) + sizes, sizes)
        return np.bincount(self.documents[at], self.frequency[at], self.size)


class _Index(_Postings):
    def __init__(self, texts: Iterable[str]) -> None:
        import numpy as np

        super().__init__(texts, tokens)
        size, holders, frequency = self.size, self.holders, self.frequency
        rarity = np.repeat(np.log1p((size - holders + 0.5) / (holders + 0.5)), holders)
        damping = K1 * (1 - B + B * self.lengths * size / max(self.lengths.sum(), 1))
        self.weights = rarity * frequency * (K1 + 1) / (frequency + damping[self.documents])

    def search(self, terms: Iterable[str], limit: int) -> list[int]:
        import numpy as np

        scores = np.zeros(self.size)
        for postings in map(self.span, dict.fromkeys(terms)):
            scores[self.documents[postings]] += self.weights[postings]
        floor = np.partition(scores, -limit)[-limit] if limit < self.size else 0
        found = np.flatnonzero(scores >= floor if floor else scores)
        best: list[int] = found[np.argsort(-scores[found], kind="stable")][:limit].tolist()
        return best


_loaded: dict[str, _Corpus] = {}


def _corpus(request: Request) -> _Corpus:
    if (place := request.get("corpus")) is None:
        raise ValueError("the suite has no corpus to search; add one, or name another subject")
    if place not in _loaded:
        for removed in [other for other in _loaded if not os.path.exists(other)]:
            del _loaded[removed]
        _loaded[place] = _Corpus(place)
    return _loaded[place]


def _files(root: str) -> Iterator[tuple[str, str]]:
    for parent, folders, names in os.walk(root):
        folders[:] = [folder for folder in folders if folder != ".git"]
        for path in (os.path.join(parent, name) for name in names):
            if not os.path.islink(path) and os.path.getsize(path) <= MAX_FILE_BYTES:
                with open(path, "rb") as file:
                    data = file.read()
                if b"\0" not in data[:8192]:
                    yield os.path.relpath(path, root), data.decode(errors="replace")


def _documents(path: str) -> Iterator[tuple[str, str]]:
    with open(path, "rb") as file:
        for document in map(json.loads, file):
            yield document["id"], f"{document['title']} {document['text']}"
