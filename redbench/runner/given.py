"""What a caller from Python gives, in one shape and checked as strictly as a file is."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import attrs

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.runner.config import Plan
from redbench.subjects.config import Subject
from redbench.tasks.catalog import require_task

T = TypeVar("T")
Function = Callable[..., Any]

# By name from the config, or given here: a Subject, or a plain function from request to answer.
Subjects = Sequence[str] | Mapping[str, str | Subject | Function]
GivenSubjects = Subjects | str | Subject | Function | Sequence[str | Subject | Function]


def as_names(given: object, where: str) -> tuple[str, ...]:
    return parse(tuple[str, ...], _listed(given), where)


def _listed(given: object) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def as_plan(given: str | Plan | None) -> str | Plan | None:
    if isinstance(given, Plan):
        return _checked(given, "plan")
    if not (given is None or isinstance(given, str)):
        raise InputError("plan: expected a name or a Plan; give a function as subjects=function")
    return given


def as_subjects(given: GivenSubjects) -> Subjects:
    """A function in a list goes by its own name."""
    if isinstance(given, Mapping):
        return {parse(str, name, "subjects"): _subject(name, one) for name, one in given.items()}
    listed = _listed(given)
    names = [item if isinstance(item, str) else _name(item) for item in listed]
    if names == listed:
        return tuple(names)
    if len(set(names)) < len(names):
        raise InputError('subjects: two have the same name; give a dict, like {"old": f, "new": g}')
    return as_subjects(dict(zip(names, listed, strict=True)))


def _name(given: object) -> str:
    function = given.python if isinstance(given, Subject) else given
    name = getattr(function, "__name__", "")
    if not (callable(function) and name.isidentifier()):
        raise InputError('subjects: one has no name of its own; give a dict, like {"mine": ...}')
    return name


def _subject(name: str, given: object) -> str | Subject | Function:
    if isinstance(given, Subject):
        require_task(given.task, f"subjects.{name}.task")
    if isinstance(given, Subject) and callable(given.python):
        checked = _checked(attrs.evolve(given, python="some:function"), f"subjects.{name}")
        return attrs.evolve(checked, python=given.python)
    if isinstance(given, Subject):
        return _checked(given, f"subjects.{name}")
    if isinstance(given, str) or callable(given):
        return given
    raise InputError(f"subjects.{name}: expected a function, a Subject or a subject's name")


def _checked(model: T, where: str) -> T:
    def plain(_: object, __: object, value: object) -> object:
        return str(value) if isinstance(value, Path) else value

    instance: Any = model
    return parse(type(model), attrs.asdict(instance, value_serializer=plain), where)
