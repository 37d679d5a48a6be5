"""A long-lived plangate whose MCP servers hang, come back and change."""

import asyncio
import json
import runpy
from pathlib import Path

from harness import eventually
from mcp import Client, StdioServerParameters

SCRIPTED = runpy.run_path(str(Path(__file__).parents[1] / "running/scripted_server.py"))["STDIO"]
HUNG = {"command": "sleep", "args": ["600"], "start_timeout": "10m"}
WHILE_UP = {"command": "sh", "args": ["-c", '[ -e up ] && exec "$@"', "sh", SCRIPTED["command"], *SCRIPTED["args"]]}


def test_a_hung_server_holds_up_neither_a_start_nor_a_run_nor_a_stop(tmp_path):
    policy = {"mcpServers": {"good": SCRIPTED, "hung": HUNG}, "approval": {"auto": "clean"}}
    (tmp_path / "plangate.yaml").write_text(json.dumps(policy))

    async def session():
        async with Client(StdioServerParameters(command="plangate", args=["mcp"], cwd=tmp_path)) as client:
            assert not (await client.call_tool("submit_plan", {"plan": [{"tool": "good.act"}]})).is_error
            await asyncio.to_thread(eventually, (tmp_path / "calls").exists)

    asyncio.run(asyncio.wait_for(session(), 60))


def test_an_approved_run_waits_for_its_server_to_come_back(serve, tmp_path):
    server = serve({"mcpServers": {"far": WHILE_UP, "hung": {**HUNG, "start_timeout": 0.2}}})
    assert set(server.request("GET", "/api/tools")[1]["missing_servers"]) == {"far", "hung"}
    status, refusal = server.request("POST", "/api/runs", [{"tool": "far.act"}])
    assert status == 503 and "`far`" in refusal["error"]

    (tmp_path / "up").touch()
    run = server.submit([{"tool": "far.act"}])
    assert server.stop() == 0
    (tmp_path / "up").unlink()
    server.start()
    server.approve(run)
    assert "`far`" in eventually(lambda: server.run(run).get("stalled"))
    (tmp_path / "up").touch()
    server.wait_for(run, "completed")


def test_a_changed_tool_needs_a_new_approval_and_no_restart(serve, tmp_path):
    server = serve({"mcpServers": {"far": SCRIPTED}})
    waiting, changing = server.submit([{"tool": "far.act"}]), server.submit([{"tool": "far.change"}])
    assert not server.request("POST", "/api/check", [{"tool": "far.new"}])[1]["valid"]
    server.approve(changing)
    server.wait_for(changing, "completed")
    assert server.request("POST", "/api/check", [{"tool": "far.new"}])[1]["valid"]

    server.approve(waiting)
    server.wait_for(waiting, "pending")
    assert (tmp_path / "calls").read_text() == "change\n"
    server.approve(waiting)
    server.wait_for(waiting, "completed")
