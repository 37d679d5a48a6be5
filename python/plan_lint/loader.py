"""Reading plans and policies from files. What cannot be read raises a `ValueError`."""

from __future__ import annotations

from pathlib import Path

from plangate._native import read_data

from .types import Plan, Policy


def load_plan(plan_path: str | Path) -> Plan:
    """Reads a plan that has a `goal`, and `steps` with `id`, `tool` and `args`."""
    return Plan.model_validate(read_data(plan_path))


def load_policy(policy_path: str | Path | None = None) -> tuple[Policy, str | None]:
    """Gives a YAML file's policy and None or, for a `.rego` file, the default policy and its text."""
    if policy_path is None:
        return Policy(), None
    if Path(policy_path).suffix == ".rego":
        return Policy(), load_rego_policy(policy_path)
    return Policy.model_validate(read_data(policy_path) or {}), None


def load_yaml_policy(policy_path: str | Path) -> Policy:
    """The policy alone."""
    return load_policy(policy_path)[0]


def load_rego_policy(policy_path: str | Path) -> str:
    """The text of a Rego file."""
    try:
        return Path(policy_path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ValueError(f"cannot read {policy_path}: {error.strerror}") from error
