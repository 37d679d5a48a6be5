"""Wraps LangChain tools. The gate runs after LangChain's validation, so it checks what the function will get."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from .._errors import CallError
from .functions import Wrapped, declaration, gated

if TYPE_CHECKING:
    from .._session import Session


def wrap_tool(session: Session, tool: Any) -> Wrapped:
    """Returns a gated copy of a `BaseTool`, of the same class."""
    written = {key: function for key in ("func", "coroutine") if (function := getattr(tool, key, None))}
    # A custom subclass has no `func` or `coroutine`, so gate its methods. The default `_arun` calls the original tool's
    # `_run`, so no call is gated twice.
    functions = written or {"_run": tool._run, "_arun": _like(tool._run, tool._arun, type(tool))}
    injected = {"callbacks", "run_manager", *tool.get_input_schema().model_fields} - set(tool.args)
    hidden = injected if not isinstance(tool.args_schema, (dict, type(None))) else {"callbacks", "run_manager"}
    copy = tool.model_copy(update={"handle_tool_error": functools.partial(_handle, tool.handle_tool_error)})
    for key, function in functions.items():
        object.__setattr__(copy, key, gated(session, tool.name, function, hidden))

    def call(**arguments: Any) -> Any:
        return tool.invoke(arguments)

    async def call_async(**arguments: Any) -> Any:
        return await tool.ainvoke(arguments)

    direct = call_async if list(written) == ["coroutine"] else call
    source = next(iter(functions.values()))
    return Wrapped(
        copy, declaration(tool.name, tool.description, {"properties": tool.args}, direct, source, tool.metadata)
    )


def _like(run: Any, arun: Any, kind: Any) -> Any:
    """Returns `_arun`. The default `_arun` accepts any arguments, so it is given the signature of `_run`."""
    if kind._arun.__qualname__ != "BaseTool._arun":
        return arun

    @functools.wraps(run)
    async def default(*args: Any, **kwargs: Any) -> Any:
        return await arun(*args, **kwargs)

    return default


def _handle(own: Any, error: Exception) -> Any:
    """Shows plangate's errors to the model, and handles other errors as the tool's `handle_tool_error` says."""
    if isinstance(error, CallError) or own is True:
        return str(error)
    if not own:
        raise error
    return own(error) if callable(own) else own
