"""Wraps a function so that its calls go through a session, and holds the helpers that the frameworks share."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from typing import TYPE_CHECKING, Any, Callable, Collection, Iterator, Mapping, NamedTuple

from .._errors import CallError, InputError
from .._signature import Signature
from .._tools import Tool, as_noted
from .._types import Call
from .._values import gathered, patched

if TYPE_CHECKING:
    from .._session import Session

# The exceptions that each framework shows to its model. Any other ends the agent's run.
_TOOL_ERRORS = (
    ("langgraph.prebuilt.tool_node", "ToolInvocationError"),
    ("langchain_core.tools", "ToolException"),
    ("pydantic_ai.exceptions", "ToolFailed"),
)
_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


class Wrapped(NamedTuple):
    """The wrapped object to return to the caller, and the `Tool` to declare to the session."""

    wrapped: Any
    tool: Tool | None


def gated(session: Session, name: str, function: Callable[..., Any], hidden: Collection[str] = ()) -> Any:
    """Wraps `function` so that its calls go through `session`, keeping its signature.

    Parameters in `hidden`, and those that a framework injects, are passed through unchecked.
    """
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise InputError(f"`{name}` is a generator, which would do its work after the call has ended")
    known, own = Signature(function), inspect.signature(function)
    hidden = {*hidden, *known.injected}
    shown = own.replace(parameters=[each for each in own.parameters.values() if each.name not in known.call_parameters])
    rest = next((each.name for each in own.parameters.values() if each.kind is each.VAR_KEYWORD), None)

    def prepare(args: Any, kwargs: Any) -> tuple[dict[str, Any], Callable[[dict[str, Any], Call], Any]]:
        named = shown.bind(*args, **kwargs).arguments
        given = {**named.pop(rest, {}), **named} if rest else named
        arguments = {key: gathered(value) for key, value in given.items() if key not in hidden}

        def invoke(parameters: dict[str, Any], call: Call) -> Any:
            judged = {key: patched(value, parameters[key]) for key, value in arguments.items()}
            real = {**given, **judged, **dict.fromkeys(known.call_parameters, call)}
            bound = inspect.BoundArguments(
                own, {key: real.pop(key) for key in own.parameters if key in real and key != rest}
            )
            return function(*bound.args, **bound.kwargs, **real)

        return arguments, invoke

    def call(*args: Any, **kwargs: Any) -> Any:
        with shown_to_the_model():
            return session._call(name, *prepare(args, kwargs))

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        with shown_to_the_model():
            return await session._call_async(name, *prepare(args, kwargs))

    wrapper: Any = functools.wraps(function)(call_async if known.is_async else call)
    wrapper.__name__, wrapper.__signature__ = name, shown
    annotations = wrapper.__annotations__.items()
    wrapper.__annotations__ = {key: hint for key, hint in annotations if key not in known.call_parameters}
    return wrapper


@contextlib.contextmanager
def shown_to_the_model() -> Iterator[None]:
    """Makes a raised `CallError` also an instance of each loaded framework's tool error, so the model sees it."""
    try:
        yield
    except CallError as error:
        loaded = (getattr(sys.modules.get(module), kind, None) for module, kind in _TOOL_ERRORS)
        own: Any = type(error)
        error.__class__ = _also(own, *(kind for kind in loaded if kind and not isinstance(error, kind)))
        raise


@functools.lru_cache(maxsize=None)
def _also(kind: type, *others: type) -> type:
    def reduce(error: CallError) -> object:
        return kind, error.args, vars(error)

    return (
        type(kind.__name__, (kind, *others), {"__module__": kind.__module__, "__reduce__": reduce}) if others else kind
    )


def declaration(
    name: str,
    description: str | None,
    schema: Mapping[str, Any],
    call: Callable[..., Any],
    written: object = None,
    hints: Mapping[str, Any] | None = None,
) -> Tool:
    """Builds the `Tool` that declares a framework's tool to a session.

    The framework already validates arguments against `schema`, so only its descriptions, formats and defaults are kept.

    Args:
        call: Calls the tool outside an agent's run, for `Session.call` and for an undo.
        written: The author's original function, which may carry options from `plangate.tool`.
        hints: The tool's metadata. Only MCP annotations are read from it.
    """
    call.__plangate__ = getattr(written, "__plangate__", {})  # type: ignore[attr-defined]
    tool = as_noted(call, name)
    properties = {
        key: {word: about[word] for word in ("description", "format") if isinstance(about, dict) and word in about}
        for key, about in schema.get("properties", {}).items()
    }
    annotations = {key: value for key, value in (hints or {}).items() if key in _HINTS and isinstance(value, bool)}
    tool.definition.update(
        description=description,
        inputSchema={"type": "object", "properties": properties},
        annotations=tool.definition["annotations"] or annotations or None,
    )
    about = schema.get("properties", {}).items()
    tool._defaults = {key: said["default"] for key, said in about if isinstance(said, dict) and "default" in said}
    return tool
