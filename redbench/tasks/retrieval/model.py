"""A retrieval suite's settings and cases."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, Literal

from attrs import frozen

from redbench.tasks.retrieval.selector import selector
from redbench.tasks.revision import RepositoryCase, RepositorySettings, revision_problems

State = Literal["ready", "out_of_scope", "needs_widening"]

RANKED_LIMIT = 1000
EVIDENCE_LIMIT = 10
MAX_CUTOFFS = 50


@frozen(kw_only=True)
class Collection:
    name: str
    path: str | None = None  # a folder of files or a JSONL file; None if subjects hold it
    partial: bool = False  # it lacks some relevant documents, which count as missed

    def __attrs_post_init__(self) -> None:
        if self.path is None:
            return
        path = PurePosixPath(self.path)
        in_subfolder = len(path.parts) > (0 if self.is_folder else 1)
        if path.is_absolute() or ".." in path.parts or "\\" in self.path or not in_subfolder:
            raise ValueError(
                'path: name a subfolder of the suite, like "corpus",'
                ' or a file in one, like "corpus/documents.jsonl"'
            )

    @property
    def is_folder(self) -> bool:
        return self.path is not None and not self.path.endswith((".jsonl", ".jsonl.gz"))


@frozen(kw_only=True)
class RetrievalSettings(RepositorySettings):
    corpus: Collection | None = None
    relevant_grade: int = 1
    cutoffs: tuple[int, ...] = (1, 5, 10, 20, 100, 1000)
    headline: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        if self.corpus and self.repositories:
            raise ValueError("give corpus or repositories, not both; make two suites")
        if self.relevant_grade < 1:
            raise ValueError("relevant_grade: give 1 or more")
        if min(self.cutoffs, default=1) < 1 or len(self.cutoffs) > MAX_CUTOFFS:
            raise ValueError(f"cutoffs: give up to {MAX_CUTOFFS} ranks, each 1 or more")

    @property
    def has_files(self) -> bool:
        """Whether results are paths, not the ids of documents."""
        return bool(self.repositories or (self.corpus and self.corpus.is_folder))

    @property
    def ranks(self) -> list[int]:
        return sorted({10, *self.cutoffs})


@frozen(kw_only=True)
class Line:
    """Ground truth: this line of this file holds this text."""

    path: str
    line: int
    contains: str

    def __attrs_post_init__(self) -> None:
        if self.line < 1:
            raise ValueError("line: lines count from 1")
        if not self.contains.strip():
            raise ValueError("contains: blank; quote some of the line")


@frozen(kw_only=True)
class RetrievalCase(RepositoryCase):
    # What the subject is told
    query: str | dict[str, Any] = ""
    mode: str | None = None
    paths: tuple[str, ...] = ()  # the files that the query is about
    given: tuple[str, ...] = ()  # the files that the asker already has
    limit: int | None = None
    budget_bytes: int | None = None
    # Gold
    judgments: dict[str, int] | None = None
    critical: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    relevant: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    state: State | None = None
    ground_truth: tuple[Line, ...] = ()
    rationale: str | None = None
    # Bookkeeping
    topic: str | None = None  # stands in for a query whose text is not known
    task_type: str | None = None

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        for field, size in (("limit", self.limit), ("budget_bytes", self.budget_bytes)):
            if size is not None and size < 1:
                raise ValueError(f"{field}: give 1 or more")

    @property
    def text(self) -> str:
        """The query as plain text."""
        return query_text(self.query) or " ".join(self.paths)

    @property
    def wanted(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.critical, *self.required, *self.relevant)))

    @property
    def is_evidence(self) -> bool:
        """Whether grading it means reading the corpus."""
        return bool(self.wanted or self.forbidden or self.budget_bytes or self.ground_truth)

    @property
    def depth(self) -> int:
        return self.limit or (EVIDENCE_LIMIT if self.is_evidence else RANKED_LIMIT)

    @property
    def grades(self) -> dict[str, int]:
        """The grade of each judged document or wanted file."""
        if self.judgments is not None:
            return self.judgments
        needed = {selector(text).path: 2 for text in (*self.critical, *self.required)}
        return {selector(text).path: 1 for text in self.relevant} | needed


def query_text(query: Any) -> str:
    """Return the text in a query, a line for each field in the order of their names."""
    if isinstance(query, dict):
        query = [query[key] for key in sorted(query)]
    if isinstance(query, list):
        return "\n".join(filter(None, map(query_text, query)))
    return query.strip() if isinstance(query, str) else ""


def case_problems(case: RetrievalCase, settings: RetrievalSettings) -> Iterator[str]:
    if not case.text and not case.topic:
        yield "query: missing or blank; write what is searched for"
    yield from revision_problems(case, settings)
    if case.is_evidence and not (
        settings.repositories or (settings.corpus and settings.corpus.path)
    ):
        yield "selectors and budgets need a corpus; add corpus or repositories to suite.toml"
    if case.judgments == {}:
        yield 'judgments: empty; if there is nothing to find, write state = "out_of_scope"'
    if case.judgments and case.wanted:
        yield "judgments: given beside critical, required or relevant; keep one kind of gold"
    findable = any(grade > 0 for grade in case.grades.values())
    if case.state == "out_of_scope" and findable:
        yield "state: out_of_scope, yet there is gold to find; remove one of them"
    if case.state in ("ready", "needs_widening") and not findable:
        yield f"state: {case.state}, yet there is no gold to find; add required or judgments"
    for text in (*case.wanted, *case.forbidden):
        path, symbol = selector(text)
        if not path or (text.startswith("symbol:") and not symbol):
            yield f"selector {text!r}: incomplete; write file:PATH, test:PATH or symbol:PATH:NAME"
    for text in case.forbidden:
        for other in case.wanted:
            if selector(text).overlaps(selector(other)):
                yield f"forbidden: {text!r} overlaps the wanted {other!r}; remove one of them"
