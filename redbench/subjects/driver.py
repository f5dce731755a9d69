"""Choosing the driver for a subject."""

from collections.abc import Iterable
from pathlib import Path

from redbench.records.errors import InputError
from redbench.subjects.base import Driver
from redbench.subjects.builtin import builtin_of
from redbench.subjects.command import CommandDriver
from redbench.subjects.config import Subject
from redbench.subjects.identity import missing
from redbench.subjects.in_process import InProcessDriver
from redbench.subjects.python import PythonDriver
from redbench.subjects.replies import Fault
from redbench.subjects.target import Target, target_of


def open_driver(name: str, subject: Subject, root: Path, target: Target | None = None) -> Driver:
    """Return a driver for one arm. It starts nothing yet, and must be closed once it has.

    `target` is for a function object that another machine has packed.
    """
    root, builtin = root.absolute(), builtin_of(subject)
    problems = list(missing(subject, root))
    if builtin and builtin.needs_endpoint and not subject.endpoint:
        example = '{ url = "http://127.0.0.1:8080/v1", model = "NAME" }'
        problems.append(f"endpoint: {subject.builtin} needs one; add endpoint = {example}")
    if builtin and builtin.in_process:
        problems += [
            f"{field}: {subject.builtin} runs inside redbench; remove it"
            for field in ("interpreter", "requires", "env")
            if getattr(subject, field)
        ]
    if problems:
        raise InputError(*(f"subjects.{name}: {problem}" for problem in problems))
    if subject.answers is not None:
        return Driver(name, subject, root)
    if subject.command:
        return CommandDriver(name, subject, root)
    if builtin and builtin.in_process:
        return InProcessDriver(name, subject, root, builtin)
    try:
        return PythonDriver(
            name, subject, root, builtin, target or target_of(subject, builtin, root)
        )
    except Fault as fault:
        raise InputError(f"subjects.{name}: {fault.message}") from None


async def recheck(name: str, subject: Subject, root: Path, keys: Iterable[str]) -> dict[str, str]:
    """Return what these keys of a subject's content are now. No case is run."""
    driver = open_driver(name, subject, root)
    try:
        return await driver.recheck(keys)
    finally:
        await driver.close()
