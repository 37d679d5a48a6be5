"""The verdict on a plan."""

from __future__ import annotations

import json
from functools import lru_cache
from pathlib import Path

import plangate
from plangate._native import plan_lint_check

from .types import Plan, PlanError, PlanWarning, Policy, Status, ValidationResult


def validate_plan(
    plan: Plan,
    policy: Policy | tuple[Policy, str | None],
    rego_policy: str | None = None,
    use_opa: bool = False,
) -> ValidationResult:
    """Checks a plan with the built-in rules, `policy` and the text of a Rego policy, which runs in-process.

    `policy` may also be all that `load_policy` gave. `use_opa` has no effect.
    """
    if isinstance(policy, tuple):
        return validate_plan(plan, policy[0], rego_policy or policy[1])
    found = plan_lint_check(
        plan.model_dump_json(), _compiled(policy.model_dump_json(), rego_policy), None
    )._as_plan_lint()
    return ValidationResult(
        Status(found["status"]),
        found["risk_score"],
        [PlanError(**error) for error in found["errors"]],
        [PlanWarning(**warning) for warning in found["warnings"]],
    )


@lru_cache(maxsize=16)
def _compiled(settings: str, rego: str | None) -> plangate.Policy:
    # To plan-lint, an empty list of allowed tools allows all.
    policy = {
        key: value for key, value in json.loads(settings).items() if value or key not in vars(Policy()) or value == 0
    }
    if rego is None:
        return plangate.Policy(policy)
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        path = Path(folder, "policy.rego")
        path.write_text(rego, encoding="utf-8")
        return plangate.Policy(policy, path)
