"""Every profile that redbench writes."""

import pkgutil
from importlib import import_module
from typing import Any

import redbench
from redbench.records.errors import InputError, choices
from redbench.records.profile import PROFILES
from redbench.records.schema import json_schema

_DECLARING = ("registry", "scoring", "runner", "release")


def profiles() -> dict[str, type]:
    """Return each record's class by its profile."""
    for package in _DECLARING:
        folders = [f"{folder}/{package}" for folder in redbench.__path__]
        for module in pkgutil.walk_packages(folders, f"redbench.{package}."):
            import_module(module.name)
    return dict(sorted((name, cls) for cls, name in PROFILES.items()))


def schema(profile: str) -> dict[str, Any]:
    """Return the JSON Schema of a profile, named as `redbench-accuracy/1` or `accuracy`."""
    known = profiles()
    short = {name.removeprefix("redbench-").partition("/")[0]: cls for name, cls in known.items()}
    if (cls := (known | short).get(profile)) is None:
        raise InputError(f"there is no profile {profile!r}; {choices(profile, short)}")
    return json_schema(cls)
