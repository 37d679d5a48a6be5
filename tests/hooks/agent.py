"""Sends the hook what a host would, so that a test decides what happens between two events."""

import json
import os
import subprocess
import uuid


class Agent:
    def __init__(self, home, project, *options, session="monday"):
        self.home, self.project, self.session = home, project, session
        self.options = options or ("--agent", "claude", "--record")
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"], "USER": "ada"}

    def other(self, *options, session="tuesday"):
        return Agent(self.home, self.project, *options, session=session)

    def plangate(self, *arguments, exit=0, cwd="", **more):
        options = {"cwd": self.project / cwd, "env": self.env, "capture_output": True, "text": True, "timeout": 60}
        done = subprocess.run(
            ["plangate", *arguments], check=False, **options, **(more or {"stdin": subprocess.DEVNULL})
        )
        assert done.returncode == exit, done.stdout + done.stderr
        return done.stdout + done.stderr

    def event(self, tool, arguments, **more):
        ids = {"session_id": self.session, "tool_use_id": uuid.uuid4().hex}
        return {**ids, "cwd": str(self.project), "tool_name": tool, "tool_input": arguments, **more}

    def send(self, name, event):
        said = self.plangate("hook", *self.options, input=json.dumps({**event, "hook_event_name": name}))
        return json.loads(said or "{}")

    def begin(self, call, wanted="pass", **more):
        """Announces a command, or a tool with its arguments."""
        event = self.event(*(("Bash", {"command": call}) if isinstance(call, str) else call), **more)
        self.answer = self.send("PreToolUse", event)
        specific = self.answer.get("hookSpecificOutput", {})
        self.reason = specific.get("permissionDecisionReason", "")
        assert specific.get("permissionDecision", "pass") == wanted, self.answer
        return event

    def end(self, event, answer=""):
        assert self.send("PostToolUse", {**event, "tool_response": answer}) == {}

    def shell(self, command):
        subprocess.run(command, shell=True, cwd=self.project, env=self.env, check=True, capture_output=True)

    def run(self, command, wanted="pass"):
        event = self.begin(command, wanted)
        self.shell(command)
        self.end(event)

    def begin_write(self, name, text):
        return self.begin(("Write", {"file_path": str(self.project / name), "content": text}))

    def write(self, name, text):
        event = self.begin_write(name, text)
        self.save(name, text)
        self.end(event)

    def save(self, name, text):
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_text(text)

    def files(self):
        inner = (path.relative_to(self.project) for path in self.project.rglob("*") if path.is_file())
        return {str(path): (self.project / path).read_text() for path in inner if not path.parts[0].startswith(".")}

    def calls(self):
        return json.loads(self.plangate("log", "--session", self.session, "--format", "json"))["calls"]
