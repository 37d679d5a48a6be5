"""MCP servers that are down, restart, move or change their tools."""

import json
import time

import plangate
import pytest

from .scripted_server import STDIO, HttpServer, calls
from .shop import book, finish, statuses, step, wait_until

HUNG = {"command": "sleep", "args": ["600"]}


def up_while(name):
    """A server that starts only while this file exists."""
    return {"command": "sh", "args": ["-c", f'[ -e {name} ] && exec "$@"', "sh", STDIO["command"], *STDIO["args"]]}


@pytest.fixture
def remote(shop):
    with HttpServer(shop.folder) as server:
        shop.policy(mcpServers={"far": {"url": server.url, "headers": {"Authorization": "Bearer key"}}})
        yield server


@pytest.mark.parametrize(
    ("server", "reason"),
    [
        ({"command": "./no-such-server"}, "no-such-server"),
        ({**HUNG, "start_timeout": 0.3}, "did not answer within 300ms"),
        ({**STDIO, "env": {"KEY": "{{secrets.UNSET_KEY}}"}}, "`UNSET_KEY` is not set"),
        ({"url": "${UNSET_URL}"}, "`UNSET_URL` is not set"),
    ],
)
def test_a_server_that_is_down_costs_only_its_own_tools(shop, server, reason):
    shop.policy(mcpServers={"good": STDIO, "bad": server}, secrets=["UNSET_KEY"])
    listed = shop.json("tools")
    assert "good.act" in [tool["name"] for tool in listed["tools"]] and reason in listed["missing_servers"]["bad"]
    shop.plan(book(1), step("a", "good.act", undo={"tool": "good.act"}))
    shop.run()
    shop.text("rollback", "last")
    assert (calls(shop), shop.undone()) == (["act", "act"], [1])
    for uses_it in [step("a", "bad.act"), step("a", "good.act", undo={"tool": "bad.act"})]:
        shop.plan(book(2), uses_it)
        printed = shop.text("run", "plan.json", "--yes", exit=2)
        assert "`bad`" in printed and reason in printed and shop.booked() == [1]


def test_a_plan_does_not_wait_for_a_server_that_it_does_not_use(shop):
    shop.policy(mcpServers={"good": STDIO, "hung": {**HUNG, "start_timeout": "10m"}})
    shop.plan(book(1), step("a", "good.act"))
    assert statuses(shop.run()) == ["completed"] * 2


def test_an_undo_that_the_policy_gives_starts_its_server(shop):
    shop.policy(mcpServers={"one": STDIO, "two": STDIO}, tools={"one.act": {"undo": {"tool": "two.change"}}})
    shop.plan(step("a", "one.act"))
    shop.run()
    shop.text("rollback", "last")
    assert calls(shop) == ["act", "change"]


def test_a_rollback_does_not_need_the_server_of_its_forward_calls(shop):
    shop.policy(mcpServers={"far": up_while("up")})
    (shop / "up").touch()
    shop.plan(step("a", "far.act", undo={"tool": "unbook", "parameters": {"undo": 1}}))
    shop.run()
    (shop / "up").unlink()
    shop.text("rollback", "last")
    assert shop.undone() == [1]


def test_a_bare_name_works_while_another_server_is_down_and_its_approval_names_the_server(shop):
    shop.policy(mcpServers={"first": up_while("first"), "second": up_while("second")})
    shop.plan(step("a", "act"))
    (shop / "first").touch()
    shop.text("approve", shop.submit())
    (shop / "first").rename(shop / "second")
    assert "schema has changed" in shop.text("resume", "last", exit=3) and calls(shop) == []
    shop.run()
    assert calls(shop) == ["act"]


def test_an_approval_outlasts_another_servers_outage(shop):
    (shop / "other").mkdir()
    (shop / "other/tools").write_text(json.dumps({"first": {"tools": [{"name": "else"}]}}))
    (shop / "other/up").touch()
    shop.policy(mcpServers={"good": STDIO, "bad": {**up_while("up"), "cwd": "other"}})
    shop.plan(step("a", "act"))
    shop.text("approve", shop.submit())
    (shop / "other/up").unlink()
    shop.text("resume", "last")
    assert calls(shop) == ["act"]


@pytest.mark.parametrize("status", [400, 404])
@pytest.mark.parametrize("changes", [False, True])
def test_a_restarted_server_gets_a_new_session_and_its_tools_are_compared(shop, remote, status, changes):
    shop.plan(step("a", "far.act"), book(1, "book_slowly"), step("b", "far.act", max_retries=0))
    running = shop.start_held("run", "plan.json", "--yes")
    remote.unknown_session = status
    remote.forget_session()
    if changes:
        (shop / "changed").touch()
    shop.release()
    finish(running, 1 if changes else 0)
    assert calls(shop) == ["act"] * (1 if changes else 2)
    if changes:
        assert "schema has changed" in shop.text("resume", "last", exit=3)


