"""What a worker must load for a Python or built-in subject."""

import os
import sys
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from redbench.subjects.config import Subject
from redbench.subjects.functions import function_digest, function_name, is_importable, pickled
from redbench.subjects.identity import content_digest
from redbench.subjects.modules import module_file
from redbench.subjects.replies import Fault
from redbench.tasks.task import Builtin


@frozen
class Target:
    name: str
    setup: dict[str, Any]  # the worker's first message
    content: dict[str, str]  # what the worker cannot report


def target_of(subject: Subject, builtin: Builtin | None, root: Path) -> Target:
    function = builtin.function if builtin else subject.python
    assert function is not None
    if builtin and builtin.standalone:
        file = module_file(module := builtin.function.partition(":")[0])
        setup: dict[str, Any] = {"function": function, "file": str(file), "path": []}
        return Target(builtin.function, setup, {f"module:{module}": content_digest(file)})
    if isinstance(subject.python, str):
        return Target(subject.python, {"function": function, "path": [str(root)]}, {})
    name = function if isinstance(function, str) else function_name(function)
    by_name = isinstance(function, str) or is_importable(function)
    path = [os.path.abspath(folder) for folder in sys.path]
    if subject.interpreter or subject.requires:
        if builtin or not by_name:
            field = "interpreter" if subject.interpreter else "requires"
            mend = "remove it" if builtin else 'put the function in a file, as "module:function"'
            raise Fault("config", f"{field}: {name} runs only on redbench's own Python; {mend}")
        path = _own(path)
    if isinstance(function, str) or by_name:
        return Target(name, {"function": name, "path": path}, {})
    try:
        data, digest = pickled(function).hex(), function_digest(function)
    except Exception as error:
        raise Fault(
            "config",
            f"python: {name} cannot be sent to its own process ({error});"
            " create clients, locks and open files inside the function",
        ) from None
    return Target(name, {"pickle": data, "path": path}, {f"function:{name}": digest})


def portable(target: Target, root: Path) -> Target:
    """Return a target for another machine, whose own Python and registry's folder then count."""
    folders = map(Path, _own(target.setup["path"]))
    path = [str(at.relative_to(root) if at.is_relative_to(root) else at) for at in folders]
    return evolve(target, setup=target.setup | {"path": path})


def _own(path: list[str]) -> list[str]:
    return [folder for folder in path if not folder.startswith((sys.prefix, sys.base_prefix))]
