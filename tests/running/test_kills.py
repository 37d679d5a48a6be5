"""SIGKILL repeats no effect and loses none. PLANGATE_KILLS sets how many random ones there are."""

import json
import os
import random
import signal
import time
from collections import Counter

from .shop import PATIENCE, TOOLS, book, finish, statuses, step, wait_until

KILLS = int(os.environ.get("PLANGATE_KILLS", "20"))
# It lingers before and after its effect, so that it often outlives plangate.
LINGER = "read -r line; printf . >> ticks; sleep 0.02; echo $line >> ledger; printf . >> ticks; sleep 0.01; echo $line"
RUN = ("run", "plan.json", "--yes")


class Reaper:
    """Takes runs to their end as a careful person would, while killing plangate at random."""

    def __init__(self, shop):
        self.shop, self.random, self.tally = shop, random.Random(5), Counter()

    def strike(self, words, kind):
        """Kills the command a random time after a random number of its tools' ticks, unless it ends first."""
        ticks = self.shop / "ticks"
        goal = ticks.stat().st_size + self.random.randrange(6)
        process = self.shop.start(*words)
        wait_until(lambda: ticks.stat().st_size >= goal or process.poll() is not None)
        time.sleep(self.random.uniform(0, 0.05))
        process.kill()
        error = process.communicate(timeout=PATIENCE)[1]
        assert process.returncode in (-signal.SIGKILL, 0, 3) or "in use" in error, error
        self.tally[kind] += process.returncode == -signal.SIGKILL

    def settle(self, run, effects):
        """Looks in the ledger to see what came of each call in doubt."""
        for doubtful in (each["id"] for each in run["steps"] if each["status"] == "needs_review"):
            n = int(doubtful[1:])
            word = ["--done", "--result", json.dumps({"n": n})] if n in effects() else ["--retry"]
            self.shop.text("resolve", "last", doubtful, *word)
            self.tally[word[0]] += 1

    def reach(self, goal, first, effects):
        words = first
        while True:
            self.strike(words, "kills in runs" if goal == "completed" else "kills in rollbacks")
            runs = self.shop.json("status", "--limit", "1")["runs"]
            status = runs[0]["status"] if runs else None
            if status == goal:
                return
            if status == "needs_review":
                self.settle(self.shop.json("status", "last"), effects)
            has_begun = status not in (None, "pending", "completed")
            words = self.random.choice([first, RUN, ("resume", "last"), ("resume", "last")]) if has_begun else first


def test_kills_at_random_moments_of_runs_and_rollbacks(shop):
    shop.policy(tools={name: {**TOOLS[name], "command": ["sh", "-c", LINGER]} for name in ["book", "unbook"]})
    (shop / "ticks").touch()
    (shop / "notes").write_text("old")
    reaper = Reaper(shop)
    while reaper.tally["kills in runs"] + reaper.tally["kills in rollbacks"] < KILLS:
        reaper.tally["plans"] += 1
        shop.store = shop / f"stores/{reaper.tally['plans']}.db"
        policy = json.loads((shop / "plangate.yaml").read_text())
        shop.policy(**{**policy, "store": str(shop.store)})
        (shop / "ledger").write_text("")
        write = step("write", "fs.write", {"path": "notes", "content": "new"})
        shop.plan(book(1), write, book(2, depends_on=["write"]), book(3, depends_on=["write"]), book(4))

        reaper.reach("completed", RUN, shop.booked)
        assert (shop / "notes").read_text() == "new"
        reaper.reach("rolled_back", ("rollback", "last"), shop.undone)
        wait_until(shop.is_quiet)
        assert shop.booked() in ([1, 2, 3, 4], [1, 3, 2, 4])
        assert shop.undone() in ([4, 3, 2, 1], [4, 2, 3, 1])
        assert (shop / "notes").read_text() == "old"
        shop.text("verify")
    print(dict(reaper.tally))


def test_a_tool_that_outlives_plangate_keeps_the_run_locked(shop):
    shop.plan(book(1), book(2, "book_slowly"), book(3))
    process = shop.start_held(*RUN)
    process.kill()
    finish(process, -signal.SIGKILL)
    for words in [("resume", "last"), ("resolve", "last", "s2", "--retry"), ("rollback", "last")]:
        assert "in use" in shop.text(*words, exit=2)
    shop.text(*RUN, exit=3)
    assert "is running" in shop.text("status", "last")

    shop.release()
    wait_until(shop.is_quiet)
    assert "interrupted" in shop.text("status") and "was interrupted" in shop.text("status", "last")
    shop.text(*RUN, exit=3)
    assert statuses(shop.json("resume", "last", exit=3)) == ["completed", "needs_review", "pending"]
    shop.text("resolve", "last", "s2", "--done")
    shop.text("resume", "last")
    assert shop.booked() == [1, 2, 3]


def test_a_tool_that_is_safe_to_repeat_needs_nobody_and_gets_the_same_key(shop):
    script = "echo $PLANGATE_IDEMPOTENCY_KEY >> keys; " + TOOLS["book_slowly"]["command"][2]
    shop.policy(tools={"book_slowly": {"command": ["sh", "-c", script], "idempotent": True}})
    shop.plan(book(1, "book_slowly"))
    shop.start_held(*RUN).kill()
    shop.release()
    wait_until(shop.is_quiet)
    shop.text("resume", "last")
    first, second = (shop / "keys").read_text().split()
    assert first == second
