"""The commands on a real Temporal server, with workers that are processes and can be killed."""

import json
import os
import random
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

# Notes its call, and then waits for as long as the file that `hold` names is there.
TOOL = """
import json, os, sys, time
call = json.load(sys.stdin)
with open(sys.argv[1], "a") as calls:
    print(call["line"], file=calls)
while os.path.exists(call.get("hold", "")):
    time.sleep(0.05)
json.dump({"token": call.get("token")}, sys.stdout)
"""
SECRET = "a-made-up-secret"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}
ENVIRONMENT["TEMPORAL_VERSION_CHECK_DISABLED"] = "1"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def eventually(look, pause=0.2):
    deadline = time.monotonic() + 90
    while not (found := look()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(pause)
    return found


class Server:
    def __init__(self, folder):
        self.port, self.database = free_port(), folder / "temporal.db"
        self.address = f"127.0.0.1:{self.port}"
        self.start()

    def start(self):
        words = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(self.port)]
        quiet = {"env": ENVIRONMENT, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen([*words, "--db-filename", self.database], **quiet)
        count = ["temporal", "workflow", "count", "--address", self.address]
        eventually(lambda: subprocess.run(count, check=False, **quiet).returncode == 0)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Site:
    """A folder with a policy of its own, and so a task queue of its own."""

    def __init__(self, folder, address):
        self.folder, self.address, self.workers = folder, address, []
        self.calls, self.hold = folder / "calls", folder / "hold"
        self.calls.touch()
        self.hold.touch()
        command = [sys.executable, "-c", TOOL, str(self.calls)]
        tools = {"append": {"command": command}, "put": {"command": command, "idempotent": True}}
        (folder / "plangate.yaml").write_text(json.dumps({"tools": tools, "secrets": ["TOKEN"]}))

    def start_worker(self, *flags):
        words = ["plangate", "worker", "--temporal", self.address, *flags]
        options = {"cwd": self.folder, "env": {**ENVIRONMENT, "TOKEN": SECRET}, "stderr": subprocess.PIPE, "text": True}
        self.workers.append(subprocess.Popen(words, **options))
        assert self.workers[-1].stderr.readline().startswith("serving task queue plangate-")
        return self.workers[-1]

    def command(self, *words, plan=None, form="json"):
        words = ["plangate", *words, "--temporal", self.address, "--format", form]
        options = {"cwd": self.folder, "env": ENVIRONMENT, "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(words, input=json.dumps(plan), check=False, **options)

    def start_run(self, *steps):
        pending = self.command("run", "-", plan=steps)
        assert pending.returncode == 3, pending.stderr
        run = json.loads(pending.stdout)["run_id"]
        assert self.command("approve", run).returncode == 0
        return run

    def step(self, tool, line, *, held=False):
        parameters = {"line": line, "hold": str(self.hold)} if held else {"line": line}
        return {"id": line, "tool": tool, "parameters": parameters}

    def await_status(self, run, status, pause=0.2):
        def look():
            summary = json.loads(self.command("status", run).stdout or "{}")
            return summary.get("status") == status and summary

        return eventually(look, pause)

    def called(self):
        return sorted(self.calls.read_text().split())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("temporal"))
    yield server
    server.kill()


@pytest.fixture
def site(server, tmp_path):
    site = Site(tmp_path, server.address)
    yield site
    site.hold.unlink(missing_ok=True)
    for worker in site.workers:
        worker.kill()
        worker.communicate()


def test_a_plan_runs_and_is_rolled_back_with_a_secret_that_only_the_worker_has(site):
    site.start_worker()
    step = {"tool": "append", "parameters": {"line": "do", "token": "{{secrets.TOKEN}}"}}
    ran = site.command("run", "-", "--yes", plan=[{**step, "undo": {"tool": "put", "parameters": {"line": "undo"}}}])
    assert ran.returncode == 0, ran.stderr
    summary = json.loads(ran.stdout)
    assert summary["steps"][0]["result"] == {"token": "{{secrets.TOKEN}}"}
    eventually(lambda: site.command("status", "last").stdout == ran.stdout)

    assert json.loads(site.command("rollback", summary["run_id"][:8]).stdout)["status"] == "rolled_back"
    assert site.called() == ["do", "undo"]
    assert json.loads(site.command("log", summary["run_id"]).stdout)["records"][-1]["kind"] == "stopped"
    assert not (site.folder / ".plangate").exists()


def test_a_killed_worker_repeats_no_effect_and_another_finishes_its_runs(site):
    doomed = site.start_worker()
    unsafe = site.start_run(site.step("append", "pay", held=True), site.step("append", "thank"))
    safe = site.start_run(site.step("put", "set", held=True))
    eventually(lambda: site.called() == ["pay", "set"])
    site.start_worker()
    doomed.kill()
    site.hold.unlink()

    assert "worker that made the call was lost" in site.await_status(unsafe, "needs_review")["steps"][0]["error"]
    assert site.await_status(safe, "completed")["steps"][0]["attempts"] == 2
    assert site.command("resolve", unsafe, "pay", "--done").returncode == 0
    site.await_status(unsafe, "completed")
    assert site.called() == ["pay", "set", "set", "thank"]


def test_a_call_that_waits_for_a_slot_is_not_made_after_a_cancel(site):
    site.start_worker("--slots", "1")
    busy = site.start_run(site.step("append", "busy", held=True))
    eventually(lambda: site.called() == ["busy"])
    queued = site.start_run(site.step("append", "pay"))
    assert site.command("cancel", queued).returncode == 0
    site.await_status(queued, "cancelled")
    site.hold.unlink()
    site.await_status(busy, "completed")
    assert site.called() == ["busy"]
    assert site.command("resume", queued).returncode == 0
    assert site.called() == ["busy", "pay"]


def test_a_call_on_a_lost_worker_is_not_retried_until_it_must_have_ended(site):
    doomed = site.start_worker()
    steps = [f"pay{number}" for number in range(8)]
    runs = [site.start_run({**site.step("append", step, held=True), "timeout": 15}) for step in steps]
    eventually(lambda: site.called() == steps)
    doomed.kill()
    site.start_worker()

    def retry_at_once(run, step):
        # With no pause, the new worker often learns of the loss from a query.
        site.await_status(run, "needs_review", pause=0)
        return site.command("resolve", run, step, "--retry")

    with ThreadPoolExecutor(len(runs)) as pool:
        for refused in pool.map(retry_at_once, runs, steps):
            assert refused.returncode == 2 and "may be under way" in refused.stderr
    site.hold.unlink()
    eventually(lambda: site.command("resolve", runs[0], steps[0], "--retry").returncode == 0)
    site.await_status(runs[0], "completed")


def test_a_resume_that_waits_for_a_lost_call_says_why_and_can_be_cancelled(site):
    doomed = site.start_worker()
    run = site.start_run(site.step("append", "pay", held=True))
    eventually(lambda: site.called() == ["pay"])
    doomed.kill()
    site.start_worker()
    site.await_status(run, "needs_review")
    assert site.command("resolve", run, "pay", "--failed").returncode == 0
    site.await_status(run, "failed")

    reason = re.compile(r"on a lost worker for [23]\d\d more seconds, and is not called again until then: pay\n")
    with ThreadPoolExecutor() as pool:
        resumed = pool.submit(site.command, "resume", run)
        site.await_status(run, "running")
        shown = site.command("status", run, form="text").stdout
        assert site.command("cancel", run).returncode == 0
    assert reason.search(shown) and reason.search(resumed.result().stderr)
    assert json.loads(resumed.result().stdout)["status"] == "cancelled"
    assert site.called() == ["pay"]


def test_an_edited_plan_does_not_repeat_a_call_of_an_unfinished_run(site):
    site.start_worker()
    pay = site.step("append", "pay")
    assert site.command("run", "-", "--yes", plan=[pay, {"tool": "append"}]).returncode == 1
    mended = [pay, site.step("append", "thank")]
    assert site.command("run", "-", "--yes", plan=mended).returncode == 3
    assert site.called() == ["pay"]
    assert site.command("run", "-", "--yes", "--again", plan=mended).returncode == 0


def test_a_worker_that_is_told_to_stop_ends_its_call_first(site):
    leaving = site.start_worker()
    run = site.start_run(site.step("append", "first", held=True), site.step("append", "second"))
    eventually(lambda: site.called() == ["first"])
    site.start_worker()
    leaving.send_signal(signal.SIGTERM)
    assert leaving.stderr.readline().startswith("stopping")
    site.hold.unlink()
    assert leaving.wait(60) == 0
    site.await_status(run, "completed")
    assert site.called() == ["first", "second"]


def test_a_restart_of_the_server_loses_nothing(site, server):
    site.start_worker()
    run = site.start_run(site.step("append", "a"), site.step("put", "b", held=True), site.step("append", "c"))
    eventually(lambda: site.called() == ["a", "b"])
    server.kill()
    server.start()
    site.hold.unlink()
    site.await_status(run, "completed")
    assert [line for line in site.called() if line != "b"] == ["a", "c"]


def test_a_policy_that_no_worker_has_is_an_error(site):
    ended = site.command("run", "-", "--yes", plan=[site.step("append", "a")])
    assert ended.returncode == 2
    assert "no worker has this policy" in ended.stderr


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
def test_an_unreachable_server_is_named(tmp_path, listens):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        site = Site(tmp_path, f"127.0.0.1:{port.getsockname()[1]}")
        ended = site.command("status")
    assert ended.returncode == 2
    assert f"cannot reach Temporal at {site.address}" in ended.stderr


def test_a_number_reaches_the_next_step_as_it_was_printed(site):
    printed = '{"price":1.10,"id":123456789012345678901234,"commit":4021e55}'
    tools = {"quote": {"command": ["echo", printed]}, "order": {"command": ["tee", str(site.calls)]}}
    (site.folder / "plangate.yaml").write_text(json.dumps({"tools": tools}))
    site.start_worker()
    plan = [{"id": "a", "tool": "quote"}, {"tool": "order", "parameters": {"of": "{{a.result}}"}}]
    ran = site.command("run", "-", "--yes", plan=plan)

    assert ran.returncode == 0, ran.stderr
    assert site.called() == [f'{{"of":{printed}}}']


def test_undecodable_output_is_not_passed_on(site):
    site.start_worker()
    run = site.start_run(
        {"id": "latin", "tool": "shell.run", "parameters": {"command": r"printf 'caf\351'"}},
        {"id": "code", "tool": "append", "parameters": {"line": "{{latin.result.exit_code}}"}},
        {"id": "text", "tool": "append", "parameters": {"line": "{{latin.result.stdout}}"}},
    )
    assert "not UTF-8" in site.await_status(run, "failed")["steps"][2]["error"]
    assert site.called() == ["0"]


def test_a_new_worker_remembers_which_file_an_earlier_one_read(site):
    policy = json.loads((site.folder / "plangate.yaml").read_text())
    policy["tools"]["append"]["sends_data"] = True
    (site.folder / "plangate.yaml").write_text(json.dumps(policy))
    (site.folder / "secrets.yaml").write_text("colour: green")
    first = site.start_worker()
    plan = [
        {"id": "a", "tool": "shell.run", "parameters": {"command": ["printf", "secrets.yaml"]}},
        {"id": "b", "tool": "shell.run", "parameters": {"command": ["cat", "{{a.result.stdout}}"]}},
        {"id": "c", "tool": "append", "parameters": {"line": "{{b.result.stdout}}"}},
    ]
    refused = json.loads(site.command("run", "-", "--yes", plan=plan).stdout)
    first.terminate()
    first.wait()
    site.start_worker()
    for run in (refused, json.loads(site.command("resume", refused["run_id"]).stdout)):
        assert "sensitive_data_exposure" in run["steps"][2]["error"]
    assert site.called() == []


def test_a_worker_serves_plans_that_do_not_need_its_hung_server(site):
    path, hung = site.folder / "plangate.yaml", {"command": "sleep", "args": ["600"], "start_timeout": "10m"}
    path.write_text(json.dumps({**json.loads(path.read_text()), "mcpServers": {"hung": hung}}))
    site.start_worker()
    ran = site.command("run", "-", "--yes", plan=[site.step("append", "do")])
    assert ran.returncode == 0, ran.stderr


def test_workers_killed_in_a_loop_of_200_payments_and_in_its_rollback(site):
    note = ["sh", "-c", f"tr -d '{{}}\"' | cut -d: -f2 >> {site.calls}"]
    tools = {"find": {"command": ["cat"], "effect": "read"}, "pay": {"command": note}, "void": {"command": note}}
    (site.folder / "plangate.yaml").write_text(json.dumps({"tools": tools}))
    worker, chance = site.start_worker(), random.Random(17)
    pay = {"id": "pay", "tool": "pay", "parameters": {"line": "paid{{item}}"}, "when": "item < 200"}
    undo = {"tool": "void", "parameters": {"line": "void{{item}}"}}
    find = {"id": "found", "tool": "find", "parameters": {"rows": list(range(201))}}
    # A call that a kill kept from being made is repeated only after its timeout, which is minutes by default.
    loop = {"for_each": "found.result.rows", "max_items": 250, "parallel": 8, "timeout": 10}
    run = site.start_run(find, {**pay, **loop, "undo": undo})

    def settle(goal, word):
        summary = json.loads(site.command("status", run).stdout or "{}")
        for step in summary["steps"][2:] if summary.get("status") == "needs_review" else []:
            if step["status"] == "needs_review":
                was_made = word + step["id"][4:-1] in site.called()
                site.command("resolve", run, step["id"], "--done" if was_made else "--failed")
        if summary.get("status") in ("failed", "partly_rolled_back"):
            site.command("resume", run)
        return summary.get("status") == goal

    with ThreadPoolExecutor() as pool:
        for goal, word, before in [("completed", "paid", 0), ("rolled_back", "void", 200)]:
            if before:
                pool.submit(site.command, "rollback", run)
            aim = before + chance.randrange(20, 120)
            eventually(lambda aim=aim: len(site.called()) >= aim, pause=0.002)
            worker.kill()
            worker = site.start_worker()
            eventually(lambda goal=goal, word=word: settle(goal, word))
    assert site.called() == sorted(f"{word}{n}" for word in ["paid", "void"] for n in range(200))
