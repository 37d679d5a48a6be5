"""Converts objects that are not JSON types to JSON-like values and back. The extension handles the JSON types."""

from __future__ import annotations

import copy
import io
import os
from collections import UserList, abc, deque
from decimal import Decimal
from enum import Enum
from typing import Any

from ._native import json_form


def simpler(value: Any) -> object:
    """Returns the object's parts as a dict or list or, if it has no parts, its text."""
    kind = type(value)
    if isinstance(value, BaseException):
        return str(value) or kind.__name__
    if isinstance(value, Enum):
        return value.value
    if hasattr(kind, "model_dump"):
        return value.model_dump(by_alias=True, warnings=False)
    if hasattr(kind, "__dataclass_fields__"):
        from dataclasses import fields

        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, abc.Mapping):
        return dict(value)
    if isinstance(value, abc.Set):
        return sorted(value, key=repr)
    if isinstance(value, (deque, UserList)):
        return list(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, (bytes, bytearray)):
        return value.decode("utf-8", "backslashreplace")
    return str(value)


def gathered(value: Any) -> Any:
    """Collects an iterator into a list, since items yielded later could not be checked. Files are left alone."""
    return list(value) if isinstance(value, abc.Iterator) and not isinstance(value, io.IOBase) else value


def patched(original: Any, value: Any) -> Any:
    """Returns an object whose JSON form is `value`, staying as close to `original` as possible.

    That is `original` itself if it matches, else a copy with the differing parts replaced, else `value`.
    """
    if json_form(original, True) == value:
        return original
    try:
        changed = _with_parts(original, value)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return value
    return changed if json_form(changed, True) == value else value


def _with_parts(original: Any, value: Any) -> Any:
    if isinstance(original, (list, tuple)):
        return getattr(original, "_make", type(original))(map(patched, original, value))
    if isinstance(original, (Decimal, os.PathLike)):
        return type(original)(value)  # type: ignore[call-arg]
    if isinstance(original, abc.Mapping):
        return {key: patched(original[key], item) for key, item in value.items()}
    parts = {name: patched(getattr(original, name), item) for name, item in value.items()}
    changed = copy.copy(original)
    for name, part in parts.items():
        object.__setattr__(changed, name, part)
    return changed
