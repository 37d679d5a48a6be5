"""A journal and a signed approval in format 1. Never make them anew: every later plangate must open these."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from .shop import book, statuses

SAMPLES = Path(__file__).parent / "samples"
HEAD = "3fba71b6700b55ba44a75a31c979786dc9d59c81479b35f54c685b7d73f84713"
SIGNED, IN_REVIEW = "3edee6dd8720", "f97ae128f79d"
RUNS = {
    SIGNED: ("completed", ["completed"] * 3),
    "94359850acae": ("rolled_back", ["completed", "rolled_back", "rolled_back"]),
    IN_REVIEW: ("needs_review", ["needs_review"]),
    "a9b14275c969": ("cancelled", ["pending"]),
    "9799238b8c5f": ("rejected", ["pending"]),
    "58f01bed45c8": ("failed", ["failed", "skipped"]),
}


@pytest.fixture(autouse=True)
def stored(shop):
    shop.store.parent.mkdir()
    shutil.copyfile(SAMPLES / "runs.db", shop.store)


def test_every_run_reads_as_it_did(shop):
    assert shop.json("verify")["head"] == HEAD
    assert [run["run_id"][:12] for run in shop.json("status")["runs"]] == list(RUNS)
    for name, expected in RUNS.items():
        run = shop.json("status", name)
        assert (run["status"], statuses(run)) == expected
        assert "submitted" in shop.text("log", name)
    assert shop.json("status", SIGNED)["steps"][1]["result"] == {"to_account": "A-17", "amount": 40}


def test_the_store_gets_the_new_format_with_the_first_write_and_not_before(shop):
    for words in [("status",), ("log", SIGNED), ("request", SIGNED), ("verify",)]:
        shop.text(*words)
    assert shop.store.read_bytes() == (SAMPLES / "runs.db").read_bytes()
    shop.text("resolve", IN_REVIEW, "courier", "--failed")
    with closing(sqlite3.connect(shop.store)) as store:
        assert store.execute("PRAGMA user_version").fetchone() == (3,)


def test_the_journal_can_be_carried_on(shop):
    shop.text("resolve", IN_REVIEW, "courier", "--done")
    shop.plan(book(1))
    shop.run()
    assert shop.json("verify", "--head", HEAD)["runs"] == len(RUNS) + 1


def test_the_journal_still_gives_the_text_that_was_signed(shop):
    request = shop.text("request", SIGNED)
    assert request == (SAMPLES / "request.json").read_text()
    [approval] = [record for record in shop.json("log", SIGNED)["records"] if record["kind"] == "approved"]
    assert approval["by"]["signature"]["armored"] == (SAMPLES / "request.sig").read_text()
    verify = ["ssh-keygen", "-Y", "verify", "-n", "plangate", "-f", "allowed_signers", "-I", "ops", "-s", "request.sig"]
    subprocess.run(verify, cwd=SAMPLES, input=request.encode(), check=True)


def test_the_request_can_still_be_signed(shop):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", shop / "key"], check=True)
    signed = shop.json("approve", "--request", SAMPLES / "request.json", "--key", "key", "--output", "request.sig")
    assert signed["run_id"].startswith(SIGNED)
