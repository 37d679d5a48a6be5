"""The official MCP client against `plangate mcp` and `/mcp`, with the reference filesystem server behind them."""

import asyncio
import json
import subprocess

import httpx2
import pytest
from harness import press, see
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

PLAN = [{"tool": "fs.write", "parameters": {"path": "a.txt", "content": "a"}}]


def stdio(folder):
    return StdioServerParameters(command="plangate", args=["mcp", "--directory", str(folder)])


async def call(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result
    return result.structured_content


async def finished(client, run):
    while (found := await call(client, "get_run", run_id=run, wait=30))["status"] in ("pending", "approved", "running"):
        pass
    return found


def test_an_agent_repairs_its_plan_a_person_approves_and_the_agent_reads_the_result(serve, page, tmp_path):
    files = tmp_path / "files"
    files.mkdir()
    (files / "notes.txt").write_text("42 visits")
    server = serve(
        {
            "mcpServers": {"files": {"command": "mcp-server-filesystem", "args": [str(files)]}},
            "allow_paths": [str(files)],
        }
    )

    def plan(source):
        report = str(files / "report.txt")
        steps = [
            {"id": "notes", "tool": "files.read_text_file", "parameters": {"path": source}},
            {"tool": "files.write_file", "parameters": {"path": report, "content": "Week 1: {{notes.result.content}}"}},
            {"tool": "files.read_text_file", "parameters": {"path": report}},
        ]
        return {"title": "Write the report", "steps": steps}

    async def loop():
        async with Client(stdio(tmp_path)) as client:
            tools = {tool["name"]: tool for tool in (await call(client, "list_tools"))["tools"]}
            assert "path" in tools["files.write_file"]["inputSchema"]["required"]

            refused = await client.call_tool("submit_plan", {"plan": plan(str(tmp_path / "elsewhere.txt"))})
            [finding] = refused.structured_content["violations"]
            assert refused.is_error and finding["path"] == "/steps/0/parameters/path"
            assert finding["help"] and finding["help"] in refused.structured_content["error"]

            run = (await call(client, "submit_plan", plan=plan(str(files / "notes.txt"))))["run_id"]
            assert (await call(client, "get_run", run_id=run, wait=0.3))["status"] == "pending"
            assert not (files / "report.txt").exists()

            page.goto(server.link)
            page.getByRole("link", name="Write the report").click()
            press(page, "Approve and run")
            see(page, ".standing", "Completed")
            return await finished(client, run)

    assert asyncio.run(loop())["steps"][2]["result"] == {"content": "Week 1: 42 visits"}


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_command_line_settles_a_run_in_either_protocol(serve, tmp_path, transport, mode, version):
    server = serve()
    if transport == "stdio":
        server.stop()

    async def loop():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {server.agent}"}, trust_env=False, timeout=60)
        way = stdio(tmp_path) if transport == "stdio" else streamable_http_client(f"{server.url}/mcp", http_client=http)
        async with http, Client(way, mode=mode) as client:
            assert client.protocol_version == version
            first = (await call(client, "submit_plan", plan=PLAN))["run_id"]
            server.cli("reject", first, "--reason", "Not this file")
            assert (await finished(client, first))["reason"] == "Not this file"

            second = (await call(client, "submit_plan", plan=PLAN))["run_id"]
            server.cli("approve", second)
            assert (await finished(client, second))["status"] == "completed"

    asyncio.run(loop())
    assert (tmp_path / "a.txt").read_text() == "a"


def test_a_run_that_was_approved_while_no_server_was_up_starts_with_the_next(tmp_path):
    async def session(work):
        async with Client(stdio(tmp_path)) as client:
            return await work(client)

    run = asyncio.run(session(lambda client: call(client, "submit_plan", plan=PLAN)))["run_id"]
    subprocess.run(["plangate", "approve", run], cwd=tmp_path, check=True)
    assert asyncio.run(session(lambda client: finished(client, run)))["status"] == "completed"


def test_a_broken_policy_stops_the_server_before_it_speaks(tmp_path):
    (tmp_path / "plangate.yaml").write_text(json.dumps({"alow_tools": []}))
    ended = subprocess.run(["plangate", "mcp"], cwd=tmp_path, input="", capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stdout) == (2, "") and "allow_tools" in ended.stderr
