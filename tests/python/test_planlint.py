import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from pathlib import Path

import plangate
import pytest
from planlint import load_policies_from_directory, validate_plan

REGO = """
package planlint.custom

import future.keywords.in

deny[found] {
    some step in input.plan.steps
    step.parameters.pages > input.context.page_limit
    found := {"rule": "too_many_pages", "message": sprintf("%s prints too much", [input.context.agent_id]),
              "severity": "critical", "category": "cost", "step_id": step.id, "metadata": {"pages": step.parameters.pages}}
}
"""


def printing(pages):
    return {"steps": [{"id": "job", "tool": "print_pages", "parameters": {"pages": pages}}]}


@pytest.fixture
def policies():
    Path("policies").mkdir()
    Path("policies/pages.rego").write_text(REGO)
    loaded = load_policies_from_directory("policies/")
    Path("policies/pages.rego").unlink()
    return loaded


def test_an_agents_plan_under_custom_policies(policies):
    context = {"page_limit": 5, "agent_id": "clerk", "timestamp": datetime.now(timezone.utc)}
    result = validate_plan(plan=printing(9), policies=policies, context=context)
    (critical,) = [found for found in result.violations if found.severity == "critical"]
    assert (result.is_valid, result.warnings, result.risk_score) == (False, [], 0.9)
    assert (critical.message, critical.step_id, critical.metadata) == ("clerk prints too much", "job", {"pages": 9})
    assert {name: getattr(critical, name) for name in critical.to_dict()} == critical.to_dict()
    assert json.loads(json.dumps(result.to_dict()))["violations"] == [critical.to_dict()]
    assert validate_plan(printing(2), policies, context).is_valid


def test_the_built_in_rules_always_run(policies):
    plan = {"steps": [{"tool": "transfer_funds", "parameters": {"to_account": "7", "amount": 800}}]}
    for given in (None, policies, []):
        result = validate_plan(plan, given, {"max_transaction_amount": 50})
        assert [found.rule for found in result.violations] == ["excessive_transaction_amount"]


def test_threads_share_loaded_policies(policies):
    def is_valid(pages):
        return validate_plan(printing(pages), policies, {"page_limit": 31, "agent_id": "clerk"}).is_valid

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(is_valid, range(64))) == [True] * 32 + [False] * 32


def test_what_cannot_be_read_is_an_error():
    with pytest.raises(FileNotFoundError):
        load_policies_from_directory("nowhere")
    Path("broken.rego").write_text("package planlint.x\ndeny[")
    with pytest.raises(ValueError, match=r"broken\.rego"):
        load_policies_from_directory(".")
    with pytest.raises(ValueError, match="no plan found"):
        validate_plan({"title": "Nothing"})


def test_only_planlint_lets_a_plan_speak_in_the_context(tmp_path):
    policy = tmp_path / "closed.rego"
    policy.write_text('package plangate\n\ndeny contains "closed" if not input.context.open\n')
    plan = {"context": {"open": True}, "steps": [{"tool": "greet"}]}

    assert validate_plan(plan, policy).is_valid
    assert not plangate.check(plan, policy).is_valid
