"""An endpoint as redbench.toml declares it."""

from attrs import frozen


@frozen(kw_only=True)
class Endpoint:
    url: str
    model: str | None = None
    api_key_env: str | None = None
    embedding_model: str | None = None
    dimensions: int | None = None
