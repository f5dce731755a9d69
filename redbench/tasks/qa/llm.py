"""The subjects that answer with one chat call: `llm`, and `graph-answer` from a retrieved graph."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import orjson

from redbench.records.convert import parse
from redbench.tasks.asking import estimated_tokens, reply_text
from redbench.tasks.bench import Failure, TrialFailed
from redbench.tasks.qa.model import Answer, Question
from redbench.tasks.qa.params import ChatParams

if TYPE_CHECKING:
    from redbench.endpoint.meter import Meter

Request = Mapping[str, Any]

RETRIEVED_TOKENS = 600  # what an estimate assumes, since no graph exists yet
_HOW_TO_ABSTAIN = "If the answer is not there, or you do not know it, reply UNANSWERABLE."
# The word alone in any letter case, or in capitals before an explanation.
_ABSTENTION = re.compile(r"\W*(?:UNANSWERABLE\b|(?i:unanswerable)\W*$)")
_NO_DOCUMENT = Question(question="")  # so that `context = true` cannot lead to the document


async def answer(request: Request, meter: "Meter", progress: Callable[..., None]) -> dict[str, Any]:
    said = await _ask(request, request.get("context"), meter)
    if "context" in request:
        said["context"] = True
    return said


async def answer_from_graph(
    request: Request, meter: "Meter", progress: Callable[..., None]
) -> dict[str, Any]:
    upstream = parse(Answer, request["upstream"], "upstream", ignore_unknown=True)
    if (context := upstream.grounds(_NO_DOCUMENT)) is None:
        message = 'the retrieval stage gave no "context" text to answer from'
        raise TrialFailed(Failure("subject", "upstream", message))
    return await _ask(request, context, meter) | {"context": context}


def estimate(request: Request) -> list[tuple[int, int]]:
    return [_call(request, request.get("context"), 0)]


def estimate_from_graph(request: Request) -> list[tuple[int, int]]:
    return [_call(request, "", RETRIEVED_TOKENS)]


def _call(request: Request, context: str | None, more_tokens: int) -> tuple[int, int]:
    params = ChatParams(**request.get("params", {}))
    sent = "".join(m["content"] for m in _messages(params, request["question"], context))
    return estimated_tokens(sent) + more_tokens, params.max_tokens


def _messages(params: ChatParams, question: str, context: str | None) -> list[dict[str, str]]:
    asked = question if context is None else f"Context:\n{context}\n\nQuestion: {question}"
    return [
        {"role": "system", "content": f"{params.prompt}\n{_HOW_TO_ABSTAIN}"},
        {"role": "user", "content": asked},
    ]


async def _ask(request: Request, context: str | None, meter: "Meter") -> dict[str, Any]:
    params = ChatParams(**request.get("params", {}))
    completion = await meter.chat(
        _messages(params, request["question"], context),
        max_tokens=params.max_tokens,
        temperature=params.temperature,
        seed=params.seed,
        stream=params.stream,
    )
    text = reply_text(completion, "the reply", "raise max_tokens")
    said = _as_object(text) or {"answer": text}
    return {"abstain": True} if _ABSTENTION.match(str(said.get("answer"))) else said


def _as_object(text: str) -> dict[str, Any] | None:
    """A user's prompt may ask for the answer's own shape as JSON."""
    if not text.startswith("{"):
        return None
    try:
        document = orjson.loads(text)
    except ValueError:
        return None
    return {key: document[key] for key in ("answer", "abstain") if key in document}
