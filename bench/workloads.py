"""The work that is timed inside Python, ours and the peers'. `workloads.py NAME ARGUMENT...` prints its seconds."""

import json
import logging
import os
import socket
import sqlite3
import statistics
import subprocess
import sys
import time
from pathlib import Path

SAMPLING_SECONDS = 0.4
STORE = f"store-{os.getpid()}.db"


def once(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median(work):
    samples, end = [once(work)], time.perf_counter() + SAMPLING_SECONDS
    while time.perf_counter() < end and samples[0] < 1:
        samples.append(once(work))
    return statistics.median_low(samples)


def plangate_file(plan):
    import plangate

    assert plangate.check(Path(plan)).valid
    return median(lambda path=Path(plan): plangate.check(path).valid)


def plangate_loaded(plan, policy):
    import plangate

    gate, loaded = plangate.Gate(policy), json.loads(Path(plan).read_bytes())
    assert gate.check(loaded).valid
    return median(lambda: gate.check(loaded).valid)


def plan_lint_file(plan):
    from plan_lint import validate_plan
    from plan_lint.loader import load_plan, load_policy

    return median(lambda: validate_plan(load_plan(plan), load_policy(None)[0]))


def plan_lint_loaded(plan, policy):
    from plan_lint import validate_plan
    from plan_lint.loader import load_plan, load_policy

    loaded, (rules, _) = load_plan(plan), load_policy(policy)
    return median(lambda: validate_plan(loaded, rules))


def task_planner(part):
    from task_planner import TaskPlanner

    logging.disable(logging.INFO)
    steps = [{"description": f"Save {n}", "action": "save_record", "parameters": {"n": n}} for n in range(100)]
    planner = TaskPlanner()

    def whole_job():
        plan = planner.create_plan("Save", "Save the records", steps)
        assert planner.validate_plan(plan)[0] and planner.approve_plan(plan)
        assert planner.execute_plan(plan, lambda action, parameters: None)[0]

    plan = planner.create_plan("Save", "Save the records", steps)
    return median(whole_job if part == "job" else lambda: json.loads(json.dumps(plan.to_dict())))


def plangate_steps(count):
    import plangate

    def save(step: int) -> None:
        pass

    plan = [{"tool": "save", "parameters": {"step": step}} for step in range(int(count))]
    run = plangate.Gate([], tools=[save], store=STORE).submit(plan).approve("bench")
    seconds = once(run.execute)
    assert run.status == "completed"
    return seconds


def bare_commits(count):
    store = sqlite3.connect(STORE, isolation_level=None)
    store.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE steps (done INTEGER)")
    return once(lambda: [store.execute("INSERT INTO steps VALUES (?)", [step]) for step in range(int(count))])


def dbos_steps(count):
    from dbos import DBOS

    # DBOS is faster in WAL mode, which it inherits from the file.
    sqlite3.connect(STORE).execute("PRAGMA journal_mode = WAL").connection.close()
    DBOS(config={"name": "bench", "system_database_url": f"sqlite:///{Path(STORE).resolve()}", "log_level": "ERROR"})

    @DBOS.step()
    def save(step):
        pass

    @DBOS.workflow()
    def save_all():
        for step in range(int(count)):
            save(step)

    DBOS.launch()
    seconds = once(save_all)
    DBOS.destroy()
    return seconds


def langgraph_steps(count):
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, StateGraph

    graph = StateGraph(dict).add_node("save", lambda state: {"left": state["left"] - 1}).set_entry_point("save")
    graph.add_conditional_edges("save", lambda state: "save" if state["left"] else END)
    settings = {"configurable": {"thread_id": "bench"}, "recursion_limit": int(count) + 1}
    with SqliteSaver.from_conn_string(STORE) as saver:
        saver.setup()
        compiled = graph.compile(checkpointer=saver)
        return once(lambda: compiled.invoke({"left": int(count)}, settings, durability="sync"))


def http_check(plan):
    """A bare socket, so that the time is the server's and not a client library's."""
    create = ["plangate", "token", "create", "bench", "--role", "agent", "--store", STORE]
    token, body = subprocess.check_output(create, text=True).strip(), Path(plan).read_bytes()
    with subprocess.Popen(["plangate", "serve", "--port", "0", "--store", STORE], stdout=subprocess.PIPE) as server:
        try:
            port = int(server.stdout.readline().rstrip(b"/\n").rpartition(b":")[2])
            headers = f"Host: localhost:{port}\r\nAuthorization: Bearer {token}\r\nContent-Length: {len(body)}"
            request = f"POST /api/check HTTP/1.1\r\n{headers}\r\nContent-Type: application/json\r\n\r\n".encode() + body
            with socket.create_connection(("127.0.0.1", port)) as connection:

                def ask():
                    connection.sendall(request)
                    assert b'"valid":true' in connection.recv(65536)

                return median(ask)
        finally:
            server.terminate()


if __name__ == "__main__":
    os.environ["LANGSMITH_TRACING_V2"] = "false"
    print(globals()[sys.argv[1]](*sys.argv[2:]))
