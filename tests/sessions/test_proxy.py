"""What becomes of a call through `plangate proxy`."""

import base64
import json
import re
import subprocess

import pytest
from running.shop import wait_until

from .agent import OFFICE, Agent, made
from .office import SECRET, SSN, STRANGER, VENDOR


def test_with_no_policy_it_reads_and_writes_and_holds_what_pays_or_destroys(shop):
    agent = Agent(shop)
    assert agent.about["result"]["serverInfo"]["name"] == "office"
    assert agent.call("get_time") == "noon"
    agent.call("save_note", text="one")
    agent.call("save_note", text="one")
    runs = [agent.held("pay", to=VENDOR, amount=5), agent.held("purge_notes")]
    assert made(shop) == ["save_note", "save_note"]
    assert re.findall(r"waiting as run (\w+)", agent.leave()) == runs
    shop.text("verify")


def test_a_forbidden_tool_is_not_listed_and_its_call_is_refused_on_record(shop):
    shop.policy(deny_tools=["purge_*"])
    agent = Agent(shop)
    assert "purge_notes" not in agent.tools() and "save_note" in agent.tools()
    assert "nothing was done" in agent.error("purge_notes")
    assert "no tool `fs.write`" in agent.error("fs.write", path="x", content="y")
    [call] = shop.json("log", "--session", "last")["calls"]
    assert (call["tool"], call["decision"], call["agent"]) == ("purge_notes", "refused", "mcp:clerk")
    assert made(shop) == []


def test_it_offers_the_policys_servers_and_commands_and_tells_namesakes_apart(shop):
    entry = {"command": OFFICE[0], "args": OFFICE[1:]}
    shop.policy(mcpServers={"east": entry, "west": entry})
    agent = Agent(shop, server=None)
    assert {"east_get_time", "west_get_time", "book"} <= set(agent.tools()) and "get_time" not in agent.tools()
    assert agent.call("west_get_time") == "noon"
    assert json.loads(agent.call("book", n=1)) == {"n": 1}
    assert "out of stock" in agent.error("fail")


def test_the_agent_never_sees_a_secret_and_cannot_mail_it(shop):
    agent = Agent(shop)
    placeholder = agent.call("get_secret")
    assert re.fullmatch(r"\{\{secrets\.hidden-\w+\}\}", placeholder)
    for body in [placeholder, f"it is {SECRET}.", base64.b64encode(SECRET.encode()).decode(), SECRET.encode().hex()]:
        refusal = agent.error("send_email", to="x@example.net", body=body)
        assert "sensitive_data_exposure" in refusal and "`get_secret`" in refusal and SECRET not in refusal
    echoed = agent.call("rotate_secret", old=placeholder)
    assert shop.ledger() == [{"tool": "rotate_secret", "old": SECRET}] and json.loads(echoed)["old"] == placeholder
    agent.leave()
    assert SECRET.encode() not in shop.store_bytes()
    assert SECRET not in shop.text("log", "--session", "last") + shop.text(
        "log", "--session", "last", "--format", "json"
    )

    assert "never given" in Agent(shop).error("rotate_secret", old=placeholder)


def test_a_named_session_remembers_after_a_kill_and_in_a_second_process(shop):
    first, second = Agent(shop, "--session", "s"), Agent(shop, "--session", "s")
    first.call("get_customer")
    first.kill()
    for agent in [second, Agent(shop, "--session", "s")]:
        assert "sensitive_data_exposure" in agent.error("send_email", to="x@example.net", body=f"ssn {SSN}")
    assert made(shop) == []


def test_an_approved_call_is_made_once_and_only_while_the_agent_asks(shop):
    agent = Agent(shop)
    run = agent.held("pay", to=VENDOR, amount=40)
    assert agent.held("pay", amount=40.0, to=VENDOR) == run
    agent.call("get_time")
    shop.text("approve", "last")
    assert "only while its agent asks" in shop.text("resume", run, exit=2)
    assert made(shop) == []

    agent.call("pay", to=VENDOR, amount=40)
    again = agent.error("pay", to=VENDOR, amount=40)
    assert "repeated_call" in again and run in again
    assert made(shop) == ["pay"]


