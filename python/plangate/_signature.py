"""A function's parameters as a tool's schema, and a call's JSON as its arguments."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

from ._annotations import Shape, Shapes, resolve
from ._errors import InputError
from ._types import Call


class Signature:
    """What a gate needs to know of a function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        signature, written = inspect.signature(function), _as_written(function)
        scope = getattr(written, "__globals__", {})
        shapes = Shapes()
        fields: dict[str, Shape] = {}
        required = []
        self.call_parameters: list[str] = []
        fixed = function.keywords if isinstance(function, functools.partial) else {}
        for name, parameter in signature.parameters.items():
            if name in fixed:
                continue
            hint = resolve(parameter.annotation, scope)
            is_required = parameter.default is parameter.empty
            if hint is Call:
                self.call_parameters.append(name)
            elif parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                fields[name] = shapes.of(hint).or_null() if parameter.default is None else shapes.of(hint)
                required += [name] * is_required
            elif parameter.kind is parameter.POSITIONAL_ONLY and is_required:
                raise InputError(f"a tool gets its parameters by name, but `{name}` is positional-only")

        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())
        parameters = Shape.record(fields, required, is_closed=not takes_any)
        parameters.schema["properties"].update(dict.fromkeys(fixed if takes_any else (), False))
        results = Shapes()
        result = results.of(resolve(signature.return_annotation, scope)).schema
        self.convert = parameters.convert
        self.is_async = _is_async(function)
        self.definition: dict[str, Any] = {
            "description": inspect.getdoc(written),
            "inputSchema": shapes.whole(parameters.schema),
            "outputSchema": results.whole(result) if "properties" in result else None,
        }


def _as_written(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function that has the docstring and the annotations."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return _as_written(function.func)
    is_object = not inspect.isroutine(function) and not inspect.isclass(function)
    return type(function).__call__ if is_object else function


def _is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
