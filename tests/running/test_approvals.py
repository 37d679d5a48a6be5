"""An approval is for one run, exactly as it was shown."""

import json
import shutil
import subprocess
import time

import pytest

from .shop import PATIENCE, Shop, book, finish, step, wait_until


def ssh_keygen(shop, *words, **options):
    subprocess.run(["ssh-keygen", *words], cwd=shop.folder, check=True, capture_output=True, **options)


def ask_for_signatures(shop, **approval):
    """The keys `ops` and `finance` count, and `stranger` does not."""
    for name, kind in [("ops", "ed25519"), ("finance", "ecdsa"), ("stranger", "ed25519")]:
        ssh_keygen(shop, "-q", "-t", kind, "-N", "", "-f", name)
    (shop / "signers").write_text(
        "".join(f"{name} {(shop / f'{name}.pub').read_text()}" for name in ["ops", "finance"])
    )
    shop.policy(approval={"signers": "signers", **approval})
    shop.plan(book(1))


def sign(shop, run, key="ops"):
    """Signs the run's request as another machine would, and gives the signature's file."""
    (shop / "request").write_text(shop.text("request", run))
    shop.text("approve", "--request", "request", "--key", key, "--output", f"{key}.sig")
    return f"{key}.sig"


@pytest.mark.parametrize("edited", ["plan.json", "context.json", "plangate.yaml"])
def test_an_edit_after_the_approval_calls_no_tool(shop, edited):
    shop.policy(max_steps=10)
    shop.plan(step("pay", "charge", {"amount": 10, "note": "{{context.note}}"}))
    (shop / "context.json").write_text('{"note": "order 10"}')
    approved = shop.submit("--context", "context.json")
    shop.text("approve", approved)
    (shop / edited).write_text((shop / edited).read_text().replace("10", "9999"))
    assert shop.submit("--context", "context.json") != approved
    assert shop.ledger() == []

    if edited == "plangate.yaml":
        assert "the policy has changed" in shop.text("resume", approved, exit=3)
        assert shop.ledger() == []
        shop.text("approve", approved)
    shop.text("resume", approved)
    assert shop.ledger() == [{"amount": 10, "note": "order 10"}]


def test_reformatting_keeps_the_approval(shop):
    shop.plan(book(1))
    approved = shop.submit()
    shop.text("approve", approved)
    (shop / "plan.yaml").write_text("# the same\n- parameters: {n: 1}\n  tool: book\n  id: s1\n")
    (shop / "plangate.yaml").write_text("# the same\n" + (shop / "plangate.yaml").read_text())
    assert shop.json("run", "plan.yaml")["run_id"] == approved


def test_a_policy_that_now_forbids_the_plan_stops_an_approved_run(shop):
    shop.plan(step("pay", "charge", {"amount": 40}))
    shop.text("approve", shop.submit())
    shop.policy(max_transaction_amount=10)
    assert "excessive_transaction_amount" in shop.text("resume", "last", exit=1)
    assert shop.ledger() == []


def test_a_rejection_is_for_good(shop):
    shop.plan(book(1))
    shop.text("reject", shop.submit(), "--reason", "wrong customer")
    shop.text("approve", "last", exit=2)
    assert "wrong customer" in shop.text("resume", "last", exit=1)
    assert shop.ledger() == []


@pytest.mark.parametrize(
    ("auto", "planned", "exit"),
    [
        ("reads", step("a", "look_up"), 0),
        ("reads", book(1), 3),
        ("clean", book(1), 0),
        ("clean", step("a", "charge", {"amount": 5}, rollback_possible=False), 3),
    ],
)
def test_auto_starts_only_what_it_names(shop, auto, planned, exit):
    shop.policy(approval={"auto": auto})
    shop.plan(planned)
    assert shop.json("run", "plan.json", exit=exit)["steps"][0]["attempts"] == (exit == 0)


def test_a_quorum_takes_different_keys_of_the_signers_and_nothing_else(shop):
    ask_for_signatures(shop, quorum=2)
    run = shop.run(exit=3)["run_id"]
    assert "--key" in shop.text("approve", run, exit=2)
    assert "not an allowed signer" in shop.text("approve", run, "--key", "stranger", exit=2)
    assert "not an allowed signer" in shop.text("resume", run, "--approval", sign(shop, run, "stranger"), exit=2)

    with (shop / "signers").open("a") as signers:
        signers.write(f"alias {(shop / 'ops.pub').read_text()}")
    shop.text("approve", run, "--key", "ops")
    assert "1 of 2 signatures" in shop.text("resume", run, *["--approval", sign(shop, run)] * 2, exit=3)
    assert shop.ledger() == []
    shop.text("resume", run, "--approval", sign(shop, run, "finance"))
    assert shop.booked() == [1]


def test_a_key_that_was_removed_no_longer_counts(shop):
    ask_for_signatures(shop)
    shop.text("approve", shop.submit(), "--key", "ops")
    (shop / "signers").write_text(f"finance {(shop / 'finance.pub').read_text()}")
    assert "no longer counts" in shop.text("resume", "last", exit=3)
    assert shop.ledger() == []