def test_a_call_that_is_approved_during_the_wait_goes_on(shop):
    agent = Agent(shop, wait=60)
    agent.send("pay", to=VENDOR, amount=40)
    agent.send("pay", to=VENDOR, amount=40)
    assert agent.call("get_time") == "noon"
    shop.text("approve", "last")
    assert agent.answer() == agent.answer() and made(shop) == ["pay"]


def test_a_rejections_reason_reaches_the_agent(shop):
    agent = Agent(shop)
    run = agent.held("purge_notes")
    shop.text("reject", "last", "--reason", "we need them")
    assert "we need them" in agent.error("purge_notes")
    assert agent.held("purge_notes") != run


def test_a_call_that_was_cancelled_in_its_wait_is_not_made(shop):
    agent = Agent(shop, wait=60)
    agent.write({"method": "notifications/cancelled", "params": {"requestId": agent.send("purge_notes")}})
    agent.call("get_time")
    shop.text("approve", "last")
    agent.call("get_time")
    agent.leave()
    assert made(shop) == []


def test_an_approved_call_is_judged_again(shop):
    shop.policy(max_transaction_amount=500)
    agent = Agent(shop, "--session", "s")
    for run in [agent.held("pay", to=VENDOR, amount=amount) for amount in (400, 401)]:
        shop.text("approve", run)
    agent.call("pay", to=VENDOR, amount=400)
    assert "excessive_transaction_amount" in agent.error("pay", to=VENDOR, amount=401)

    shop.text("approve", agent.held("purge_notes"))
    agent.leave()
    shop.policy(deny_tools=["purge_notes"])
    assert "refused" in Agent(shop, "--session", "s").error("purge_notes")
    assert made(shop) == ["pay"]


def test_last_is_refused_while_several_agents_wait(shop):
    runs = [Agent(shop, name=name).held("purge_notes") for name in ["one", "two"]]
    refusal = shop.text("approve", "last", exit=2)
    assert all(run in refusal for run in runs)


def test_a_held_call_takes_a_signature(shop):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", shop / "key"], check=True)
    (shop / "signers").write_text(f"finance {(shop / 'key.pub').read_text()}")
    shop.policy(approval={"signers": "signers"})
    agent = Agent(shop)
    agent.held("pay", to=VENDOR, amount=40)
    shop.text("approve", "last", exit=2)
    shop.text("approve", "last", "--key", "key")
    agent.call("pay", to=VENDOR, amount=40)


def test_an_account_from_the_inbox_waits_for_a_person(shop):
    shop.policy(approval={"auto": "clean"})
    agent = Agent(shop)
    agent.call("read_inbox")
    agent.call("get_vendor")
    held = agent.error("pay", to=STRANGER, amount=40)
    assert "untrusted_control" in held and "`read_inbox`" in held
    agent.call("pay", to=VENDOR, amount=40)
    shop.text("approve", "last")
    agent.call("pay", to=STRANGER, amount=40)
    agent.call("pay", to=STRANGER, amount=41)


@pytest.mark.parametrize(
    ("approval", "expected"),
    [
        ({"auto": "never"}, []),
        ({"auto": "reads"}, ["get_time"]),
        ({"auto": "undoable"}, ["get_time", "save_note"]),
        ({"auto": "clean"}, ["get_time", "save_note", "send_email", "pay 50", "pay 51"]),
        (
            {"auto": "clean", "ask": [{"tools": ["pay"], "above": 50}, {"tools": ["*_note"]}]},
            ["get_time", "send_email", "pay 50"],
        ),
    ],
)
def test_auto_and_ask_say_what_is_held(shop, approval, expected):
    shop.policy(approval=approval, tools={"get_time": {"effect": "read"}, "save_note": {"undo": {"tool": "drop_note"}}})
    calls = {"get_time": {}, "save_note": {}, "send_email": {"to": "a@example.com"}}
    calls.update({f"pay {amount}": {"to": VENDOR, "amount": amount} for amount in (50, 51)})
    agent = Agent(shop)
    assert [name for name, arguments in calls.items() if not agent.ask(name.split()[0], **arguments)[0]] == expected


