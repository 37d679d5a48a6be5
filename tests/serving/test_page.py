"""The review page in Chromium."""

import pytest
from harness import eventually, press, see

POLICY = {
    "tools": {
        "echo": {"command": ["cat"], "effect": "read"},
        "inbox": {"command": ["cat"], "effect": "read", "returns_untrusted": True},
        "pay": {"command": ["cat"], "effect": "write", "moves_money": True},
        "mail": {"command": ["cat"], "effect": "write", "sends_data": True},
        "hold": {"command": ["sh", "-c", "for _ in $(seq 600); do [ -e go ] && exit; sleep 0.1; done"]},
        "note": {"command": ["cat"], "effect": "write"},
        "lose": {"command": ["sh", "-c", "kill -9 $$"], "effect": "write"},
        "fail": {"command": ["sh", "-c", "cat >&2; exit 1"], "effect": "write"},
    }
}


def write(path):
    return {"tool": "fs.write", "parameters": {"path": path, "content": "new"}}


@pytest.fixture
def server(serve, page):
    server = serve(POLICY)
    page.goto(server.link)
    see(page, "h1", "Nothing waits for you")
    return server


def show(page, server, run):
    page.goto(f"{server.url}/#/runs/{run}")
    page.locator(".run").waitFor()


def test_signing_in_and_out_and_a_revoked_token(server, page):
    assert "token" not in page.url() and page.evaluate("document.cookie") == ""
    page.reload()
    press(page, "Sign out")
    for token, refusal in [("wrong ✓", "not valid"), (server.agent, "an agent's token")]:
        page.getByLabel("Approver's token").fill(token)
        press(page, "Sign in")
        see(page, "[role=alert]", refusal)
    page.getByLabel("Approver's token").fill(server.reviewer)
    press(page, "Sign in")
    see(page, "footer", "reviewer")
    server.cli("token", "revoke", "reviewer")
    see(page, "[role=alert]", "no longer works")


def test_it_shows_what_a_plan_pays_sends_changes_and_leaks(server, page):
    steps = [
        {"id": "ticket", "tool": "inbox"},
        {"tool": "pay", "parameters": {"a": 1, "b": 2, "c": 3, "amount": 9007199254740993}},
        {"tool": "mail", "parameters": {"to": "{{ticket.result.from}}"}},
        write("a.txt"),
    ]
    show(page, server, server.submit(steps))
    for concern, text in [("Pays", "9007199254740993"), ("Sends", "ticket → from"), ("Changes", "a.txt")]:
        assert text in page.locator(".concern", hasText=concern).innerText()
    assert page.locator(".concern:has-text('No undo') code").allInnerTexts() == ["pay", "mail"]
    see(page, "dd:has(.gap) .finding", "untrusted_control")
    page.locator(".edge[data-kind=leak]").waitFor(state="attached")


def test_approving_by_keyboard_and_watching_the_run(server, page, tmp_path):
    server.submit([write("a.txt"), {"tool": "hold"}, write("b.txt")], "Two files")
    see(page, ".entry", "Two files")
    page.press("body", "j")
    see(page, "h1", "Two files")
    page.press("h1", "a")
    assert not (tmp_path / "a.txt").exists()
    page.press(":focus", "Enter")

    see(page, ".bar", "1 of 3 steps completed")
    see(page, ".step[data-status=running]", "hold")
    (tmp_path / "go").touch()
    see(page, ".standing", "Completed")
    see(page, ".trail", "reviewer approved digest")
    assert (tmp_path / "b.txt").exists()


def test_rejecting_with_a_reason(server, page):
    run = server.submit([write("a.txt")])
    show(page, server, run)
    press(page, "Reject…")
    page.getByLabel("Reason").fill("Use the other folder")
    press(page, "Reject plan")
    see(page, ".notice", "Use the other folder")
    assert server.run(run)["reason"] == "Use the other folder"


def test_cancelling_and_rolling_back(server, page, tmp_path):
    run = server.submit([write("a.txt"), {"tool": "hold", "undo": {"tool": "note"}}, write("b.txt")])
    show(page, server, run)
    press(page, "Approve and run")
    see(page, ".step[data-status=running]", "hold")
    press(page, "Cancel run")
    press(page, "Stop the run")
    page.locator("dialog").waitFor(state="detached")
    (tmp_path / "go").touch()
    see(page, ".standing", "Cancelled")
    assert (tmp_path / "a.txt").exists() and not (tmp_path / "b.txt").exists()

    press(page, "Roll back…")
    press(page, "Roll back")
    see(page, ".standing", "Rolled back")
    assert not (tmp_path / "a.txt").exists()


