"""plangate beside its peers. Each function gives rows of: the work, ours, the peer's, how they compare."""

import json
import subprocess

from inputs import THREE_STEPS, chain, mixed, plan_lists, write
from measure import Figure, duration, in_turns, python, rust, whole_process


def faster(work, ours, peer, theirs):
    return work, ours, f"{peer}: {theirs}", f"{theirs.seconds / ours.seconds:.1f}x as fast"


def within(work, ours, floor, theirs):
    return work, ours, f"{floor}: {theirs}", f"{ours.seconds / theirs.seconds:.1f}x the time"


def processes(options):
    plan = write("three.json", THREE_STEPS)

    check, peer, empty = in_turns(
        whole_process("plangate", "check", plan, runs=200),
        whole_process(options.plan_lint, plan, runs=5),
        whole_process("true", runs=200),
    )
    yield faster("`check`, whole process, 3 steps with SQL and shell", check, "plan-lint", peer)

    yield within("`check` beside an empty program", check, "`true`", empty)


def from_python(_):
    rules = {"allow_tools": ["crm.get_record"], "bounds": {"crm.get_record.rows": [1, 500]}}
    policy = write("policy.yaml", {**rules, "deny_tokens_regex": ["AWS_SECRET", "API_KEY"], "max_steps": 100_000})
    for count in (5, 100):
        plan = write("chain.json", chain(count))
        ours, theirs = in_turns(python("plangate_file", plan), python("plan_lint_file", plan))
        yield faster(f"Python, file to verdict, {count} calls", ours, "plan-lint", theirs)
    for count in (100, 10_000):
        plan = write("chain.json", chain(count))
        ours, theirs = in_turns(python("plangate_loaded", plan, policy), python("plan_lint_loaded", plan, policy))
        yield faster(f"Python, loaded plan to verdict, {count:,} calls", ours, "plan-lint", theirs)
    ours, theirs = in_turns(python("task_planner", "job"), python("task_planner", "json"))
    yield within("`task_planner`: create, validate, approve, execute 100 steps", ours, "JSON round trip", theirs)


def parsers(options):
    files = plan_lists(options.corpus)
    calls = files["calls"]
    one, two, parse = in_turns(rust("check", calls, 1), rust("check", calls, 2), rust("parse-json", calls))
    yield within("Tool-call plans, text to report, one thread", one, "`serde_json`", parse)
    yield faster("The same, two threads", two, "one thread", one)
    for kind, name, parser in [("sql", "SQL", "`sqlparser`"), ("shell", "Shell", "`tree-sitter-bash`")]:
        ours, theirs = in_turns(rust("check", files[kind], 1), rust(f"parse-{kind}", files[kind]))
        yield within(f"{name} plans, text to report", ours, parser, theirs)


def rego(options):
    for policy in sorted(options.rego.glob("*.rego")):
        is_v1 = subprocess.run(["opa", "check", policy], capture_output=True, check=False).returncode == 0
        for count in (5, 100):
            plan = mixed(count)
            given = write("input.json", {"plan": plan, "steps": plan["steps"], "context": {}})
            query = [*([] if is_v1 else ["--v0-compatible"]), "--data", str(policy), "--input", given, "data"]
            ours, theirs = in_turns(
                whole_process("plangate", "check", write("plan.json", plan), "--policy", str(policy), runs=50),
                whole_process("opa", "eval", *query),
            )
            yield faster(f"Rego `{policy.stem}`, whole process, {count} steps", ours, "`opa eval`", theirs)
        ours, theirs = in_turns(rust("rego", policy, given), lambda query=query: opa_bench(query), rounds=1)
        yield faster(f"Rego `{policy.stem}`, in-process, {count} steps", ours, "`opa bench`", theirs)


def opa_bench(query):
    result = json.loads(subprocess.check_output(["opa", "bench", "--format", "json", "--metrics=false", *query]))
    return Figure(result["T"] / result["N"] / 1e9, 0)


def durable(_):
    for count in (1000, 5000):
        peers = [python(name, count) for name in ("bare_commits", "langgraph_steps", "dbos_steps")]
        taken = in_turns(rust("durable", count, 1), python("plangate_steps", count), *peers)
        in_rust, in_python, bare, *theirs = (each._replace(seconds=each.seconds / count) for each in taken)
        best, peer = min(zip(theirs, ["LangGraph", "DBOS"]))
        for language, ours in [("Rust", in_rust), ("Python", in_python)]:
            *row, ratio = faster(f"A durable step, {count:,} in sequence, {language}", ours, peer, best)
            yield *row, f"{ratio}; a bare commit takes {duration(bare.seconds)}"
    (together,) = in_turns(rust("durable", 200, 64))
    yield faster("A durable step, 64 runs at once", together._replace(seconds=together.seconds / 200 / 64), peer, best)


def http(_):
    plan = write("five.jsonl", [{"tool": "fs.read", "parameters": {"path": f"notes/{n}.txt"}} for n in range(5)])
    over_http, direct = in_turns(python("http_check", plan), rust("check", plan, 1))
    more = duration(over_http.seconds - direct.seconds)
    yield "A check over HTTP, kept alive, 5 steps", over_http, f"in-process: {direct}", f"{more} more"


GROUPS = [processes, from_python, parsers, rego, durable, http]
