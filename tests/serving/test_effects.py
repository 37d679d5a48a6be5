"""Diffs and rehearsals over HTTP, over MCP and on the page."""

import json

import pytest
from harness import press, see

STEPS = [
    {"id": "sort", "tool": "shell.run", "parameters": {"command": "sort -o list.txt list.txt; cat list.txt"}},
    {"id": "copy", "tool": "fs.write", "parameters": {"path": "copy.txt", "content": "{{sort.result.stdout}}"}},
]


@pytest.fixture
def server(serve, tmp_path):
    (tmp_path / "list.txt").write_text("pear\n<b>apple</b>\n")
    return serve({"workspace": "."})


def rehearse(server):
    status, answer = server.request("POST", "/api/runs?rehearse=true", STEPS, server.agent)
    assert status == 202 and "apple" not in json.dumps(answer)
    return answer["run_id"]


def test_only_a_reviewer_is_given_the_diff(server):
    run = rehearse(server)
    assert server.request("GET", f"/api/runs/{run}/diff", token=server.agent)[0] == 403
    assert "apple" not in json.dumps(server.request("GET", f"/api/runs/{run}", token=server.agent))
    diff = server.request("GET", f"/api/runs/{run}/diff")[1]
    assert [change["path"] for change in diff["changes"]] == ["list.txt", "copy.txt"]
    assert server.request("GET", f"/api/runs/{run}/review")[1]["diff"] == diff


def test_an_agent_can_ask_for_a_rehearsal_over_mcp(server):
    call = {"name": "submit_plan", "arguments": {"plan": STEPS, "rehearse": True}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    answer = server.request("POST", "/mcp", message, server.agent, headers)[1]["result"]
    assert "apple" not in json.dumps(answer) and "apple" in server.cli("diff", answer["structuredContent"]["run_id"])


def test_an_edit_asks_again_and_a_rollback_stops_at_one_unless_it_is_forced(server):
    run, file = rehearse(server), server.folder / "list.txt"
    file.write_text("pear\nfig\n")
    server.approve(run)
    assert "second rehearsal" in server.wait_for(run, "pending")["reason"]
    server.approve(run)
    server.wait_for(run, "completed")
    file.write_text("mine")
    assert server.request("POST", f"/api/runs/{run}/rollback", {})[1]["code"] == "files_changed"
    assert server.request("POST", f"/api/runs/{run}/rollback", {"force": True})[0] == 200
    assert server.wait_for(run, "rolled_back")["kept"] and file.read_text() == "pear\nfig\n"


def test_the_page_shows_the_rehearsal_as_text(server, page):
    run = rehearse(server)
    page.goto(server.link)
    page.goto(f"{server.url}/#/runs/{run}")
    see(page, ".rehearsal", "Rehearsed")
    see(page, ".output", "<b>apple</b>")
    see(page, ".hunks", "pear")
    see(page, ".file", "copy.txt")
    press(page, "Approve and run")
    server.wait_for(run, "completed")
