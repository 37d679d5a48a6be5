"""The server as a process: its first start, its signals, and what it says of its own API."""

import shutil

import jsonschema
from harness import eventually

HOLD = {"command": ["sh", "-c", "touch held; for _ in $(seq 600); do [ -e go ] && exit; sleep 0.1; done"]}
LATER = {"tool": "fs.write", "parameters": {"path": "later.txt", "content": ""}}


def holding(serve, tmp_path):
    server = serve({"tools": {"hold": HOLD}})
    run = server.submit([{"tool": "hold"}, LATER])
    server.approve(run)
    eventually((tmp_path / "held").exists)
    return server, run


def suspend(server, capfd):
    server.process.terminate()
    eventually(lambda: not server.is_listening())
    server.process.terminate()
    eventually(lambda: "waiting for the calls under way" in capfd.readouterr().err)


def test_only_the_first_start_prints_a_link(serve):
    server = serve()
    assert server.link.startswith(f"http://127.0.0.1:{server.port}/#token=plangate_")
    server.stop()
    server.start()
    server.process.terminate()
    assert "#token" not in server.process.stdout.read()
    assert server.cli("token", "list").split() == ["approver", "reviewer", "agent", "support-agent"]


def test_sigterm_lets_a_run_finish(serve, tmp_path):
    server, _ = holding(serve, tmp_path)
    server.process.terminate()
    (tmp_path / "go").touch()
    assert server.wait() == 0 and (tmp_path / "later.txt").exists()


def test_a_second_sigterm_suspends_a_run_between_calls(serve, tmp_path, capfd):
    server, run = holding(serve, tmp_path)
    suspend(server, capfd)
    (tmp_path / "go").touch()
    assert server.wait() == 0 and not (tmp_path / "later.txt").exists()
    server.start()
    assert [step["attempts"] for step in server.wait_for(run, "completed")["steps"]] == [1, 1]


def test_a_cancel_holds_while_the_server_suspends_its_runs(serve, tmp_path, capfd):
    server, run = holding(serve, tmp_path)
    suspend(server, capfd)
    server.cli("cancel", run)
    (tmp_path / "go").touch()
    assert server.wait() == 0
    server.start()
    assert server.run(run)["status"] == "cancelled" and not (tmp_path / "later.txt").exists()


def test_after_a_kill_a_call_that_was_under_way_waits_for_a_person(serve, tmp_path):
    server, run = holding(serve, tmp_path)
    server.kill()
    server.start()
    assert server.run(run)["status"] == "running"
    (tmp_path / "go").touch()
    assert server.wait_for(run, "needs_review")["steps"][0]["attempts"] == 1
    server.cli("resolve", run, "step1", "--done")
    server.wait_for(run, "completed")


def test_answers_fit_the_openapi_document(serve):
    server = serve()
    document = server.request("GET", "/openapi.json")[1]

    def fits(method, path, body=None, run="", token=None):
        status, answer = server.request(method, path.format(id=run), body, token)
        responses = document["paths"][path][method.lower()]["responses"]
        response = responses.get(str(status), document["components"]["responses"]["Problem"])
        schema = response["content"]["application/json"]["schema"]
        jsonschema.validate(answer, {**schema, "components": document["components"]})
        return answer

    assert fits("POST", "/api/runs", [{"tool": "nothing"}])["code"] == "invalid_plan"
    assert not fits("POST", "/api/check", [{"tool": "nothing"}])["valid"]
    run = fits("POST", "/api/runs", [LATER], token=server.agent)["run_id"]
    fits("POST", "/api/runs/{id}/approve", {"digest": fits("GET", "/api/runs/{id}/review", run=run)["digest"]}, run)
    for path in ["/api/runs", "/api/runs/{id}", "/api/tools", "/api/session", "/health"]:
        assert "error" not in fits("GET", path, run=run)


def test_a_copy_of_a_stopped_servers_file_has_every_record(serve, tmp_path):
    server = serve()
    server.submit([LATER])
    server.process.terminate()
    assert server.wait() == 0
    shutil.copy(tmp_path / ".plangate/runs.db", tmp_path / "copy.db")
    assert "1 record of 1 run" in server.cli("verify", "--store", "copy.db")


def test_a_run_is_found_by_an_approver_whose_approval_became_void(serve):
    server = serve({"tools": {"fail": {"command": ["false"]}}})
    run = server.submit([{"tool": "fail"}])
    server.approve(run)
    server.wait_for(run, "failed")
    server.stop()
    server.write_policy({"tools": {"fail": {"command": ["false"]}}, "max_steps": 9})
    server.start()
    server.request("POST", f"/api/runs/{run}/resume")
    second = server.cli("token", "create", "tom", "--role", "approver").strip()
    digest = server.request("GET", f"/api/runs/{run}/review")[1]["digest"]
    assert server.request("POST", f"/api/runs/{run}/approve", {"digest": digest}, second)[0] == 200
    assert [found["approver"] for found in server.request("GET", "/api/runs?approver=reviewer")[1]["runs"]] == [
        "reviewer, tom"
    ]
