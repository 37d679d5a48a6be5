"""Python functions as tools."""

from __future__ import annotations

from typing import Any, Callable, Iterable, Literal, Mapping, TypeVar, Union, overload

from ._errors import InputError
from ._types import Call

_Function = TypeVar("_Function", bound=Callable[..., Any])
Effect = Literal["read", "write", "destructive"]

_HINTS = {
    None: {},
    "read": {"readOnlyHint": True},
    "write": {"readOnlyHint": False, "destructiveHint": False},
    "destructive": {"readOnlyHint": False, "destructiveHint": True},
}


class Tool:
    """A plain or `async` function that plans may call. Its signature and docstring give its schema.

    Args:
        function: The function, which gets a step's parameters as keyword arguments.
        name: The name that plans use. Defaults to the function's name.
        effect: What the tool does. If omitted, the rules guess from its name. A read is safe to repeat.
        idempotent: Whether calling the tool twice has the same effect as calling it once, so it is safe to repeat.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        effect: Effect | None = None,
        idempotent: bool = False,
    ) -> None:
        from ._signature import Signature

        if not callable(function):
            raise TypeError(f"a tool is a function, not {type(function).__name__}; schemas alone go in `catalog`")
        if effect not in _HINTS:
            raise InputError(f"`effect` is 'read', 'write' or 'destructive', not {effect!r}")
        self.function = function
        self.name: str = name or getattr(function, "__name__", "")
        if self.name in ("", "<lambda>"):
            raise InputError("this tool has no name: write `tools={'NAME': function}`")
        self._signature = Signature(function)
        self.is_async = self._signature.is_async
        self._defaults = self._signature.defaults
        hints = {**_HINTS[effect], **({"idempotentHint": True} if idempotent else {})}
        self.definition = {"name": self.name, **self._signature.definition, "annotations": hints or None}

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    def _invoke(self, parameters: dict[str, Any], call: Call) -> Any:
        given = dict.fromkeys(self._signature.call_parameters, call)
        return self.function(**self._signature.convert(parameters), **given)


Tools = Union[Iterable[Union[Tool, Callable[..., Any]]], Mapping[str, Callable[..., Any]]]


@overload
def tool(function: _Function, /) -> _Function: ...
@overload
def tool(
    *, name: str | None = None, effect: Effect | None = None, idempotent: bool = False
) -> Callable[[_Function], _Function]: ...
def tool(
    function: Any = None, /, *, name: str | None = None, effect: Effect | None = None, idempotent: bool = False
) -> Any:
    """Decorator that attaches `Tool` options to a function or method, and returns that function unwrapped."""

    def note(function: Any) -> Any:
        function.__plangate__ = {"name": name, "effect": effect, "idempotent": idempotent}
        return function

    return note if function is None else note(function)


def as_noted(function: Callable[..., Any], name: str | None = None) -> Tool:
    """Builds a `Tool` from a function, with any options that the `tool` decorator attached."""
    noted = getattr(function, "__plangate__", {})
    return Tool(function, **{**noted, "name": name or noted.get("name")})


def by_name(given: Tools) -> dict[str, Tool]:
    """Converts a gate's `tools` argument to a dict of `Tool`s by name, rejecting duplicate names."""
    tools: dict[str, Tool] = {}
    for name, entry in given.items() if isinstance(given, Mapping) else ((None, entry) for entry in given):
        if not isinstance(entry, Tool):
            entry = as_noted(entry, name)
        elif name not in (None, entry.name):
            raise InputError(f"the tool `{entry.name}` is listed as `{name}`")
        if tools.setdefault(entry.name, entry) is not entry:
            raise InputError(f"two tools are named `{entry.name}`")
    return tools
