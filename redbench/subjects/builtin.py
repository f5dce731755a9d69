"""The subjects that come with a task."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from redbench.records.convert import parse
from redbench.records.errors import InputError, choices
from redbench.subjects.config import Subject
from redbench.tasks.catalog import task_class
from redbench.tasks.task import Builtin


def builtin_of(subject: Subject) -> Builtin | None:
    if subject.builtin is None:
        return None
    known = task_class(subject.task).builtins
    if subject.builtin not in known:
        mend = choices(subject.builtin, known)
        raise InputError(f"builtin: {subject.task} has no subject {subject.builtin!r}; {mend}")
    return known[subject.builtin]


def for_one_arm(target: str) -> Any:
    """Return the function that a built-in names, or a new instance if it names a class."""
    found = resolve_name(target)
    return found() if isinstance(found, type) else found


def check_params(subject: Subject, params: Mapping[str, Any], where: str) -> None:
    """Refuse parameters that a built-in subject does not take, or that JSON cannot hold."""
    builtin = builtin_of(subject)
    if builtin and params and builtin.params is None:
        names = ", ".join(params)
        raise InputError(f"{where}: {subject.builtin} takes no parameters; remove {names}")
    parse(builtin.params if builtin and builtin.params else dict[str, Any], dict(params), where)
