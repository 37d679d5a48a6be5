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
