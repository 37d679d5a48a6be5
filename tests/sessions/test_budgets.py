"""Budgets hold across runs, sessions and processes."""

import json
import time

from running.shop import PATIENCE, step

from .agent import Agent
from .office import VENDOR


def policy(shop, tools=None, **budget):
    shop.policy(
        tools,
        approval={"auto": "clean"},
        budgets=[{"name": "money", "tools": ["pay", "charge*"], "per": "24h", **budget}],
    )


def charge(amount, name="c", tool="charge", **more):
    return step(name, tool, {"to": "acme", "amount": amount, **more})


def paid(shop):
    return sum(entry.get("amount", 0) for entry in shop.ledger())


def test_plans_and_calls_share_one_budget(shop):
    policy(shop, amount=500)
    shop.plan(charge(300))
    shop.run()
    shop.text("check", "plan.json")
    refusal = shop.text("run", "plan.json", "--again", exit=1)
    assert "budget_exceeded" in refusal and "200 is left" in refusal and "free again in" in refusal
    agent = Agent(shop)
    assert "200 is left" in agent.error("pay", to=VENDOR, amount=201)
    agent.call("pay", to=VENDOR, amount=200)
    assert paid(shop) == 500 and "500 of 500" in shop.text("budgets")


def test_a_plan_that_cannot_fit_makes_no_call(shop):
    policy(shop, amount=500)
    shop.plan(charge(300, "a"), charge(201, "b"))
    shop.text("run", "plan.json", exit=1)
    assert shop.ledger() == []


def test_an_amount_that_only_the_run_knows_is_counted(shop):
    policy(shop, amount=500)
    shop.plan(step("a", "look_up", {"n": 300}), charge("{{a.result.n}}"))
    shop.run()
    assert shop.run("--again", exit=1)["status"] == "failed" and paid(shop) == 300


def test_a_failure_is_not_spent_but_a_doubt_is_and_an_undo_restores_nothing(shop):
    tools = {
        "charge_in_vain": {"command": ["false"], "moves_money": True},
        "charge_slowly": {"command": ["sleep", "9"], "moves_money": True, "timeout": 0.1},
        "charge_and_undo": {
            "command": ["cat"],
            "moves_money": True,
            "undo": {"tool": "charge", "parameters": {"amount": 900}},
        },
    }
    policy(shop, tools, amount=1000)
    for tool, amount, exit in [("charge_in_vain", 1, 1), ("charge_slowly", 20, 3), ("charge_and_undo", 300, 0)]:
        shop.plan(charge(amount, tool=tool))
        shop.run(exit=exit)
    shop.text("rollback", "last")
    assert "320 of 1000" in shop.text("budgets")


def test_totals_are_kept_apart_by_recipient_and_currency(shop):
    policy(shop, amount=100, by="recipient")
    agent = Agent(shop)
    for to, currency in [("a", "EUR"), ("a", "USD"), ("b", "EUR")]:
        agent.call("pay", to=to, amount=100, currency=currency)
    for arguments in [
        {"amount": 1, "currency": "eur"},
        {"amount": 1},
        {"amount": "1 GBP", "currency": "USD"},
        {"amount": "some"},
        {"amount": -5},
        {},
    ]:
        assert "budget_exceeded" in agent.error("pay", to="a", **arguments)


def test_what_is_paid_is_told_from_the_numbers_around_it(shop):
    policy(shop, amount=500)
    agent = Agent(shop)
    agent.call("pay", amount=40, original_amount=300, order_total=900)
    agent.call("pay", price=100, quantity=3)
    assert "340 of 500" in shop.text("budgets")


def test_calls_are_counted_for_each_agent_and_are_free_again_in_time(shop):
    policy(shop, calls=1, by="agent", per="3s")
    one, two = Agent(shop, name="one"), Agent(shop, name="two")
    one.call("pay", amount=1)
    assert "budget_exceeded" in one.error("pay", amount=2)
    two.call("pay", amount=2)
    time.sleep(3)
    one.call("pay", amount=2)


def test_a_sessions_budget_starts_anew_with_the_next_session(shop):
    policy(shop, amount=100, per="session")
    Agent(shop, "--session", "a").call("pay", amount=100)
    assert "budget_exceeded" in Agent(shop, "--session", "a").error("pay", amount=1)
    Agent(shop, "--session", "b").call("pay", amount=99)


def test_temporal_refuses_a_rolling_budget_by_name(shop):
    policy(shop, amount=100)
    assert "`money`" in shop.text("worker", "--temporal", "127.0.0.1:1", exit=2)


def test_racing_processes_never_overspend(shop):
    policy(shop, amount=500)
    agents = [Agent(shop, name=f"agent-{n}") for n in range(32)]
    for n in range(32):
        (shop / f"{n}.json").write_text(json.dumps([charge(20, n=n)]))
    runs = [shop.start("run", f"{n}.json") for n in range(32)]
    for agent in agents:
        agent.send("pay", to=VENDOR, amount=20)
    answers = [agent.answer() for agent in agents]
    printed = [(run.communicate(timeout=PATIENCE), run.returncode) for run in runs]
    assert all("budget_exceeded" in text for is_error, text in answers if is_error)
    assert all(code == 0 or (code == 1 and "budget" in "".join(text)) for text, code in printed), printed
    assert paid(shop) == 500
    shop.text("verify")
