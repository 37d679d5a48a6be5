"""Implements `Session.wrap`, which copies each kind of tool so that its calls go through a session.

Frameworks are looked up in `sys.modules`, never imported: a caller who has one's tool has already loaded it.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Callable, Mapping

from .._errors import InputError
from .._tools import Tool, as_noted
from . import langchain, openai_agents, pydantic_ai
from .functions import Wrapped, gated

if TYPE_CHECKING:
    from .._session import Session

_KINDS: dict[tuple[str, str], Callable[[Session, Any], Wrapped]] = {
    ("agents.tool", "FunctionTool"): openai_agents.wrap_tool,
    ("langchain_core.tools", "BaseTool"): langchain.wrap_tool,
    ("pydantic_ai.tools", "Tool"): pydantic_ai.wrap_tool,
    ("pydantic_ai.toolsets", "AbstractToolset"): pydantic_ai.wrap_toolset,
}


def wrap(session: Session, given: Any) -> Any:
    """Wraps one tool or a collection, and declares them to the session together."""
    declared: dict[str, Tool] = {}

    def one(entry: Any, name: str | None = None) -> Any:
        wrapped, tool = _wrap_one(session, entry, name)
        if tool is not None and declared.setdefault(tool.name, tool) is not tool:
            raise InputError(f"two tools are named `{tool.name}`")
        return wrapped

    wrapped: object
    if isinstance(given, Mapping):
        wrapped = {name: one(entry, name) for name, entry in given.items()}
    elif isinstance(given, (list, tuple)):
        wrapped = type(given)(map(one, given))
    else:
        wrapped = one(given)
    session._declare(declared.values())
    return wrapped


def _wrap_one(session: Session, given: Any, name: str | None) -> Wrapped:
    for (module, kind), wrap_kind in _KINDS.items():
        if isinstance(given, getattr(sys.modules.get(module), kind, ())):
            return wrap_kind(session, given)
    if not (isinstance(given, Tool) or callable(given)):
        raise TypeError(f"plangate cannot gate a {type(given).__name__}: it is no function, and no tool that calls one")
    tool = given if isinstance(given, Tool) else as_noted(given, name)
    return Wrapped(gated(session, tool.name, tool.function), tool)
