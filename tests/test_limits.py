"""Each limit is refused by name, within 1 GiB of memory."""

import json
import resource
import subprocess

import pytest

STEP = '{"tool":"t"},'
ALIASES = "".join(f"a{level}: &a{level} [{f'*a{level - 1},' * 9}]\n" for level in range(1, 30))


def call(tool, **parameters):
    return json.dumps([{"tool": tool, "parameters": parameters}])


CASES = {
    "size": ("plan.json", lambda: " " * (65 << 20), "64 MiB"),
    "steps": ("plan.json", lambda: f'{{"steps": [{STEP * 4_000_000}{STEP[:-1]}]}}', "100,000"),
    "steps in YAML": ("plan.yaml", lambda: "- tool: t\n" * 4_000_000, "100,000"),
    "nesting": ("plan.json", lambda: "[" * 10_000_000, "128"),
    "nesting in YAML": ("plan.yaml", lambda: "- " * 1_000_000, "128"),
    "aliases": ("plan.yaml", lambda: f"steps: []\na0: &a0 x\n{ALIASES}", "alias"),
    "SQL": ("plan.json", lambda: call("db.query", sql="SELECT 1" + " OR 1" * 300_000), "1 MiB"),
    "command": ("plan.json", lambda: call("shell.run", command="true;" * 300_000), "1 MiB"),
}


@pytest.mark.parametrize("case", CASES)
def test_an_input_past_a_limit_is_refused(case, tmp_path):
    name, text, limit = CASES[case]
    (tmp_path / name).write_text(text())

    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    command = ["plangate", "check", name]
    ended = subprocess.run(command, cwd=tmp_path, preexec_fn=cap_memory, capture_output=True, text=True, check=False)

    assert ended.returncode == 2
    assert limit in ended.stderr


def hook(agent, command, folder):
    request = json.dumps({"tool_name": "Bash", "tool_input": {"command": command}})
    words = ["plangate", "hook", "--agent", agent]
    return subprocess.run(words, input=request, cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_no_size_or_depth_gets_a_command_past_the_hook(agent, tmp_path):
    def notes(lines):
        return "cat > notes <<'END'\n" + "some notes\n" * lines + "END\n"

    assert hook(agent, notes(30_000), tmp_path).stdout == ""
    assert '"deny"' in hook(agent, notes(30_000) + "rm -rf /", tmp_path).stdout
    assert '"deny"' in hook(agent, "nohup " * 50 + "rm -rf /", tmp_path).stdout
    assert hook(agent, notes(100_000), tmp_path).returncode == 2


def test_a_thousand_patterns_take_little_memory(tmp_path):
    patterns = [rf"(?i)\bprod{n}-\w+" for n in range(1000)]
    (tmp_path / "plangate.yaml").write_text(json.dumps({"deny_tokens_regex": patterns}))
    (tmp_path / "plan.json").write_text(call("note", text="Copy PROD999-ledger"))

    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 100 << 20))

    command = ["plangate", "check", "plan.json"]
    ended = subprocess.run(command, cwd=tmp_path, preexec_fn=cap_memory, capture_output=True, text=True, check=False)

    assert ended.returncode == 1
    assert "denied_pattern" in ended.stdout
