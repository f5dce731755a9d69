"""JSON Schema for a record, generated from its class."""

from collections.abc import Mapping
from datetime import date
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from redbench.records.convert import Json
from redbench.records.profile import PROFILES

_SCALARS: dict[Any, dict[str, Any]] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    NoneType: {"type": "null"},
    date: {"type": "string", "format": "date"},
    Any: {},
    Json: {},
}


def json_schema(record: type) -> dict[str, Any]:
    definitions: dict[str, Any] = {}
    root = _object(record, definitions)
    root["properties"] = {"profile": {"const": PROFILES[record]}, **root["properties"]}
    root["required"] = ["profile", *root["required"]]
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": PROFILES[record]}
    return head | root | ({"$defs": definitions} if definitions else {})


def _object(cls: type, definitions: dict[str, Any]) -> dict[str, Any]:
    fields = attrs.fields(attrs.resolve_types(cls))
    properties = {field.name: _schema(field.type, definitions) for field in fields}
    if pattern := getattr(cls, "metric_names", None):
        properties["metrics"]["propertyNames"] = {"pattern": f"^({pattern})$"}
    return {
        "type": "object",
        "properties": properties,
        "required": [field.name for field in fields if field.default is attrs.NOTHING],
        "additionalProperties": False,
    }


def _schema(cls: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    origin: Any = get_origin(cls)
    parts = get_args(cls)
    if cls in _SCALARS:
        return dict(_SCALARS[cls])
    if attrs.has(cls):
        if cls.__name__ not in definitions:
            definitions[cls.__name__] = _object(cls, definitions)
        return {"$ref": f"#/$defs/{cls.__name__}"}
    if origin is Literal:
        return {"enum": list(parts)}
    if origin in (Union, UnionType):
        return {"anyOf": [_schema(part, definitions) for part in parts]}
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": _schema(parts[1], definitions)}
    if origin is list or (origin is tuple and parts[-1] is Ellipsis):
        return {"type": "array", "items": _schema(parts[0], definitions)}
    if origin is tuple:
        items = [_schema(part, definitions) for part in parts]
        return {"type": "array", "prefixItems": items, "items": False, "minItems": len(items)}
    raise TypeError(f"a record cannot hold {cls}")
