"""A session's record, its rollback, `replay` and `init`."""

import json

from running.shop import book, step

from .agent import OFFICE, Agent, made
from .office import SSN, VENDOR

UNDO = {"save_note": {"undo": {"tool": "drop_note", "parameters": {"id": "{{self.result.id}}"}}}}


def test_sessions_and_their_calls_are_listed(shop):
    agent = Agent(shop, "--session", "monday")
    agent.call("get_customer")
    agent.error("send_email", to="x@example.net", body=SSN)
    agent.held("purge_notes")
    agent.leave()
    [listed] = shop.json("sessions")["sessions"]
    assert listed["name"] == "monday"
    calls = shop.json("log", "--session", "monday")["calls"]
    assert [(call["tool"], call["decision"]) for call in calls] == [
        ("get_customer", "made"),
        ("send_email", "refused"),
        ("purge_notes", "held"),
    ]
    assert calls[1]["findings"][0]["metadata"]["source_run"] == calls[0]["run_id"]
    assert "no session is named `friday`" in shop.text("log", "--session", "friday", exit=2)
    shop.text("verify")


def test_a_refused_plan_is_recorded_but_not_by_check_or_a_dry_run(shop):
    shop.policy(deny_tools=["book"])
    shop.plan(book(1))
    shop.text("check", "plan.json", exit=1)
    shop.text("run", "plan.json", "--dry-run", exit=1)
    assert not shop.store.exists()
    shop.text("run", "plan.json", "--yes", exit=1)
    assert "unauthorized_tool" in shop.text("log", "--refused")
    assert shop.json("status")["runs"] == []


def test_a_session_is_rolled_back_as_one(shop):
    shop.policy(tools=UNDO)
    agent = Agent(shop)
    agent.call("save_note", id=1)
    agent.call("send_email", to="a@example.com")
    agent.call("get_time")
    agent.call("save_note", id=2)
    waiting = agent.held("purge_notes")
    agent.leave()
    rolled = shop.json("rollback", "--session", "last", exit=1)
    assert [(call["tool"], call["reason"]) for call in rolled["standing"]] == [("send_email", "no_undo")]
    assert shop.json("status", waiting)["status"] == "cancelled"
    shop.json("rollback", "--session", "last", exit=1)
    assert shop.ledger()[3:] == [{"tool": "drop_note", "id": 2}, {"tool": "drop_note", "id": 1}]


def test_replay_lists_what_another_policy_would_decide_otherwise(shop):
    shop.policy(approval={"auto": "clean"})
    agent = Agent(shop)
    agent.call("get_time")
    agent.call("pay", to=VENDOR, amount=300)
    agent.call("pay", to=VENDOR, amount=301)
    agent.held("pay", to=VENDOR, amount=301)
    agent.leave()
    shop.plan(step("a", "look_up", {"n": 700}), step("b", "charge", {"to": "x", "amount": "{{a.result.n}}"}))
    shop.run()
    before = shop.ledger()
    assert shop.json("replay", "--policy", "plangate.yaml")["differences"] == []

    stricter = {
        **json.loads((shop / "plangate.yaml").read_text()),
        "budgets": [{"name": "all", "amount": 500, "per": "24h"}],
    }
    (shop / "new.yaml").write_text(json.dumps(stricter))
    differences = shop.json("replay", "--policy", "new.yaml", "--since", "30d", exit=1)["differences"]
    assert [(each["was"], each["now"]) for each in differences] == [
        (was, "refused") for was in ["made", "held", "made"]
    ]
    assert shop.json("replay", "--policy", "new.yaml", "--since", "2999-01-01")["differences"] == []
    assert shop.ledger() == before


def test_memory_outlasts_a_prune_and_follows_a_new_policy(shop):
    agent = Agent(shop, "--session", "s")
    agent.call("get_customer")
    agent.call("get_vendor")
    agent.leave()
    shop.policy({"get_vendor": {"sensitive_fields": ["account"]}})
    agent = Agent(shop, "--session", "s")
    assert "sensitive_data_exposure" in agent.error("send_email", to="x@example.net", body=VENDOR)
    agent.leave()
    shop.text("prune", "--before", "2999-01-01")
    shop.text("verify")
    assert "sensitive_data_exposure" in Agent(shop, "--session", "s").error("send_email", to="x@example.net", body=SSN)
    assert made(shop) == []


def test_init_starts_from_the_real_tools(shop):
    shop.text("init", "--", *OFFICE)
    written = (shop / "plangate.yaml").read_text()
    assert "purge_notes:" in written and "effect: destructive" in written
    agent = Agent(shop)
    assert agent.call("get_time") == "noon"
    assert agent.leave() == ""


def test_a_name_that_fits_no_tool_gets_a_warning(shop):
    (shop / "plangate.yaml").write_text(
        "deny_tools: [purge_note]\nbudgets: [{name: b, tools: [pey], calls: 1, per: 1h}]"
    )
    agent = Agent(shop)
    agent.call("get_time")
    logged = agent.leave()
    assert "`purge_note`" in logged and "`pey`" in logged
