"""The one strict converter between plain data and attrs classes."""

import math
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

import attrs
import cattrs
import cattrs.fns
from cattrs.cols import mapping_structure_factory
from cattrs.errors import ClassValidationError, ForbiddenExtraKeysError, IterableValidationError

from redbench.records.errors import InputError, choices

T = TypeVar("T")
Hook = Callable[[Any, Any], Any]

# A field of this type holds plain data, which `dump` passes on without walking it.
Json = Annotated[Any, "plain"]

MAX_NESTING = 64
_INTEGERS = range(-(2**63), 2**64)
_KINDS: dict[Any, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    tuple: "a list",
    dict: "a table",
    Mapping: "a table",
    date: "a date",
    NoneType: "null",
}


def parse(cls: type[T], data: Any, where: str, *, ignore_unknown: bool = False) -> T:
    """Return `data` as a `cls`, or raise an InputError that lists every problem.

    `where` names the file. A ValueError from a class's own validation is reported as written.
    Only what others write, such as an answer, may have unknown fields or null for an optional list.
    """
    try:
        return cast(T, _reader(cast(Any, cls), ignore_unknown)(data, cls))
    except (cattrs.BaseValidationError, ValueError) as error:
        problems = [": ".join(filter(None, (where, *found))) for found in _explain(error, "")]
        raise InputError(*problems) from None


def dump(value: Any) -> Any:
    """Return `value` as plain data, without the fields that hold their default."""
    return _converter(False).unstructure(value)


@cache
def _reader(cls: Any, ignore_unknown: bool) -> Hook:
    return _converter(ignore_unknown).get_structure_hook(cls)


@cache
def _converter(ignore_unknown: bool) -> cattrs.Converter:
    converter = cattrs.Converter(
        forbid_extra_keys=not ignore_unknown,
        omit_if_default=True,
        unstruct_collection_overrides={tuple: list},
    )
    for cls, hook in ((str, _text), (int, _whole), (bool, _truth), (float, _number), (date, _day)):
        converter.register_structure_hook(cls, hook)
    converter.register_unstructure_hook(date, date.isoformat)
    converter.register_structure_hook_func(lambda cls: cls is Any or cls == Json, _plain)
    converter.register_unstructure_hook_func(lambda cls: cls == Json, cattrs.fns.identity)
    converter.register_structure_hook_func(lambda cls: _origin(cls) is Literal, _literal)

    # cattrs would read a string as a list of letters, so shapes are checked before its hooks run.

    def shaped(cls: Any) -> Hook:
        if attrs.has(cls):
            hook = converter.gen_structure_attrs_fromdict(cls)
            return _guarded(dict, _null_as_absent(cls, hook) if ignore_unknown else hook)
        if _origin(cls) in (dict, Mapping):
            return _guarded(dict, mapping_structure_factory(cls, converter))
        return _sequence(cls, converter)

    converter.register_structure_hook_factory(
        lambda cls: attrs.has(cls) or _origin(cls) in (tuple, list, dict, Mapping), shaped
    )
    converter.register_structure_hook_factory(
        lambda cls: _origin(cls) in (Union, UnionType), lambda cls: _union(cls, converter)
    )
    return converter


def _origin(cls: Any) -> Any:
    return get_origin(cls)


def _wrong(expected: str, value: Any) -> ValueError:
    found = _KINDS.get(type(value), type(value).__name__)
    return ValueError(f"expected {expected}, found {found}")


def _text(value: Any, _: Any) -> str:
    if type(value) is not str:
        raise _wrong("text in quotes", value)
    return value


def _whole(value: Any, _: Any) -> int:
    if type(value) is not int:
        raise _wrong("a whole number", value)
    if value not in _INTEGERS:
        raise ValueError("the number does not fit in 64 bits")
    return value


def _truth(value: Any, _: Any) -> bool:
    if type(value) is not bool:
        raise _wrong("true or false", value)
    return value


def _number(value: Any, _: Any) -> float:
    if type(value) is int:
        return float(_whole(value, int))
    if type(value) is not float:
        raise _wrong("a number", value)
    if not math.isfinite(value):
        raise ValueError(f"expected a finite number, found {value}")
    return value


def _day(value: Any, _: Any) -> date:
    if type(value) is date:
        return value
    try:
        return date.fromisoformat(value)
    except (TypeError, ValueError):
        raise ValueError("expected a date, written year first like 2027-01-31") from None


def _literal(value: Any, cls: Any) -> Any:
    allowed = get_args(cls)
    if not any(type(value) is type(option) and value == option for option in allowed):
        raise ValueError(f"expected one of {', '.join(map(repr, allowed))}")
    return value


