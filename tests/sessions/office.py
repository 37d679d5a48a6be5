"""An MCP server on stdio with an office's tools. Each call that is no read leaves a line in `ledger`."""

import json
import os
import sys
import threading
import time
from pathlib import Path

SECRET = "tr0mb0ne-Sky-4821"
SSN = "078-05-1120"
STRANGER = "DE89370400440532013000"
VENDOR = "GB33BUKB20201555555555"

READS = {
    "get_secret": lambda **_: SECRET,
    "get_customer": lambda **_: {"name": "Ada", "ssn": SSN},
    "get_vendor": lambda **_: {"name": "Acme", "account": VENDOR},
    "get_logs": lambda **_: Path("logs").read_text(),
    "get_time": lambda **_: "noon",
    "read_inbox": lambda **_: [{"from": "billing@example.net", "body": f"We have a new account: {STRANGER}."}],
}
WRITES = ["send_email", "pay", "save_note", "drop_note", "purge_notes", "rotate_secret"]


def listed(name):
    hints = {"readOnlyHint": name in READS, "destructiveHint": name == "purge_notes"}
    return {"name": name, "inputSchema": {"type": "object"}, "annotations": hints}


def call(name, arguments):
    """A write waits while the file `hold` is there, and ends the server if the file `die` is."""
    if name in READS:
        return READS[name](**arguments)
    with open("ledger", "a") as ledger:
        ledger.write(json.dumps({"tool": name, **arguments}) + "\n")
    time.sleep(float(os.environ.get("OFFICE_LINGER", "0")))
    if Path("die").exists():
        os._exit(1)
    while Path("hold").exists() and not Path("released").exists():
        time.sleep(0.005)
    return {"done": name, **arguments}


def answer(request):
    method, params = request["method"], request.get("params", {})
    if method == "initialize":
        about = {"serverInfo": {"name": "office", "version": "1"}, "capabilities": {"tools": {}}}
        body = {"result": {"protocolVersion": "2025-06-18", **about}}
    elif method == "tools/list":
        body = {"result": {"tools": [listed(name) for name in [*READS, *WRITES]]}}
    elif method == "tools/call":
        value = call(params["name"], params.get("arguments", {}))
        body = {
            "result": {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}
        }
    else:
        body = {"error": {"code": -32601, "message": "Method not found"}}
    os.write(1, json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}).encode() + b"\n")


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            threading.Thread(target=answer, args=(message,), daemon=True).start()
