"""Reading results and gold against the corpus, line by line.

This is all that needs the corpus. What it finds is journalled, so that scoring needs none.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from attrs import frozen

from redbench.records.errors import choices
from redbench.tasks.retrieval.answer import Result
from redbench.tasks.retrieval.corpus import Corpus
from redbench.tasks.retrieval.model import RetrievalCase
from redbench.tasks.retrieval.selector import Selector, selector
from redbench.tasks.retrieval.symbols import symbol_lines

_SEARCHED_FOR_A_HINT = 20_000
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@frozen
class Weighed:
    """One result, as redbench counted it."""

    path: str
    bytes: int
    useful_bytes: int = 0  # wanted, and in no earlier result
    selectors: tuple[str, ...] = ()  # the wanted ones that it delivers, the forbidden it touches
    repeat: bool = False


class Reader:
    """One case's view of its corpus."""

    def __init__(self, corpus: Corpus, case: RetrievalCase, files: bool) -> None:
        self.corpus = corpus
        self.case = case
        self.files = files
        self.lines = cache(self._lines)
        self.region = cache(self._region)

    def weigh(self, results: Sequence[Result]) -> Iterator[Weighed]:
        unread: dict[str, set[int]] = {}
        for path, symbol in map(selector, self.case.wanted):
            unread.setdefault(path, set()).update(self.region(Selector(path, symbol)))
        for path, grade in (self.case.judgments or {}).items():
            if grade > 0:
                unread[path] = set(self.region(Selector(path)))
        seen = set()
        for result in results:
            target = result.target(self.files)
            path, numbers = target.path, self._returned(result, target)
            useful = numbers & unread.get(path, set())
            unread.get(path, set()).difference_update(useful)
            # Text beyond what the corpus holds costs its bytes, and so does a name of nothing.
            sent = _size(result.text or ("" if numbers else path))
            yield Weighed(
                path,
                max(self._bytes(path, numbers), sent),
                self._bytes(path, useful),
                tuple(self._matches(path, numbers)),
                (path, numbers) in seen,
            )
            seen.add((path, numbers))

    def faults(self) -> Iterator[str]:
        """Yield what is wrong with the case's selectors and ground truth."""
        case = self.case
        for text in (*case.wanted, *case.forbidden):
            path, symbol = selector(text)
            if path not in self.corpus.names:
                yield f"selector {text!r}: {missing(path, self.corpus)}"
            elif not self.region(selector(text)):
                yield f"selector {text!r}: found no definition of {symbol}; select file:{path}"
        for text in case.forbidden:
            for other in case.wanted:
                if self._touches(text, selector(other).path, self.region(selector(other))):
                    yield f"forbidden: {text!r} shares lines with {other!r}; remove one of them"
        for index, truth in enumerate(case.ground_truth):
            where, lines = f"ground_truth[{index}]", self.lines(truth.path)
            holders = [number for number, line in enumerate(lines, 1) if truth.contains in line]
            if truth.path not in self.corpus.names:
                yield f"{where}: {missing(truth.path, self.corpus)}"
            elif truth.line not in holders:
                nearest = min(holders, key=lambda number: abs(number - truth.line), default=None)
                mend = f"it is on line {nearest}" if nearest else "no line has it; quote it exactly"
                yield f"{where}: line {truth.line} of {truth.path} lacks {truth.contains!r}; {mend}"

    def _lines(self, path: str) -> list[str]:
        if path not in self.corpus.names:
            return []
        text = self.corpus.read(path).decode("utf-8-sig", errors="surrogateescape")
        return _LINE.findall(text.replace("\r\n", "\n")) or [""]

    def _region(self, target: Selector) -> frozenset[int]:
        lines = self.lines(target.path)
        if target.symbol:
            return frozenset(symbol_lines(target.path, lines, target.symbol))
        return frozenset(range(1, len(lines) + 1))

    def _returned(self, result: Result, target: Selector) -> frozenset[int]:
        """Return the lines that a result stands for: the whole file, unless it shows a part."""
        lines = self.lines(target.path)
        if result.lines:
            return frozenset(range(result.lines[0], min(result.lines[1], len(lines)) + 1))
        if target.symbol and (defined := self.region(target)):
            return defined
        quoted = (result.text or "").replace("\r\n", "\n").strip()
        if quoted and (start := (whole := "".join(lines)).find(quoted)) >= 0:
            first = whole.count("\n", 0, start) + 1
            return frozenset(range(first, first + quoted.count("\n") + 1))
        return self.region(Selector(target.path))

    def _matches(self, path: str, numbers: frozenset[int]) -> Iterator[str]:
        truths = {truth.line for truth in self.case.ground_truth if truth.path == path}
        for text in self.case.wanted:
            if self._touches(text, path, numbers):
                region = self.region(selector(text))
                anchors = region & truths
                if not anchors or anchors & numbers:
                    yield text
        for text in self.case.forbidden:
            # Stale line numbers past its end still point the asker to a forbidden file.
            if selector(text) == Selector(path) or self._touches(text, path, numbers):
                yield text

    def _touches(self, text: str, path: str, numbers: frozenset[int]) -> bool:
        target = selector(text)
        return target.path == path and not numbers.isdisjoint(self.region(target))

    def _bytes(self, path: str, numbers: frozenset[int]) -> int:
        lines = self.lines(path)
        return _size("".join([lines[number - 1] for number in numbers]))


def missing(name: str, corpus: Corpus) -> str:
    ending = name.rpartition("/")[2].lower()
    candidates = islice(corpus.names, _SEARCHED_FOR_A_HINT)
    alike = [other for other in candidates if other.lower().rpartition("/")[2] == ending]
    mend = choices(name, sorted(alike)[:5]) if alike else "correct it"
    return f"the corpus has no {name!r}; {mend}"


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
