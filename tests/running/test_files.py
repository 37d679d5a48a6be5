"""No crash, edit by hand or second run makes an `fs.*` step lose a file."""

import fcntl
import hashlib
import os
import sqlite3
from contextlib import closing, contextmanager

import pytest

from .shop import finish, statuses, step, wait_until

RUN = ("run", "plan.json", "--yes")
WRITE = step("s", "fs.write", {"path": "f", "content": "new"})
DELETE = step("s", "fs.delete", {"path": "d"})


def intents(shop):
    if not shop.store.exists():
        return 0
    with closing(sqlite3.connect(shop.store)) as store:
        try:
            return store.execute("""SELECT count(*) FROM records WHERE entry LIKE '%"intent"%'""").fetchone()[0]
        except sqlite3.OperationalError:
            return 0


@contextmanager
def held_back(shop, *commands):
    """Starts commands, and keeps each between saving its files and changing them."""
    folder, goal = os.open(shop.folder, os.O_RDONLY), intents(shop) + len(commands)
    fcntl.flock(folder, fcntl.LOCK_EX)
    try:
        processes = [shop.start(*words) for words in commands]
        wait_until(lambda: intents(shop) >= goal)
        yield processes
    finally:
        os.close(folder)


def crash(shop, words=RUN):
    with held_back(shop, words) as [process]:
        process.kill()
        process.wait()


def scratch(shop, name, key=None):
    key = key or shop.json("status", "last")["run_id"] + "-1"
    digest = hashlib.sha256(f"{key}\0{shop / name}".encode()).hexdigest()
    return shop / f".plangate-{digest[:16]}.tmp"


def crash_in_delete(shop):
    (shop / "d").mkdir()
    (shop / "d/file").write_text("old")
    shop.plan(DELETE)
    crash(shop)
    return (shop / "d").rename(scratch(shop, "d"))


@pytest.mark.parametrize("old", ["old", None])
def test_an_edit_after_a_crash_waits_for_review_and_a_retry_saves_it(shop, old):
    if old:
        (shop / "f").write_text(old)
    shop.plan(WRITE)
    crash(shop)
    (shop / "f").write_text("by hand")
    for _ in range(2):
        assert statuses(shop.json("resume", "last", exit=3)) == ["needs_review"]
    assert (shop / "f").read_text() == "by hand"
    shop.text("resolve", "last", "s", "--retry")
    shop.text("resume", "last")
    assert (shop / "f").read_text() == "new"
    shop.text("rollback", "last")
    assert (shop / "f").read_text() == "by hand"


@pytest.mark.parametrize("word", ["--done", "--failed", None])
def test_a_rollback_leaves_an_edit_after_a_crash_alone(shop, word):
    (shop / "f").write_text("old")
    shop.plan(WRITE)
    crash(shop)
    (shop / "f").write_text("by hand")
    if word:
        shop.text("resume", "last", exit=3)
        shop.text("resolve", "last", "s", word)
    assert "has changed since" in shop.text("rollback", "last", exit=1)
    assert (shop / "f").read_text() == "by hand"


def test_a_write_with_its_own_undo_does_not_replace_an_edit_either(shop):
    shop.plan({**WRITE, "undo": {"tool": "fs.delete", "parameters": {"path": "f"}}})
    crash(shop)
    (shop / "f").write_text("by hand")
    shop.text("resume", "last", exit=3)
    assert (shop / "f").read_text() == "by hand"


@pytest.mark.parametrize("left", ["old", "first-secret-value"])
def test_an_untouched_write_resumes_and_rolls_back_even_with_another_secret(shop, left):
    shop.policy(secrets=["K"])
    shop.environment["K"] = "first-secret-value"
    (shop / "f").write_text("old")
    shop.plan(step("s", "fs.write", {"path": "f", "content": "{{secrets.K}}"}))
    crash(shop)
    (shop / "f").write_text(left)
    draft = scratch(shop, "f")
    draft.write_text("fir")
    shop.environment["K"] = "second-secret-value"
    shop.text("resume", "last")
    assert (shop / "f").read_text() == "second-secret-value" and not draft.exists()
    shop.text("rollback", "last")
    assert (shop / "f").read_text() == "old"


def test_a_written_number_that_keeps_its_spelling_rolls_back(shop):
    shop.policy(tools={"version": {"command": ["echo", "1.10"]}})
    shop.plan(step("v", "version"), step("s", "fs.write", {"path": "f", "content": "{{v.result}}"}))
    shop.run()
    assert (shop / "f").read_text() == "1.10"
    shop.text("rollback", "last", "--to", "v")
    assert not (shop / "f").exists()


