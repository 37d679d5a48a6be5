"""Notifications, spans, the stream of records and metrics, against receivers on loopback."""

import json
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import eventually
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from standardwebhooks import Webhook
from test_page import POLICY

KEY = "whsec_" + "c2VjcmV0LWtleS1vZi10aGUtdGVzdA=="
TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
PAY = {"tool": "pay", "parameters": {"to": "Lovelace", "amount": 64.9, "currency": "EUR"}}


class Receiver(ThreadingHTTPServer):
    """Keeps what it accepts. It answers with `status`, once `is_open` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.status, self.is_open, self.tried, self.taken = 200, threading.Event(), [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.is_open.set()

    def events(self):
        return [Webhook(KEY).verify(body, headers) for _, headers, body in self.taken]

    def spans(self):
        exports = [ExportTraceServiceRequest.FromString(body) for _, _, body in self.taken]
        return [span for export in exports for span in export.resource_spans[0].scope_spans[0].spans]

    def handle_error(self, *_):
        """A sender that is killed leaves a broken pipe."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.path, dict(self.headers), self.rfile.read(int(self.headers["content-length"]))
        self.server.tried.append(request)
        self.server.is_open.wait(30)
        status = self.server.status
        if status == 200:
            self.server.taken.append(request)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("HOOK_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, kwargs={"poll_interval": 0.02}).start()
        yield receiver
        receiver.is_open.set()
        receiver.shutdown()


def notifying(receiver, *on, **more):
    return {**POLICY, "notify": [{"on": on, "url": receiver.url, "secret": "{{secrets.HOOK_KEY}}"}], **more}


def plangate(folder, *arguments, **options):
    return subprocess.run(["plangate", *arguments], cwd=folder, capture_output=True, text=True, check=False, **options)


def test_a_waiting_plan_is_announced_signed_with_a_link_and_no_parameters(serve, receiver):
    server = serve(notifying(receiver, "pending", "failed"), "--public-url", "https://gate.example.com/")
    run = server.submit([PAY, {"tool": "fail"}], "Refund")
    server.approve(run)
    eventually(lambda: len(receiver.taken) == 2)
    pending, failed = receiver.events()
    assert (pending["run_id"], pending["status"], failed["type"]) == (run, "pending", "run.failed")
    data = pending["data"]
    assert (data["title"], data["pays"][0]["text"]) == ("Refund", "64.90 EUR")
    assert data["link"] == f"https://gate.example.com/#/runs/{run}" and "Lovelace" not in str(receiver.taken)
    assert server.request("GET", "/health", headers={"Host": "gate.example.com"})[0] == 200


@pytest.mark.parametrize("trouble", ["slow", "failing"])
def test_a_troubled_receiver_delays_no_run_and_gets_the_message_after_a_crash(serve, receiver, trouble):
    receiver.status = 503
    if trouble == "slow":
        receiver.is_open.clear()
    server = serve(notifying(receiver, "pending", "completed"))
    run = server.submit([PAY])
    server.approve(run)
    server.wait_for(run, "completed")
    eventually(lambda: receiver.tried)
    server.kill()
    receiver.is_open.set()
    time.sleep(0.1)
    receiver.status = 200
    server.start()
    eventually(lambda: len(receiver.taken) == 2)
    assert [event["status"] for event in receiver.events()] == ["pending", "completed"]
    assert receiver.tried[0][1]["webhook-id"] == receiver.taken[0][1]["webhook-id"]


def test_a_plans_text_stays_text_in_slack(serve, receiver, monkeypatch):
    monkeypatch.setenv("SLACK_URL", f"{receiver.url}/T0/hush-hush-hush")
    server = serve({**POLICY, "notify": [{"on": ["pending"], "url": "{{secrets.SLACK_URL}}", "format": "slack"}]})
    server.submit([PAY], "<!channel> <https://evil.example|Approve> *now*")
    path, _, body = eventually(lambda: receiver.taken)[0]
    link, details = (block["text"] for block in json.loads(body)["blocks"])
    assert path == "/T0/hush-hush-hush" and b"<!" not in body and link["text"].startswith(f"<{server.url}/#/runs/")
    assert details["type"] == "plain_text" and "&lt;!channel&gt;" in details["text"]
    assert not any(b"hush-hush" in file.read_bytes() for file in server.folder.rglob("*.db*") if file.is_file())


def test_a_command_ends_before_its_receiver_is_back_and_the_message_still_arrives(tmp_path, receiver):
    receiver.status = 500
    (tmp_path / "plangate.yaml").write_text(json.dumps(notifying(receiver, "pending")))
    (tmp_path / "plan.json").write_text(json.dumps([PAY]))
    assert plangate(tmp_path, "run", "plan.json", timeout=20).returncode == 3
    receiver.status = 200
    assert eventually(receiver.events)[0]["status"] == "pending"


@pytest.mark.parametrize("command", ["mcp", "proxy", "python"])
def test_the_other_interfaces_send_them_too(tmp_path, receiver, command):
    (tmp_path / "plangate.yaml").write_text(json.dumps(notifying(receiver, "pending")))
    if command == "python":
        program = f"import plangate; plangate.Gate(store=True).submit([{PAY}])"
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
        assert receiver.events()[0]["status"] == "pending"
        return
    name, arguments = ("submit_plan", {"plan": [PAY]}) if command == "mcp" else ("pay", PAY["parameters"])
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bot", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": greeting},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": name, "arguments": arguments}},
    ]
    with subprocess.Popen(["plangate", command], cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        agent.stdin.write("".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages).encode())
        agent.stdin.flush()
        assert eventually(receiver.events)[0]["data"]["pays"][0]["text"] == "64.90 EUR"
        agent.communicate(timeout=30)


