"""What stands for an object that JSON lacks. The extension converts the rest."""

from __future__ import annotations

import os
from collections import UserList, abc, deque
from enum import Enum
from typing import Any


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