def test_an_edit_between_saving_and_writing_is_saved_too(shop):
    (shop / "f").write_text("old")
    shop.plan(WRITE)
    with held_back(shop, RUN) as [process]:
        (shop / "f").write_text("by hand")
    finish(process, 0)
    shop.text("rollback", "last")
    assert (shop / "f").read_text() == "by hand"


def test_two_processes_that_move_to_one_place_lose_nothing(shop):
    runs = {}
    for name in "ab":
        (shop / name).write_text(name)
        shop.plan(step("s", "fs.move", {"path": name, "to": "place"}))
        runs[name] = shop.submit()
        shop.text("approve", runs[name])
    with held_back(shop, *(("resume", run) for run in runs.values())) as processes:
        pass
    for process in processes:
        finish(process, 0)
    for _ in runs:
        shop.text("rollback", runs[(shop / "place").read_text()])
    assert [(shop / name).read_text() for name in runs] == ["a", "b"]


@pytest.mark.parametrize("first", ["status", "resume", "cancel"])
@pytest.mark.parametrize("word", ["--done", "--failed", "--retry"])
def test_what_a_delete_put_aside_is_cleared_when_it_is_settled(shop, first, word):
    aside = crash_in_delete(shop)
    shop.text(first, "last", exit=3 if first == "resume" else 0)
    assert aside.exists()
    shop.text("resolve", "last", "s", word)
    assert not aside.exists()
    shop.text("rollback", "last")
    assert (shop / "d/file").read_text() == "old"


def test_the_retry_of_a_delete_that_was_made_completes(shop):
    crash_in_delete(shop)
    shop.text("resolve", "last", "s", "--retry")
    shop.text("resume", "last")
    shop.text("rollback", "last")
    assert (shop / "d/file").read_text() == "old"


@pytest.mark.parametrize("word", ["cancel", "rollback"])
def test_the_draft_of_a_write_is_cleared_without_a_retry(shop, word):
    shop.plan(WRITE)
    crash(shop)
    scratch(shop, "f").write_text("ne")
    shop.text(word, "last")
    assert not list(shop.folder.glob(".plangate-*"))


def test_what_an_interrupted_restore_put_aside_is_cleared(shop):
    shop.plan(WRITE)
    shop.run()
    crash(shop, ("rollback", "last"))
    (shop / "f").rename(scratch(shop, "f", "restore"))
    shop.text("resume", "last")
    assert not list(shop.folder.glob(".plangate-*"))


def test_a_backslash_is_part_of_a_name_for_the_checker_and_the_tools(shop):
    (shop / "t/a").mkdir(parents=True)
    for path in ["t/a/b", "t/a\\b", "t\\c"]:
        (shop / path).write_text(path)
    shop.policy(allow_paths=["t"])
    shop.plan(step("s", "fs.delete", {"path": "t\\c"}))
    assert "path_outside_allowed" in shop.text("check", "plan.json", exit=1)

    shop.policy(allow_paths=["t/a\\b"])
    shop.plan(step("s", "fs.delete", {"path": "t/a/b"}))
    assert "path_outside_allowed" in shop.text("check", "plan.json", exit=1)
    shop.plan(step("s", "fs.delete", {"path": "t/a\\b"}))
    shop.run()
    assert (shop / "t/a/b").exists() and not (shop / "t/a\\b").exists()
    shop.text("rollback", "last")
    assert (shop / "t/a\\b").read_text() == "t/a\\b"


@pytest.mark.parametrize(
    "command", ["sleep 0.5; echo late > out/f", "sleep 0.5; echo late | tee out/f", "cd out; sleep 0.5; echo late > f"]
)
def test_a_command_and_a_change_on_overlapping_paths_take_turns(shop, command):
    (shop / "out").mkdir()
    shop.plan(
        step("fill", "shell.run", {"command": command}, depends_on=[]),
        step("move", "fs.move", {"path": "out", "to": "kept"}, depends_on=[]),
    )
    shop.run()
    assert (shop / "kept/f").read_text() == "late\n"


def test_a_command_on_other_paths_runs_beside_a_change(shop):
    shop.policy(tools={"wait": {"command": ["sh", "-c", "until [ -e note ]; do sleep 0.02; done"]}})
    shop.plan(
        step("wait", "wait", {"path": "seen"}, depends_on=[], timeout=20),
        step("write", "fs.write", {"path": "note", "content": "x"}, depends_on=[]),
    )
    assert shop.run()["status"] == "completed"
