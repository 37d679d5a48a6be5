"""The total that a stopped run shows is what it has paid once a resume has finished it."""

import pytest

TOOLS = {
    "echo": {"command": ["cat"], "effect": "read"},
    "exact": {"command": ["echo", '{"sum": 100.00}'], "effect": "read"},
    "keys": {"command": ["echo", '{"tr0mb0ne4821": true}'], "effect": "read"},
    "flaky": {"command": ["test", "-e", "fixed"], "effect": "read"},
    "pay": {"command": ["cat"], "moves_money": True},
}
FLAKY = {"id": "flaky", "tool": "flaky", "max_retries": 0}
TOLERATED = {**FLAKY, "id": "tolerated", "on_fail": "continue"}


def pay(amount=10, when=None, **more):
    return {"tool": "pay", "parameters": {"amount": amount, **more}, **({"when": when} if when else {})}


def echo(id, **parameters):
    return {"id": id, "tool": "echo", "parameters": parameters}


@pytest.fixture
def totals(serve, tmp_path, monkeypatch):
    """Runs steps until `flaky` stops them, and resumes. Returns the totals shown at the stop and at the end."""

    def run(*steps):
        monkeypatch.setenv("KEY", "tr0mb0ne4821")
        server = serve({"tools": TOOLS, "secrets": ["KEY"]})
        run = server.submit(steps)

        def totals_when(status):
            server.wait_for(run, status)
            return server.request("GET", f"/api/runs/{run}/review")[1]["payments"]["totals"]

        server.approve(run)
        stopped = totals_when("failed")
        (tmp_path / "fixed").touch()
        server.request("POST", f"/api/runs/{run}/resume")
        return stopped, totals_when("completed")

    return run


@pytest.mark.parametrize("currency", ["{{item.currency}}", "{{ item.currency }}", "{{ item.currency | upper }}"])
def test_a_payment_joins_the_total_once_its_currency_is_known(totals, currency):
    loop = {"for_each": "rows.result.all", "max_items": 1, "steps": [pay(currency=currency)]}
    assert totals(FLAKY, echo("rows", all=[{"currency": "EUR"}]), loop) == ([], ["10 EUR"])


@pytest.mark.parametrize("when", ["item.fee < 100", "{{ item.fee < fees.result.most }}", "{{item.is_small}}"])
@pytest.mark.parametrize("place", ["loop", "payment", "its input"])
def test_items_that_a_condition_will_exclude_are_left_out(totals, when, place):
    fees = echo("fees", most=100, all=[{"fee": fee, "is_small": fee < 100} for fee in [20, 900, 22]])
    payee = {**echo("payee", name="A"), "when": when}
    body = {
        "loop": {"steps": [FLAKY, pay("{{item.fee}}")], "when": when},
        "payment": {"steps": [FLAKY, pay("{{item.fee}}", when)]},
        "its input": {"steps": [FLAKY, payee, pay("{{item.fee}}", to="{{payee.result.name}}")]},
    }
    assert totals(fees, {"for_each": "fees.result.all", **body[place]}) == (["42"], ["42"])


def test_a_payment_whose_undo_needs_an_excluded_step_is_left_out(totals):
    held = {**echo("held", ticket=1), "when": "plan.result.holds"}
    undone = {**pay(), "undo": {"tool": "echo", "parameters": {"ticket": "{{held.result.ticket}}"}}}
    assert totals(echo("plan", holds=False), FLAKY, held, undone, pay(5)) == (["5"], ["5"])


def test_a_payment_that_only_a_failure_holds_back_is_counted(totals):
    assert totals(TOLERATED, pay(when="tolerated.status == 'completed'")) == (["10"], ["10"])


def test_so_is_one_that_reads_a_loop_which_a_failure_held_back(totals):
    loop = {**echo("each", n="{{item}}"), "for_each": [1, 2], "when": "item > 0 and tolerated.status == 'completed'"}
    assert totals(TOLERATED, loop, FLAKY, pay(when="each.result | length > 0")) == (["10"], ["10"])


def test_a_payment_for_a_failure_that_did_not_happen_is_left_out(totals):
    assert totals(echo("fine"), pay(when="fine.status == 'failed'"), FLAKY, pay(5)) == (["5"], ["5"])


def test_a_condition_reads_a_number_as_the_tool_wrote_it(totals):
    when = "exact.result.sum | string == '100.00'"
    assert totals({"id": "exact", "tool": "exact"}, FLAKY, pay(when=when)) == (["10"], ["10"])


def test_a_condition_on_a_result_with_a_secret_leaves_nothing_out(totals):
    when = "keys.result.tr0mb0ne4821 is defined"
    assert totals({"id": "keys", "tool": "keys"}, FLAKY, pay(when=when)) == (["10"], ["10"])
