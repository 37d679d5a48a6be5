"""What stands for an object that JSON lacks, and the way back. The extension converts the rest."""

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
    """A dict or list of the object's parts or, if it has none, its text."""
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
    """An iterator as a list, since what it would yield later could not be judged. A file is left as it is."""
    return list(value) if isinstance(value, abc.Iterator) and not isinstance(value, io.IOBase) else value


def patched(original: Any, value: Any) -> Any:
    """An object whose JSON form is `value`: `original`, a copy of it with some parts changed, or else `value`."""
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
