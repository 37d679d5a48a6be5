"""The real coding agents, each in a home folder of its own and talking to the scripted model."""

import json
import os
import subprocess
from pathlib import Path

from .model import Call

PROGRAMS = Path(os.environ["NODE_PATH"]) / ".bin"


class Host:
    name = ""

    def __init__(self, home, project, model):
        self.home, self.project, self.model = home, project, model
        self.env = {"HOME": str(home), "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}

    def run(self, *command, exit=0):
        done = subprocess.run(
            command,
            check=False,
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == exit, done.stdout + done.stderr
        return done.stdout + done.stderr

    def plangate(self, *arguments, exit=0):
        return self.run("plangate", *arguments, exit=exit)

    def work(self, *turns):
        """Has the agent make these calls, and gives what its model was told of each."""
        self.model.turns = [turn if isinstance(turn, list) else [turn] for turn in turns]
        self.run(*self.command)
        return self.model.told

    def write(self, name, text):
        (self.home / name).parent.mkdir(exist_ok=True)
        (self.home / name).write_text(text)


class Claude(Host):
    name = "claude"
    command = ("claude", "-p", "work", "--allowedTools", "Bash", "Write", "Read", "Edit")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        quiet = ["DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER"]
        self.env |= dict.fromkeys([*quiet, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"], "1")
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": "none"}

    def shell(self, command):
        return Call("Bash", {"command": command})

    def create(self, name, text):
        return Call("Write", {"file_path": str(self.project / name), "content": text})


class Codex(Host):
    name = "codex"
    command = ("codex", "exec", "--sandbox", "workspace-write", "work")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        settings = f"""\
# Offline, on the scripted model.
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
sandbox_workspace_write.exclude_slash_tmp = true
features = {{ plugins = false, apps = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{self.model.url}/v1"
wire_api = "responses"
"""
        self.write(".codex/config.toml", settings)

    def shell(self, command, **more):
        return Call("exec_command", {"cmd": command, **more})

    def create(self, name, text):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+{text.rstrip()}\n*** End Patch\n")


class Gemini(Host):
    name = "gemini"
    command = ("gemini", "--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt", "work")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "none"}
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "telemetry": {"enabled": False},
        }
        self.write(".gemini/settings.json", json.dumps(settings))
        self.write(".gemini/trustedFolders.json", json.dumps({str(self.project): "TRUST_FOLDER"}))

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def create(self, name, text):
        return Call("write_file", {"file_path": name, "content": text})
