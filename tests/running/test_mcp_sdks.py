"""Servers that are built with the official SDKs."""

import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from .scripted_server import calls
from .shop import book, finish, statuses, step, wait_until

# The SDK's second version runs the tests, and its first runs the reference servers.
PYTHON = """
import sys
from pydantic import BaseModel
try:
    from mcp.server.mcpserver import MCPServer
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer

class Receipt(BaseModel):
    id: int

server = MCPServer("shop")

@server.tool()
def pay(id: str) -> Receipt:
    with open("calls", "a") as ledger:
        print("pay", file=ledger)
    return {"id": id}

@server.tool()
def lines() -> list[str]:
    return ["a", "b"]

if sys.argv[1:]:
    import uvicorn
    uvicorn.run(server.streamable_http_app(), port=int(sys.argv[1]), log_level="critical")
else:
    server.run()
"""

TYPESCRIPT = """
const sdk = (part) => require(`@modelcontextprotocol/sdk/server/${part}.js`);
const { z } = require("zod");
const server = new (sdk("mcp").McpServer)({ name: "shop", version: "1" });
server.registerTool("pay", { inputSchema: { id: z.string() }, outputSchema: { id: z.number() } }, ({ id }) => {
  require("fs").appendFileSync("calls", "pay\\n");
  return { content: [], structuredContent: { id: /\\d/.test(id) ? Number(id) : id } };
});
server.registerTool("lines", {}, () => ({ content: [], structuredContent: { result: ["a", "b"] } }));
if (process.argv[2]) {
  const transport = new (sdk("streamableHttp").StreamableHTTPServerTransport)({
    sessionIdGenerator: () => require("crypto").randomUUID(),
  });
  server.connect(transport);
  require("http").createServer((asked, answer) => transport.handleRequest(asked, answer))
    .listen(Number(process.argv[2]), "127.0.0.1");
} else {
  server.connect(new (sdk("stdio").StdioServerTransport)());
}
"""


@pytest.fixture(params=["python-1", "python-2", "typescript"])
def command(request, shop):
    (shop / "shop.py").write_text(PYTHON)
    (shop / "shop.cjs").write_text(TYPESCRIPT)
    earlier = Path(shutil.which("mcp-server-git")).resolve().with_name("python")
    commands = {"python-1": [str(earlier), "shop.py"], "python-2": [sys.executable, "shop.py"]}
    return commands.get(request.param, ["node", "shop.cjs"])


def test_a_tool_whose_result_its_sdk_refuses_is_left_to_a_person(shop, command):
    shop.policy(mcpServers={"shop": {"command": command[0], "args": command[1:], "env": {"NODE_PATH": "${NODE_PATH}"}}})
    shop.plan(step("a", "shop.lines"), step("b", "shop.pay", {"id": "7"}), step("c", "shop.pay", {"id": "x"}))
    run = shop.run(exit=3)
    assert statuses(run) == ["completed", "completed", "needs_review"] and calls(shop) == ["pay", "pay"]
    assert [step["result"] for step in run["steps"][:2]] == [{"result": ["a", "b"]}, {"id": 7}]


def test_a_run_goes_on_after_its_server_has_restarted(shop, command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def start():
        shop.started.append(subprocess.Popen([*command, str(port)], cwd=shop.folder))
        wait_until(is_listening)
        return shop.started[-1]

    first = start()
    shop.policy(mcpServers={"shop": {"url": f"http://127.0.0.1:{port}/mcp/"}})
    pay = {"tool": "shop.pay", "parameters": {"id": "7"}, "max_retries": 0}
    shop.plan(pay, book(1, "book_slowly"), pay)
    running = shop.start_held("run", "plan.json", "--yes")
    first.kill()
    first.wait()
    start()
    shop.release()
    finish(running, 0)
    assert calls(shop) == ["pay", "pay"]
