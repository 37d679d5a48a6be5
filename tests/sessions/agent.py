"""An MCP client in a few lines, so that a test can resend, cancel and garble as it likes."""

import itertools
import json
import re
import subprocess
import sys

from running.shop import PATIENCE

from . import office

OFFICE = [sys.executable, "-S", office.__file__]


class Gone(Exception):
    """The proxy has ended."""


class Agent:
    def __init__(self, shop, *flags, server=OFFICE, name="clerk", wait=0):
        words = ["proxy", "--wait", str(wait), *flags, *(["--", *server] if server else [])]
        self.process, self.ids = shop.start(*words, stdin=subprocess.PIPE), itertools.count(1)
        greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": name, "version": "1"}}
        self.about = self.request("initialize", greeting)
        self.write({"method": "notifications/initialized"})

    def write(self, message):
        try:
            print(
                message if isinstance(message, str) else json.dumps({"jsonrpc": "2.0", **message}),
                file=self.process.stdin,
                flush=True,
            )
        except BrokenPipeError:
            raise Gone from None

    def read(self):
        line = self.process.stdout.readline()
        if not line.endswith("\n"):
            raise Gone
        return json.loads(line)

    def send(self, tool, **arguments):
        """Asks for a call, and gives the request's id."""
        id = next(self.ids)
        self.write({"id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
        return id

    def request(self, method, params=None):
        self.write({"id": next(self.ids), "method": method, "params": params or {}})
        return self.read()

    def answer(self):
        """Whether the next answer is a tool error, and its text."""
        result = self.read()["result"]
        return result.get("isError", False), result["content"][0]["text"]

    def ask(self, tool, **arguments):
        self.send(tool, **arguments)
        return self.answer()

    def call(self, tool, **arguments):
        is_error, text = self.ask(tool, **arguments)
        assert not is_error, text
        return text

    def error(self, tool, **arguments):
        is_error, text = self.ask(tool, **arguments)
        assert is_error, text
        return text

    def held(self, tool, **arguments):
        """The run of a call that must be held for approval."""
        text = self.error(tool, **arguments)
        found = re.search(r"plangate approve (\w+)", text)
        assert found and "send the same call again" in text, text
        return found[1]

    def tools(self):
        return [tool["name"] for tool in self.request("tools/list")["result"]["tools"]]

    def leave(self, exit=0):
        """Closes the connection, and gives what the proxy has logged."""
        logged = self.process.communicate(timeout=PATIENCE)[1]
        assert self.process.returncode == exit, logged
        return logged

    def kill(self):
        self.process.kill()
        self.process.wait()


def made(shop):
    """The tools that have had their effect, in order."""
    return [entry["tool"] for entry in shop.ledger()]
