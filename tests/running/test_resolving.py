"""A person's word on a call in doubt is given once, so it must be one that the run can go on with."""

import json
import shutil

import pytest

from .shop import TOOLS, book, statuses, step
from .test_approvals import ask_for_signatures, ssh_keygen
from .test_rollback import crash_in_a_call

LOSE = {"command": ["sh", "-c", "kill -9 $$"]}


@pytest.mark.parametrize(
    ("result", "named"),
    [
        ({"n": 1, "items": [{"sku": "A"}]}, "state"),
        ({"state": "void", "n": 1, "items": [{"sku": "A"}]}, "state"),
        ({"state": "paid", "items": [{"sku": "A"}]}, "its undo uses `{{self.result.n}}`"),
        ({"state": "paid", "n": 1, "items": [{}]}, "no `sku`"),
        ({"state": "paid", "n": 1, "items": []}, "step `ship` uses"),
    ],
)
def test_a_result_that_the_run_could_not_go_on_with_is_refused(shop, result, named):
    expect = {"type": "object", "required": ["state"], "properties": {"state": {"const": "paid"}}}
    shop.policy(tools={"lose": {**LOSE, "expect": expect, "undo": TOOLS["book"]["undo"]}})
    shop.plan(step("pay", "lose"), step("ship", "look_up", {"text": "Item {{pay.result.items[0].sku}}"}))
    shop.run(exit=3)
    assert named in shop.text("resolve", "last", "pay", "--done", "--result", json.dumps(result), exit=2)
    assert statuses(shop.json("status", "last")) == ["needs_review", "pending"]

    shop.text("resolve", "last", "pay", "--done", "--result", '{"state": "paid", "n": 1, "items": [{"sku": "A"}]}')
    assert shop.json("resume", "last")["steps"][1]["result"] == {"text": "Item A"}


def test_a_lost_call_waits_for_a_person_once_its_tool_is_no_longer_idempotent(shop):
    shop.policy(tools={"book_slowly": {**TOOLS["book_slowly"], "idempotent": True}})
    shop.plan(book(1, "book_slowly"))
    crash_in_a_call(shop)
    shop.policy()
    shop.text("resume", "last", exit=3)
    shop.text("approve", "last")
    assert (shop.json("resume", "last", exit=3)["status"], shop.booked()) == ("needs_review", [1])


def test_resolving_a_cancelled_run_leaves_it_cancelled(shop):
    shop.plan(book(1, "book_slowly", timeout=3), book(2))
    process = shop.start_held("run", "plan.json", "--yes")
    shop.text("cancel", "last")
    assert process.wait() == 3
    assert shop.json("resolve", "last", "s1", "--done")["status"] == "cancelled"
    assert shop.booked() == []
    shop.text("resume", "last")
    assert shop.booked() == [2]


def test_a_failing_commands_streams_are_on_record_until_they_are_pruned(shop):
    shop.plan(step("test", "shell.run", {"command": "seq 5000; echo 1 failed >&2; exit 1"}))
    result = shop.run(exit=1)["steps"][0]["result"]
    assert (len(result["stdout"].split()), result["stderr"], result["exit_code"]) == (5000, "1 failed\n", 1)
    assert shop.json("status", "last")["steps"][0]["result"] == result
    shop.text("prune", "--before", "2100-01-01")
    assert shop.json("status", "last")["steps"][0]["result"] is None


def test_two_keys_of_one_principal_are_one_vote(shop):
    ask_for_signatures(shop, quorum=2)
    ssh_keygen(shop, "-q", "-t", "ed25519", "-N", "", "-f", "spare")
    with (shop / "signers").open("a") as signers:
        signers.write(f"ops {(shop / 'spare.pub').read_text()}")
    shop.policy(tools={"lose": LOSE}, approval={"signers": "signers", "quorum": 2})
    shop.plan(step("s1", "lose"))
    run = shop.submit()
    for key, status in [("ops", "pending"), ("spare", "pending"), ("finance", "approved")]:
        assert shop.json("approve", run, "--key", key)["status"] == status

    shutil.copy(shop / "signers", shop / "signers.apart")
    (shop / "signers").write_text((shop / "signers").read_text().replace("finance ", "ops "))
    assert "a signature no longer counts" in shop.text("resume", run, exit=3)
    shutil.copy(shop / "signers.apart", shop / "signers")
    for key in ["ops", "finance"]:
        shop.text("approve", run, "--key", key)
    shop.text("resume", run, exit=3)
    for key, status in [("ops", "needs_review"), ("spare", "needs_review"), ("finance", "approved")]:
        assert shop.json("resolve", run, "s1", "--done", "--key", key)["status"] == status
