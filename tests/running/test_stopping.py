"""Ctrl-C, SIGTERM and `cancel` stop a run in order."""

import os
import signal

import pytest

from .shop import book, finish, statuses, wait_until


@pytest.fixture
def process(shop):
    """A run in its first call, which leads a process group as a terminal's job does."""
    shop.plan(book(1, "book_slowly"), book(2))
    return shop.start_held("run", "plan.json", "--yes", start_new_session=True)


def ask_to_stop(process, number):
    os.killpg(process.pid, number)
    assert "stopping" in process.stderr.readline()


def assert_stops_in_order(shop, process):
    shop.release()
    finish(process, 1)
    run = shop.json("status", "last")
    assert (run["status"], statuses(run), shop.booked()) == ("cancelled", ["completed", "pending"], [1])
    shop.text("resume", "last")
    assert shop.booked() == [1, 2]


def test_one_ctrl_c(shop, process):
    ask_to_stop(process, signal.SIGINT)
    assert_stops_in_order(shop, process)


@pytest.mark.parametrize("first", [signal.SIGINT, signal.SIGTERM])
def test_sigterm_never_cuts_a_call_short(shop, process, first):
    ask_to_stop(process, first)
    process.terminate()
    assert_stops_in_order(shop, process)


def test_cancel_from_another_process(shop, process):
    assert "plangate cancel" in shop.text("status", "last")
    assert "once the calls under way have ended" in shop.text("cancel", "last")
    assert_stops_in_order(shop, process)


def test_a_second_ctrl_c_leaves_at_once_and_the_call_is_in_doubt(shop, process):
    ask_to_stop(process, signal.SIGINT)
    os.killpg(process.pid, signal.SIGINT)
    finish(process, 130)
    shop.release()
    wait_until(shop.is_quiet)
    assert statuses(shop.json("resume", "last", exit=3)) == ["needs_review", "pending"]
    assert shop.booked() == [1]


def test_a_cancelled_run_that_was_never_approved_cannot_be_resumed(shop):
    shop.plan(book(1))
    assert shop.json("cancel", shop.submit())["status"] == "cancelled"
    shop.text("resume", "last", exit=3)
    assert shop.ledger() == []
