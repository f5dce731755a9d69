import asyncio

import pytest

from redbench.endpoint.config import Endpoint
from redbench.endpoint.errors import EndpointFault
from redbench.tasks.bench import Failure, TrialFailed

REQUEST = {"text": "Ilse Brandt runs Korva Ferries.", "params": {}}


class Meter:
    def __init__(self, error):
        self.error = error

    async def chat(self, *_, **__):
        if self.error:
            raise self.error
        await asyncio.sleep(60)


@pytest.fixture
def llm(started):
    endpoint = Endpoint(url="http://127.0.0.1/v1", model="m")
    return started(builtin="llm", endpoint=endpoint, timeout_s=0.1)


@pytest.mark.parametrize(
    ("error", "kind", "code"),
    [
        (EndpointFault("reset", "hung up"), "transport", "reset"),
        (TrialFailed(Failure("subject", "truncated", "cut")), "subject", "truncated"),
        (KeyError("x"), "subject", "exception"),
        (None, "subject", "timeout"),
    ],
)
def test_failures_are_told_apart(llm, error, kind, code):
    failure = llm.ask(REQUEST, meter=Meter(error)).failure
    assert (failure.kind, failure.code) == (kind, code)


def test_its_content_is_its_source(llm):
    assert {f"module:redbench.tasks.extraction.{n}" for n in ("llm", "chunks")} <= set(llm.content)
    assert "module:redbench.endpoint.unwrap" in llm.content
