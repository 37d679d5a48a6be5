"""A server with few open files, and more work or more connections than it has files for."""

import fcntl
import resource
import socket
import time
from contextlib import ExitStack

import pytest
from harness import Server, eventually

# It waits for the lock that the test holds on `door`.
WAIT = {"command": ["sh", "-c", "echo >>started; exec flock -s door true"]}


@pytest.fixture
def cramped(tmp_path):
    server = Server(tmp_path, {"tools": {"wait": WAIT, "note": {"command": ["touch", "noted"]}}}, open_files=1024)
    yield server
    server.kill()


def test_runs_wait_for_open_files_and_none_fails(cramped, tmp_path):
    steps = [{"tool": "wait", "depends_on": [], "max_retries": 0}] * 8
    with (tmp_path / "door").open("w") as door:
        fcntl.flock(door, fcntl.LOCK_EX)
        runs = [cramped.submit(steps, title=f"Run {n}") for n in range(61)]
        for run in runs:
            cramped.approve(run)
        eventually(lambda: (tmp_path / "started").exists() and (tmp_path / "started").stat().st_size >= 51)
        hasty = cramped.submit([{"tool": "wait", "timeout": 2}])
        cancelled = cramped.submit([{"tool": "note"}])
        for run in hasty, cancelled:
            cramped.approve(run)
            cramped.wait_for(run, "running")
        assert cramped.request("POST", f"/api/runs/{cancelled}/cancel")[0] == 200
        cramped.wait_for(cancelled, "cancelled")
        with idle_connections(cramped):
            time.sleep(2)
            assert cramped.request("GET", "/health")[0] == 200
            fcntl.flock(door, fcntl.LOCK_UN)
            for run in [*runs, hasty]:
                cramped.wait_for(run, "completed")
    assert (tmp_path / "started").stat().st_size == 61 * 8 + 1 and not (tmp_path / "noted").exists()


def idle_connections(server):
    """1,100 of them, of which half have sent the start of a request."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    connections = ExitStack()
    for n in range(1100):
        connection = connections.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        connection.sendall(b"GET / HT" * (n % 2))
    return connections


def test_idle_connections_do_not_push_out_a_stream(cramped):
    run = cramped.submit([{"tool": "note"}])
    stream = cramped.connect()
    stream.request("GET", f"/api/runs/{run}/events", headers={"Authorization": f"Bearer {cramped.reviewer}"})
    events = stream.getresponse()
    with idle_connections(cramped):
        cramped.approve(run)
        assert b'"status":"completed"' in events.read()
    stream.close()