@pytest.mark.parametrize("status", [307, 308])
def test_a_redirect_is_followed_only_within_the_origin(shop, remote, status):
    shop.plan(step("a", "far.act"))
    remote.redirects["/mcp"] = status, "/mcp/"
    shop.run()
    assert calls(shop) == ["act"] and {headers["Authorization"] for headers in remote.seen} == {"Bearer key"}
    with HttpServer(shop.folder) as elsewhere:
        remote.redirects["/mcp"] = status, elsewhere.url
        assert "another origin" in shop.text("run", "plan.json", "--yes", exit=2)
        assert elsewhere.seen == []


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_tool_that_changes_during_a_run_is_not_called(shop, remote, transport):
    remote.streams = True
    shop.policy(mcpServers={"far": STDIO if transport == "stdio" else {"url": remote.url}})
    shop.plan(step("a", "far.change"), step("b", "far.act", max_retries=0))
    assert "has changed" in shop.run(exit=1)["steps"][1]["error"]
    assert calls(shop) == ["change"]


@pytest.mark.parametrize("is_stateless", [False, True])
def test_a_change_is_heard_between_calls(shop, remote, is_stateless):
    remote.is_stateless = is_stateless
    shop.plan(book(1, "book_slowly"), step("b", "far.act", max_retries=0))
    running = shop.start_held("run", "plan.json", "--yes")
    (shop / "changed").touch()
    remote.notices.put(b'{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}')
    wait_until(remote.notices.empty)
    time.sleep(1)
    shop.release()
    assert "has changed" in "".join(finish(running, 1)) and calls(shop) == []


def test_a_python_gate_follows_its_servers_without_a_restart(shop, monkeypatch):
    monkeypatch.chdir(shop.folder)
    shop.policy(mcpServers={"far": up_while("up")})
    with plangate.Gate("plangate.yaml") as gate:
        with pytest.raises(plangate.Error, match="`far`"):
            gate.submit([step("a", "far.act")])
        (shop / "up").touch()
        waiting, changing = gate.submit([step("a", "far.act")]), gate.submit([step("a", "far.change")])
        waiting.approve("ada")
        changing.approve("ada")
        changing.execute()
        assert gate.submit([step("a", "far.new")]).status == "pending"
        with pytest.raises(plangate.Error):
            waiting.execute()
        assert waiting.status == "pending" and calls(shop) == ["change"]


def test_variables_are_expanded_in_every_part_of_an_entry(shop, remote):
    (shop / "inner").mkdir()
    shop.environment |= {"SHELL_NAME": "sh", "FOLDER": "inner", "WORD": "${EMPTY}{{secrets.X}}", "EMPTY": ""}
    shop.environment |= {"ADDRESS": remote.url, "REGION": "eu"}
    script = 'echo "${1}|$OWN" >seen; shift; exec "$@"'
    local = {
        "command": "${SHELL_NAME}",
        "args": ["-c", script, "sh", "${env:WORD}", STDIO["command"], *STDIO["args"]],
        "env": {"OWN": "${UNSET:-a}${EMPTY:-${REGION}}${EMPTY}"},
        "cwd": "${FOLDER}",
    }
    shop.policy(mcpServers={"near": local, "far": {"url": "${ADDRESS}", "headers": {"Region": "in ${REGION}"}}})
    shop.plan(step("a", "near.act"), step("b", "far.act"))
    shop.run()
    assert (shop / "inner/seen").read_text() == "${EMPTY}{{secrets.X}}|aeu\n"
    assert remote.seen[0]["Region"] == "in eu"


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("SHOP_TOKEN", {"env": {"OWN": "${SHOP_TOKEN}"}}),
        ("GITHUB_PAT", {"env": {"GITHUB_PERSONAL_ACCESS_TOKEN": "${GITHUB_PAT}"}}),
        ("OWN", {"args": [*STDIO["args"], "--api-key", "${OWN}"]}),
        ("OWN", {"args": [*STDIO["args"], "postgres://ada:${OWN}@db/shop"]}),
    ],
)
def test_a_credential_in_a_variable_reaches_no_record_and_no_digest(shop, name, entry):
    shop.policy(mcpServers={"far": {**STDIO, **entry}})
    (shop / "answer").write_text(
        '{"jsonrpc": "2.0", "id": ID, "result": {"content": [{"type": "text", "text": "hi plum-orchard"}]}}'
    )
    shop.plan(step("a", "far.say"))
    shop.environment[name] = "an-earlier-value"
    shop.text("approve", shop.submit())
    shop.environment[name] = "plum-orchard"
    assert "plum-orchard" not in shop.text("resume", "last") + shop.text("log", "last")
    assert calls(shop) == ["say"] and b"plum-orchard" not in shop.store_bytes()


@pytest.mark.parametrize(
    ("name", "value"), [("PWD", "/"), ("PWD", "/usr/bin"), ("USE_TOKEN", "true"), ("TEAM", "accounts")]
)
def test_a_variable_that_is_a_setting_is_not_hidden(shop, remote, name, value):
    shop.environment[name] = value
    shop.policy(mcpServers={"far": {"url": remote.url, "headers": {"Setting": f"${{{name}}}"}}})
    shop.plan(step("a", "look_up", {"said": value}))
    assert shop.run()["steps"][0]["result"] == {"said": value}


def test_a_server_that_fails_does_not_give_its_variables_away(shop):
    shop.environment["OWN"] = "plum-orchard"
    shop.policy(mcpServers={"far": {"command": "sh", "args": ["-c", "echo refused $0 >&2", "${OWN}"]}})
    shop.plan(step("a", "far.act"))
    assert "refused ${OWN}" in shop.text("run", "plan.json", "--yes", exit=2)
