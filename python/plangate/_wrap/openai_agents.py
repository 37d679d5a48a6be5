"""Wraps OpenAI Agents SDK tools. The gate runs before the SDK's validation, so it checks the model's raw JSON."""

from __future__ import annotations

import copy
import json
import sys
from typing import TYPE_CHECKING, Any

from .._errors import CallError
from .functions import Wrapped, declaration

if TYPE_CHECKING:
    from .._session import Session


def wrap_tool(session: Session, tool: Any) -> Wrapped:
    """Returns a gated copy of a `FunctionTool`."""
    sdk, wrapped = sys.modules["agents.tool"], copy.copy(tool)
    # The SDK turns an exception into a result. The session must see it first, or a failed call would count as done.
    raising = sdk.set_function_tool_failure_error_function(copy.copy(tool), None)

    async def on_invoke_tool(context: Any, text: str) -> Any:
        arguments = json.loads(text or "{}")

        def invoke(parameters: dict[str, Any], _: object) -> Any:
            return raising.on_invoke_tool(context, json.dumps(parameters))

        try:
            return await session._call_async(tool.name, arguments, invoke)
        except CallError as error:
            return str(error)

    async def call(**arguments: Any) -> Any:
        text = json.dumps(arguments)
        context = sdk.ToolContext(None, tool_name=tool.name, tool_call_id="plangate", tool_arguments=text)
        return await raising.on_invoke_tool(context, text)

    wrapped.on_invoke_tool = on_invoke_tool
    if hasattr(tool.on_invoke_tool, "__agents_bind_function_tool__"):
        wrapped.on_invoke_tool = sdk.with_function_tool_failure_error_handler(on_invoke_tool, lambda *_: None)
    hints = getattr(tool, "mcp_annotations", None)
    written = getattr(tool, "__wrapped__", None)
    schema = tool.params_json_schema
    declared = declaration(
        tool.name, tool.description, schema, call, written, hints and hints.model_dump(by_alias=True)
    )
    # Copy once more, because copying is what binds the SDK's error handler to the tool.
    return Wrapped(copy.copy(wrapped), declared)
