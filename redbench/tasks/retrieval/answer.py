"""What a retrieval subject answers, and the order in which it is read."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

from attrs import frozen

from redbench.tasks.retrieval.model import State
from redbench.tasks.retrieval.selector import Selector, selector


@frozen(kw_only=True)
class Result:
    """A document or file, or a part of one."""

    id: str | int | None = None
    path: str | None = None
    symbol: str | None = None
    lines: tuple[int, int] | None = None  # first and last, counted from 1
    text: str | None = None
    score: float | None = None

    def __attrs_post_init__(self) -> None:
        if self.id is None and self.path is None:
            raise ValueError("give id or path")
        if self.lines and not 1 <= self.lines[0] <= self.lines[1]:
            raise ValueError("lines: give the first and last line, counted from 1")

    def target(self, files: bool) -> Selector:
        """Return what it names. Of `id` and `path`, a corpus of files prefers the path."""
        name = str(self.path if self.id is None or (files and self.path) else self.id)
        named = selector(name) if files else Selector(name)
        return Selector(named.path, self.symbol or named.symbol)


@frozen(kw_only=True)
class Answer:
    results: tuple[str | int | Result, ...] | dict[str, float] | None = None
    state: State | None = None

    def __attrs_post_init__(self) -> None:
        if self.results is None and self.state is None:
            raise ValueError('results: missing; answer like {"results": ["doc3", "doc1"]}')
        # Distances and similarities run opposite ways, so a list is never sorted by its scores.
        if any(first < second for first, second in pairwise(self._listed_scores())):
            raise ValueError(
                "results: a score rises down the list; put the best first, with higher scores"
                " for better results, or leave the scores out"
            )

    @property
    def claimed_state(self) -> State:
        return self.state or ("ready" if self.results else "out_of_scope")

    def ordered(self, files: bool) -> list[Result]:
        """Return the results, best first. Equal scores go by id, descending, as in trec_eval."""
        if isinstance(self.results, dict):
            items = [Result(id=name, score=score) for name, score in self.results.items()]
        else:
            items = [r if isinstance(r, Result) else Result(id=r) for r in self.results or ()]
            if not self._listed_scores():
                return items
        return sorted(items, key=lambda item: (item.score, item.target(files).path), reverse=True)

    def ranking(self, files: bool) -> Sequence[str]:
        """Return each document or file once, at its best rank."""
        if not files and type(self.results) is tuple and set(map(type, self.results)) <= {str}:
            ids = cast(tuple[str, ...], self.results)
            return ids if len(set(ids)) == len(ids) else list(dict.fromkeys(ids))
        return list(dict.fromkeys(item.target(files).path for item in self.ordered(files)))

    def _listed_scores(self) -> list[float]:
        """Return the scores of a list in which every result has one."""
        scores = []
        for item in self.results or ():
            if not isinstance(item, Result) or item.score is None:
                return []
            scores.append(item.score)
        return scores