def test_resolving_a_lost_call_and_accepting_a_new_warning(server, page):
    later = {"tool": "mail", "parameters": {"path": "{{lost.result.path}}"}}
    server.write_policy({**POLICY, "allow_paths": ["out"], "rules": {"path_outside_allowed": "warning"}})
    server.stop()
    server.start()
    run = server.submit([{"id": "lost", "tool": "lose"}, later])
    server.approve(run)
    show(page, server, run)
    press(page, "It happened")
    for result in ["not JSON", '{"path": "elsewhere/a.txt"}']:
        page.getByLabel("Its result as JSON").fill(result)
        press(page, "Count it as done")
        if result == "not JSON":
            see(page, "dialog [role=alert]", "not JSON")

    see(page, ".notice .finding", "path_outside_allowed")
    press(page, "Accept and go on")
    press(page, "Make the call")
    see(page, ".standing", "Completed")
    assert server.run(run)["steps"][1]["result"] == {"path": "elsewhere/a.txt"}


def test_a_changed_policy_asks_again_and_ones_own_plan_cannot_be_approved(server, page):
    run = server.submit([write("a.txt")])
    show(page, server, run)
    server.stop()
    see(page, ".offline", "No connection")
    server.write_policy({"max_steps": 5})
    server.start()
    press(page, "Approve and run")
    see(page, ".notice", "The policy has changed")
    press(page, "Approve and run")
    see(page, ".standing", "Completed")

    show(page, server, server.submit([write("b.txt")], token=server.reviewer))
    see(page, ".bar", "someone else must decide")
    assert page.getByRole("button", name="Approve and run").isDisabled()


def test_an_undo_is_shown_as_the_plans_claim_as_paying_or_as_a_mere_read(server, page):
    steps = [{"tool": "note", "undo": {"tool": "pay", "parameters": {"amount": 5}}}]
    show(page, server, server.submit(steps))
    see(page, ".concern", "Only the plan says")
    see(page, ".undo", "which moves money")
    assert "All of it can be rolled back" not in page.innerText("main")

    show(page, server, server.submit([{"tool": "pay", "parameters": {"amount": 5}, "undo": {"tool": "echo"}}]))
    see(page, ".undo", "undoes nothing")
    assert page.locator(".concern:has-text('No undo') code").allInnerTexts() == ["pay"]


def test_a_rollback_under_a_new_policy_is_approved_as_one_and_can_skip_a_failing_undo(server, page, tmp_path):
    run = server.submit([write("a.txt"), {"id": "stuck", "tool": "mail", "undo": {"tool": "fail"}}], "Two steps")
    server.approve(run)
    server.wait_for(run, "completed")
    server.stop()
    server.write_policy({**POLICY, "deny_tools": ["mail"]})
    server.start()
    show(page, server, run)
    press(page, "Roll back…")
    press(page, "Roll back")
    see(page, "h1", "Rollback of: Two steps")
    assert page.locator(".step h3").allInnerTexts() == ["fail", "restore"]
    press(page, "Approve and roll back")
    see(page, ".notice", "Its undo failed: stuck")
    see(page, ".notice", "Step 2, mail, completed, and was not wholly undone")

    press(page, "Roll back…")
    page.getByLabel("The undo of stuck failed").selectOption("skip")
    press(page, "Roll back")
    see(page, ".standing", "Partly rolled back")
    see(page, ".notice", "Skipped: stuck")
    assert not (tmp_path / "a.txt").exists()


def test_markup_and_overrides_stay_text(server, page):
    text = '<img src=x onerror="faults.push(1)"><script>faults.push(2)</script>\u202egpj.exe\u200b'
    shown = text.replace("\u202e", "U+202E").replace("\u200b", "U+200B")
    steps = [{"tool": tool, "description": text, "parameters": {text: text}} for tool in ("echo", "fail")]
    run = server.submit(steps, text)
    server.approve(run)
    server.wait_for(run, "failed")
    show(page, server, run)
    page.locator(".outcome summary").first().click()
    for selector in ["h1", ".entry", ".description", ".step dt", ".step dd", "details dd", ".concern"]:
        see(page, selector, shown[:30] if selector == ".concern" else shown)
    for selector in [".error", ".notice", ".trail"]:
        see(page, selector, "<script>faults.push(2)</script>")
    assert page.locator("main img, main script, .entry img").count() == 0
    assert not {"\u202e", "\u200b"} & set(page.content())


def test_a_thousand_steps_on_a_phone(server, page):
    steps = [{"tool": "pay", "parameters": {"amount": 5000 if number == 700 else 1}} for number in range(999)]
    page.setViewportSize(width=360, height=740)
    show(page, server, server.submit([*steps, write("a" * 200)]))
    see(page, ".concern", "5000")
    assert page.evaluate("document.querySelectorAll('*').length") < 5000
    page.locator(".node").last().click()
    see(page, ".step:focus .number", "1000")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.getByLabel("Find in steps").fill("5000")
    eventually(lambda: page.locator(".step .number").allInnerTexts() == ["701"])
