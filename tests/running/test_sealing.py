"""The journal holds credentials and saved files only sealed, and its key is a file of its own."""

import base64
import json
import sqlite3
from contextlib import closing

import pytest

from .shop import book, finish, step

TOKEN = "quill7Harbour9Kettle"
LOGIN = {"command": ["echo", json.dumps({"access_token": TOKEN, "user": "ada"})], "effect": "read"}
GATE = {"command": ["sh", "-c", "test -e mended"], "effect": "read"}
USE = {"n": 1, "token": "{{login.result.access_token}}"}


@pytest.fixture(autouse=True)
def tools(shop):
    complain = {"command": ["sh", "-c", "cat >&2; exit 1"]}
    encode = {"command": ["sh", "-c", f"printf {TOKEN} | base64; echo {TOKEN}"], "effect": "read"}
    unbook = {"tool": "unbook", "parameters": {"undo": 1, "token": USE["token"]}}
    signed_in = {"command": ["tee", "-a", "ledger"], "undo": unbook}
    shop.policy(tools={"login": LOGIN, "gate": GATE, "complain": complain, "encode": encode, "book_as": signed_in})
    shop.key = shop.store.with_name("runs.db.key")


def stop_before(shop, *steps):
    """Runs as far as a step that fails once, with `steps` still to come."""
    shop.plan(step("login", "login"), step("gate", "gate", max_retries=0), *steps)
    shop.run(exit=1)
    (shop / "mended").touch()


def lose(shop, how):
    kept = shop.key.read_bytes()
    if how == "missing":
        shop.key.unlink()
    else:
        shop.key.write_bytes(b"" if how == "empty" else base64.b64encode(bytes(range(32))))
    return kept


def assert_is_nowhere(shop):
    commands = [("status",), ("status", "last"), ("log", "last")]
    assert TOKEN not in "".join(shop.text(*words, "--format", "json") for words in commands)
    assert TOKEN.encode() not in shop.store_bytes()
    assert base64.b64encode(TOKEN.encode())[:24] not in shop.store_bytes()


def test_a_returned_credential_is_sealed_wherever_it_comes_back(shop):
    stop_before(shop, step("use", "book", USE), step("echo", "encode"), step("fail", "complain", USE))
    shop.text("resume", "last", exit=1)
    assert shop.ledger() == [{"n": 1, "token": TOKEN}]
    assert shop.key.stat().st_mode & 0o777 == 0o600
    assert_is_nowhere(shop)


def test_a_credential_that_a_person_gives_is_sealed(shop):
    shop.plan(book(0, "book_slowly", id="login", timeout=0.05), step("use", "book", USE))
    shop.run(exit=3)
    shop.text("resolve", "last", "login", "--done", "--result", json.dumps({"access_token": TOKEN}))
    shop.text("resume", "last")
    assert shop.ledger()[-1]["token"] == TOKEN
    assert_is_nowhere(shop)


@pytest.mark.parametrize(
    ("context", "call"),
    [
        ({}, step("a", "book", {"n": 1, "password": TOKEN})),
        ({"password": TOKEN}, step("a", "book", {"n": 1, "password": "{{context.password}}"})),
        ({}, step("a", "shell.run", {"command": f"PGPASSWORD={TOKEN} printenv PGPASSWORD | tee ledger"})),
    ],
)
def test_a_plans_credential_is_sealed_and_needs_the_key(shop, context, call):
    (shop / "plan.json").write_text(json.dumps({"title": f"Use {TOKEN}", "context": context, "steps": [call]}))
    run = shop.submit()
    request, kept = shop.text("request", run), lose(shop, "missing")
    assert_is_nowhere(shop)
    assert "runs.db.key" in shop.text("approve", run, exit=2)
    shop.key.write_bytes(kept)
    assert shop.text("request", run) == request
    shop.text("approve", run)
    shop.text("resume", run)
    assert TOKEN in (shop / "ledger").read_text()
    assert TOKEN.encode() not in shop.store_bytes()


