"""Converts type annotations to JSON Schemas, each with a function that converts JSON back to that type."""

from __future__ import annotations

import dataclasses
import sys
import types
import typing
from collections import abc
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, Callable, Literal, NamedTuple, Union, get_args, get_origin
from uuid import UUID

_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
    list: "array",
    dict: "object",
}
_COLLECTIONS: dict[type, type] = {
    **{kind: kind for kind in (list, tuple, set, frozenset)},
    **dict.fromkeys((abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable), list),
    abc.Set: set,
}
_MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)
_UNIONS = (Union, getattr(types, "UnionType", Union))
_WITH_EXTRAS: dict[str, Any] = {"include_extras": True} if sys.version_info >= (3, 9) else {}


def _same(value: Any) -> Any:
    return value


class Shape(NamedTuple):
    """A JSON Schema, and a function that converts a matching JSON value to the annotated Python type."""

    schema: dict[str, Any]
    convert: Callable[[Any], Any] = _same

    @staticmethod
    def record(fields: dict[str, Shape], required: list[str], is_closed: bool = True) -> Shape:
        """Returns the shape of a JSON object with these fields, which converts to a dict."""
        properties = {name: field.schema for name, field in fields.items()}
        schema = {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": not is_closed,
        }
        converts = {name: field.convert for name, field in fields.items() if field.convert is not _same}
        if not converts:
            return Shape(schema)
        return Shape(schema, lambda given: {name: converts.get(name, _same)(item) for name, item in given.items()})

    def or_null(self) -> Shape:
        """Returns a shape that also accepts None."""
        null = {"type": "null"}
        if not self.schema or null in self.schema.get("anyOf", ()):
            return self
        return Shape({"anyOf": [self.schema, null]}, lambda value: value if value is None else self.convert(value))


class Shapes:
    """Builds the shapes for one schema, and collects the `$defs` that they share."""

    def __init__(self) -> None:
        self._definitions: dict[str, Any] = {}
        self._open: dict[type, Shape] = {}

    def whole(self, schema: dict[str, Any]) -> dict[str, Any]:
        """Returns `schema` with the `$defs` that its parts refer to."""
        return {**schema, "$defs": self._definitions} if self._definitions else schema

    def of(self, hint: Any) -> Shape:
        """Returns the shape of an annotation. An annotation with no JSON equivalent accepts any value."""
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if hasattr(hint, "__metadata__"):
            schema, convert = self.of(hint.__origin__)
            notes = [note for note in hint.__metadata__ if isinstance(note, str)]
            return Shape({**schema, "description": " ".join(notes)} if notes else schema, convert)
        if hasattr(hint, "__supertype__"):
            return self.of(hint.__supertype__)
        if origin is Literal:
            return Shape({"enum": list(arguments)})
        if origin in _UNIONS:
            return _union([self.of(option) for option in arguments])
        if getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly"):
            return self.of(arguments[0])
        if not isinstance(origin, type):
            return Shape({})
        if origin in self._open:
            self._definitions[_key(origin)] = None
            return self._open[origin]
        if origin in _COLLECTIONS:
            return self._collection(_COLLECTIONS[origin], arguments)
        if origin in _MAPPINGS:
            return self._mapping(*arguments[1:])
        return _scalar(origin) or self._class(origin)

    def _collection(self, kind: Callable[[Any], Any], arguments: tuple[Any, ...]) -> Shape:
        if kind is tuple and arguments and arguments[-1] is not ...:
            parts = [self.of(argument) for argument in arguments]
            schemas, count = [part.schema for part in parts], len(parts)
            return Shape(
                {"type": "array", "prefixItems": schemas, "minItems": count, "maxItems": count},
                lambda items: tuple(part.convert(item) for part, item in zip(parts, items)),
            )
        schema, convert = self.of(arguments[0] if arguments else Any)
        return Shape({"type": "array", "items": schema}, lambda items: kind(map(convert, items)))

    def _mapping(self, values: Any = Any) -> Shape:
        schema, convert = self.of(values)
        return Shape(
            {"type": "object", "additionalProperties": schema or True},
            lambda entries: {key: convert(item) for key, item in entries.items()},
        )

    def _class(self, kind: Any) -> Shape:
        if hasattr(kind, "model_json_schema"):
            schema = kind.model_json_schema()
            self._definitions.update(schema.pop("$defs", {}))
            return Shape(schema, kind.model_validate)
        if dataclasses.is_dataclass(kind):
            own = [field for field in dataclasses.fields(kind) if field.init]
            required = [field.name for field in own if field.default is field.default_factory is dataclasses.MISSING]
            hints = {field.name: field.type for field in own}
        elif hasattr(kind, "__total__"):
            hints = kind.__annotations__
            required = sorted(getattr(kind, "__required_keys__", hints if kind.__total__ else ()))
        else:
            return Shape({})
        return self._record(kind, hints, required)

    def _record(self, kind: Any, hints: dict[str, Any], required: list[str]) -> Shape:
        def build(given: dict[str, Any]) -> Any:
            return kind(**record.convert(given))

        # A recursive class refers to its own entry in `$defs`.
        self._open[kind] = Shape({"$ref": f"#/$defs/{_key(kind)}"}, build)
        scope = getattr(sys.modules.get(kind.__module__), "__dict__", {})
        record = Shape.record({name: self.of(resolve(hint, scope)) for name, hint in hints.items()}, required)
        del self._open[kind]
        if _key(kind) in self._definitions:
            self._definitions[_key(kind)] = record.schema
        return Shape(record.schema, build)


def resolve(annotation: Any, scope: dict[str, Any]) -> Any:
    """Evaluates an annotation in `scope`. Returns `Any` if it cannot be resolved at run time."""
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, scope, **_WITH_EXTRAS)["it"]
    except (AttributeError, NameError, SyntaxError, TypeError):
        return Any


def _key(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def _scalar(kind: type) -> Shape | None:
    if kind is int:
        # JSON Schema counts 2.0 as an integer.
        return Shape({"type": "integer"}, int)
    if kind in _JSON_TYPES:
        return Shape({"type": _JSON_TYPES[kind]})
    if issubclass(kind, Enum):
        return Shape({"enum": [member.value for member in kind]}, kind)
    if kind is Decimal:
        return Shape({"type": ["number", "string"]}, lambda number: Decimal(str(number)))
    if issubclass(kind, (PurePath, UUID)):
        return Shape({"type": "string"}, kind)
    if issubclass(kind, (datetime, date, time)):
        schema = {"type": "string", "description": f"An ISO 8601 {kind.__name__}"}
        return Shape(schema, lambda text: kind.fromisoformat(text.replace("Z", "+00:00")))
    return None


def _union(options: list[Shape]) -> Shape:
    def convert(value: Any) -> Any:
        fitting = [option for option in options if _may_hold(option.schema, value)]
        for option in fitting[:-1]:
            try:
                return option.convert(value)
            except (ArithmeticError, TypeError, ValueError):
                continue
        return fitting[-1].convert(value) if fitting else value

    return Shape({"anyOf": [option.schema for option in options]}, convert)


def _may_hold(schema: dict[str, Any], value: object) -> bool:
    if "enum" in schema:
        return value in schema["enum"]
    kind, allowed = _JSON_TYPES[type(value)], schema.get("type")
    return value is not None if allowed is None else kind in allowed or (kind == "integer" and "number" in allowed)
