"""A function object as a subject: how it reaches a worker, and a digest that follows its code."""

import io
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, lru_cache, reduce
from types import CodeType, FunctionType, ModuleType
from typing import Any

from redbench.records.digest import digest, digest_bytes

# What is derived from the rest of a class, or only says where it was written.
_INCIDENTAL = {
    *("__dict__", "__weakref__", "__module__", "__firstlineno__", "__slotnames__", "_abc_impl"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__", "__dataclass_fields__"),
    *("__pydantic_core_schema__", "__pydantic_validator__", "__pydantic_serializer__"),
    *("__pydantic_parent_namespace__", "__signature__"),
}
_CACHED = type(cache(len))


def function_name(function: Callable[..., Any]) -> str:
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def is_importable(value: Any) -> bool:
    """Return whether another process gets this very function or class by importing its name."""
    try:
        found = reduce(getattr, value.__qualname__.split("."), sys.modules[value.__module__])
    except (AttributeError, KeyError):
        return False
    return found is value and _is_on_path(value.__module__)


def _is_on_path(module: str) -> bool:
    """Return False for `__main__`, and for what was loaded from a file's path, as tests may be."""
    top = module.partition(".")[0]
    return top != "__main__" and any(finder.find_spec(top, None) for finder in sys.meta_path)


def pickled(function: Callable[..., Any]) -> bytes:
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            return _uncached(value) or super().reducer_override(value)

    name = getattr(function, "func", function).__module__  # a partial's is its function's
    with ExitStack() as stack:
        if name in sys.modules and not _is_on_path(name):
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        Pickler(file := io.BytesIO()).dump(function)
    return file.getvalue()


def _uncached(value: Any) -> Any:
    """Reduce a function under `functools.cache`, which pickle knows only by name."""
    if type(value) is not _CACHED or is_importable(value):
        return None
    parts = (lru_cache, value.cache_parameters(), value.__wrapped__)
    return lambda wrap, options, function: wrap(**options)(function), parts


def function_digest(function: Callable[..., Any]) -> str:
    """Return a digest of the code and of every value that it carries along.

    A pickle would not do: it holds file names, line numbers, random class ids and sets in an
    order that changes with each session.
    """
    return digest(_outline(function, ()))


def _outline(value: Any, within: tuple[int, ...]) -> Any:
    if value is None or value is ... or type(value) in (bool, int, float, complex, str):
        return ascii(value)
    if type(value) in (bytes, bytearray):
        return digest_bytes(value)
    if isinstance(value, ModuleType):
        return ["module", value.__name__]
    if id(value) in within:
        return ["again", within.index(id(value))]
    if is_importable(value):
        return ["import", function_name(value)]  # the worker reports its source
    within = (*within, id(value))
    if isinstance(value, set | frozenset):
        return ["set", sorted(digest(_outline(item, within)) for item in value)]
    return [type(value).__name__, [_outline(part, within) for part in _parts(value)]]


def _parts(value: Any) -> Any:
    if type(value) in (list, tuple):
        return value
    if type(value) is dict:
        return value.items()
    if isinstance(value, CodeType):
        arguments = (value.co_argcount, value.co_kwonlyargcount, value.co_varnames)
        return (value.co_code, value.co_consts, value.co_names, value.co_exceptiontable, arguments)
    if isinstance(value, FunctionType):
        used = sorted(_global_names(value.__code__) & value.__globals__.keys())
        return (
            (value.__code__, value.__defaults__, value.__kwdefaults__, vars(value)),
            [cell.cell_contents for cell in value.__closure__ or ()],
            {name: value.__globals__[name] for name in used if not name.startswith("__")},
        )
    if isinstance(value, type):
        own = {name: item for name, item in vars(value).items() if name not in _INCIDENTAL}
        return (value.__qualname__, value.__bases__, own if value.__module__ != "builtins" else {})
    return _reduced(value)


def _reduced(value: Any) -> Any:
    import cloudpickle

    if cached := _uncached(value):
        return cached[1]
    reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
    parts = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(parts, str):
        return [parts]
    return [*parts[:3], *(list(items or ()) for items in parts[3:5])]


def _global_names(code: CodeType) -> set[str]:
    import dis

    steps = dis.get_instructions(code)
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return names.union(*(_global_names(c) for c in code.co_consts if isinstance(c, CodeType)))
