"""A subject as redbench.toml declares it."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal

from attrs import Factory, frozen

from redbench.endpoint.config import Endpoint
from redbench.records.errors import BadValue

if TYPE_CHECKING:
    Function = str | Callable[..., Any]
else:
    Function = str  # a file can only name one

_KINDS = ("python", "command", "answers", "builtin")
_RUNNING = ("python", "command", "builtin")
_APPLIES_TO = {
    "interpreter": ("python", "builtin"),
    "requires": ("python", "builtin"),
    "cache_env": ("command",),
    "warm_up": _RUNNING,
    "endpoint": _RUNNING,
    "env": _RUNNING,
}
_FUNCTION = re.compile(r"[\w-]+(\.[\w-]+)*:\w+(\.\w+)*")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@frozen(kw_only=True)
class Subject:
    task: str
    python: Function | None = None  # "module:function", or from Python the function itself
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
        kinds = [kind for kind in _KINDS if getattr(self, kind) is not None]
        if len(kinds) != 1:
            found = f", not {' and '.join(kinds)}" if kinds else ""
            raise BadValue(f"give exactly one of {', '.join(_KINDS)}{found}")
        if problems := [*self._misplaced(kinds[0]), *self._malformed()]:
            raise BadValue(". ".join(problems))

    def variables(self) -> dict[str, str | None]:
        """Return the declared environment. None stands for a value that is passed on."""
        if isinstance(self.env, dict):
            return dict(self.env)
        parts = (entry.partition("=") for entry in self.env)
        return {name: value if equals else None for name, equals, value in parts}

    def _misplaced(self, kind: str) -> Iterator[str]:
        for field, kinds in _APPLIES_TO.items():
            if getattr(self, field) and kind not in kinds:
                yield f"{field}: has no meaning beside {kind}; remove it"
        if self.answers_format != "jsonl" and kind != "answers":
            yield f"answers_format: has no meaning beside {kind}; remove it"
        if self.cache != "NOT_APPLICABLE" and kind != "command":
            yield f"cache: has no meaning beside {kind}; remove it"
        elif self.cache != "NOT_APPLICABLE" and not self.cache_env:
            yield "cache_env: missing; name the variable that gives the command its cache folder"
        elif self.cache == "NOT_APPLICABLE" and self.cache_env and kind == "command":
            yield 'cache: missing beside cache_env; choose "COLD_UNIQUE" or "PRIMED_SHARED"'

    def _malformed(self) -> Iterator[str]:
        if isinstance(self.python, str):
            if not _FUNCTION.fullmatch(self.python) or ".py:" in self.python:
                yield 'python: write "module:function", like "pipeline:extract" for pipeline.py'
        elif not (self.python is None or callable(self.python)):
            yield 'python: expected "module:function" or a function'
        for field in ("command", "requires", "files", "env", "training"):
            if isinstance(value := getattr(self, field), str):
                yield f"{field}: expected a list, found text"
                return
            if not all(str(item).strip() for item in (value or ()) if field != "command"):
                yield f"{field}: an entry is blank; remove it"
        if self.command is not None and not (self.command and self.command[0]):
            yield 'command: name a program and its arguments, like ["./extract", "--json"]'
        if not self.timeout_s > 0:
            yield "timeout_s: expected more than 0 seconds"
        if any(entry.startswith("-") for entry in self.requires):
            yield 'requires: takes no options; list packages like "spacy==3.8.2", or "./folder"'
        names = [*self.variables(), *filter(None, [self.cache_env])]
        if not all(map(_VARIABLE.fullmatch, names)):  # not quoted: it may be a pasted key
            yield "env, cache_env: a variable's name takes only letters, digits and _"
        if self.endpoint and self.endpoint.api_key_env in names:
            yield (
                f"env: {self.endpoint.api_key_env} holds the endpoint's key, which redbench adds to"
                " each call itself; remove it from env"
            )
