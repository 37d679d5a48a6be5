"""A scratch folder with a policy and a few harmless tools, in which tests use `plangate` as a person would."""

import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

PATIENCE = 120
HOLD = "read -r line; touch holding; until [ -e released ]; do sleep 0.02; done; echo $line | tee -a ledger"
TOOLS = {
    "look_up": {"command": ["cat"], "effect": "read"},
    "book": {
        "command": ["tee", "-a", "ledger"],
        "undo": {"tool": "unbook", "parameters": {"undo": "{{self.result.n}}"}},
    },
    "unbook": {"command": ["tee", "-a", "ledger"]},
    "charge": {"command": ["tee", "-a", "ledger"], "moves_money": True},
    "book_slowly": {"command": ["sh", "-c", HOLD]},
    "fail": {"command": ["sh", "-c", "echo out of stock >&2; exit 7"]},
}


def step(name, tool, parameters=None, **more):
    return {"id": name, "tool": tool, "parameters": parameters or {}, **more}


def book(n, tool="book", **more):
    """A step whose effect is the line `{"n": n}` in the ledger."""
    return step(f"s{n}", tool, {"n": n}, **more)


def statuses(run):
    return [step["status"] for step in run["steps"]]


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.003)


class Shop:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.store = folder / ".plangate/runs.db"
        self.environment = {**os.environ, "NO_COLOR": "1", "USER": "clerk"}
        self.started = []
        self.policy()

    def __truediv__(self, name):
        return self.folder / name

    def policy(self, tools=None, **keys):
        (self / "plangate.yaml").write_text(json.dumps({"tools": {**TOOLS, **(tools or {})}, **keys}))

    def plan(self, *steps):
        (self / "plan.json").write_text(json.dumps(steps, indent=1))

    def start(self, *words, before=(), **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        place = {"cwd": self.folder, "env": self.environment, "encoding": "utf-8"}
        self.started.append(subprocess.Popen([*before, "plangate", *words], **{**streams, **place, **options}))
        return self.started[-1]

    def text(self, *words, exit=0, **options):
        """All that a command prints. It must end with `exit`."""
        return "".join(finish(self.start(*words, **options), exit))

    def json(self, *words, exit=0, **options):
        return json.loads(finish(self.start(*words, "--format", "json", **options), exit)[0])

    def run(self, *flags, exit=0):
        return self.json("run", "plan.json", "--yes", *flags, exit=exit)

    def submit(self, *flags):
        """Records a pending run, and gives its id."""
        return self.json("run", "plan.json", *flags, exit=3)["run_id"]

    def start_held(self, *words, **options):
        """Starts a command, and waits until `book_slowly` is at work."""
        process = self.start(*words, **options)
        wait_until((self / "holding").exists)
        return process

    def release(self):
        (self / "released").touch()

    def ledger(self):
        path = self / "ledger"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def booked(self):
        return [entry["n"] for entry in self.ledger() if "n" in entry]

    def undone(self):
        return [entry["undo"] for entry in self.ledger() if "undo" in entry]

    def store_bytes(self):
        return b"".join(path.read_bytes() for path in self.store.parent.rglob("*") if path.is_file())

    def is_quiet(self):
        """Whether no process works in this folder any more."""
        for link in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.readlink(link / "cwd") == str(self.folder):
                    return False
        return True

    def close(self):
        self.release()
        for process in self.started:
            with process:
                process.kill()
        wait_until(self.is_quiet)


def finish(process, exit):
    printed = process.communicate(timeout=PATIENCE)
    assert process.returncode == exit, f"{process.args}\n{printed[0]}{printed[1]}"
    return printed
