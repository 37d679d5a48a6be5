"""Many clients, and a server that is killed halfway. For the full size, and its figures:

PLANGATE_LOAD_PLANS=10000 pytest -s tests/serving/test_load.py
"""

import contextlib
import http.client
import os
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import eventually

PLANS = int(os.environ.get("PLANGATE_LOAD_PLANS", "320"))
CLIENTS = 64
# Each call adds a line, so a call that is made twice shows.
APPEND = {"command": ["sh", "-c", 'read -r call; echo "$call" >> ledger'], "effect": "write"}
POLICY = {"approval": {"auto": "clean"}, "tools": {"append": APPEND}}


def client(server, numbers, runs):
    """Submits each plan until the server has acknowledged it."""
    connection, deadline = server.connect(), time.monotonic() + 60 + PLANS / 10
    for number in numbers:
        plan, key = [{"tool": "append", "parameters": {"n": number}}], {"Idempotency-Key": str(number)}
        while number not in runs:
            assert time.monotonic() < deadline
            with contextlib.suppress(OSError, http.client.HTTPException):
                status, answer = server.request("POST", "/api/runs", plan, server.agent, key, connection)
                assert status in (202, 429), answer
                if status == 202:
                    runs[number] = answer["run_id"]
                    continue
            connection.close()
            time.sleep(0.5)
    connection.close()


def listed(server, statuses):
    ids, before = [], ""
    while True:
        page = server.request("GET", f"/api/runs?status={statuses}&limit=500{before}")[1]
        ids += [run["run_id"] for run in page["runs"]]
        if not page["next"]:
            return ids
        before = f"&before={page['next']}"


def megabytes(server):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.process.pid)])) // 1024


def inbox_milliseconds(server):
    started = time.perf_counter()
    for statuses in ["pending,needs_review", "approved,running", "completed,failed,rejected,cancelled,rolled_back"]:
        server.request("GET", f"/api/runs?status={statuses}&limit=25")
    return (time.perf_counter() - started) * 1000


def test_no_plan_is_lost_and_none_runs_twice(serve, tmp_path):
    server, runs, memory, started = serve(POLICY), {}, [], time.monotonic()

    def ledger():
        return [int(line.strip('{"n:} ')) for line in (tmp_path / "ledger").read_text().splitlines()]

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, server, range(first, PLANS, CLIENTS), runs) for first in range(CLIENTS)]
        for tenth in range(1, 11):
            eventually(lambda due=PLANS * tenth // 10: len(runs) >= due, 300)
            memory.append(megabytes(server))
            if tenth == 5:
                server.kill()
                server.start()
        for each in clients:
            each.result()
    eventually(lambda: not listed(server, "approved,running"), 300)
    seconds = time.monotonic() - started

    # The kill left some calls in doubt. The ledger says what came of them, as it would to a person.
    in_doubt, written = set(listed(server, "needs_review")), set(ledger())
    for number, run in runs.items():
        if run in in_doubt:
            resolution = {"step": "step1", "resolution": "done" if number in written else "retry"}
            assert server.request("POST", f"/api/runs/{run}/resolve", resolution)[0] == 200
    eventually(lambda: not listed(server, "approved,running"))

    assert sorted(ledger()) == list(range(PLANS))
    assert sorted(listed(server, "completed")) == sorted(runs.values())
    server.cli("verify")
    inbox = statistics.median(inbox_milliseconds(server) for _ in range(21))
    print(f"\n{PLANS} plans in {seconds:.1f} s, {len(in_doubt)} in doubt; MB {memory}; inbox {inbox:.1f} ms")