@pytest.mark.parametrize("how", ["missing", "another", "empty"])
def test_without_its_key_a_store_is_read_but_no_sealed_value_is_used(shop, how):
    stop_before(shop, book(0), step("use", "book", USE))
    kept, log = lose(shop, how), shop.json("log", "last")
    assert shop.json("status", "last")["steps"][0]["result"] == {"access_token": "********", "user": "ada"}
    shop.text("verify")
    assert "runs.db.key" in shop.text("resume", "last", exit=2)
    assert (shop.ledger(), shop.json("log", "last")) == ([], log)
    assert shop.key.exists() == (how != "missing")
    shop.key.write_bytes(kept)
    shop.text("resume", "last")
    assert shop.ledger()[1]["token"] == TOKEN


def test_a_resume_that_needs_no_sealed_value_needs_no_key(shop):
    stop_before(shop, book("{{login.result.user}}", id="use"), step("later", "look_up", {"token": "{{gate.result}}"}))
    lose(shop, "missing")
    shop.text("resume", "last")
    assert shop.booked() == ["ada"]
    assert not shop.key.exists()


def test_a_rollback_needs_the_key_only_for_the_undo_that_uses_it(shop):
    shop.plan(step("login", "login"), book(1, "book_as"), book(2))
    shop.run()
    lose(shop, "missing")
    assert "runs.db.key" in shop.text("rollback", "last", exit=2)
    assert (shop.undone(), shop.json("status", "last")["status"]) == ([], "completed")
    shop.text("rollback", "last", "--to", "s1")
    assert shop.undone() == [2]


def test_a_saved_file_comes_back_whatever_became_of_its_secret(shop):
    shop.policy(secrets=["SHOP_KEY"])
    shop.environment["SHOP_KEY"] = TOKEN
    before = b"\xff marigold " + TOKEN.encode()
    (shop / "settings").write_bytes(before)
    shop.plan(step("a", "fs.write", {"path": "settings", "content": ""}))
    shop.run()
    assert b"marigold" not in shop.store_bytes()
    shop.environment["SHOP_KEY"] = "another"
    kept = lose(shop, "missing")
    assert "runs.db.key" in shop.text("rollback", "last", exit=2)
    assert "runs.db.key" in shop.text("run", "plan.json", "--yes", "--again", exit=2)
    shop.key.write_bytes(kept)
    shop.text("rollback", shop.json("status")["runs"][-1]["run_id"])
    assert (shop / "settings").read_bytes() == before


def test_processes_that_race_for_the_first_key_share_one(shop):
    shop.plan(step("a", "book", {"n": 1, "password": TOKEN}))
    racers = [shop.start("run", "plan.json", "--again", "--format", "json") for _ in range(6)]
    for run in [json.loads(finish(racer, 3)[0])["run_id"] for racer in racers]:
        shop.text("approve", run)


def test_no_plan_can_touch_the_key(shop):
    stop_before(shop)
    kept = shop.key.read_text()
    for tool in ["fs.read", "fs.delete"]:
        shop.plan(step("a", tool, {"path": ".plangate/runs.db.key"}))
        printed = shop.text("run", "plan.json", "--yes", exit=1)
        assert "sensitive_path" in printed and kept.strip() not in printed
    assert shop.key.read_text() == kept


def test_a_run_with_no_credential_makes_no_key(shop):
    shop.plan(book(1))
    shop.run()
    assert not shop.key.exists()
    with closing(sqlite3.connect(shop.store)) as store:
        assert store.execute("PRAGMA user_version").fetchone() == (3,)


def test_pruning_drops_what_an_error_quotes(shop):
    shop.plan(step("a", "fail"))
    assert "out of stock" in shop.run(exit=1)["steps"][0]["error"]
    shop.text("prune", "--before", "2100-01-01")
    assert b"out of stock" not in shop.store_bytes()
    assert "7" in shop.json("status", "last")["steps"][0]["error"]
    shop.text("verify")
