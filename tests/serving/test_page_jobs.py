"""A reviewer can judge from the page's summary, and finish every job there."""

import json
import subprocess

import plangate
import pytest
from harness import eventually, press, see
from test_page import POLICY, server, show, write

__all__ = ["server"]

BUDGET = {"name": "refunds", "tools": ["pay"], "amount": 2000, "per": "24h"}


def pay(**parameters):
    return {"tool": "pay", "parameters": parameters}


@pytest.fixture
def signed_in(serve, page):
    """Starts a server with more in its policy, and signs the page in."""

    def start(**more):
        server = serve({**POLICY, **more})
        page.goto(server.link)
        see(page, "footer", "Sign out")
        return server

    return start


def test_pays_gives_totals_payees_the_largest_and_the_budget_left(signed_in, page):
    server = signed_in(budgets=[BUDGET])
    steps = [
        pay(customer="C-1", amount=64.9, currency="EUR"),
        pay(customer="C-2", amount_cents=450, currency="EUR"),
        pay(currency="USD", payments=[{"to": f"P-{amount}", "amount": amount} for amount in [10, 20, 30, 490]]),
    ]
    first = server.submit(steps)
    show(page, server, first)
    text = page.locator(".payments").innerText()
    for words in ["69.40 EUR + 550 USD", "largest 64.90 EUR, 490 USD", "C-1", "4.50 EUR", "P-490", "2000 of 2000 left"]:
        assert words in text.replace(".00", "")
    press(page, "Approve and run")
    server.wait_for(first, "completed")
    see(page, ".standing", "Approved by reviewer")
    show(page, server, server.submit(steps))
    see(page, ".notice", "The same plan ran just now")
    see(page, ".payments", "1450")


def test_a_loop_shows_its_bound_and_then_its_items(signed_in, page, tmp_path):
    server = signed_in()
    rows = {"id": "found", "tool": "echo", "parameters": {"rows": [{"who": f"C-{n}", "sum": n} for n in range(3)]}}
    group = [{"id": "back", **pay(to="{{item.who}}", amount="{{item.sum * 10}}")}, {"id": "tell", "tool": "note"}]
    steps = [
        rows,
        {"id": "mend", "for_each": "found.result.rows", "max_items": 50, "when": "item.sum > 0", "steps": group},
    ]
    show(page, server, server.submit(steps))
    see(page, ".payments", "up to 50 payments not yet known")
    see(page, ".step", "Up to 50 items of found.result.rows")
    press(page, "Approve and run")
    see(page, ".standing", "Completed")
    see(page, ".step[data-status=skipped]", "mend[0].back")
    see(page, ".step[data-status=completed]:has-text('mend[2].back')", "C-2")
    see(page, ".payments .value", "30")
    see(page, ".trail", "mend began its loop over 3 items")

    rehearsed = server.request("POST", "/api/runs?rehearse=true", {"steps": steps}, server.agent)[1]
    show(page, server, rehearsed["run_id"])
    see(page, ".payments", "largest 20")
    assert [line.split()[0] for line in page.locator(".payees li").allInnerTexts()] == ["C-2", "C-1"]


def test_a_script_is_whole_and_a_finding_marks_its_line(server, page):
    script = [f"echo {number}" for number in range(150)]
    script[120] = "git push --force origin main"
    show(page, server, server.submit([{"tool": "shell.run", "parameters": {"command": "\n".join(script)}}]))
    assert page.locator(".script li").count() == 150
    assert page.locator(".script li[data-flagged]").allInnerTexts() == [script[120]]
    see(page, ".finding", "Line 121")


def test_changes_show_as_diffs_before_and_after(server, page, tmp_path):
    (tmp_path / "a.txt").write_text("old\n")
    show(page, server, server.submit([write("a.txt"), write("b.txt")]))
    see(page, ".impact", "1 changed · 1 added")
    see(page, ".impact .hunks", "-old")
    press(page, "Approve and run")
    see(page, ".standing", "Completed")
    page.getByText("Changes to files").click()
    see(page, ".made .hunks", "-old")


