"""What an importer is given, and what it returns."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from attrs import Factory, frozen

from redbench.records.errors import InputError


@frozen
class ImportSource:
    path: Path
    qrels: Path | None = None
    root: Path = Path()  # the registry
    # For the commits of a git repository: which, how many, and the globs of their gold files.
    revisions: str | None = None
    limit: int | None = None
    gold: tuple[str, ...] = ()


@frozen(kw_only=True)
class Imported:
    cases: list[dict[str, Any]]  # each as a line of a suite's JSONL file, with its "id"
    notes: list[str]  # what was read, and whatever was changed or left out
    settings: dict[str, Any] = Factory(dict)  # the task's own keys for suite.toml
    files: dict[str, bytes] = Factory(dict)  # further files of the suite, in subfolders


class OtherTask(InputError):
    """The file lacks this task's input field, so another task's importer may take it."""


Importer = Callable[[ImportSource], Imported]


def lazy(target: str) -> Callable[..., Any]:
    """Return a function that imports "module:function" only when it is called."""
    return lambda *given: resolve_name(target)(*given)
