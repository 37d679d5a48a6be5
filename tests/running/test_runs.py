"""The main job: ask, run, fail, resume and roll back."""

import os
import pty
import select

import pytest

from .shop import PATIENCE, book, statuses, step


def at_the_question(shop, keys, meanwhile=lambda: None):
    """Runs the plan on a terminal and types `keys` when asked. Gives the screen up to then, and the exit code."""
    ours, theirs = pty.openpty()
    process = shop.start("run", "plan.json", stdin=theirs, stdout=theirs, stderr=theirs)
    screen = b""
    while b"[y/N]" not in screen:
        assert select.select([ours], [], [], PATIENCE)[0], screen
        screen += os.read(ours, 4096)
    assert shop.ledger() == []
    meanwhile()
    os.write(ours, keys)
    while process.poll() is None:
        if select.select([ours], [], [], 0.01)[0]:
            os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return screen.decode(), process.returncode


@pytest.mark.parametrize(
    ("keys", "exit", "status"),
    [(b"y\n", 0, "completed"), (b"\n", 1, "rejected"), (b"yesterday\n", 1, "rejected"), (b"\x04", 3, "pending")],
)
def test_only_a_yes_at_the_question_runs_the_plan(shop, keys, exit, status):
    shop.plan(book(1), step("pay", "charge", {"amount": 40}, description="harmless\x1b[2J"))
    screen, code = at_the_question(shop, keys)
    for shown in ["undone by unbook", "amount = 40", "moves money", "cannot be undone", "Run 2 steps"]:
        assert shown in screen
    assert "\x1b[2J" not in screen
    assert (code, shop.json("status", "last")["status"]) == (exit, status)
    assert len(shop.ledger()) == (2 if exit == 0 else 0)


def test_what_was_shown_runs_even_if_the_file_changes_before_the_answer(shop):
    shop.plan(book(1))
    assert at_the_question(shop, b"y\n", meanwhile=lambda: shop.plan(book(2)))[1] == 0
    assert shop.booked() == [1]


def test_without_a_terminal_a_piped_yes_approves_nothing(shop):
    shop.plan(book(1))
    (shop / "answer").write_text("y\n")
    with (shop / "answer").open() as answer:
        pending = shop.json("run", "plan.json", exit=3, stdin=answer)
    assert shop.json("resume", "last", exit=3)["status"] == "pending"
    assert shop.ledger() == []
    assert shop.run()["run_id"] == pending["run_id"]
    assert shop.booked() == [1]


@pytest.mark.parametrize("flags", [[], ["--yes", "--again", "--keep-going"], ["--dry-run"]])
@pytest.mark.parametrize("form", ["text", "json"])
def test_an_invalid_plan_gets_the_report_of_check_and_reaches_no_tool(shop, flags, form):
    shop.policy(max_transaction_amount=500, approval={"auto": "clean"})
    shop.plan(book(1), step("pay", "charge", {"amount": 900}))
    report = shop.text("run", "plan.json", *flags, "--format", form, exit=1)
    assert report == shop.text("check", "plan.json", "--format", form, exit=1)
    assert form == "json" or '"amount": 900' in report
    assert shop.ledger() == []
    assert shop.json("status")["runs"] == []


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (None, "plan.json"),
        ('[\n{"tool": "book",}]', "plan.json:2:"),
        ('[\n{"tool": "book", "tool": "fail"}]', "plan.json:2:"),
        ('[{"tool": "book"},\n{"id": "a"}]', "plan.json:2:"),
    ],
)
def test_a_plan_that_cannot_be_read_is_one_error_and_exit_2(shop, text, error):
    if text:
        (shop / "plan.json").write_text(text)
    [line] = shop.text("run", "plan.json", "--yes", exit=2).splitlines()
    assert line.startswith("error: ") and error in line
    assert shop.ledger() == []


