"""Records: documents that name a closed, versioned profile."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import orjson

from redbench.records.convert import dump, parse
from redbench.records.errors import InputError
from redbench.records.reading import read_json, shown
from redbench.records.writing import write_once

T = TypeVar("T")

PROFILES: dict[type, str] = {}


def profile(name: str) -> Callable[[type[T]], type[T]]:
    """Declare an attrs class to be the record with this profile, such as `redbench-speed/1`."""

    def register(cls: type[T]) -> type[T]:
        PROFILES[cls] = name
        return cls

    return register


def dump_record(record: object) -> dict[str, Any]:
    return {"profile": PROFILES[type(record)], **dump(record)}


def parse_record(cls: type[T], data: Any, where: str) -> T:
    fields = dict(data) if isinstance(data, dict) else {}
    if (found := fields.pop("profile", None)) != PROFILES[cls]:
        raise InputError(
            f"{where}: profile: expected {PROFILES[cls]!r}, found {found!r};"
            " if a later redbench wrote the file, upgrade"
        )
    return parse(cls, fields, where)


def json_bytes(plain: Any) -> bytes:
    return orjson.dumps(plain, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def record_line(record: object) -> bytes:
    return orjson.dumps(dump_record(record), option=orjson.OPT_APPEND_NEWLINE)


def write_record(path: Path, record: object) -> None:
    """Write a record once, or raise FileExistsError."""
    write_once(path, json_bytes(dump_record(record)))


def read_record(cls: type[T], path: Path) -> T:
    return parse_record(cls, read_json(path), shown(path))
