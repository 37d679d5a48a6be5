"""Plan-Lint's programmatic API, on plangate's rules."""

from __future__ import annotations

from plangate import Finding, Policy, Report
from plangate._native import plan_lint_check

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plangate._types import Context, Policies, StrPath

__all__ = ["Finding", "Policy", "Report", "load_policies_from_directory", "validate_plan"]


def validate_plan(plan: object, policies: Policies | None = None, context: Context | None = None) -> Report:
    """Checks a plan with the built-in rules and `policies`, or with `plangate.yaml` if there are none.

    The result has `is_valid`, `violations`, `warnings`, `risk_score` and `to_dict()`.
    Rego's `input.context` is `context` laid over the plan's own.
    A plan that cannot be read raises a `ValueError`.
    """
    return plan_lint_check(plan, policies, context)


def load_policies_from_directory(path: StrPath) -> Policy:
    """Compiles the Rego and YAML files in a folder and below it. Threads may share the result."""
    return Policy(path)
