"""A decision lands on what the page shows, and the page says only what is true."""

import subprocess

import pytest
from harness import eventually, press, see
from test_page import server, show, write

__all__ = ["server"]

HOLD = {"tool": "hold"}


@pytest.fixture
def tabs(browser):
    """Opens tabs of one browser, which share its cookies and its connections."""
    context = browser.newContext()
    yield context.newPage
    context.close()


def test_a_question_names_its_run_and_goes_with_it(server, page):
    first, second = server.submit([write("a.txt")], "First"), server.submit([write("b.txt")], "Second")
    show(page, server, first)
    show(page, server, second)
    see(page, "h1", "Second")
    press(page, "Reject…")
    see(page, "dialog", f"Second · {second[:12]} · Needs approval")
    page.goBack()
    page.locator("dialog").waitFor(state="detached")

    see(page, "h1", "First")
    press(page, "Reject…")
    server.approve(first)
    page.locator("dialog").waitFor(state="detached")
    assert server.run(second)["status"] == "pending"


def test_any_number_of_tabs_work(server, tabs, tmp_path):
    tabs().goto(server.link)
    for number in range(8):
        tab, run = tabs(), server.submit([write(f"{number}.txt"), HOLD, write("last.txt")])
        tab.goto(server.link)
        see(tab, "footer", "Sign out")
        show(tab, server, run)
    press(tab, "Approve and run")
    see(tab, ".step[data-status=running]", "hold")
    press(tab, "Cancel run")
    press(tab, "Stop the run")
    see(tab, ".standing", "Cancelling")
    (tmp_path / "go").touch()
    see(tab, ".standing", "Cancelled")
    assert not (tmp_path / "last.txt").exists()


@pytest.mark.parametrize("arrives", [True, False])
def test_a_lost_answer_is_not_taken_for_a_refusal(server, page, arrives):
    show(page, server, server.submit([write("a.txt")]))
    lose = f"async (path, how) => {{ if ({int(arrives)}) await real(path, how); throw new TypeError(); }}"
    page.evaluate(f"{{ const real = fetch; fetch = (path, how) => (how.body ? {lose} : real)(path, how); }}; 0")
    press(page, "Approve and run")
    if arrives:
        see(page, ".standing", "Completed")
        assert page.locator("dialog").count() == 0
    else:
        see(page, "dialog", "It is not known whether this was approved")


def test_a_tab_acts_as_whom_it_shows(server, tabs):
    first, second, run = tabs(), tabs(), server.submit([write("a.txt")])
    first.goto(f"{server.url}/#token={server.reviewer}")
    see(first, "footer", "reviewer")
    show(first, server, run)
    second.goto(f"{server.url}/#token={server.token('bea', 'approver')}")
    see(first, "nav footer", "bea")
    press(first, "Approve and run")
    see(first, ".trail", "bea approved")


def test_a_rollback_shows_as_one_and_a_failed_undo_at_once(server, page, tmp_path):
    run = server.submit([{"id": "a", "tool": "note", "undo": {"tool": "fail"}}, {"tool": "note", "undo": HOLD}])
    server.approve(run)
    show(page, server, run)
    press(page, "Roll back…")
    press(page, "Roll back")
    see(page, ".standing", "Rolling back")
    (tmp_path / "go").touch()
    see(page, ".notice", "Its undo failed: a")


def test_a_run_whose_process_died_is_not_shown_as_running(server, page, tmp_path):
    (tmp_path / "plan.json").write_text('[{"tool": "hold"}]')
    driver = subprocess.Popen(["plangate", "run", "plan.json", "--yes"], cwd=tmp_path, stdout=subprocess.DEVNULL)
    see(page, ".entry", "Running")
    page.locator(".entry").click()
    see(page, ".step[data-status=running]", "hold")
    driver.kill()
    driver.wait()
    (tmp_path / "go").touch()
    see(page, ".standing", "Interrupted")


def test_a_pruned_run_keeps_its_date_and_offers_no_rollback(server, page):
    run = server.submit([write("a.txt")])
    server.approve(run)
    server.wait_for(run, "completed")
    listed = server.request("GET", "/api/runs", token=server.reviewer)
    show(page, server, run)
    see(page, ".bar", "Roll back")
    server.cli("prune", "--before", "2999-01-01")
    eventually(lambda: "Roll back" not in page.locator(".bar").innerText())
    assert server.request("GET", "/api/runs", token=server.reviewer) == listed
