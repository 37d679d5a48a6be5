"""A rollback undoes what it can, names the rest, and is never stuck."""

import json

import pytest

from .shop import TOOLS, book, statuses, step, wait_until
from .test_approvals import ask_for_signatures, sign

REFUND = {"tool": "refund", "parameters": {"undo": "{{self.result.n}}"}}
PAYING = {
    "pay": {**TOOLS["book_slowly"], "moves_money": True, "undo": REFUND},
    "refund": {"command": ["tee", "-a", "ledger"], "moves_money": True},
}
FAILS = {"tool": "fail"}


def standing(run):
    return {step["id"]: step["reason"] for step in run.get("standing", [])}


def crash_in_a_call(shop):
    shop.start_held("run", "plan.json", "--yes").kill()
    shop.release()
    wait_until(shop.is_quiet)


def test_a_rollback_that_leaves_a_step_standing_is_partial(shop):
    shop.plan(book(1), step("pay", "charge", {"amount": 5}))
    shop.run()
    run = shop.json("rollback", "last", exit=1)
    assert (run["status"], standing(run), run["without_undo"]) == ("partly_rolled_back", {"pay": "no_undo"}, ["pay"])
    assert len(shop.json("status", "--only", "partly_rolled_back")["runs"]) == 1
    assert shop.json("prune", "--before", "2100-01-01")["pruned"] == 1


def test_a_rollback_that_undoes_nothing_leaves_the_run_as_it_was(shop):
    shop.policy(tools={"pack": {"command": ["test", "-e", "box"]}})
    shop.plan(step("pay", "charge", {"amount": 5}), step("pack", "pack"))
    shop.run(exit=1)
    (shop / "box").touch()
    run = shop.json("rollback", "last", exit=1)
    assert (run["status"], statuses(run), standing(run)) == ("failed", ["completed", "failed"], {"pay": "no_undo"})

    assert shop.json("resume", "last")["status"] == "completed"
    assert shop.json("rollback", "last", exit=1)["status"] == "completed"
    assert "for lack of an undo: pay, pack" in shop.text("status", "last")


def test_a_crashed_run_with_nothing_to_undo_can_still_be_resumed(shop):
    shop.policy(tools={"wait": {**TOOLS["book_slowly"], "effect": "read"}})
    shop.plan(step("pay", "charge", {"amount": 5}), step("look", "wait"), book(1))
    crash_in_a_call(shop)
    assert shop.json("rollback", "last", exit=1)["status"] == "cancelled"
    assert (shop.json("resume", "last")["status"], shop.booked()) == ("completed", [1])


def test_an_undo_that_always_fails_is_skipped_on_record(shop):
    shop.plan(book(1), book(2, undo=FAILS), book(3))
    shop.run()
    said = shop.text("rollback", "last", exit=1)
    assert "the undo failed: s2" in said and "not undone yet: s1" in said and "--skip s2" in said
    assert "nothing to skip" in shop.text("rollback", "last", "--skip", "s3", exit=2)

    run = shop.json("rollback", "last", "--skip", "s2", exit=1)
    assert (run["status"], standing(run), shop.undone()) == ("partly_rolled_back", {"s2": "skipped"}, [3, 1])
    assert "by clerk, skipping s2" in shop.text("log", "last")


def test_an_undo_that_only_reads_undoes_nothing(shop):
    shop.plan(step("pay", "charge", {"amount": 5}, undo={"tool": "look_up"}))
    assert "cannot be undone" in shop.text("run", "plan.json", "--dry-run")
    shop.run()
    run = shop.json("rollback", "last", exit=1)
    assert (run["status"], statuses(run), standing(run)) == ("completed", ["completed"], {"pay": "no_undo"})


def test_the_sheet_says_whose_undo_it_is_and_that_it_pays(shop):
    shop.plan(book(1), book(2, undo={"tool": "charge", "parameters": {"amount": 5}}))
    by_policy, by_plan = (line for line in shop.text("run", "plan.json", "--dry-run").splitlines() if "↩" in line)
    assert "claims" not in by_policy and "money" not in by_policy
    assert "the plan claims" in by_plan and "moves money" in by_plan
    signed = json.loads(shop.text("request", shop.submit()))["steps"][1]
    assert (signed["undo_source"], signed["undo_effect"]["moves_money"]) == ("plan", True)


@pytest.mark.parametrize("ending", ["timeout", "crash"])
def test_an_idempotent_write_that_may_have_happened_is_named_until_it_is_resolved(shop, ending):
    put = {**TOOLS["book_slowly"], "idempotent": True, "undo": TOOLS["book"]["undo"]}
    shop.policy(tools={"put": put})
    shop.plan(book(1), book(2, "put", max_retries=0, timeout=0.2 if ending == "timeout" else 60))
    if ending == "timeout":
        assert shop.run(exit=1)["steps"][1]["in_doubt"]
    else:
        crash_in_a_call(shop)

    run = shop.json("rollback", "last", exit=1)
    assert (run["status"], standing(run), shop.undone()) == ("partly_rolled_back", {"s2": "in_doubt"}, [1])
    shop.text("resolve", "last", "s2", "--done", "--result", '{"n": 2}')
    assert (shop.json("rollback", "last")["status"], shop.undone()) == ("rolled_back", [1, 2])


