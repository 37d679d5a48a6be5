"""A process that is killed or interrupted in its second step, and another that takes the run up."""

import signal
import subprocess
from pathlib import Path

import pytest

WORK = """
import sys, time

def pause_after(name):
    with open("calls", "a") as calls:
        calls.write(name)
    if name == "b" and sys.argv[1] == "first":
        print("ready", flush=True)
        return 60
    return 0

def work(name):
    # Python can miss a signal that comes just before a sleep, until that sleep ends.
    for _ in range(pause_after(name) * 20):
        time.sleep(0.05)
"""
GATE = f"""{WORK}
import asyncio, plangate

async def work_async(name):
    await asyncio.sleep(pause_after(name))

function = work_async if "async" in sys.argv else work
gate = plangate.Gate(tools=[plangate.Tool(function, name="work", idempotent="safe" in sys.argv)], store="runs.db")
if sys.argv[1] == "first":
    gate.run([{{"id": name, "tool": "work", "parameters": {{"name": name}}}} for name in "abc"], approved_by="ada")
print(gate.open("last").resume().status)
"""
PLANNER = f"""{WORK}
from task_planner import TaskPlanner

planner = TaskPlanner(store="runs.db", policies={{"tools": {{"work": {{"idempotent": "safe" in sys.argv}}}}}})
if sys.argv[1] == "first":
    steps = [{{"id": name, "description": "Work", "action": "work", "parameters": {{"name": name}}}} for name in "abc"]
    plan = planner.create_plan("Title", "Purpose", steps)
    planner.approve_plan(plan)
    planner.save_plan(plan, "plan.json")
plan = planner.load_plan("plan.json")
planner.execute_plan(plan, lambda action, parameters: work(**parameters))
print(plan.status.value)
"""
SCRIPTS = {"plain": GATE, "async": GATE, "planner": PLANNER}


def cut_off(python, script, how, *arguments):
    process = python(script, "first", *arguments)
    assert process.stdout.readline() == "ready\n", process.stderr.read()
    process.send_signal(how)
    errors = process.communicate(timeout=30)[1]
    assert process.returncode == -how
    assert how == signal.SIGKILL or errors.endswith("KeyboardInterrupt\n")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=lambda how: how.name)
@pytest.mark.parametrize("kind", SCRIPTS)
class TestCutOff:
    def test_a_step_that_is_safe_to_repeat_is_the_only_one_repeated(self, python, kind, how):
        cut_off(python, SCRIPTS[kind], how, kind, "safe")
        assert python(SCRIPTS[kind], "again", kind, "safe").communicate() == ("completed\n", "")
        assert Path("calls").read_text() == "abbc"

    def test_any_other_step_waits_for_a_person(self, python, kind, how):
        cut_off(python, SCRIPTS[kind], how, kind)
        assert python(SCRIPTS[kind], "again", kind).communicate()[0] == "needs_review\n"
        subprocess.run(["plangate", "resolve", "last", "b", "--done", "--store", "runs.db"], check=True)
        assert python(SCRIPTS[kind], "again", kind).communicate() == ("completed\n", "")
        assert Path("calls").read_text() == "abc"


def test_ctrl_c_lets_a_command_finish(python):
    script = """
        import os, signal, threading, time, plangate
        lines = ["touch begun; until test -e go; do sleep 0.01; done", "touch second"]
        run = plangate.Gate().submit([{"tool": "shell.run", "parameters": {"command": line}} for line in lines])

        def interrupt():
            while not os.path.exists("begun"):
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
            while not any(line["kind"] == "cancelled" for line in run.log()):
                time.sleep(0.01)
            open("go", "w").close()

        threading.Thread(target=interrupt).start()
        try:
            run.approve("ada").execute()
        except KeyboardInterrupt:
            print(run.status, *(step.status for step in run.steps), run.resume().status)
    """
    assert python(script).communicate(timeout=60) == ("cancelled completed pending completed\n", "")
