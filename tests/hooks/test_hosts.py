"""`hook install`, `status` and `undo` with the real Claude Code, Codex and Gemini CLI."""

import json
import re
import subprocess

import pytest

from .hosts import Claude, Codex, Gemini
from .model import Call


def test_install_is_the_whole_set_up(host):
    (host.project / "plangate.yaml").write_text("deny_commands: [touch]\n")
    assert f"hook install --agent {host.name}" in host.plangate("hook", "status", "--agent", host.name, exit=1)
    host.plangate("hook", "install", "--agent", host.name)
    host.plangate("hook", "status")
    told = host.work(
        host.shell("touch forbidden"),
        host.create("made.txt", "new\n"),
        [host.shell("mkdir one"), host.shell("mkdir two")],
        host.shell("rm notes.txt; ls missing"),
    )
    assert "unauthorized_command" in told[0]
    names = lambda: {path.name for path in host.project.glob("[!.]*")} - {"plangate.yaml", "src"}
    assert names() == {"made.txt", "one", "two"}
    host.plangate("undo")
    assert (host.project / "notes.txt").read_text() == "mine\n"
    host.plangate("rollback", "--session", "last")
    assert names() == {"notes.txt"}


def test_a_broken_policy_blocks_and_status_says_why(host):
    host.plangate("hook", "install", "--agent", host.name)
    (host.project / "plangate.yaml").write_text("max_step: 1\n")
    assert "max_step" in host.plangate("hook", "status", exit=1)
    host.work(host.shell("mkdir made"))
    assert not (host.project / "made").exists()


def test_a_question_with_nobody_to_answer_it_stops_the_call_and_hangs_nothing(host):
    host.plangate("hook", "install", "--agent", host.name)
    (host.project / "plangate.yaml").write_text("commands: {mkdir: destructive}\n")
    host.work(host.shell("mkdir made"))
    assert not (host.project / "made").exists()


def test_codex_makes_a_held_patch_once_it_is_approved(home, project, model):
    codex = Codex(home, project, model)
    codex.plangate("hook", "install", "--agent", "codex")
    patch = codex.shell("apply_patch <<'E'\n*** Begin Patch\n*** Add File: .env\n+DEBUG=1\n*** End Patch\nE")
    run = re.search(r"plangate approve (\w+)", codex.work(patch)[0])[1]
    assert not (project / ".env").exists()
    codex.plangate("approve", run)
    codex.work(patch)
    assert (project / ".env").read_text() == "DEBUG=1\n"
    codex.plangate("undo")
    assert not (project / ".env").exists()


def test_codex_submits_a_plan_once_status_is_content(home, project, model):
    codex, config = Codex(home, project, model), home / ".codex/config.toml"
    codex.plangate("hook", "install", "--agent", "codex")
    codex.run("codex", "mcp", "add", "plangate", "--", "plangate", "mcp")
    setting = re.search(r"Add `(.*?)` under", codex.plangate("hook", "status", exit=1))[1]
    config.write_text(config.read_text().replace("[mcp_servers.plangate]", f"[mcp_servers.plangate]\n{setting}"))
    codex.plangate("hook", "status")
    plan = {"steps": [{"tool": "fs.write", "parameters": {"path": "a.txt", "content": "a"}}]}
    assert "pending" in codex.work(Call("mcp__plangate/submit_plan", {"plan": plan}))[0]


@pytest.mark.parametrize(
    ("kind", "name", "change", "step"),
    [
        (Claude, ".claude/settings.json", lambda _: '{"disableAllHooks": true}', "Remove `disableAllHooks`"),
        (Codex, ".codex/config.toml", lambda old: old.replace("sha256:", "sha256:0"), "`/hooks`"),
        (Codex, ".codex/config.toml", lambda old: old.replace("apps = false", "hooks = false"), "switched off"),
        (Gemini, ".gemini/trustedFolders.json", lambda _: "{}", "Trust folder"),
        (Gemini, ".gemini/settings.json", lambda _: '{"hooksConfig": {"enabled": false}}', "hooksConfig.enabled"),
    ],
)
def test_status_names_the_step_that_is_left(home, project, model, kind, name, change, step):
    host = kind(home, project, model)
    host.plangate("hook", "install", "--agent", host.name)
    host.write(name, change((home / name).read_text() if (home / name).exists() else ""))
    assert step in host.plangate("hook", "status", exit=1)


def test_install_keeps_the_rest_of_the_settings_and_uninstall_restores_them(agent):
    settings = agent.project / ".gemini/settings.json"
    theirs = '{\n\t// Ours.\n\t"hooks": {\n\t\t"BeforeTool": [\n\t\t\t{"hooks": [{"command": "lint"}]}\n\t\t]\n\t}\n}\n'
    agent.save(settings, theirs)
    agent.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    agent.plangate("hook", "install", "--agent", "gemini")
    once = settings.read_text()
    agent.plangate("hook", "install", "--agent", "gemini")
    assert settings.read_text() == once
    assert once.count("plangate hook") == 2
    agent.plangate("hook", "uninstall", "--agent", "gemini")
    assert settings.read_text() == theirs
    agent.save(settings, theirs[:30])
    assert "not valid JSON" in agent.plangate("hook", "install", "--agent", "gemini", exit=2)
    assert settings.read_text() == theirs[:30]


@pytest.mark.parametrize("flaw", [{"async": True}, {"if": "Bash(git *)"}, {"timeout": 1}, {}])
def test_install_mends_a_hook_and_keeps_its_options_and_the_users_own(agent, flaw):
    own = {"type": "command", "command": "./audit.sh && plangate hook --agent claude"}
    flawed = {"type": "command", "command": "plangate hook --deny-warnings --agent claude", **flaw}
    flawed["command"] += " || exit 2" if flaw else ""
    agent.save(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": [own, flawed]}]}}))
    agent.plangate("hook", "status", exit=1)
    agent.plangate("hook", "install", "--agent", "claude")
    theirs, ours = json.loads((agent.project / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    assert theirs["hooks"] == [own]
    assert ours["hooks"][0]["command"].startswith("plangate hook --agent claude --record --deny-warnings;")


@pytest.mark.parametrize("shell", ["sh", "bash", "pwsh"])
def test_a_failure_blocks_under_every_shell(agent, shell):
    by_hand = {"matcher": "*", "hooks": [{"type": "command", "command": "plangate hook --agent claude || exit 2"}]}
    agent.save(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [by_hand]}}))
    agent.plangate("hook", "install", "--agent", "claude")
    [group] = json.loads((agent.project / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    command, call = group["hooks"][0]["command"], json.dumps(agent.event("Bash", {"command": "ls"}))
    env = {**agent.env, "POWERSHELL_TELEMETRY_OPTOUT": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    for line, sent, wanted in [(command, call, 0), (command, call[:20], 2), (f"missing-{command}", call, 2)]:
        done = subprocess.run([shell, "-c", line], check=False, input=sent, cwd=agent.project, env=env, text=True)
        assert done.returncode == wanted