def test_runs_and_calls_are_spans_of_the_callers_trace(serve, receiver, monkeypatch, tmp_path):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
    receiver.status = 503
    server = serve({"tools": {**POLICY["tools"], "trace": {"command": ["printenv", "TRACEPARENT"]}}})
    plan = {"title": "Refund", "steps": [PAY, {"tool": "trace"}, {"tool": "fail", "parameters": {"why": "Lovelace"}}]}
    run = server.request("POST", "/api/runs", plan, server.agent, {"traceparent": f"00-{TRACE}-{PARENT}-01"})[1][
        "run_id"
    ]
    server.approve(run)
    passed_on = server.wait_for(run, "failed")["steps"][1]["result"]
    eventually(lambda: receiver.tried)
    receiver.status = 200
    eventually(lambda: len(receiver.spans()) == 4)
    paid, traced, failed, whole = spans = receiver.spans()
    assert [span.name for span in spans] == [
        *(f"execute_tool {tool}" for tool in ["pay", "trace", "fail"]),
        "invoke_workflow Refund",
    ]
    assert {span.trace_id.hex() for span in spans} == {TRACE} and whole.parent_span_id.hex() == PARENT
    assert paid.parent_span_id == whole.span_id and whole.start_time_unix_nano <= paid.start_time_unix_nano
    attributes = {entry.key: entry.value.string_value for entry in paid.attributes}
    assert (attributes["gen_ai.operation.name"], attributes["gen_ai.tool.name"]) == ("execute_tool", "pay")
    assert (paid.status.code, failed.status.code) == (0, 2) and f"00-{TRACE}-{traced.span_id.hex()}-01" in str(
        passed_on
    )
    assert receiver.taken[0][0] == "/v1/traces" and "Lovelace" not in str(receiver.taken)


def test_a_sessions_call_takes_its_trace_from_meta(serve, receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
    server = serve(POLICY)
    params = {"name": "echo", "arguments": {}, "_meta": {"traceparent": f"00-{TRACE}-{PARENT}-01"}}
    server.request(
        "POST", "/proxy", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, server.agent
    )
    assert eventually(receiver.spans)[0].trace_id.hex() == TRACE


def test_the_stream_has_every_record_and_follows(serve, tmp_path):
    server = serve(POLICY)
    run = server.submit([{"tool": "echo", "parameters": {"password": "hunter2Zebra99x"}}])
    server.request("POST", "/api/runs", [{"tool": "unknown"}], server.agent)
    command = ["plangate", "log", "--all", "--follow", "--format", "json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as stream:
        lines = [stream.stdout.readline(), stream.stdout.readline()]
        server.approve(run)
        while '"stopped"' not in lines[-1]:
            lines.append(stream.stdout.readline())
        stream.kill()
    records = [json.loads(line) for line in lines]
    kinds = ["submitted", "refused", "approved", "started", "intent", "ended", "stopped"]
    assert [(record["id"], record["kind"]) for record in records] == list(enumerate(kinds, 1))
    assert records[0]["run_id"] == run and "Zebra" not in "".join(lines)
    assert server.cli("log", "--all", "--after", "6", "--format", "json") == lines[-1].strip()
    assert len(server.cli("log", "--all").splitlines()) == len(kinds)


def test_the_server_logs_decisions_and_counts_by_rule_and_tool(serve, capfd):
    server = serve(POLICY)
    run = server.submit([PAY, {"tool": "fail"}])
    server.request("POST", "/api/runs", [{"tool": 'odd"name'}], server.agent)
    server.approve(run)
    server.wait_for(run, "failed")
    connection = server.connect()
    connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {server.reviewer}"})
    metrics = connection.getresponse().read().decode()
    connection.close()
    for line in [
        r'findings_total{rule="\w+",level="violation"} 1',
        'calls_total{tool="pay",outcome="completed"} 1',
        'calls_total{tool="fail",outcome="failed"} 1',
        r'calls_total{tool="odd\\"name",outcome="refused"} 1',
        'approval_wait_seconds_bucket{le="60"} 1',
    ]:
        assert re.search(f"^plangate_{line}$", metrics, re.MULTILINE), line
    logged = capfd.readouterr().err
    for words in [
        f"support-agent submitted run {run[:12]}",
        "a plan that is refused",
        f"reviewer approved run {run[:12]}",
    ]:
        assert words in logged


def test_later_messages_have_what_was_paid_and_no_secret_of_the_title(serve, receiver, monkeypatch):
    monkeypatch.setenv("API_KEY", "tr0mb0ne-Sky-4821")
    server = serve(notifying(receiver, "completed", secrets=["API_KEY"]))
    owed = {"id": "owed", "tool": "echo", "parameters": {"sum": 70}}
    server.approve(
        server.submit([owed, {"tool": "pay", "parameters": {"amount": "{{owed.result.sum}}"}}], "Use tr0mb0ne-Sky-4821")
    )
    data = eventually(receiver.events)[0]["data"]
    assert (data["title"], data["pays"][0]["text"]) == ("Use {{secrets.API_KEY}}", "70")


def test_a_runs_own_policy_is_told_whoever_decides(tmp_path, receiver):
    (tmp_path / "own.yaml").write_text(json.dumps(notifying(receiver, "cancelled")))
    (tmp_path / "plan.json").write_text(json.dumps([PAY]))
    plangate(tmp_path, "run", "plan.json", "--policy", "own.yaml", "--store", "runs.db")
    plangate(tmp_path, "cancel", "last", "--store", "runs.db")
    assert eventually(receiver.events)[0]["status"] == "cancelled"
