"""The environment that a subject gets, and the secrets in it."""

import os
import re
import sys
from itertools import pairwise
from pathlib import Path

from redbench.records.digest import digest
from redbench.subjects.config import Subject

# What a program needs to start and to trust a server.
_INHERITED = (
    *("PATH", "HOME", "TMPDIR", "USER", "LOGNAME", "LD_LIBRARY_PATH"),
    *("PYENV_ROOT", "PYENV_VERSION", "SSL_CERT_FILE", "SSL_CERT_DIR"),
)
_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
_SECRET_NAME = re.compile(
    r"secret|passw(or)?d|credential|(^|[_-])(api_?key|key|token|pass|pat|auth|cookie)([_-]?\d+)?$",
    re.IGNORECASE,
)
_SURELY_SECRET = re.compile(r"secret|passw(or)?d|api[_-]?key", re.IGNORECASE)
_SHORTEST_SECRET = 4  # hiding every "1" would only garble messages


def looks_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def is_distinctive(secret: str) -> bool:
    """Return whether a secret could not also be an ordinary word, as "ollama" or "name" could."""
    return len(secret) >= 20 or (len(secret) >= 8 and any(map(str.isdigit, secret)))


def minimal_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {"LANG": _LOCALE}


def declared_environment(subject: Subject, root: Path) -> dict[str, str]:
    """Return the subject's `env`, without the variables to pass on that are not set."""
    return {
        name: os.environ[name] if value is None else value.replace("{root}", str(root))
        for name, value in subject.variables().items()
        if value is not None or name in os.environ
    }


def variable_digests(subject: Subject, root: Path) -> dict[str, str]:
    """Return the declared variables as evidence holds them. A digest would give a password away."""
    return {
        name: "secret" if looks_secret(name) else digest(value.replace(str(root), "."))
        for name, value in declared_environment(subject, root).items()
    }


def secrets_of(subject: Subject, root: Path) -> tuple[str, ...]:
    """Return the values that must reach no message, the longest first."""
    named = list(subject.params.items())
    argv = subject.command or ()
    for before, word in pairwise(argv):
        option, equals, value = word.partition("=")
        if equals and word.startswith("-"):
            named.append((option, value))
        elif before.startswith("-") and "=" not in before and not word.startswith("-"):
            named.append((before, word))
    values = {
        value
        for name, value in named
        if isinstance(value, str) and looks_secret(name)
        if _SURELY_SECRET.search(name) or is_distinctive(value)  # sort_key = "name" is a setting
    }
    environment = declared_environment(subject, root)
    values |= {environment[name] for name in filter(looks_secret, environment)}
    if subject.endpoint and subject.endpoint.api_key_env:
        values.add(os.environ.get(subject.endpoint.api_key_env, ""))
    long_enough = (value for value in values if len(value) >= _SHORTEST_SECRET)
    return tuple(sorted(long_enough, key=lambda value: (-len(value), value)))
