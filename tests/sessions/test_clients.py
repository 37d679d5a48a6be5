"""The official clients see the reference servers through the proxy as they do directly."""

import asyncio
import json
import subprocess

import httpx
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from running.shop import PATIENCE
from serving.harness import Server

from .agent import OFFICE
from .office import SSN

EVERYTHING = ["mcp-server-everything", "stdio"]
FILES = ["mcp-server-filesystem", "."]
CALLS = {
    "mcp-server-everything": [
        ["echo", {"message": "{{not.a.reference}} ünï"}],
        ["get-sum", {"a": 1.5, "b": 2}],
        ["get-tiny-image", {}],
        ["get-annotated-message", {"messageType": "error", "includeImage": True}],
        ["get-resource-links", {"count": 2}],
        ["get-structured-content", {"location": "Chicago"}],
        ["trigger-long-running-operation", {"duration": 0.2, "steps": 2}],
        ["trigger-sampling-request", {"prompt": "Hello"}],
        ["get-roots-list", {}],
    ],
    "mcp-server-filesystem": [
        ["read_text_file", {"path": "notes/a.txt"}],
        ["read_text_file", {"path": "notes/missing.txt"}],
        ["read_multiple_files", {"paths": ["notes/a.txt"]}],
        ["directory_tree", {"path": "notes"}],
        ["create_directory", {"path": "made"}],
    ],
}
TYPESCRIPT = """
const sdk = (part) => require(`@modelcontextprotocol/sdk/${part}.js`);
const [[command, ...args], calls] = JSON.parse(process.argv[1]);
const client = new (sdk("client/index").Client)({ name: "test", version: "1" }, { capabilities: { sampling: {}, roots: {} } });
const sample = { role: "assistant", model: "none", content: { type: "text", text: "Hi" } };
client.setRequestHandler(sdk("types").CreateMessageRequestSchema, () => sample);
client.setRequestHandler(sdk("types").ListRootsRequestSchema, () => ({ roots: [{ uri: `file://${process.cwd()}` }] }));
(async () => {
  await client.connect(new (sdk("client/stdio").StdioClientTransport)({ command, args, stderr: "ignore" }));
  const seen = [client.getServerVersion(), client.getInstructions(), await client.listTools()];
  for (const [name, given] of calls) seen.push(await client.callTool({ name, arguments: given }));
  if (client.getServerCapabilities().prompts) {
    const { resources } = await client.listResources();
    seen.push(resources, await client.readResource({ uri: resources[0].uri }), await client.listResourceTemplates());
    seen.push(await client.listPrompts(), await client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } }));
  }
  await client.close();
  console.log(JSON.stringify(seen));
})();
"""


def in_typescript(folder, command, calls):
    words = ["node", "-e", TYPESCRIPT, json.dumps([command, calls])]
    return json.loads(subprocess.check_output(words, cwd=folder, timeout=PATIENCE))


def in_python(folder, command, calls):
    async def sample(*_):
        return types.CreateMessageResult(role="assistant", model="none", content=types.TextContent(text="Hi"))

    async def roots(*_):
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri())])

    async def look():
        server, progress = StdioServerParameters(command=command[0], args=command[1:], cwd=folder), []

        async def note(done, total, _):
            progress.append((done, total))

        async with stdio_client(server) as streams, ClientSession(
            *streams, sampling_callback=sample, list_roots_callback=roots
        ) as client:
            about = await client.initialize()
            seen = [about.server_info, await client.list_tools()]
            seen += [await client.call_tool(name, given, progress_callback=note) for name, given in calls]
            if about.capabilities.prompts:
                listed = await client.list_resources()
                seen += [listed, await client.read_resource(listed.resources[0].uri), await client.list_prompts()]
                seen.append(await client.get_prompt("args-prompt", {"city": "Oslo"}))
        return [*(each.model_dump() for each in seen), progress]

    return asyncio.run(look())


@pytest.mark.parametrize("client", [in_python, in_typescript])
@pytest.mark.parametrize("server", [EVERYTHING, FILES], ids=lambda server: server[0])
def test_a_server_looks_the_same_through_the_proxy(shop, client, server):
    (shop / "notes").mkdir()
    (shop / "notes/a.txt").write_text("one\r\ntwo\n")
    calls = CALLS[server[0]]
    assert client(shop.folder, ["plangate", "proxy", "--wait", "0", "--", *server], calls) == client(
        shop.folder, server, calls
    )
    assert len(shop.json("log", "--session", "last")["calls"]) == len(calls)


def test_over_http_the_session_is_the_tokens_divided_by_a_header(shop):
    server = Server(shop.folder, {"mcpServers": {"office": {"command": OFFICE[0], "args": OFFICE[1:]}}})

    async def call(tool, arguments, headers=()):
        headers = {"Authorization": f"Bearer {server.agent}", **dict(headers)}
        async with httpx.AsyncClient(headers=headers) as http, streamable_http_client(
            f"{server.url}/proxy", http_client=http
        ) as streams, ClientSession(*streams) as client:
            await client.initialize()
            return await client.call_tool(tool, arguments)

    async def pay_with_approval():
        paying = asyncio.ensure_future(call("pay", {"to": "acme", "amount": 5}))
        while not (runs := server.request("GET", "/api/runs?status=pending")[1]["runs"]):
            await asyncio.sleep(0.02)
        path = f"/api/runs/{runs[0]['run_id']}"
        assert (
            server.request("POST", f"{path}/approve", {"digest": server.request("GET", f"{path}/review")[1]["digest"]})[
                0
            ]
            == 200
        )
        return await paying

    try:
        mail = ("send_email", {"to": "x@example.net", "body": SSN})
        assert not asyncio.run(call("get_customer", {})).is_error
        assert "sensitive_data_exposure" in asyncio.run(call(*mail)).content[0].text
        assert not asyncio.run(call(*mail, {"Plangate-Session": "other"})).is_error
        assert not asyncio.run(pay_with_approval()).is_error
        assert server.request("POST", "/proxy", {}, token="wrong")[0] == 401
    finally:
        server.stop()
    assert {each["name"] for each in shop.json("sessions")["sessions"]} == {"support-agent", "support-agent/other"}
    assert [entry["tool"] for entry in shop.ledger()] == ["send_email", "pay"]