def test_a_signature_of_an_edited_request_does_not_count(shop):
    ask_for_signatures(shop)
    (shop / "request").write_text(shop.text("request", shop.submit()).replace('"n":1', '"n":0'))
    shop.text("approve", "--request", "request", "--key", "ops", "--output", "ops.sig")
    assert "not over this run" in shop.text("resume", "last", "--approval", "ops.sig", exit=2)
    assert shop.ledger() == []


def test_a_signature_serves_one_run_in_one_store(shop):
    ask_for_signatures(shop)
    run = shop.submit()
    signature = sign(shop, run)
    other = ["--store", "other.db"]
    assert "not over this run" in shop.text("resume", shop.submit(*other), "--approval", signature, *other, exit=2)
    assert shop.ledger() == []

    shop.text("resume", run, "--approval", signature)
    shop.text("resume", run, "--approval", signature)
    assert "not over this run" in shop.text("resume", shop.submit(), "--approval", signature, exit=2)
    assert shop.booked() == [1]


def test_a_copy_of_the_folder_does_not_inherit_the_approval(shop, tmp_path):
    shop.plan(book(1))
    shop.text("approve", shop.submit())
    copy = Shop(tmp_path / "copy")
    shutil.copytree(shop.folder, copy.folder, dirs_exist_ok=True)
    copy.submit()
    assert shop.ledger() == copy.ledger() == []


def test_an_expired_approval_calls_no_tool(shop):
    shop.policy(approval={"expires": 1})
    shop.plan(book(1))
    shop.text("approve", shop.submit())
    expiry = shop.json("log", "last")["records"][-1]["expires_at"] / 1000
    wait_until(lambda: time.time() > expiry)
    shop.submit()
    assert "expired" in shop.text("resume", "last", exit=3)
    assert shop.ledger() == []


def test_a_signature_expires_with_its_request(shop):
    ask_for_signatures(shop, expires=1)
    signature = sign(shop, shop.submit())
    signed_at = time.time()
    wait_until(lambda: time.time() > signed_at + 1)
    assert "expired" in shop.text("resume", "last", "--approval", signature, exit=3)
    assert shop.text("request", "last") != (shop / "request").read_text()
    assert "not over this run" in shop.text("resume", "last", "--approval", signature, exit=2)
    assert shop.ledger() == []


def test_four_processes_racing_for_one_signature_give_one_run(shop):
    ask_for_signatures(shop)
    shop.plan(book(1), book(2))
    run = shop.submit()
    signature = sign(shop, run)
    for racer in [shop.start("resume", run, "--approval", signature) for _ in range(4)]:
        error = racer.communicate(timeout=PATIENCE)[1]
        assert racer.returncode == 0 or "in use" in error or "cannot be approved" in error, error
    assert shop.booked() == [1, 2]
    assert [record["kind"] for record in shop.json("log", run)["records"]].count("started") == 1


def test_four_processes_racing_to_run_one_plan_give_one_run(shop):
    shop.plan(book(1, "book_slowly"))
    racers = [shop.start("run", "plan.json", "--yes") for _ in range(4)]
    wait_until(lambda: sum(racer.poll() is None for racer in racers) <= 1)
    [winner] = [racer for racer in racers if racer.returncode not in (2, 3)]
    shop.release()
    finish(winner, 0)
    assert shop.booked() == [1]
    assert len(shop.json("status")["runs"]) == 1


@pytest.mark.parametrize("key", ["ops", "finance"])
def test_openssh_accepts_our_signatures_and_we_accept_its(shop, key):
    ask_for_signatures(shop)
    ours = sign(shop, shop.submit(), key)
    request = (shop / "request").read_bytes()
    ssh_keygen(shop, "-Y", "verify", "-n", "plangate", "-f", "signers", "-I", key, "-s", ours, input=request)
    assert json.loads(request)["plan"]["steps"] == [book(1)]

    ssh_keygen(shop, "-Y", "sign", "-n", "git", "-f", key, "request")
    assert "namespace" in shop.text("resume", "last", "--approval", "request.sig", exit=2)
    (shop / "request.sig").unlink()
    ssh_keygen(shop, "-Y", "sign", "-n", "plangate", "-f", key, "request")
    shop.text("resume", "last", "--approval", "request.sig")
    assert shop.booked() == [1]


def test_resolving_takes_the_quorum_too_and_a_signature_settles_one_attempt(shop):
    ask_for_signatures(shop, quorum=2)
    shop.plan(book(1, "book_slowly", timeout=0.05))
    run = shop.submit()
    shop.text("resume", run, "--approval", sign(shop, run), "--approval", sign(shop, run, "finance"), exit=3)
    retry = ["resolve", run, "s1", "--retry"]
    shop.text(*retry, exit=2)
    (shop / "word").write_text(shop.text(*retry, "--request"))
    ssh_keygen(shop, "-Y", "sign", "-n", "plangate", "-f", "ops", "word")
    for _ in range(2):
        assert shop.json(*retry, "--approval", "word.sig")["status"] == "needs_review"
    shop.text(*retry, "--key", "finance")
    assert shop.json("resume", run, exit=3)["steps"][0]["attempts"] == 2
    assert "not over this run" in shop.text(*retry, "--approval", "word.sig", exit=2)