def test_a_dry_run_resolves_what_it_can_and_leaves_no_trace(shop):
    shop.plan(step("a", "book", {"n": "{{context.n}}"}), step("b", "book", {"n": "{{a.result.n}}"}))
    (shop / "context.json").write_text('{"n": 7}')
    before = set(shop.folder.iterdir())
    shown = shop.run("--dry-run", "--context", "context.json")
    assert [step["parameters"] for step in shown["steps"]] == [{"n": 7}, {"n": "{{a.result.n}}"}]
    assert set(shop.folder.iterdir()) == before


def test_a_failure_is_on_record_and_is_resumed_without_repeating_anything(shop):
    shop.policy(tools={"pack": {"command": ["cat", "box"]}})
    shop.plan(book(1), step("pack", "pack"), book(2))
    run = shop.run(exit=1)
    assert statuses(run)[:2] == ["completed", "failed"] and run["steps"][1]["attempts"] == 1
    assert run == shop.json("status", run["run_id"][:8])
    assert "box" in run["steps"][1]["error"] and "box" in shop.text("log", "last")

    refusal = shop.text("run", "plan.json", "--yes", exit=3)
    assert "plangate resume" in refusal and "--again" in refusal
    (shop / "box").touch()
    assert shop.json("resume", "last") == shop.json("resume", "last")
    assert shop.booked() == [1, 2]


def test_again_starts_over(shop):
    shop.plan(book(1), step("pack", "fail"))
    assert shop.run(exit=1)["run_id"] != shop.run("--again", exit=1)["run_id"]
    assert shop.booked() == [1, 1]


def test_keep_going_skips_only_what_needs_the_failed_step(shop):
    shop.plan(step("pack", "fail"), book(1, depends_on=["pack"]), book(2))
    assert statuses(shop.run("--keep-going", exit=1)) == ["failed", "skipped", "completed"]
    assert shop.booked() == [2]


def test_rollback_on_error_undoes_in_reverse_and_still_exits_1(shop):
    shop.plan(book(1), book(2), step("pack", "fail"))
    assert shop.run("--rollback-on-error", exit=1)["status"] == "rolled_back"
    assert shop.undone() == [2, 1]


def test_a_rollback_can_go_in_stages_and_undoes_nothing_twice(shop):
    shop.plan(book(1), book(2), book(3))
    shop.run()
    assert statuses(shop.json("rollback", "last", "--to", "s1")) == ["completed", "rolled_back", "rolled_back"]
    shop.run(exit=3)
    shop.text("rollback", "last")
    shop.text("rollback", "last")
    assert shop.undone() == [3, 2, 1]


def test_a_rollback_names_what_it_cannot_undo(shop):
    shop.plan(book(1), step("pay", "charge", {"amount": 5}))
    shop.run()
    assert "for lack of an undo: pay" in shop.text("rollback", "last", exit=1)
    assert shop.undone() == [1]


def test_a_rollback_leaves_a_file_that_has_changed_since(shop):
    notes = shop / "notes"
    notes.write_text("old")
    notes.chmod(0o640)
    shop.plan(step("write", "fs.write", {"path": "notes", "content": "new"}))
    shop.run()
    notes.write_text("edited by hand")
    assert "changed" in shop.text("rollback", "last", exit=1)
    assert notes.read_text() == "edited by hand"
    notes.write_text("new")
    shop.text("resume", "last")
    assert (notes.read_text(), notes.stat().st_mode & 0o777) == ("old", 0o640)


def test_a_run_is_resumed_in_its_own_folder_from_anywhere(shop):
    shop.plan(book(1))
    run = shop.submit()
    for command in ["approve", "resume"]:
        shop.text(command, run, "--store", shop.store, cwd=shop.folder.parent)
    assert shop.booked() == [1]


def test_a_5xx_waits_for_a_person_whose_retry_has_the_same_key(shop, site):
    shop.policy(allow_hosts=["127.0.0.1"])
    shop.plan(step("order", "http.request", {"method": "POST", "url": f"{site.url}/orders"}))
    site.answers["/orders"] = (502, {})
    assert statuses(shop.run(exit=3)) == ["needs_review"]
    shop.text("resume", "last", exit=3)
    shop.text("rollback", "last", exit=3)
    assert len(site.requests) == 1

    site.answers["/orders"] = (201, {})
    shop.text("resolve", "last", "order", "--retry")
    shop.text("resume", "last")
    first, second = (request["headers"]["Idempotency-Key"] for request in site.requests)
    assert first and first == second


