"""Plans of any size, and the files that the measurements read."""

import json
from pathlib import Path

THREE_STEPS = {
    "goal": "Report new users",
    "steps": [
        {"id": "a", "tool": "sql.query", "args": {"query": "SELECT id, name FROM users WHERE joined > ? LIMIT 10"}},
        {"id": "b", "tool": "shell.run", "args": {"command": "git status --short | grep -c '^ M' > changes.txt"}},
        {"id": "c", "tool": "email.send", "args": {"to": "team@example.com", "body": "{{a.result}}"}},
    ],
}


def chain(count):
    """Plain calls, each using the one before. Ids have one width, or plan-lint would see a false cycle."""

    def step(index):
        record = f"{{{{s{index - 1:05}.result.id}}}}" if index else 1
        return {"id": f"s{index:05}", "tool": "crm.get_record", "args": {"record": record, "note": "plain text"}}

    return {"goal": "Follow the records", "steps": [step(index) for index in range(count)]}


def mixed(count):
    """Steps of the kinds that Rego policies ask about."""
    kinds = [{"tool": step["tool"], "parameters": step["args"]} for step in THREE_STEPS["steps"][:2]] + [
        {"tool": "http.request", "parameters": {"url": "https://example.com/items", "body": "ping"}},
        {"tool": "retry_operation", "parameters": {"max_attempts": 3}},
        {"tool": "payments.transfer", "parameters": {"to": "A-1", "amount": 40}},
    ]
    return {"steps": [{"id": f"s{index:05}", **kinds[index % len(kinds)]} for index in range(count)]}


def write(name, value):
    Path(name).write_text(value if isinstance(value, str) else json.dumps(value), encoding="utf-8")
    return name


def plan_lists(corpus):
    """Files of tool-call, SQL and shell plans: those of a corpus folder, or made-up ones without it."""
    if corpus:
        plans = {"calls": [], "sql": [], "shell": []}
        for file in sorted(corpus.glob("*.jsonl")):
            lines = filter(None, file.read_text(encoding="utf-8").split("\n"))
            plans.get(file.name.split("_")[0], plans["calls"]).extend(json.loads(line)["plan"] for line in lines)
    else:
        sql, shell, _ = ([{"steps": [step]}] * 1000 for step in THREE_STEPS["steps"])
        plans = {"calls": [chain(1 + index % 6) for index in range(1000)], "sql": sql, "shell": shell}
    return {kind: write(f"{kind}.jsonl", "\n".join(map(json.dumps, listed))) for kind, listed in plans.items()}
