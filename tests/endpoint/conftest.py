import asyncio

import pytest
from loopback import Loopback

from redbench.endpoint import errors
from redbench.endpoint.connection import Connection


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(errors, "FIRST_WAIT_S", 0.002)


@pytest.fixture
def server():
    with Loopback("Paris") as running:
        yield running


@pytest.fixture
def metered(server):
    """Run `async scenario(meter)` on the server. Return the meter, and the result or error."""

    def run(scenario, *, forced=None, preflight=False, **settings):
        async def connect():
            async with Connection(server.endpoint(**settings), **(forced or {})) as connection:
                if preflight:
                    await connection.preflight()
                trial = connection.meter()
                (outcome,) = await asyncio.gather(scenario(trial), return_exceptions=True)
                if isinstance(outcome, AssertionError):
                    raise outcome
                return trial, outcome

        return asyncio.run(connect())

    return run


@pytest.fixture
def key(monkeypatch):
    monkeypatch.setenv("TEST_KEY", "sk-made/up-0123456789")
    return "sk-made/up-0123456789"