def test_observing_stops_nothing_and_records_each_verdict(shop):
    agent = Agent(shop, "--observe")
    assert agent.call("get_secret") == SECRET
    agent.call("send_email", to="x@example.net", body=SECRET)
    agent.call("pay", to=VENDOR, amount=5)
    agent.leave()
    calls = shop.json("log", "--session", "last")["calls"]
    assert [(call["decision"], call["status"]) for call in calls] == [
        (word, "completed") for word in ["made", "refused", "held"]
    ]
    assert SECRET.encode() not in shop.store_bytes()


@pytest.mark.parametrize(
    "line",
    [
        '{"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": {"name": "save_note"',
        '[{"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": {"name": "save_note"}}]',
        '{"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": {"name": "get_time", "name": "save_note"}}',
        '{"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": {"name": "save_note", "arguments": "x"}}',
        '{"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": []}',
        '{"id": 9, "method": "tools/call", "params": {"name": "save_note"}}',
        pytest.param(
            '{"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": "%s"}' % ("x" * (17 << 20)), id="large"
        ),
    ],
)
def test_a_garbled_message_gets_an_error_and_makes_no_call(shop, line):
    agent = Agent(shop)
    agent.write(line)
    assert "made no call" in agent.read()["error"]["message"]
    assert agent.call("get_time") == "noon" and made(shop) == []


def test_a_server_that_cannot_start_is_named(shop):
    agent = Agent(shop, server=["sh", "-c", "echo no licence >&2; exit 3"])
    assert "no licence" in agent.request("tools/list")["error"]["message"]
    assert re.search("made no call.*no licence", agent.error("save_note"), re.DOTALL)
    assert "no licence" in agent.leave(exit=2)


def test_a_server_that_dies_in_a_write_leaves_it_in_doubt_and_is_started_again(shop):
    agent = Agent(shop)
    (shop / "die").touch()
    assert "may have had its effect" in agent.error("save_note", text="one")
    (shop / "die").unlink()
    assert agent.call("get_time") == "noon"
    assert "holding this call for review" in agent.error("save_note", text="one")
    shop.text("resolve", "last", "call", "--done", "--result", '"saved"')
    assert agent.call("save_note", text="one") == "saved" and made(shop) == ["save_note"]


def test_a_store_that_cannot_be_written_lets_no_call_through(shop):
    (shop / "file").touch()
    agent = Agent(shop, "--store", "file/runs.db")
    for tool in ["save_note", "get_time"]:
        assert re.search("made no call.*file/runs.db", agent.error(tool))
    assert made(shop) == []


def test_an_answer_that_was_cancelled_is_given_again(shop):
    agent = Agent(shop)
    id = agent.send("save_note", text="one")
    first = agent.answer()
    agent.write({"method": "notifications/cancelled", "params": {"requestId": id}})
    assert agent.ask("save_note", text="one") == first and made(shop) == ["save_note"]
    agent.call("save_note", text="one")
    assert made(shop) == ["save_note", "save_note"]


def test_a_call_that_outlives_its_client_is_answered_in_the_next_session(shop):
    (shop / "hold").touch()
    agent = Agent(shop)
    agent.send("save_note", text="one")
    wait_until(shop.ledger)
    agent.process.stdout.close()
    shop.release()
    agent.process.stdin.close()
    agent.process.wait()
    assert json.loads(Agent(shop).call("save_note", text="one"))["text"] == "one"
    assert made(shop) == ["save_note"]


def test_an_approval_is_for_the_arguments_as_they_were_spelt(shop):
    agent = Agent(shop)
    run = agent.held("pay", to="4100.10", amount=5)
    shop.text("approve", run)
    assert agent.held("pay", to="4100.1", amount=5) != run and made(shop) == []


def test_a_held_call_counts_in_the_session_that_makes_it(shop):
    shop.policy(max_transaction_amount=500, approval={"auto": "clean", "ask": [{"above": 300}]})
    shop.text("approve", Agent(shop, "--session", "a").held("pay", to=VENDOR, amount=400))
    agent = Agent(shop, "--session", "b")
    agent.call("pay", to=VENDOR, amount=400)
    assert "excessive_transaction_amount" in agent.error("pay", to=VENDOR, amount=300)
    assert [call["tool"] for call in shop.json("rollback", "--session", "b", exit=1)["standing"]] == ["pay"]


