"""Finding a task by name: the built-in ones, then `redbench.tasks` entry points."""

from functools import cache
from pkgutil import resolve_name
from typing import cast

from redbench.records.errors import InputError, choices
from redbench.tasks.task import AnyTask

_BUILT_IN = {
    "extraction": "redbench.tasks.extraction.task:Extraction",
    "ingestion": "redbench.tasks.ingestion.task:Ingestion",
    "retrieval": "redbench.tasks.retrieval.task:Retrieval",
    "qa": "redbench.tasks.qa.task:QA",
    "review": "redbench.tasks.review.task:Review",
}


@cache
def task_class(name: str) -> type[AnyTask]:
    target = _BUILT_IN.get(name) or _installed().get(name)
    if target is None:
        raise InputError(f"task: there is no task {name!r}; {choices(name, task_names())}")
    return cast(type[AnyTask], resolve_name(target))


def task_names() -> list[str]:
    return list(_BUILT_IN | _installed())


@cache
def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group="redbench.tasks")}