def test_a_doubt_shows_its_real_values_its_key_and_the_fields_that_are_needed(server, page):
    lost = {"id": "lost", "tool": "lose", "parameters": {"to": "{{who.result.name}}"}}
    later = {"tool": "note", "parameters": {"ref": "{{lost.result.receipt.id}}"}}
    run = server.submit([{"id": "who", "tool": "echo", "parameters": {"name": "Ada"}}, lost, later])
    server.approve(run)
    show(page, server, run)
    for words in ["Ada", f"idempotency key{run[:8]}", "its result needs receipt.id"]:
        see(page, ".notice", words)


def test_a_failed_or_cancelled_run_is_resumed(signed_in, page, tmp_path):
    flaky = {"command": ["test", "-e", "fixed"], "effect": "write"}
    server = signed_in(tools={**POLICY["tools"], "flaky": flaky})
    run = server.submit([write("a.txt"), {"tool": "flaky"}, {"tool": "hold"}, write("b.txt")])
    assert server.request("POST", f"/api/runs/{run}/resume")[0] == 409
    server.approve(run)
    server.wait_for(run, "failed")
    assert server.request("POST", f"/api/runs/{run}/resume", token=server.agent)[0] == 403
    (tmp_path / "fixed").touch()
    show(page, server, run)
    press(page, "Resume…")
    press(page, "Resume")
    see(page, ".step[data-status=running]", "hold")
    assert server.request("POST", f"/api/runs/{run}/resume")[0] == 409
    server.request("POST", f"/api/runs/{run}/cancel")
    (tmp_path / "go").touch()
    server.wait_for(run, "cancelled")
    see(page, ".trail", "reviewer started the run")

    server.stop()
    server.write_policy({"tools": {**POLICY["tools"], "flaky": flaky}, "max_steps": 9})
    server.start()
    assert server.request("POST", f"/api/runs/{run}/resume")[1]["reason"] == "the policy has changed"
    server.approve(run)
    assert [step["attempts"] for step in server.wait_for(run, "completed")["steps"]] == [1, 2, 1, 1]


def test_j_reaches_every_waiting_plan_and_the_next_after_a_decision(server, page):
    runs = [server.submit([write(f"{number}.txt")], f"Plan {number}.") for number in range(28)]
    see(page, ".inbox", "Plan 27.")
    for number in reversed(range(28)):
        page.press("body", "j")
        see(page, "h1", f"Plan {number}.")
    show(page, server, runs[20][:12])
    eventually(lambda: page.url().endswith(runs[20]))
    press(page, "Approve and run")
    see(page, ".inbox section:has-text('Finished')", "Plan 20.")
    page.press("body", "j")
    see(page, "h1", "Plan 19.")


def test_runs_are_searched_and_filtered(server, page):
    other = server.token("billing", "agent")
    server.approve(server.submit([pay(to="Lovelace", amount=1)], "Refund"))
    server.submit([write("a.txt")], "Tidy 100%", token=other)

    def finds(label, text, title):
        page.getByLabel(label, exact=True).fill(text)
        eventually(lambda: page.locator(".inbox .title").allInnerTexts() == title)
        see(page, ".inbox h2", "Found")
        press(page, "Clear")

    page.getByText("Filters").click()
    finds("Search runs", "lovelace REF", ["Refund"])
    finds("Search runs", "%", ["Tidy 100%"])
    finds("Agent", "billing", ["Tidy 100%"])
    finds("Approver", "reviewer", ["Refund"])
    finds("To", "2001-01-01", [])
    finds("From", "2001-01-01", ["Tidy 100%", "Refund"])
    page.locator("select[name=status]").selectOption("pending")
    eventually(lambda: page.locator(".inbox .title").allInnerTexts() == ["Tidy 100%"])
    assert server.request("GET", "/api/runs?agent=billing", token=server.agent)[1]["runs"][0]["title"] == "Refund"


def test_an_auditor_reads_everything_and_changes_nothing(server, page):
    auditor, run = server.token("audit", "auditor"), server.submit([write("a.txt")])
    page.goto(f"{server.url}/#token={auditor}")
    see(page, "footer", "audit · reads only")
    show(page, server, run)
    see(page, ".bar", "An auditor reads")
    assert page.locator(".bar button").count() == 0
    for path in [f"runs/{run}", f"runs/{run}/diff", "sessions"]:
        assert server.request("GET", f"/api/{path}", token=auditor)[0] == 200
    decisions = [f"/api/runs/{run}/{word}" for word in ["approve", "reject", "cancel", "resolve", "rollback", "resume"]]
    for path in [*decisions, "/api/runs", "/api/sessions/last/rollback", "/mcp", "/proxy"]:
        assert server.request("POST", path, {}, auditor)[0] == 403


