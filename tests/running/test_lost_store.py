"""The store is taken away from a process that has it open."""

import shutil
import subprocess
import time

import plangate
import pytest

from .shop import book, finish, wait_until


def replace(store):
    shutil.copy(store, store.with_name("copy"))
    store.with_name("copy").replace(store)


LOSSES = {
    "deleted": lambda store: store.unlink(),
    "moved": lambda store: store.rename(store.with_name("moved.db")),
    "replaced": replace,
    "emptied": lambda store: store.write_bytes(b""),
    "without its folder": lambda store: shutil.rmtree(store.parent),
    "without its log": lambda store: store.with_name("runs.db-wal").unlink(),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_run_makes_no_further_call(shop, loss):
    shop.plan(book(1, "book_slowly"), book(2))
    running = shop.start_held("run", "plan.json", "--yes")
    LOSSES[loss](shop.store)
    existed = shop.store.exists()
    shop.release()
    assert "deleted, moved or replaced" in finish(running, 2)[1]
    assert shop.booked() == [1] and shop.store.exists() == existed


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("command", [["serve", "--port", "0"], ["mcp"]])
def test_a_server_stops_and_says_why(shop, command, loss):
    shop.plan(book(1))
    shop.submit()
    serving = shop.start(*command, stdin=subprocess.PIPE)
    wait_until(shop.store.with_name("runs.db-wal").exists)
    time.sleep(1)
    LOSSES[loss](shop.store)
    assert serving.wait(60) == 2 and "deleted, moved or replaced" in serving.stderr.read()


def test_a_python_gate_makes_no_call_and_no_new_store(shop, monkeypatch):
    monkeypatch.chdir(shop.folder)
    with plangate.Gate("plangate.yaml", store=shop.store) as gate:
        run = gate.submit([book(1)])
        run.approve("ada")
        shutil.rmtree(shop.store.parent)
        for attempt in [run.execute, lambda: gate.submit([book(2)])]:
            with pytest.raises(plangate.Error, match="deleted, moved or replaced"):
                attempt()
    assert shop.booked() == [] and not shop.store.exists()
