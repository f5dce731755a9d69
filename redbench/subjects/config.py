"""A subject as redbench.toml declares it."""

from typing import Any, Literal

from attrs import Factory, frozen

from redbench.endpoint.config import Endpoint

_KINDS = ("python", "command", "answers", "builtin")


@frozen(kw_only=True)
class Subject:
    task: str
    python: str | None = None
    command: tuple[str, ...] | None = None
    answers: str | None = None
    builtin: str | None = None
    version: str | None = None
    params: dict[str, Any] = Factory(dict)
    timeout_s: float = 600.0
    warm_up: str | None = None
    interpreter: str | None = None
    requires: tuple[str, ...] = ()
    answers_format: str = "jsonl"
    endpoint: Endpoint | None = None
    files: tuple[str, ...] = ()  # files, folders or globs that it reads
    env: dict[str, str] | tuple[str, ...] = ()  # values, or "NAME" to pass on and "NAME=value"
    training: tuple[str, ...] = ()  # files of the inputs that it was trained or tuned on
    cache: Literal["COLD_UNIQUE", "PRIMED_SHARED", "NOT_APPLICABLE"] = "NOT_APPLICABLE"
    cache_env: str | None = None  # the variable that names a command's cache folder

    def __attrs_post_init__(self) -> None:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(_KINDS)}")