def test_a_write_in_doubt_is_undone_if_its_undo_is_idempotent_too(shop):
    put = {**TOOLS["book_slowly"], "idempotent": True, "undo": {"tool": "unset", "parameters": {"undo": 2}}}
    shop.policy(tools={"put": put, "unset": {**TOOLS["unbook"], "idempotent": True}})
    shop.plan(book(2, "put"))
    crash_in_a_call(shop)
    assert (shop.json("rollback", "last")["status"], shop.undone()) == ("rolled_back", [2])


@pytest.mark.parametrize("tightened", [{"deny_tools": ["book"]}, {"max_steps": 1}, {"bounds": {"book.n": [7, 9]}}])
def test_under_a_tightened_policy_only_the_undo_calls_are_judged_and_shown(shop, tightened):
    shop.plan(step("look", "look_up"), book(1), step("note", "fs.write", {"path": "note", "content": "x"}))
    shop.run()
    shop.policy(**tightened)
    asked = shop.text("rollback", "last", exit=3)
    sheet = asked[asked.index("Rollback\n") :]
    assert "1. note  restore" in sheet and "2. s1  unbook" in sheet and "look" not in sheet
    assert json.loads(shop.text("request", "last"))["plangate"] == "rollback"

    assert shop.json("reject", "last", "--reason", "not yet")["status"] == "completed"
    shop.text("rollback", "last", exit=3)
    assert shop.undone() == []
    shop.text("approve", "last")
    assert shop.json("resume", "last")["status"] == "rolled_back"
    assert (shop.booked(), shop.undone(), (shop / "note").exists()) == ([1], [1], False)


def test_an_undo_that_the_policy_now_forbids_is_refused_and_can_be_skipped(shop):
    shop.plan(book(1), book(2, undo={"tool": "charge", "parameters": {"amount": 50}}))
    shop.run()
    shop.policy(max_transaction_amount=10)
    [violation] = shop.json("rollback", "last", "--yes", exit=1)["violations"]
    assert violation["path"].startswith("/steps/1/undo") and shop.json("status", "last")["status"] == "completed"
    assert standing(shop.json("rollback", "last", "--skip", "s2", "--yes", exit=1)) == {"s2": "skipped"}
    assert shop.undone() == [1]


def test_an_approval_for_one_rollback_covers_no_wider_one(shop):
    ask_for_signatures(shop)
    shop.plan(book(1), book(2))
    run = shop.submit()
    shop.text("resume", run, "--approval", forward := sign(shop, run))
    shop.policy(approval={"signers": "signers"}, max_steps=1)
    shop.text("rollback", run, "--to", "s1", "--yes", exit=3)
    shop.text("resume", run, "--approval", forward, exit=2)
    shop.text("approve", run, "--key", "ops")
    shop.text("rollback", run, exit=3)
    assert shop.undone() == []
    shop.text("resume", run, "--approval", sign(shop, run))
    assert shop.undone() == [2, 1]


def test_an_undo_that_the_policy_has_gained_since_is_used(shop):
    shop.plan(step("pay", "charge", {"n": 1, "amount": 5}))
    shop.run()
    shop.text("rollback", "last", exit=1)
    shop.policy(tools={**PAYING, "charge": {**TOOLS["charge"], "undo": REFUND}})
    assert (shop.json("rollback", "last", "--yes")["status"], shop.undone()) == ("rolled_back", [1])


def test_a_rollback_needs_no_secret_that_only_the_forward_calls_used(shop):
    shop.policy(secrets=["SHOP_KEY"])
    shop.plan(step("look", "look_up", {"api_key": "{{secrets.SHOP_KEY}}"}), book(1))
    shop.environment["SHOP_KEY"] = "quiet-otter-4471"
    shop.run()
    del shop.environment["SHOP_KEY"]
    assert shop.json("rollback", "last")["status"] == "rolled_back"


@pytest.mark.parametrize(("changed", "resumed"), [({"max_steps": 9}, 3), ({"deny_tools": ["pay"]}, 1)])
def test_a_payment_in_doubt_outlasts_a_new_policy_and_a_rejection(shop, changed, resumed):
    shop.policy(tools=PAYING)
    shop.plan(step("pay", "pay", {"n": 1, "amount": 5}), book(2))
    crash_in_a_call(shop)
    shop.policy(tools=PAYING, **changed)
    shop.text("resume", "last", exit=resumed)
    if resumed == 3:
        shop.text("reject", "last", "--reason", "no more")
    run = shop.json("status", "last")
    assert (run["status"], statuses(run)) == ("needs_review", ["needs_review", "pending"])
    assert shop.json("prune", "--before", "2100-01-01")["pruned"] == 0

    shop.text("resolve", "last", "pay", "--done", "--result", '{"n": 1}')
    assert shop.json("rollback", "last", "--yes")["status"] == "rolled_back"
    assert (shop.booked(), shop.undone()) == ([1], [1])
