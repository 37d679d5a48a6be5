import signal
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def python():
    """Starts a script in a process of its own."""
    # A test run in the background ignores SIGINT, and its children would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    started = []

    def start(script, *arguments):
        command = [sys.executable, "-c", textwrap.dedent(script), *arguments]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


class Recorder:
    """An executor that notes its calls. `answers` gives an action its result, an exception, or a list of those."""

    def __init__(self, **answers):
        self.answers = answers
        self.calls = []

    def __call__(self, action, parameters):
        self.calls.append((action, parameters))
        answer = self.answers.get(action, {"did": action})
        if isinstance(answer, list) and any(isinstance(item, BaseException) for item in answer[:1]):
            answer = answer.pop(0)
        if isinstance(answer, BaseException):
            raise answer
        return answer

    @property
    def actions(self):
        return [action for action, _ in self.calls]


@pytest.fixture
def recorder():
    return Recorder


@pytest.fixture
def make_plan():
    """Creates a plan of steps that are actions, or dicts that need no description."""

    def make(planner, *steps, approved=True):
        dicts = [{"action": step} if isinstance(step, str) else step for step in steps]
        plan = planner.create_plan("Title", "Purpose", [{"description": "A step", **step} for step in dicts])
        assert not approved or planner.approve_plan(plan), planner.validate_plan(plan)
        return plan

    return make
