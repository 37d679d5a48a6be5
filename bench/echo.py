"""An MCP server on stdio that answers at once, so that a proxy's own time shows."""

import json
import os
import sys

SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
TOOLS = [
    {
        "name": name,
        "inputSchema": SCHEMA,
        "annotations": {"readOnlyHint": name == "get_record", "destructiveHint": False},
    }
    for name in ("get_record", "update_record", "pay")
]


def result(method, params):
    if method == "tools/call":
        record = {**params["arguments"], "name": "Ada Byron", "status": "shipped"}
        return {"content": [{"type": "text", "text": json.dumps(record)}]}
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "echo", "version": "1"}}
        return {"protocolVersion": params["protocolVersion"], **about}
    return {"tools/list": {"tools": TOOLS}, "ping": {}}.get(method)


for request in map(json.loads, sys.stdin):
    if "id" in request:
        found = result(request["method"], request.get("params"))
        body = {"error": {"code": -32601, "message": "Method not found"}} if found is None else {"result": found}
        os.write(1, json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}).encode() + b"\n")
