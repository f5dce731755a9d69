"""Finding a task by name: the built-in ones, then `redbench.tasks` entry points."""

from functools import cache
from pkgutil import resolve_name
from typing import cast

from redbench.records.errors import InputError, choices
from redbench.tasks.task import AnyTask, Task

_BUILT_IN = {
    "extraction": "redbench.tasks.extraction.task:Extraction",
    "ingestion": "redbench.tasks.ingestion.task:Ingestion",
    "retrieval": "redbench.tasks.retrieval.task:Retrieval",
    "qa": "redbench.tasks.qa.task:QA",
    "review": "redbench.tasks.review.task:Review",
}
_REQUIRED = (
    *("name", "scorer_version", "case_type", "answer_type"),
    *("input_text", "request", "score", "metrics"),
)


class UnknownTask(InputError):
    """No sound task of this name is installed, so nothing is known about its suites."""


@cache
def task_class(name: str) -> type[AnyTask]:
    if name in _BUILT_IN:
        return cast(type[AnyTask], resolve_name(_BUILT_IN[name]))
    require_task(name, "task")
    target = _installed()[name]
    try:
        found = resolve_name(target)
    except Exception as error:  # another package's code
        fault: str | None = f"cannot be imported ({type(error).__name__}: {error})"
    else:
        fault = _fault(name, found)
    if fault:
        raise UnknownTask(f"task {name}: {target} {fault}; mend or uninstall its package")
    return cast(type[AnyTask], found)


def require_task(name: str, where: str) -> None:
    """Refuse a name that no task has, without importing one."""
    if name not in _BUILT_IN and name not in _installed():
        mend = choices(name, task_names())
        raise UnknownTask(f"{where}: there is no task {name!r}, built in or installed; {mend}")


def _fault(name: str, found: object) -> str | None:
    if not (isinstance(found, type) and issubclass(found, Task)):
        return "is no subclass of redbench.Task"
    if lacking := [n for n in _REQUIRED if getattr(found, n, None) is getattr(Task, n, None)]:
        return f"lacks {', '.join(lacking)}"
    return None if found.name == name else f"has the name {found.name!r}, unlike its entry point"


def task_names() -> list[str]:
    return list(_BUILT_IN | _installed())


@cache
def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group="redbench.tasks")}
