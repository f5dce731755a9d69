"""A workload made ready to start, and described without secrets or this machine's paths."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, pairwise
from pathlib import Path

from attrs import evolve, frozen

from redbench.records.errors import InputError
from redbench.records.text import printable, scrub
from redbench.runner.measure.protocol import Workload
from redbench.subjects.identity import described, find_program, missing
from redbench.subjects.variables import (
    declared_environment,
    is_distinctive,
    looks_secret,
    secrets_of,
)

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""", re.DOTALL)
_NEEDS_A_SHELL = re.compile(r"[|&;<>`]|\$[\w{(]|^\s*\w+=")
_SCHEMES = ("bearer", "basic", "authorization")
_DIGEST_MARK = re.compile(r" #[0-9a-f]{12}$")


@frozen(kw_only=True)
class Command:
    name: str
    workload: Workload
    argv: tuple[str, ...]
    env: dict[str, str]
    secrets: tuple[str, ...]

    @property
    def program(self) -> Path:
        return Path(self.argv[0])


def split_command(text: str) -> tuple[str, ...]:
    """Split as a shell does. No message quotes the text, which may hold a secret."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"--command: {str(error).lower()}; check its quotes") from None
    if found := _NEEDS_A_SHELL.search(_QUOTED.sub(".", text)):
        raise InputError(
            f"--command: {found[0].strip()!r} needs a shell, and none runs; quote it, or write"
            """ --command "sh -c '...'" to time a shell too"""
        )
    return tuple(words)


def named(workloads: Sequence[Workload], root: Path) -> dict[str, Workload]:
    """Name each workload after its command."""
    names: dict[str, Workload] = {}
    for workload in workloads:
        words = (_DIGEST_MARK.sub("", word) for word in public_words(workload, root))
        text = " ".join(shlex.quote(word) if re.search(r"\s|^$", word) else word for word in words)
        tried = (text if number == 1 else f"{text} ({number})" for number in count(1))
        names[next(name for name in tried if name not in names)] = workload
    return names


def public_words(workload: Workload, root: Path) -> tuple[str, ...]:
    words = workload.command
    for secret in _secrets(workload, root):
        words = tuple(word.replace(secret, "<secret>") for word in words)
    subject = evolve(workload.as_subject(), command=tuple(map(printable, words)))
    return tuple(described(subject, root)["command"])


def prepare(
    name: str, workload: Workload, *, where: str, root: Path, cwd: Path, env: Mapping[str, str]
) -> Command:
    argv = tuple(word.replace("{root}", str(root)) for word in workload.command)
    subject, secrets = evolve(workload.as_subject(), command=argv), _secrets(workload, root)
    program = find_program(argv[0], subject, cwd)
    if (problems := list(missing(subject, cwd))) or program is None:
        hidden = (scrub(p, root, secrets) if any(s in p for s in secrets) else p for p in problems)
        raise InputError(*(where + problem for problem in hidden))
    return Command(
        name=name,
        workload=workload,
        argv=(str(program), *argv[1:]),
        env={**env, **declared_environment(subject, root)},
        secrets=secrets,
    )


def _secrets(workload: Workload, root: Path) -> tuple[str, ...]:
    found = {*secrets_of(workload.as_subject(), root), *filter(is_distinctive, _suspects(workload))}
    return tuple(sorted(found, key=lambda secret: (-len(secret), secret)))


def _suspects(workload: Workload) -> Iterator[str]:
    """A command line is typed in a shell, which has put variables into headers and scripts."""
    yield from (value for name, value in os.environ.items() if looks_secret(name))
    for before, word in pairwise(re.split(r"""[\s'"=:]+""", " ".join(workload.command))):
        if looks_secret(before) or before.lower() in _SCHEMES:
            yield word
