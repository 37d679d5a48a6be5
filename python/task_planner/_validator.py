"""The check, in Task Planner's terms."""

from __future__ import annotations

import os
import re
from collections import Counter
from typing import Any, Iterable

from plangate import InputError, Policy, _native
from plangate._types import Context, Policies, StrPath

from ._model import DEFAULT_RETRIES, Step, TaskPlan

INTEGRITY_FAILED = "Plan integrity check failed: the plan has no checksum, or was edited after that was taken"


class Checked:
    """Steps in the order in which they run, as they were when they were checked."""

    def __init__(self, planner: _native.Planner, title: str, steps: Iterable[Step], is_alone: bool = False) -> None:
        self.planner = planner
        self.steps = sorted(steps, key=lambda step: step.order)
        self.is_valid = False
        try:
            self.draft = planner.draft(title, [_in_plangate_form(step, is_alone) for step in self.steps])
            self.is_valid, remarks = self.draft.check()
        except InputError as error:
            place = re.match(r"/steps/(\d+)\S* ", str(error))
            remarks = [(int(place[1]), str(error)[place.end() :]) if place else (None, str(error))]
        self.findings = [
            text if index is None else f"Step {self.steps[index].order}: {text}" for index, text in remarks
        ]
        orders = Counter(step.order for step in self.steps)
        self.findings += [
            f"Step {order}: {count} steps have this order, and run as they are listed"
            for order, count in orders.items()
            if count > 1
        ]


class SafetyValidator:
    """Checks steps and plans with plangate's rules.

    Changes to the lists `dangerous_operations` and `sensitive_paths` count from the next call.
    """

    def __init__(
        self, *, policies: Policies | None = None, context: Context | None = None, store: StrPath | None = None
    ) -> None:
        sources = policies if isinstance(policies, (list, tuple)) else [] if policies is None else [policies]
        self._policy = policies if isinstance(policies, Policy) else Policy(*sources)
        self._context = context
        self._store = None if store is None else os.path.abspath(store)
        self._planner = _native.Planner(self._policy, context, self._store, None)
        self.dangerous_operations, self.sensitive_paths = self._planner.lists()
        self._settings = self._current_settings()
        self._latest: tuple[object, Checked] | None = None

    def validate_step(self, step: Step) -> tuple[bool, list[str]]:
        """Whether the step, taken alone, is free of violations, and all that was found."""
        checked = self._check_step(step)
        return checked.is_valid, checked.findings

    def validate_plan(self, plan: TaskPlan) -> tuple[bool, list[str]]:
        """Whether the plan is unedited and free of violations, and all that was found."""
        checked, findings = self._admit(plan)
        return checked is not None, findings

    def _admit(self, plan: TaskPlan) -> tuple[Checked | None, list[str]]:
        """The plan as it may run, if it may, and all that was found."""
        planner = self._current_planner()
        if not plan.verify_integrity():
            return None, [INTEGRITY_FAILED, *Checked(planner, plan.title, plan.steps).findings]
        subject, latest = (planner, plan.checksum, list(map(id, plan.steps))), self._latest
        if latest is None or latest[0] != subject:
            latest = self._latest = (subject, Checked(planner, plan.title, plan.steps))
        checked = latest[1]
        is_valid, findings = checked.is_valid, list(checked.findings)
        # A subclass may add rules of its own to `validate_step`.
        if getattr(self.validate_step, "__func__", None) is not SafetyValidator.validate_step:
            verdicts = [self.validate_step(step) for step in checked.steps]
            is_valid = is_valid and all(is_safe for is_safe, _ in verdicts)
            findings = list(dict.fromkeys([*findings, *(text for _, texts in verdicts for text in texts)]))
        return checked if is_valid else None, findings

    def _check_step(self, step: Step) -> Checked:
        return Checked(self._current_planner(), step.description, [step], is_alone=True)

    def _current_planner(self) -> _native.Planner:
        settings = self._current_settings()
        if settings != self._settings:
            self._planner = _native.Planner(self._policy, self._context, self._store, settings[0])
            self._settings = settings
        return self._planner

    def _current_settings(self) -> tuple[tuple[list[str], list[str]], str, object]:
        context = _native.json_form(self._context)
        return (list(self.dangerous_operations), list(self.sensitive_paths)), os.getcwd(), context


def _in_plangate_form(step: Step, is_alone: bool) -> dict[str, Any]:
    """The step without the fields that say nothing by their default values."""
    form = {"id": step.step_id, "tool": step.action, "parameters": step.parameters, "description": step.description}
    optional: dict[str, Any] = {}
    if step.expected_output:
        optional["expected_output"] = step.expected_output
    if not step.safety_check:
        optional["safety_check"] = False
    if not step.rollback_possible:
        optional["rollback_possible"] = False
    if step.max_retries != DEFAULT_RETRIES:
        optional["max_retries"] = step.max_retries
    if step.depends_on is not None and not is_alone:
        optional["depends_on"] = step.depends_on
    if step.undo is not None:
        optional["undo"] = step.undo
    return {**form, **optional}
