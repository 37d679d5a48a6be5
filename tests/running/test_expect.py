"""A step's own `expect` adds to the one that the policy gives its tool."""

import pytest

from .shop import statuses, step


def needs(key):
    """Both schemas use one name for a definition, and each must get its own."""
    return {"$ref": "#/$defs/result", "$defs": {"result": {"required": [key]}}}


@pytest.mark.parametrize(
    ("own", "result", "is_met"),
    [
        (True, {"b": 1}, False),
        ({"type": "object"}, {"b": 1}, False),
        (needs("b"), {"b": 1}, False),
        (needs("b"), {"a": 1}, False),
        (needs("b"), {"a": 1, "b": 1}, True),
    ],
)
def test_both_must_be_met(shop, own, result, is_met):
    shop.policy({"echo": {"command": ["cat"], "expect": needs("a")}})
    shop.plan(step("s", "echo", result, expect=own))
    shop.run(exit=0 if is_met else 3)
    if not is_met:
        assert "breaks `expect`" in shop.text("resolve", "last", "s", "--done", "--result", '{"b": 1}', exit=2)
        shop.text("resolve", "last", "s", "--done", "--result", '{"a": 1, "b": 1}')


@pytest.mark.parametrize(("allowed", "status"), [([0], "failed"), ([0, 1], "completed")])
def test_a_plan_cannot_allow_an_exit_code_that_the_policy_does_not(shop, allowed, status):
    shop.policy({"shell.run": {"expect": {"properties": {"exit_code": {"enum": allowed}}}}})
    shop.plan(step("s", "shell.run", {"command": "false"}, expect={"properties": {"exit_code": {"const": 1}}}))
    assert statuses(shop.run(exit=int(status == "failed"))) == [status]
