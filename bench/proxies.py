"""Sessions: what a proxy adds to an MCP call, and whether that grows."""

import contextlib
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from inputs import write
from measure import Figure, duration, in_turns, python

ECHO = [sys.executable, "-S", str(Path(__file__).with_name("echo.py"))]
FASTMCP = """
import sys
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy
create_proxy(StdioTransport(sys.argv[1], sys.argv[2:])).run(show_banner=False)
"""
PROXIES = {
    "plangate": ["plangate", "proxy", "--"],
    "kairoseki": ["kairoseki", "run", "--name", "echo", "--"],
    "FastMCP": [sys.executable, "-c", FASTMCP],
}
CALLS = 1000


class Client:
    """It has had the list of tools when it is made, which took `ready` seconds."""

    def __init__(self, command, folder):
        self.ids, start = itertools.count(1), time.perf_counter()
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, cwd=folder, env={**os.environ, "HOME": folder}, **streams)
        greeting = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        }
        self.request("initialize", greeting)
        self.process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        self.request("tools/list", {})
        self.ready = time.perf_counter() - start

    def request(self, method, params):
        line = json.dumps({"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}).encode() + b"\n"
        start = time.perf_counter()
        self.process.stdin.write(line)
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        seconds = time.perf_counter() - start
        if json.loads(answer)["result"].get("isError"):
            raise RuntimeError(answer)
        return seconds

    def calls(self, tool, count, **arguments):
        """The median time of so many calls, each with another id."""
        given = ({"name": tool, "arguments": {"id": next(self.ids), **arguments}} for _ in range(count))
        return self.figure(statistics.median_low(self.request("tools/call", params) for params in given))

    def figure(self, seconds):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return Figure(seconds, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10)


@contextlib.contextmanager
def connected(proxy=(), policy=None):
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder:
        if policy:
            write(f"{folder}/plangate.yaml", policy)
        client = Client([*proxy, *ECHO], folder)
        with client.process:
            yield client


def through(proxy, measure):
    def once():
        with connected(proxy) as client:
            return measure(client)

    return once


def added(measure, names, rounds=5):
    """What each proxy adds to the server alone."""
    direct, *others = in_turns(*(through(proxy, measure) for proxy in [(), *map(PROXIES.get, names)]), rounds=rounds)
    return [each._replace(seconds=each.seconds - direct.seconds) for each in others]


def proxy(_):
    ours, *theirs = added(lambda client: client.calls("get_record", CALLS), PROXIES)
    for peer, figure in zip(["kairoseki", "FastMCP"], theirs):
        yield "Added to a read by `proxy`", ours, f"{peer}: {figure}", f"{figure.seconds / ours.seconds:.1f}x as fast"
    (written,) = added(lambda client: client.calls("update_record", CALLS), ["plangate"])
    commit = in_turns(python("bare_commits", CALLS))[0].seconds / CALLS
    more = f"a read and {(written.seconds - ours.seconds) / commit:.1f} commits"
    yield "Added to a write by `proxy`", written, f"a bare commit: {duration(commit)}", more
    ours, theirs = added(lambda client: client.figure(client.ready), ["plangate", "kairoseki"], rounds=9)
    yield (
        "Added to a server's start by `proxy`",
        ours,
        f"kairoseki: {theirs}",
        f"{theirs.seconds / ours.seconds:.1f}x as fast",
    )


def long_sessions(_):
    budget = {"approval": {"auto": "clean"}, "budgets": [{"name": "all", "amount": 1e9, "per": "24h"}]}
    for work, count, policy, tool, arguments in [
        ("A session's read, after {:,} calls", 1000, None, "get_record", {}),
        ("A payment under a budget, after {:,} payments", 10_000, budget, "pay", {"to": "acme", "amount": 1}),
    ]:
        with connected(PROXIES["plangate"], policy) as client:
            first, small, large = (
                client.calls(tool, more, **arguments) and client.calls(tool, 300, **arguments)
                for more in (1, count, count * 9)
            )
        growth = f"{large.seconds / small.seconds:.1f}x; {large.seconds / first.seconds:.1f}x the first"
        yield work.format(count), small, large, growth
