"""A server starts runs unasked, and must never take that past a cancel."""

import pytest
from harness import eventually

TOOLS = {
    "hang": {"command": ["sh", "-c", "touch began; until [ -e go ]; do sleep 0.05; done; kill -9 $$"]},
    "wait": {"command": ["sh", "-c", "touch began; until [ -e go ]; do sleep 0.05; done"], "idempotent": True},
    "pay": {"command": ["tee", "-a", "ledger"], "moves_money": True},
}


def cancelled_during(tool, server):
    run = server.submit([{"id": "first", "tool": tool}, {"tool": "pay", "parameters": {"amount": 5}}])
    server.approve(run)
    eventually((server.folder / "began").exists)
    assert server.request("POST", f"/api/runs/{run}/cancel")[0] == 200
    return run


@pytest.mark.parametrize("resolution", ["done", "retry", "failed"])
def test_resolving_a_cancelled_run_starts_nothing(serve, tmp_path, resolution):
    server = serve({"tools": TOOLS})
    run = cancelled_during("hang", server)
    (tmp_path / "go").touch()
    server.wait_for(run, "needs_review")
    answer = server.request("POST", f"/api/runs/{run}/resolve", {"step": "first", "resolution": resolution})
    assert answer[1]["status"] == "cancelled"
    server.stop()
    assert server.cli("log", run).count("started") == 1 and not (tmp_path / "ledger").exists()


def test_a_restart_finishes_the_cancel_and_not_the_run(serve, tmp_path):
    server = serve({"tools": TOOLS})
    run = cancelled_during("wait", server)
    eventually(lambda: "cancel" in server.cli("log", run))
    server.kill()
    (tmp_path / "go").touch()
    server.start()
    server.wait_for(run, "cancelled")
    assert not (tmp_path / "ledger").exists()

    server.cli("resume", run)
    assert (tmp_path / "ledger").exists()