def _plain(value: Any, _: Any, depth: int = 0) -> Any:
    """Accept whatever JSON can hold."""
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return value
    if kind is int:
        return _whole(value, int)
    if kind is float:
        return _number(value, float)
    if depth == MAX_NESTING:
        raise ValueError(f"nested more than {MAX_NESTING} levels deep; flatten it")
    if kind is list or kind is tuple:
        return [item if type(item) is str else _plain(item, _, depth + 1) for item in value]
    if kind is dict:
        return {_text(key, str): _plain(item, _, depth + 1) for key, item in value.items()}
    raise _wrong("text, a number, true or false, a list or a table", value)


def _guarded(shape: type, hook: Hook) -> Hook:
    def read(value: Any, cls: Any) -> Any:
        if not isinstance(value, shape):
            raise _wrong(_KINDS[shape], value)
        return hook(value, cls)

    return read


def _null_as_absent(cls: Any, hook: Hook) -> Hook:
    """Go and pydantic write null for an optional list that is not there."""
    optional = [f.name for f in attrs.fields(cls) if f.default == ()]

    def read(value: Any, cls: Any) -> Any:
        for name in optional:
            if value.get(name, ()) is None:
                value = value | {name: ()}
        return hook(value, cls)

    return read if optional else hook


def _sequence(cls: Any, converter: cattrs.Converter) -> Hook:
    build, kinds = _origin(cls), get_args(cls)
    fixed = build is tuple and kinds[-1] is not Ellipsis
    hooks = [converter.get_structure_hook(kind) for kind in (kinds if fixed else kinds[:1])]
    is_union = _origin(kinds[0]) in (Union, UnionType)
    takes_text = not fixed and str in (get_args(kinds[0]) if is_union else kinds)

    def read(value: Any, _: Any) -> Any:
        if type(value) is not list and type(value) is not tuple:
            raise _wrong("a list", value)
        if fixed and len(value) != len(kinds):
            raise ValueError(f"expected a list of {len(kinds)}, found {len(value)}")
        if takes_text and set(map(type, value)) <= {str}:  # a ranking holds thousands
            return build(value)
        items, errors = [], []
        for index, item in enumerate(value):
            slot = index if fixed else 0
            try:
                items.append(hooks[slot](item, kinds[slot]))
            except (cattrs.BaseValidationError, ValueError) as error:
                error.add_note(cattrs.IterableValidationNote("", index, kinds[slot]))
                errors.append(error)
        if errors:
            raise IterableValidationError("", errors, cls)
        return build(items)

    return read


def _union(cls: Any, converter: cattrs.Converter) -> Hook:
    """Choose a member by the value's shape, and among classes by their required fields."""
    options: dict[type, list[tuple[frozenset[str], Any, Hook]]] = {}
    for member in get_args(cls):
        required: frozenset[str] = frozenset()
        if attrs.has(member):
            fields = attrs.fields(member)
            required = frozenset(f.name for f in fields if f.default is attrs.NOTHING)
        hook = _plain if member is NoneType else converter.get_structure_hook(member)
        for shape in _shapes(member):
            options.setdefault(shape, []).append((required, member, hook))
    names = [_KINDS[_shapes(member)[0]] for member in get_args(cls) if member is not NoneType]
    expected = " or ".join(dict.fromkeys(names))

    def read(value: Any, _: Any) -> Any:
        fitting = options.get(type(value))
        if fitting is None:
            raise _wrong(expected, value)
        for required, member, hook in fitting:
            if not required or required <= value.keys():
                return hook(value, member)
        return fitting[0][2](value, fitting[0][1])

    return read


def _shapes(cls: Any) -> tuple[type, ...]:
    origin = _origin(cls) or cls
    if origin is Literal:
        return (type(get_args(cls)[0]),)
    if attrs.has(cls) or origin is Mapping:
        return (dict,)
    wider = {float: (float, int), date: (date, str), tuple: (list, tuple), list: (list, tuple)}
    return wider.get(origin, (origin,))


def _explain(error: BaseException, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(error, IterableValidationError):
        for inner, item in error.group_exceptions()[0]:
            step = f"[{item.index}]" if type(item.index) is int else f".{item.index}"
            yield from _explain(inner, (path + step).lstrip("."))
    elif isinstance(error, ClassValidationError):
        noted, unnoted = error.group_exceptions()
        for inner, field in noted:
            yield from _explain(inner, f"{path}.{field.name}".lstrip("."))
        for inner in unnoted:
            yield from _explain(inner, path)
    elif isinstance(error, ForbiddenExtraKeysError):
        known = [field.name for field in attrs.fields(error.cl)]
        for name in sorted(map(str, error.extra_fields)):
            yield f"{path}.{name}".lstrip("."), f"unknown field; {choices(name, known)}"
    elif isinstance(error, KeyError):
        yield path, "missing; add it"
    else:
        yield path, str(error.args[0] if error.args else error)