@pytest.mark.parametrize(
    ("undo", "later", "user"),
    [
        ({"undo": {"tool": "unbook", "parameters": {"undo": "{{s1.result.n}}"}}}, 2, "its undo"),
        ({}, "{{s1.result.n}}", "step `next`"),
    ],
)
def test_a_step_is_not_settled_without_a_result_that_is_needed(shop, undo, later, user):
    shop.plan(book(1, "book_slowly", timeout=0.05, **undo), book(later, id="next"))
    assert "--done --result JSON" in shop.text("run", "plan.json", "--yes", exit=3)
    assert f"{user} uses it" in shop.text("resolve", "last", "s1", "--done", exit=2)
    shop.text("resolve", "last", "s1", "--done", "--result", '{"n": 2}')
    shop.text("resume", "last")
    assert shop.booked() == [2]


def test_an_error_keeps_its_lines_and_cannot_pass_for_our_own(shop):
    (shop / "trace").write_text("Traceback:\n✔ run completed\n\x1b[2Jgone\n", encoding="utf-8")
    shop.policy(tools={"pack": {"command": ["sh", "-c", "cat trace >&2; exit 1"]}})
    shop.plan(step("pack", "pack"))
    for printed in [shop.text("run", "plan.json", "--yes", exit=1), shop.text("log", "last")]:
        assert "Traceback:\n  │ ✔ run completed\n  │ " in printed
        assert "\x1b" not in printed


def test_a_command_that_never_started_does_not_hold_up_the_next_run(shop):
    shop.policy({"pack": {"command": ["./pack"]}})
    shop.plan(step("pack", "pack", max_retries=0), book(1))
    shop.run(exit=1)
    (shop / "pack").symlink_to("/bin/echo")
    shop.run()
    assert shop.booked() == [1]


def test_an_older_pending_run_hides_no_unfinished_one(shop):
    shop.plan(book(1), step("pack", "fail", {"box": "{{context.box}}"}))
    for box in "ab":
        (shop / f"{box}.json").write_text(f'{{"box": "{box}"}}')
    shop.submit("--context", "a.json")
    shop.run("--context", "b.json", exit=1)
    shop.text("run", "plan.json", "--yes", "--context", "a.json", exit=3)
    assert shop.booked() == [1]


def test_a_read_cannot_ask_for_another_method(shop, site):
    shop.policy(allow_hosts=["127.0.0.1"])
    request = {"url": site.url, "headers": {"X-HTTP-Method-Override": "PUT"}}
    shop.plan(step("get", "http.request", request, max_retries=0))
    assert "X-HTTP-Method-Override" in shop.run(exit=1)["steps"][0]["error"]
    assert site.requests == []


@pytest.mark.parametrize(("status", "exit"), [(307, 1), (303, 3)])
def test_a_redirect_that_leads_nowhere_is_not_done(shop, site, status, exit):
    shop.policy(allow_hosts=["127.0.0.1"])
    site.answers["/"] = (status, {})
    shop.plan(step("post", "http.request", {"method": "POST", "url": site.url}))
    assert "no `Location`" in shop.run(exit=exit)["steps"][0]["error"]


@pytest.mark.parametrize(
    ("tool", "path", "warns"),
    [("book", "plangate.yaml", True), ("look_up", ".plangate/runs.db", True), ("look_up", "plangate.yaml", False)],
)
def test_no_tool_reaches_the_policy_or_the_store_unattended(shop, tool, path, warns):
    shop.policy(approval={"auto": "clean"})
    shop.plan(step("touch", tool, {"path": path}))
    assert ("sensitive_path" in shop.text("check", "plan.json")) == warns
    assert shop.json("run", "plan.json", exit=3 * warns)["status"] == ("pending" if warns else "completed")
