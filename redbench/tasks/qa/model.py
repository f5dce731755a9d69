"""The qa task's cases and answers."""

from collections.abc import Iterator
from typing import Literal

from attrs import frozen

from redbench.tasks.extraction.names import name_key
from redbench.tasks.task import Case


@frozen(kw_only=True)
class Needed:
    """A gold entity that has several names."""

    name: str
    aliases: tuple[str, ...] = ()


@frozen(kw_only=True)
class Question(Case):
    question: str
    context: str | None = None
    answer: str | None = None
    aliases: tuple[str, ...] = ()
    unanswerable: bool = False
    band: str | None = None
    entities: tuple[str | Needed, ...] = ()  # those that it takes to answer

    @property
    def accepted(self) -> tuple[str, ...]:
        return () if self.answer is None else (self.answer, *self.aliases)

    @property
    def entity_names(self) -> list[tuple[str, ...]]:
        """Each gold entity's name, then its aliases."""
        return [(e,) if isinstance(e, str) else (e.name, *e.aliases) for e in self.entities]


@frozen(kw_only=True)
class Answer:
    answer: str | int | float | None = None
    abstain: bool = False  # an `answer` beside it is only an explanation
    context: str | tuple[str, ...] | Literal[True] | None = None  # True: the request's own
    retrieved: tuple[str, ...] | None = None

    def __attrs_post_init__(self) -> None:
        # So that an error object or a misspelt key cannot pass for a refusal.
        if not self.replies and self.retrieved is None:
            raise ValueError('give "answer", "abstain": true or "retrieved"')

    @property
    def replies(self) -> bool:
        """False for a subject that only retrieves."""
        return self.abstain or self.answer is not None

    @property
    def text(self) -> str:
        """What it asserts: empty for an abstention."""
        return "" if self.abstain or self.answer is None else str(self.answer).strip()

    def grounds(self, case: Question) -> str | None:
        """Return the context that the subject says it answered from."""
        if self.context is True:
            return case.context
        return "\n\n".join(self.context) if isinstance(self.context, tuple) else self.context


def case_problems(case: Question) -> Iterator[str]:
    if not case.question.strip():
        yield "question: blank; write the question"
    if case.unanswerable and (case.answer is not None or case.aliases):
        yield "unanswerable: the case also has an answer or aliases; keep one or the other"
    elif not case.unanswerable and case.answer is None:
        yield "answer: missing; give it, or set unanswerable to true"
    for field in ("answer", "context", "band"):
        if (text := getattr(case, field)) is not None and not text.strip():
            yield f"{field}: blank; fill it in or remove it"
    if not all(map(str.strip, case.aliases)):
        yield "aliases: one is blank; remove it"
    bearers: dict[str, int] = {}
    for index, names in enumerate(case.entity_names):
        for name in names:
            if not (key := name_key(name)):
                yield f"entities[{index}]: a name is blank; remove it"
            elif (first := bearers.setdefault(key, index)) != index:
                yield f"entities[{index}]: {name[:60]!r} also names entities[{first}]; keep one"
