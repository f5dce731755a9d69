"""One endpoint for the length of a run."""

import asyncio
import secrets
from typing import TYPE_CHECKING, Any, Self

from redbench.endpoint.call import Kind
from redbench.endpoint.config import Endpoint
from redbench.endpoint.errors import EndpointFault
from redbench.endpoint.meter import Meter
from redbench.endpoint.wire import Wire

if TYPE_CHECKING:
    from redbench.endpoint.gateway import Gateway


class Connection:
    """An async context manager. `seed` and `temperature` override what any subject sends."""

    wire: Wire

    def __init__(
        self, endpoint: Endpoint, *, seed: int | None = None, temperature: float | None = None
    ) -> None:
        self.endpoint = endpoint
        # Preflight learns these two.
        self.server: str | None = None
        self.token_limit_field = "max_tokens"
        forced = {"seed": seed, "temperature": temperature}
        self._forced = {name: value for name, value in forced.items() if value is not None}
        self._gateway: Gateway | None = None
        self._starting = asyncio.Lock()

    async def __aenter__(self) -> Self:
        self.wire = Wire(self.endpoint)
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            if self._gateway:
                await self._gateway.close()
        finally:
            await self.wire.session.close()

    async def preflight(self) -> dict[str, Any]:
        """Refuse an endpoint that would measure nothing. Return what it tells of itself."""
        from redbench.endpoint.preflight import preflight

        return await preflight(self)

    def meter(self) -> Meter:
        return Meter(self)

    async def gateway(self) -> "Gateway":
        async with self._starting:
            if self._gateway is None:
                from redbench.endpoint.gateway import Gateway

                self._gateway = await Gateway(self.endpoint).start()
        return self._gateway

    def revoke(self, token: str, meter: Meter) -> None:
        if self._gateway:
            self._gateway.revoke(token, meter)

    def complete(self, kind: Kind, body: dict[str, Any]) -> dict[str, Any]:
        """Return the request as it is really sent."""
        field = "model" if kind == "chat" else "embedding_model"
        # Whatever the subject names: the run is checked, labelled and priced as this model.
        if not (model := getattr(self.endpoint, field)):
            raise EndpointFault("rejected", f"has no {field}; add one to the endpoint", status=400)
        body = {**body, "model": model}
        if kind == "embedding":
            return body
        body.update(self._forced)
        if body.get("stream"):
            body["stream_options"] = {**(body.get("stream_options") or {}), "include_usage": True}
        if not self.endpoint.prompt_cache:
            if self.server == "llama.cpp":
                body["cache_prompt"] = False
            elif self.server == "vllm":
                body["cache_salt"] = secrets.token_urlsafe(32)  # no two calls share a cache
        return body
