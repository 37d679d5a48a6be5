"""Runs that the release of format 1 left unfinished. Never make them anew: every later plangate must carry them on."""

import fcntl
import http.client
import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from .shop import Shop, statuses

SAMPLE = Path(__file__).parent / "samples/unfinished"
# What was signed names the working directory, so these runs can go on nowhere else.
FOLDER = Path("/tmp/plangate-sample")
HEAD = "058bd8f3f0f9841be503fde5229e1f262405ef8cc1608605432de02d15e43c78"
TOKEN = "plangate_aeeb91cd61394621f661cad4f8a5d51752c38bf6f1595334919ee615035b24eb"

# One of its two signatures is in the journal. It has passwords in its context and in a command, and no warning of them.
HALF_SIGNED = "1002d83bd862"
# Its command is also its context's `token`, so both approvers signed `********`.
HIDDEN = "57daa02a9f10"
# Its second step has `when: false`.
CONDITIONAL = "2e8cac575b0c"
# It paid 400 under a limit of 500, and failed before it paid that again.
PAID = "6f66fe8532e7"
# It overwrote a file that held the secret `K`, moved one file over another, and deleted a folder.
FILES = "ab46660e71e8"
# Its rollback left a payment standing, for which the only status was `failed`.
LEFT = "a3da47493db0"


@pytest.fixture
def shop():
    with FOLDER.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(FOLDER, ignore_errors=True)
        shop = Shop(FOLDER)
        shop.environment["K"] = "first-value"
        shutil.copytree(SAMPLE, FOLDER, dirs_exist_ok=True)
        shop.store.parent.mkdir()
        (shop / "runs.db").rename(shop.store)
        (shop / "settings").write_text("new\n")
        (shop / "final").write_text("draft\n")
        yield shop
        shop.text("verify", "--head", HEAD)
        shop.close()
        shutil.rmtree(FOLDER)


def test_signatures_still_count_where_a_password_is_newly_warned_of(shop):
    assert shop.json("resume", HALF_SIGNED, "--approval", "finance.sig")["status"] == "completed"
    assert shop.json("rollback", HALF_SIGNED)["status"] == "rolled_back"
    assert shop.undone() == [2, 1]


def test_a_call_that_a_mask_hid_must_be_approved_again(shop):
    printed = shop.text("resume", HIDDEN, exit=3)
    assert "a mask hid part of a call" in printed
    assert 'command = "touch hidden"' in printed
    assert not (shop / "hidden").exists()


def test_a_plan_with_a_condition_makes_no_call(shop):
    assert "step `s2` cannot run: `when` would be ignored" in shop.text("resume", CONDITIONAL, exit=2)
    assert shop.ledger() == []


def test_earlier_payments_count_toward_the_limit(shop):
    (shop / "stocked").touch()
    run = shop.json("resume", PAID, exit=1)
    assert statuses(run) == ["completed", "completed", "completed", "failed"]
    assert "excessive_transaction_amount" in run["steps"][3]["error"]
    assert shop.ledger() == []


def test_saved_files_come_back_once_their_secret_is_as_it_was(shop):
    changed = {**shop.environment, "K": "other-value"}
    assert "a secret that has changed since" in shop.text("rollback", FILES, exit=1, env=changed)
    assert shop.json("rollback", FILES)["status"] == "rolled_back"
    restored = {name: (shop / name).read_text() for name in ["settings", "draft", "final", "notes/a"]}
    assert restored == {"settings": "key=first-value\n", "draft": "draft\n", "final": "final\n", "notes/a": "a\n"}
    assert (shop / "settings").stat().st_mode & 0o777 == 0o640


def test_a_rollback_that_left_something_gets_its_status_and_repeats_nothing(shop):
    assert shop.json("status", LEFT)["status"] == "failed"
    assert shop.json("rollback", LEFT, exit=1)["status"] == "partly_rolled_back"
    assert shop.ledger() == []


def test_a_token_still_opens_the_server(shop):
    run = shop.json("status", FILES)["run_id"]
    address = shop.start("serve", "--port", "0").stdout.readline().split("//")[1].strip()
    with closing(http.client.HTTPConnection(address, timeout=120)) as server:
        server.request("GET", f"/api/runs/{run}", headers={"Authorization": f"Bearer {TOKEN}"})
        assert json.load(server.getresponse())["status"] == "completed"
