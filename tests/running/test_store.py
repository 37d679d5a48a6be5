"""A store that is full, read-only, damaged or newer; `verify` and `prune`."""

import json
import os
import resource
import sqlite3
from contextlib import closing

import pytest

from .shop import book, step

# Root would write to a read-only file.
WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else []


def edit(shop, statement):
    with closing(sqlite3.connect(shop.store)) as connection, connection:
        connection.execute(statement)


@pytest.mark.parametrize("kib", [0, 40, 80, 120])
def test_a_full_disk_stops_the_run_before_the_next_call(shop, kib):
    numbers = list(range(20))
    shop.plan(*map(book, numbers))
    shop.text("approve", shop.submit())

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (kib << 10, kib << 10))

    # Python ignores SIGXFSZ, and so does a child that keeps its signals: a write past the limit just fails.
    error = shop.text("resume", "last", exit=2, preexec_fn=fill_the_disk, restore_signals=False)
    assert "cannot use the store" in error and "runs.db" in error
    called = [step["id"] for step in shop.json("status", "last")["steps"] if step["attempts"]]
    assert called == [f"s{n}" for n in shop.booked()] and len(called) < len(numbers)
    if called:
        assert "plangate resume" in error
        shop.text("resolve", "last", called[-1], "--done", "--result", json.dumps({"n": shop.booked()[-1]}))
    shop.text("resume", "last")
    assert shop.booked() == numbers
    shop.text("verify")


@pytest.mark.parametrize("name", [".plangate/runs.db", ".plangate"])
def test_a_read_only_store_calls_nothing_until_it_is_mended(shop, name):
    shop.plan(book(1))
    shop.text("approve", shop.submit())
    mode = (shop / name).stat().st_mode
    (shop / name).chmod(mode & ~0o222)
    for words in [("resume", "last"), ("run", "plan.json", "--yes", "--again")]:
        error = shop.text(*words, exit=2, before=WITHOUT_PRIVILEGE)
        assert "cannot use the store" in error and "runs.db" in error
    assert shop.ledger() == []
    (shop / name).chmod(mode)
    shop.text("resume", "last", before=WITHOUT_PRIVILEGE)
    assert shop.booked() == [1]


def replace_by_another_database(shop):
    shop.store.unlink()
    edit(shop, "CREATE TABLE recipes (name)")


HARMS = {
    "text": (lambda shop: shop.store.write_text("no database\n" * 500), "is damaged"),
    "cut": (lambda shop: os.truncate(shop.store, 6000), "is damaged"),
    "edited": (
        lambda shop: edit(shop, """UPDATE records SET entry = replace(entry, '"n":1', '"n":9')"""),
        "is damaged",
    ),
    "newer": (lambda shop: edit(shop, "PRAGMA user_version = 4"), "needs a newer plangate"),
    "foreign": (replace_by_another_database, "another program's database"),
}


@pytest.mark.parametrize(("harm", "reason"), HARMS.values(), ids=HARMS)
def test_a_store_that_cannot_be_trusted_is_refused_by_name_and_left_as_it_is(shop, harm, reason):
    shop.plan(book(1))
    shop.text("approve", shop.submit())
    harm(shop)
    before = shop.store.read_bytes()
    for words in [("resume", "last"), ("run", "plan.json", "--yes"), ("status", "last")]:
        error = shop.text(*words, exit=2)
        assert reason in error and "runs.db" in error
    assert shop.store.read_bytes() == before
    assert shop.ledger() == []


def test_the_store_is_private_and_out_of_a_plans_reach(shop):
    (shop / "link").symlink_to(".plangate")
    shop.plan(step("a", "fs.write", {"path": "link/runs.db", "content": ""}, max_retries=0))
    assert shop.run(exit=1)["steps"][0]["status"] == "failed"
    assert shop.store.stat().st_mode & 0o777 == 0o600
    shop.text("verify")


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE records SET entry = replace(entry, 'clerk', 'owner')",
        "UPDATE records SET result = replace(result, '1', '9')",
        "UPDATE records SET result = NULL",
        "DELETE FROM records WHERE id = 4",
        "DELETE FROM records WHERE id > 5",
    ],
)
def test_verify_finds_a_record_that_was_edited_or_removed(shop, statement):
    shop.plan(book(1), book(2))
    shop.run()
    edit(shop, statement)
    assert shop.json("verify", exit=1)["valid"] is False


def test_a_head_that_was_kept_shows_a_cut_tail(shop):
    shop.plan(book(1))
    shop.run()
    first, backup = shop.json("verify")["head"], shop.store.read_bytes()
    shop.run()
    second = shop.json("verify", "--head", first)["head"]
    assert "64 hex digits" in shop.text("verify", "--head", first[:-1], exit=2)
    shop.store.write_bytes(backup)
    shop.text("verify")
    assert "cut or rewritten" in shop.text("verify", "--head", second, exit=1)


def test_prune_drops_the_results_and_saved_files_of_finished_runs_alone(shop):
    (shop / "notes").write_text("a private diary")
    shop.plan(step("read", "fs.read", {"path": "notes"}), step("write", "fs.write", {"path": "notes", "content": ""}))
    finished = shop.run()["run_id"]
    shop.plan(book(1))
    waiting, head = shop.submit(), shop.json("verify")["head"]
    assert shop.json("prune", "--before", "2000-01-01")["pruned"] == 0
    assert b"private diary" in shop.store_bytes()

    assert shop.json("prune", "--before", "2999-01-01")["pruned"] == 1
    assert b"private diary" not in shop.store_bytes()
    shop.text("verify", "--head", head)
    assert shop.json("status", finished)["status"] == "completed"
    assert "pruned" in shop.text("rollback", finished, exit=2)
    assert shop.run()["run_id"] == waiting
