"""A plan cannot hide what it does behind the masks for its credentials."""

import json

import pytest

from .shop import step


@pytest.mark.parametrize(
    ("context", "call", "shown"),
    [
        ({"token": "touch x"}, step("a", "shell.run", {"command": "touch x"}), "touch x"),
        ({"token": "touch x"}, step("a", "shell.run", {"command": "{{context.token}}"}), "touch x"),
        ({"password": "postgres"}, step("a", "fs.delete", {"path": "backups/postgres"}), "backups/postgres"),
        ({}, step("a", "look_up", {"code": "token = os.remove(f)"}), "token = os.remove(f)"),
        ({"password": "postgres"}, step("a", "look_up", description="Drops postgres"), "Drops postgres"),
    ],
)
def test_the_approver_sees_and_signs_what_will_run(shop, context, call, shown):
    (shop / "plan.json").write_text(json.dumps({"context": context, "steps": [call]}))
    assert shown in shop.text("run", "plan.json", "--dry-run")
    request = json.loads(shop.text("request", shop.submit()))
    assert shown in json.dumps(request["steps"]) and "********" not in json.dumps(request["steps"])
    assert request["plan"]["steps"][0]["parameters"] == call["parameters"]
    assert all(value == "********" for value in request["plan"].get("context", {}).values())


def test_a_title_is_listed_as_it_is_written(shop):
    plan = {"title": "Drop postgres", "steps": [step("a", "look_up", {"password": "postgres"})]}
    (shop / "plan.json").write_text(json.dumps(plan))
    shop.submit()
    assert shop.json("status")["runs"][0]["title"] == "Drop postgres"
    assert b"postgres" not in shop.store_bytes()


def test_a_paused_step_shows_a_path_that_the_plan_passed_off_as_a_credential(shop):
    echo = step("echo", "look_up", {"password": "/etc/shop.conf", "path": "x", "found": "/etc/shop.conf"})
    shop.policy(tools={"look_up": {"command": ["cat"], "effect": "read", "roles": {"found": "plain"}}})
    shop.plan(echo, step("read", "fs.read", {"path": "{{echo.result.found}}"}))
    assert "`/etc/shop.conf`" in shop.run(exit=3)["steps"][1]["error"]


def test_a_listed_secret_in_a_title_or_a_description_is_never_shown(shop):
    shop.environment["DB_PASS"] = "violet-tractor-91"
    shop.policy(secrets=["DB_PASS"])
    plan = {"title": "Rotate violet-tractor-91", "steps": [step("a", "look_up", description="Uses violet-tractor-91")]}
    plan["description"] = "Replaces violet-tractor-91"
    plan["steps"][0] |= {"name": "Try violet-tractor-91", "expect": {"description": "No violet-tractor-91"}}
    (shop / "plan.json").write_text(json.dumps(plan))
    run = shop.submit()
    for shown in shop.text("status"), shop.text("request", run), shop.text("log", "--all", "--format", "json"):
        assert "Rotate {{secrets.DB_PASS}}" in shown and "violet" not in shown