def test_a_session_has_a_timeline_its_changes_and_a_rollback(serve, page, tmp_path):
    server = serve({**POLICY, "workspace": ".", "max_transaction_amount": 100})
    page.goto(server.link)
    (tmp_path / "a.txt").write_text("old\n")
    session = plangate.Gate(tmp_path / "plangate.yaml", store=tmp_path / ".plangate/runs.db", cwd=tmp_path).session(
        "night/shift"
    )
    session.call("fs.write", path="a.txt", content="new\n")
    session.call("note", text="hello")
    for amount, error in [(500, plangate.CallRefusedError), (5, plangate.CallHeldError)]:
        with pytest.raises(error):
            session.call("pay", amount=amount)
    page.locator(".entry", hasText="4 calls · 1 held · 1 refused").click()
    see(page, ".notice", "A call of pay waits")
    see(page, ".timeline .step:has-text('Refused')", "excessive_transaction_amount")
    page.getByText("Changes to files").click()
    see(page, ".made .hunks", "-old")
    assert server.request("GET", "/api/sessions/night%2Fshift", token=server.agent)[0] == 403
    press(page, "Roll back…")
    press(page, "Roll back")
    see(page, ".notice", "Undid 1 call, and cancelled 1")
    see(page, ".notice", "note: No undo")
    assert (tmp_path / "a.txt").read_text() == "old\n"


def test_a_large_result_is_sent_only_when_it_is_asked_for(server, page, tmp_path):
    (tmp_path / "big.txt").write_text("x" * 2_000_000)
    run = server.submit([{"id": "big", "tool": "fs.read", "parameters": {"path": "big.txt"}}, *[{"tool": "echo"}] * 70])
    server.approve(run)
    server.wait_for(run, "completed")
    assert len(json.dumps(server.request("GET", f"/api/runs/{run}/review")[1])) < 100_000
    events = ["curl", "-sH", f"Authorization: Bearer {server.agent}", f"{server.url}/api/runs/{run}/events"]
    stream = subprocess.check_output([*events, "--noproxy", "*"], text=True)
    assert len(stream) < 100_000 and stream.count("event: progress") == 1 and '"result_omitted":true' in stream
    show(page, server, run)
    page.getByText("Result").first().click()
    see(page, ".outcome", "Show all 2,000,000 characters")
    page.getByText("Show earlier records").click()
    see(page, ".trail", "support-agent submitted the plan")


def test_a_resume_pauses_at_a_payment_that_a_later_run_of_the_plan_has_made(signed_in, page, tmp_path):
    server = signed_in(tools={**POLICY["tools"], "flaky": {"command": ["test", "-e", "fixed"]}}, budgets=[BUDGET])
    plan = [pay(to="A", amount=900), {"tool": "flaky"}, pay(to="B", amount=50)]
    first = server.submit(plan)
    server.approve(first)
    server.wait_for(first, "failed")
    show(page, server, first)
    see(page, ".payments", "of which 900 is paid")
    (tmp_path / "fixed").touch()
    second = server.request("POST", "/api/runs?again=true", {"title": None, "steps": plan}, server.agent)[1]["run_id"]
    server.approve(second)
    server.wait_for(second, "completed")
    assert server.request("POST", f"/api/runs/{second}/resume")[0] == 409
    late = server.request("POST", "/api/runs", [pay(to="C", amount=120)], server.agent)[1]["run_id"]
    server.request("POST", f"/api/runs/{first}/resume")
    assert "repeated_call" in server.wait_for(first, "needs_review")["steps"][2]["error"]
    server.approve(server.submit([pay(to="D", amount=100)]))
    eventually(lambda: server.request("GET", f"/api/runs/{late}/review")[1]["budgets"][0]["is_short"])
    show(page, server, late)
    see(page, ".payments", "This plan does not fit")


def test_the_page_says_why_a_plan_with_no_warning_waits(signed_in, page):
    server = signed_in(approval={"auto": "clean", "ask": [{"tools": ["fs.write"]}]})
    show(page, server, server.submit([write("a.txt")]))
    see(page, ".verdict", "It waits for you because it fits the policy's approval.ask")