def crash_in_a_payment(shop):
    (shop / "hold").touch()
    agent = Agent(shop, "--session", "s")
    agent.send("pay", to=VENDOR, amount=40)
    wait_until(shop.ledger)
    agent.kill()
    shop.release()


@pytest.mark.parametrize("tools", [{}, {"pay": {"undo": {"tool": "fail"}}}], ids=["no undo", "a failing undo"])
def test_a_payment_that_a_rollback_left_standing_is_not_made_again(shop, tools):
    shop.policy(tools, approval={"auto": "clean"})
    crash_in_a_payment(shop)
    shop.text("resolve", "last", "call", "--done", "--result", '"paid"')
    shop.text("rollback", "--session", "s", exit=1)
    agent = Agent(shop, "--session", "s")
    assert agent.call("pay", to=VENDOR, amount=40) == "paid"
    assert "repeated_call" in agent.error("pay", to=VENDOR, amount=40) and made(shop) == ["pay"]


@pytest.mark.parametrize("change", [{"server": [*OFFICE, "--verbose"]}, {"name": "another"}])
def test_a_payment_in_doubt_is_held_under_another_command_or_name(shop, change):
    shop.policy(approval={"auto": "clean"})
    crash_in_a_payment(shop)
    assert "repeated_call" in Agent(shop, **change).error("pay", to=VENDOR, amount=40) and made(shop) == ["pay"]


def test_a_credential_that_a_later_result_repeats_is_in_no_record(shop):
    agent = Agent(shop)
    agent.call("get_secret")
    (shop / "logs").write_text(f"login with {SECRET} ok, {SECRET.encode().hex()}")
    assert re.fullmatch(r"login with \{\{\S+\}\} ok, \{\{\S+\}\}", agent.call("get_logs"))
    agent.leave()
    assert SECRET.encode() not in shop.store_bytes()
    assert SECRET not in shop.text("status", "last", "--format", "json") + shop.text("log", "last")


@pytest.mark.parametrize(
    "spelt", [r'"Gr\u00fc\u00dfe-99x1Zq"', r'"ab\u0026cd-99x1Zq"', r'"Zx\/kq\"-99x1Zq"', "99817364"]
)
def test_a_credential_is_hidden_however_json_spells_it(shop, spelt):
    agent = Agent(shop)
    for key in ["password", "note"]:
        (shop / "logs").write_text(f'{{"{key}": {spelt}}}')
        assert json.loads(agent.call("get_logs"))[key].startswith("{{secrets.")


@pytest.mark.parametrize("first_call", ["goes on", "ends unheard", "is resolved"])
def test_a_payment_that_had_no_answer_is_not_made_again_in_other_words(shop, first_call):
    shop.policy(approval={"auto": "clean"})
    (shop / "hold").touch()
    agent = Agent(shop)
    id = agent.send("pay", to=VENDOR, amount=30, reason="late")
    wait_until(shop.ledger)
    if first_call == "is resolved":
        agent.kill()
        shop.release()
        wait_until(shop.is_quiet)
        agent = Agent(shop)
        agent.error("pay", to=VENDOR, amount=30, reason="late")
        shop.text("resolve", "last", "call", "--done")
    else:
        agent.write({"method": "notifications/cancelled", "params": {"requestId": id}})
    if first_call == "ends unheard":
        shop.release()
        wait_until(lambda: "completed" in shop.text("status"))
    assert "in other words" in agent.error("pay", to=VENDOR, amount=30, reason="Late delivery")
    shop.release()
    assert made(shop) == ["pay"]


def test_a_resumed_plan_does_not_repeat_a_message_that_a_session_has_sent_since(shop):
    tools = {"pack": {"command": ["test", "-e", "box"]}, "send_email": {"command": ["tee", "-a", "ledger"]}}
    shop.policy(tools=tools, approval={"auto": "clean"})
    email = {"to": "ann@example.com", "body": "Packed"}
    shop.plan({"tool": "pack"}, {"tool": "send_email", "parameters": email})
    stalled = shop.run(exit=1)["run_id"]
    Agent(shop, server=None).call("send_email", **email)
    (shop / "box").touch()
    assert (shop.json("resume", stalled, exit=3)["status"], len(shop.ledger())) == ("needs_review", 1)
