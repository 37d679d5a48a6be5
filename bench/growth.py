"""Whole commands on an input and on one ten times its size. Nothing may grow faster than its input."""

import subprocess
from pathlib import Path

from inputs import chain, write
from measure import in_turns, whole_process


def one_step(tool, parameters):
    return write("plan.json", [{"tool": tool, "parameters": parameters}])


def yaml_plan(count):
    steps = (f"- tool: crm.get_record\n  parameters:\n    record: {index}\n" for index in range(count))
    return [write("plan.yaml", "".join(steps))]


def long_sql(count):
    return [one_step("db.query", {"sql": "SELECT a FROM t WHERE " + " OR ".join(f"a = {n}" for n in range(count))})]


def wide_step(count):
    return [one_step("save_rows", {f"column_{index}": f"value {index}" for index in range(count)})]


def catalog(count):
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
    tools = [{"name": f"get_item_{index}", "inputSchema": schema} for index in range(count)]
    steps = [{"tool": tool["name"], "parameters": {"id": 1}} for tool in tools[:20]]
    return [write("plan.json", steps), "--tools", write("tools.json", tools)]


def findings(form):
    def arguments(count):
        steps = [{"tool": "delete_file", "parameters": {"path": f"/etc/{index}"}} for index in range(count // 2)]
        return [write("plan.json", steps), "--format", form]

    return arguments


CHECKS = [
    ("A chain of references, {:,} steps", 10_000, lambda count: [write("plan.json", chain(count))]),
    ("A YAML plan, {:,} steps", 5000, yaml_plan),
    ("One SQL text, {:,} terms", 7000, long_sql),
    ("One step, {:,} parameters", 20_000, wide_step),
    ("20 steps and a catalog of {:,} tools", 500, catalog),
    *((f"{{:,}} findings as {form}", 2000, findings(form)) for form in ("text", "json", "sarif", "github")),
]


def row(work, count, small, large):
    return work.format(count), small, large, f"{large.seconds / small.seconds:.1f}x"


def checks(_):
    for work, count, arguments in CHECKS:
        sizes = (count, count * 10)
        yield row(work, count, *(in_turns(whole_process("plangate", "check", *arguments(n), runs=1))[0] for n in sizes))


def store(_):
    count, figures = 10_000, []
    for runs in (count, count * 10):
        path = subprocess.check_output(["plangate-bench", "fill", str(runs)], text=True).strip()
        commands = [["status"], ["resume", "last"], ["verify"]]
        figures.append(in_turns(*(whole_process("plangate", *words, "--store", path, runs=1) for words in commands)))
    for words, small, large in zip(commands, *figures):
        yield row(f"`{words[0]}` on a store of {{:,}} runs", count, small, large)


def large_results(_):
    count, figures = 3, []
    Path("large.txt").write_text("a line of some text\n" * 200_000)
    for reads in (count, count * 10):
        plan, where = (
            write("plan.json", [{"tool": "fs.read", "parameters": {"path": "large.txt"}}] * reads),
            f"{reads}.db",
        )
        subprocess.run(["plangate", "run", plan, "--yes", "--store", where], check=True, capture_output=True)
        figures += in_turns(whole_process("plangate", "status", "last", "--store", where, runs=1))
    yield row("`status` of a run with {} results of 4 MB", count, *figures)


GROUPS = [checks, store, large_results]
