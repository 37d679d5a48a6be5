"""Derives a tool's schema from a function's signature, and converts a call's JSON to the function's arguments."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable, get_args, get_origin

from ._annotations import Shape, Shapes, resolve
from ._errors import InputError
from ._types import Call

_INJECTED = {
    ("agents", "RunContextWrapper"),
    ("langchain_core", "BaseCallbackManager"),
    ("langchain_core", "BaseRunManager"),
    ("langchain_core", "InjectedToolArg"),
    ("langchain_core", "RunnableConfig"),
    ("langchain_core", "_DirectlyInjectedToolArg"),
    ("pydantic_ai", "RunContext"),
}


class Signature:
    """A function's tool definition, its special parameters, and the converter for its arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        signature, written = inspect.signature(function), _as_written(function)
        scope = getattr(written, "__globals__", {})
        shapes = Shapes()
        fields: dict[str, Shape] = {}
        required = []
        self.call_parameters: list[str] = []
        self.injected: list[str] = []
        self.defaults: dict[str, Any] = {}
        fixed = function.keywords if isinstance(function, functools.partial) else {}
        for name, parameter in signature.parameters.items():
            if name in fixed:
                continue
            hint = resolve(parameter.annotation, scope)
            is_required = parameter.default is parameter.empty
            if hint is Call:
                self.call_parameters.append(name)
            elif _is_injected(hint):
                self.injected.append(name)
            elif parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                fields[name] = shapes.of(hint).or_null() if parameter.default is None else shapes.of(hint)
                required += [name] * is_required
                self.defaults.update({} if is_required else {name: parameter.default})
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
    """Unwraps decorators, partials and callable objects to the function with the docstring and annotations."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return _as_written(function.func)
    is_object = not inspect.isroutine(function) and not inspect.isclass(function)
    return type(function).__call__ if is_object else function


def _is_injected(hint: Any) -> bool:
    """Whether a parameter of this type is injected by an agent framework instead of supplied by the model."""
    marks = [hint, *get_args(hint), *getattr(hint, "__metadata__", ())] if _may_be_wrapped(hint) else [hint]
    kinds = (get_origin(mark) or mark for mark in marks)
    ancestors = (base for kind in kinds for base in getattr(kind, "__mro__", type(kind).__mro__))
    return any((base.__module__.partition(".")[0], base.__name__) in _INJECTED for base in ancestors)


def _may_be_wrapped(hint: Any) -> bool:
    return hasattr(hint, "__metadata__") or type(None) in get_args(hint)


def _is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
