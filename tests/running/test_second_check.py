"""A value that comes out of a step meets the same limits as a literal."""

import json

import pytest

from .shop import statuses, step


def found(shop, value):
    """A step whose result is `value`, which the plan does not show."""
    (shop / "found.json").write_text(json.dumps(value))
    return step("found", "find")


def policy(shop, **keys):
    shop.policy(tools={"find": {"command": ["cat", "found.json"], "effect": "read"}}, **keys)


def assert_stopped(run, rule):
    last = run["steps"][-1]
    assert (last["status"], last["attempts"]) == ("failed", 0)
    assert rule in last["error"]


@pytest.mark.parametrize(("amount", "is_paid"), [(500, True), (500.01, False), ("9,999", False)])
def test_an_amount(shop, amount, is_paid):
    policy(shop, max_transaction_amount=500)
    shop.plan(found(shop, {"total": amount}), step("pay", "charge", {"amount": "{{found.result.total}}"}))
    run = shop.run(exit=0 if is_paid else 1)
    if not is_paid:
        assert_stopped(run, "excessive_transaction_amount")
        assert_stopped(shop.json("resume", "last", exit=1), "excessive_transaction_amount")
        shop.text("resolve", "last", "pay", "--accept", exit=2)
    assert shop.ledger() == ([{"amount": amount}] if is_paid else [])


@pytest.mark.parametrize(("name", "is_written"), [("note", True), ("../note", False)])
def test_a_path(shop, name, is_written):
    policy(shop, allow_paths=["out"])
    (shop / "out").mkdir()
    shop.plan(found(shop, {"name": name}), step("save", "book", {"n": 1, "path": "out/{{found.result.name}}"}))
    run = shop.run(exit=0 if is_written else 1)
    if not is_written:
        assert_stopped(run, "path_outside_allowed")
    assert shop.booked() == ([1] if is_written else [])


@pytest.mark.parametrize(("host", "is_fetched"), [("127.0.0.1", True), ("localhost", False)])
def test_a_url(shop, site, host, is_fetched):
    policy(shop, allow_hosts=["127.0.0.1"])
    site.answers["/next"] = (200, {})
    link = found(shop, {"link": f"http://{host}:{site.server_port}/next"})
    shop.plan(link, step("fetch", "http.request", {"url": "{{found.result.link}}"}))
    run = shop.run(exit=0 if is_fetched else 1)
    if not is_fetched:
        assert_stopped(run, "host_not_allowed")
    assert len(site.requests) == is_fetched


def test_two_parallel_payments_that_pass_the_limit_only_together(shop):
    policy(shop, max_transaction_amount=500)
    payment = {"to_account": "A-17", "amount": "{{found.result.total}}"}
    payments = [step(name, "charge", payment, depends_on=["found"]) for name in "ab"]
    shop.plan(found(shop, {"total": 300}), *payments)
    assert_stopped(shop.run(exit=1), "excessive_transaction_amount")
    assert_stopped(shop.json("resume", "last", exit=1), "excessive_transaction_amount")
    assert shop.ledger() == [{"to_account": "A-17", "amount": 300}]


def test_a_warning_that_nobody_saw_pauses_the_step(shop, site):
    policy(shop)
    site.answers["/next"] = (200, {})
    shop.plan(
        found(shop, {"link": f"{site.url}/next"}), step("fetch", "http.request", {"url": "{{found.result.link}}"})
    )
    assert statuses(shop.run(exit=3)) == ["completed", "needs_review"]
    assert "internal_url" in shop.text("resume", "last", exit=3)
    assert site.requests == []
    shop.text("resolve", "last", "fetch", "--accept")
    shop.text("resume", "last")
    assert len(site.requests) == 1


def test_a_refusal_names_the_real_value_and_only_the_real_cause(shop):
    policy(shop, max_transaction_amount=500)
    shop.plan(found(shop, {"total": 912}), step("pay", "charge", {"amount": "{{found.result.total}}"}))
    assert "912" in shop.run(exit=1)["steps"][1]["error"]
    assert "amount 912" in shop.text("log", "last")
    found(shop, {"sum": 912})
    error = shop.run(exit=1)["steps"][1]["error"]
    assert "invalid_reference" in error and "excessive" not in error


def test_a_missing_field_fails_the_step_and_a_result_is_never_a_template(shop):
    policy(shop, secrets=["SHOP_KEY"])
    shop.environment["SHOP_KEY"] = "not for this step"
    shop.plan(
        found(shop, {"text": "{{secrets.SHOP_KEY}}"}),
        step("copy", "book", {"n": "{{found.result.text}}"}),
        step("slip", "book", {"n": "order {{found.result.number}}"}),
    )
    assert "number" in shop.run(exit=1)["steps"][2]["error"]
    assert shop.booked() == ["{{secrets.SHOP_KEY}}"]


@pytest.mark.parametrize("keys", [{}, {"allow_hosts": ["127.0.0.1"]}])
def test_a_login_whose_token_the_next_calls_use_is_never_paused(shop, site, keys):
    password, token = "correct horse battery", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJjbGVyayJ9.c2FtcGxlLXNpZ25hdHVyZQ"
    shop.policy(secrets=["SHOP_PASSWORD"], **keys)
    shop.environment["SHOP_PASSWORD"] = password
    site.answers = {
        "/login": (200, {"access_token": token}),
        "/orders": (200, [{"id": 118}]),
        "/orders/118/notes": (201, {}),
    }
    login = {"user": "clerk", "password": "{{secrets.SHOP_PASSWORD}}"}
    bearer = {"headers": {"Authorization": "Bearer {{login.result.json.access_token}}"}}
    notes = site.url + "/orders/{{orders.result.json[0].id}}/notes"
    shop.plan(
        step("login", "http.request", {"method": "POST", "url": f"{site.url}/login", "json": login}),
        step("orders", "http.request", {"url": f"{site.url}/orders", **bearer}),
        step("note", "http.request", {"method": "POST", "url": notes, "json": {"text": "seen"}, **bearer}),
    )
    printed = json.dumps([shop.run(), shop.json("log", "last")]) + shop.text("log", "last")
    assert json.loads(site.requests[0]["body"])["password"] == password
    assert [request["headers"]["Authorization"] for request in site.requests[1:]] == [f"Bearer {token}"] * 2
    assert password not in printed and token not in printed
    assert password.encode() not in shop.store_bytes()
