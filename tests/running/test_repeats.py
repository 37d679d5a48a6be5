"""Editing a plan that stopped halfway must not make its first half happen twice."""

import json
import sqlite3
import time

import pytest

from .shop import TOOLS, book, statuses, step, wait_until

PAY = step("pay", "charge", {"to": "A-17", "amount": 40})
QUOTE = step("price", "look_up", {"total": 40})
PAY_QUOTE = step("pay", "charge", {"to": "A-17", "amount": "{{price.result.total}}"})
BROKEN, MENDED = step("pack", "fail"), step("pack", "look_up")


def paid(shop):
    return [float(entry["amount"]) for entry in shop.ledger() if "amount" in entry]


@pytest.mark.parametrize(
    ("first", "edited"),
    [
        ([PAY], [PAY]),
        ([PAY], [QUOTE, step("renamed", "charge", {"amount": "40.00", "to": "A-17"})]),
        ([QUOTE, PAY_QUOTE], [QUOTE, PAY_QUOTE]),
        ([QUOTE, PAY_QUOTE], [PAY]),
    ],
)
def test_an_edited_plan_starts_only_with_again(shop, first, edited):
    shop.plan(*first, BROKEN)
    earlier = shop.run(exit=1)["run_id"]
    shop.plan(*edited, MENDED)
    assert (shop.run(exit=3)["run_id"], paid(shop)) == (earlier, [40])
    shop.run("--again")
    shop.run()
    assert paid(shop) == [40, 40, 40]


def test_a_repeat_that_only_the_run_can_see_waits_for_a_person(shop):
    shop.plan(PAY, BROKEN)
    shop.run(exit=1)
    shop.plan(QUOTE, PAY_QUOTE, MENDED)
    run = shop.run(exit=3)
    assert (statuses(run), paid(shop)) == (["completed", "needs_review", "pending"], [40])
    assert "repeated_call" in run["steps"][1]["error"]
    shop.text("resolve", "last", "pay", "--accept")
    shop.text("resume", "last")
    assert paid(shop) == [40, 40]


def test_a_plan_that_was_handed_in_first_is_held_when_it_starts(shop):
    shop.plan(PAY, MENDED)
    waiting = shop.submit()
    shop.plan(PAY, BROKEN)
    shop.run(exit=1)
    shop.text("approve", waiting)
    assert (shop.json("resume", waiting, exit=3)["status"], paid(shop)) == ("needs_review", [40])


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_run_that_is_under_way_or_crashed_counts_too(shop, is_killed):
    shop.plan(PAY, book(1, "book_slowly"))
    process = shop.start_held("run", "plan.json", "--yes")
    if is_killed:
        process.kill()
        shop.release()
        wait_until(shop.is_quiet)
    shop.plan(PAY, MENDED)
    shop.run(exit=3)
    assert paid(shop) == [40]


def test_the_steps_to_take_out_are_named_and_the_old_run_does_not_repeat_the_rest(shop):
    second = step("second", "charge", {"to": "B-2", "amount": 5})
    shop.policy(tools={"pack": {"command": ["test", "-e", "box"]}})
    shop.plan(PAY, step("pack", "pack"), second)
    old = shop.run(exit=1)["run_id"]
    shop.plan(PAY, second)
    assert "already made the calls of: pay\n" in shop.text("run", "plan.json", "--yes", exit=3)
    shop.plan(second)
    shop.run()

    (shop / "box").touch()
    assert statuses(shop.json("resume", old, exit=3)) == ["completed", "completed", "needs_review"]
    assert paid(shop) == [40, 5]


def test_a_later_run_of_the_same_plan_does_not_hide_an_earlier_one(shop):
    shop.plan(PAY, BROKEN)
    shop.run(exit=1)
    shop.text("reject", shop.submit("--again"), "--reason", "no")
    shop.run(exit=3)
    assert paid(shop) == [40]


def test_an_idempotent_payment_counts_because_a_new_run_has_new_keys(shop):
    shop.policy(tools={"charge": {**TOOLS["charge"], "idempotent": True}})
    shop.plan(PAY, BROKEN)
    shop.run(exit=1)
    shop.plan(PAY, MENDED)
    shop.run(exit=3)


def test_a_run_under_way_learns_of_one_that_stopped_meanwhile(shop):
    shop.plan(book(1, "book_slowly"), PAY)
    slow = shop.start_held("run", "plan.json", "--yes")
    shop.plan(PAY, BROKEN)
    shop.run(exit=1)
    time.sleep(0.3)
    shop.release()
    assert (slow.wait(), paid(shop)) == (3, [40])


@pytest.mark.parametrize("in_context", [False, True])
def test_payments_that_differ_only_behind_a_mask_are_two(shop, in_context):
    def run(token, last, exit):
        (shop / "context.json").write_text(json.dumps({"card_token": token}))
        source = "{{context.card_token}}" if in_context else token
        shop.plan(step("pay", "charge", {"amount": 40, "token": source}), last)
        shop.run("--context", "context.json", exit=exit)

    run("pt_1187a", BROKEN, exit=1)
    run("pt_1187a", MENDED, exit=3)
    run("pt_2290b", MENDED, exit=0)


def test_other_calls_are_not_held(shop):
    shop.policy(tools={"put": {**TOOLS["book"], "idempotent": True}})
    shop.plan(QUOTE, PAY, book(1, "put"), BROKEN)
    shop.run(exit=1)
    shop.plan(QUOTE, step("pay", "charge", {"to": "A-17", "amount": 41}), book(1, "put"), BROKEN)
    assert statuses(shop.run(exit=1)) == ["completed"] * 3 + ["failed"]


def test_a_call_that_was_undone_or_is_a_day_old_is_not_held(shop):
    shop.plan(book(1), PAY, BROKEN)
    shop.run("--rollback-on-error", exit=1)
    shop.plan(book(1), MENDED)
    shop.run()
    shop.plan(PAY, MENDED)
    shop.run(exit=3)
    with sqlite3.connect(shop.store) as store:
        store.execute("UPDATE runs SET updated_at = updated_at - 86400000")
    store.close()
    shop.run()


def test_another_version_is_another_call(shop):
    shop.plan(step("ship", "unbook", {"version": "1.1"}), BROKEN)
    shop.run(exit=1)
    shop.plan(step("ship", "unbook", {"version": "1.10"}), MENDED)
    shop.run()
    assert [entry["version"] for entry in shop.ledger()] == ["1.1", "1.10"]
