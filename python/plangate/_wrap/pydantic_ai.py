"""Wraps pydantic-ai tools and toolsets. The gate runs after pydantic-ai's validation."""

from __future__ import annotations

import copy
import dataclasses
import functools
import inspect
import sys
from typing import TYPE_CHECKING, Any

from .._errors import InputError
from .._tools import Tool
from .._values import patched
from .functions import Wrapped, declaration, gated, shown_to_the_model

if TYPE_CHECKING:
    from .._session import Session


def wrap_tool(session: Session, tool: Any) -> Wrapped:
    """Returns a gated copy of a `Tool`."""
    schema, wrapped = tool.function_schema, copy.copy(tool)
    context = list(inspect.signature(schema.function).parameters)[:1] if schema.takes_ctx else []
    wrapped.function = gated(session, tool.name, schema.function, context)
    wrapped.function_schema = dataclasses.replace(schema, function=wrapped.function)
    return Wrapped(wrapped, _declaration(tool.tool_def, tool))


def wrap_toolset(session: Session, toolset: Any) -> Wrapped:
    """Returns a gated `WrapperToolset`. Its tools are declared to the session when the agent lists them."""
    return Wrapped(_gated_toolset()(toolset, session), None)


@functools.lru_cache(maxsize=None)
def _gated_toolset() -> Any:
    base: Any = sys.modules["pydantic_ai.toolsets"].WrapperToolset

    @dataclasses.dataclass
    class GatedToolset(base):  # type: ignore[misc]
        session: Session

        async def get_tools(self, ctx: Any) -> Any:
            tools, functions = await super().get_tools(ctx), getattr(self.wrapped, "tools", {})
            self.session._declare(_declaration(tool.tool_def, functions.get(name)) for name, tool in tools.items())
            return tools

        async def call_tool(self, name: str, tool_args: dict[str, Any], ctx: Any, tool: Any) -> Any:
            def invoke(parameters: dict[str, Any], _: object) -> Any:
                judged = {key: patched(value, parameters[key]) for key, value in tool_args.items()}
                return self.wrapped.call_tool(name, judged, ctx, tool)

            with shown_to_the_model():
                return await self.session._call_async(name, tool_args, invoke)

    return GatedToolset


def _declaration(definition: Any, tool: Any) -> Tool:
    async def call(**arguments: Any) -> Any:
        if tool is None or tool.takes_ctx:
            raise InputError(f"`{definition.name}` can be called only in an agent's run")
        return await tool.function_schema.call(tool.function_schema.validator.validate_python(arguments), None)

    hints = (definition.metadata or {}).get("annotations")
    schema, written = definition.parameters_json_schema, getattr(tool, "function", None)
    return declaration(definition.name, definition.description, schema, call, written, hints)
