"""An endpoint as redbench.toml declares it."""

import os
import re
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from attrs import frozen

from redbench.records.convert import dump
from redbench.records.digest import digest
from redbench.records.errors import BadValue, InputError

MAX_RETRIES = 10
_LOCAL_NAMES = (".localhost", ".local", ".docker.internal")


@frozen(kw_only=True)
class Endpoint:
    url: str
    model: str | None = None
    api_key_env: str | None = None
    embedding_model: str | None = None
    dimensions: int | None = None
    timeout_s: float = 300.0  # the longest silence within one attempt
    retries: int = 3  # further attempts after a transport fault
    prompt_cache: bool = False  # leave the server's prompt cache on
    local: bool | None = None  # overrides what the address suggests

    def __attrs_post_init__(self) -> None:
        _check_url(self.url)
        if not (self.model or self.embedding_model):
            raise BadValue("give a model, an embedding_model or both")
        if self.dimensions is not None and not self.embedding_model:
            raise BadValue("dimensions: needs an embedding_model; add one")
        if self.dimensions is not None and self.dimensions < 1:
            raise BadValue("dimensions: expected 1 or more")
        if self.timeout_s <= 0:
            raise BadValue("timeout_s: expected more than 0")
        if not 0 <= self.retries <= MAX_RETRIES:
            raise BadValue(f"retries: expected 0 to {MAX_RETRIES}")
        # Capitals only, so that a key pasted here is refused before anything prints it.
        if self.api_key_env is not None and not re.fullmatch(r"[A-Z_][A-Z\d_]*", self.api_key_env):
            raise BadValue(
                "api_key_env: expected the name of an environment variable in capitals,"
                " such as OPENAI_API_KEY, and never the key itself"
            )

    @property
    def base(self) -> str:
        """The URL without a final slash."""
        return self.url.rstrip("/")

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_local(self) -> bool:
        """Whether the model runs on this machine or a private network."""
        if self.local is not None:
            return self.local
        try:
            return not ip_address(self.host).is_global
        except ValueError:
            return "." not in self.host or self.host.endswith(_LOCAL_NAMES)

    def described(self) -> dict[str, Any]:
        """Return the settings as evidence may hold them: a digest stands in for the URL."""
        settings = {name: value for name, value in dump(self).items() if name != "url"}
        for field in settings.keys() & {"model", "embedding_model"}:
            settings[field] = public_name(settings[field])
        return {"url_digest": digest(self.base), **settings, "local": self.is_local}

    def secret(self) -> str | None:
        """Return the key from the environment, or None if the endpoint needs none."""
        if self.api_key_env is None:
            return None
        key = os.environ.get(self.api_key_env, "").strip()
        if not key:
            raise InputError(f"api_key_env: {self.api_key_env} is not set; export the key in it")
        if not (key.isascii() and key.isprintable()):
            raise InputError(
                f"api_key_env: {self.api_key_env} holds characters that no key has; set it again"
            )
        return key


def public_name(model: str) -> str:
    """Return a model's name fit for evidence. Local servers often name one by its path."""
    if not model.startswith("/"):
        return model
    return f"{os.path.basename(model.rstrip('/'))}@{digest(model)[:8]}"


def _check_url(url: str) -> None:
    """No message repeats the URL, which may hold a password."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in url or not url.isprintable():
        raise BadValue("url: expected a base URL such as http://127.0.0.1:8080/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise BadValue("url: holds a password or a query; remove it, and give api_key_env")
    if route := re.search(r"/(chat/completions|embeddings|models)/*$", parts.path):
        raise BadValue(f"url: expected the base URL; remove /{route[1]} from its end")
