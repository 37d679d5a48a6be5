"""A plan's way from creation to its summary."""

from __future__ import annotations

from collections import Counter
from typing import Any

from plangate import InvalidPlanError, NotApprovedError, RunError, _native
from plangate._types import Context, Policies, StrPath

from . import _reading
from ._executor import ExecutorFunc, TaskExecutor, logger, require_plain_function, simulated, submit
from ._model import Step, StepStatus, TaskPlan, TaskStatus, now
from ._validator import Checked, SafetyValidator

_APPROVAL = "approved_checksum"
_NOT_APPROVED = "Plan must be approved before execution"
_STATUS_AFTER = {
    "completed": TaskStatus.COMPLETED,
    "cancelled": TaskStatus.CANCELLED,
    "needs_review": TaskStatus.NEEDS_REVIEW,
    "rolled_back": TaskStatus.PENDING,
    "partly_rolled_back": TaskStatus.FAILED,
}


class TaskPlanner:
    """Creates, validates, approves and executes plans.

    Args:
        auto_approve: Whether `execute_plan` approves a valid plan itself.
        policies: YAML files, Rego files, folders, dicts or a `plangate.Policy`, on top of the built-in rules.
        context: Values for `{{context.key}}` and for the policies.
        store: The SQLite file that makes runs durable. Without it, only `save_plan` writes to the disk.
    """

    def __init__(
        self,
        auto_approve: bool = False,
        *,
        policies: Policies | None = None,
        context: Context | None = None,
        store: StrPath | None = None,
    ) -> None:
        self.auto_approve = auto_approve
        self.safety_validator = SafetyValidator(policies=policies, context=context, store=store)
        self.executor = TaskExecutor(self.safety_validator)

    def create_plan(self, title: str, description: str, steps: list[dict[str, Any]]) -> TaskPlan:
        """A plan with a checksum. Each step needs `description` and `action`.

        A step may have `parameters`, `expected_output`, `safety_check`, `rollback_possible`, `max_retries`,
        `order`, `id`, `depends_on` and `undo`. A missing key is a `KeyError`, and a wrong type a `ValueError`.
        """
        return _reading.new_plan(title, description, steps)

    def validate_plan(self, plan: TaskPlan) -> tuple[bool, list[str]]:
        """Whether the plan is unedited and free of violations, and all that was found, warnings included."""
        return self.safety_validator.validate_plan(plan)

    def approve_plan(self, plan: TaskPlan, approved_by: str = "user") -> bool:
        """Approves a valid plan for one run, as it is now. Gives False for an invalid one."""
        is_valid, findings = self.validate_plan(plan)
        if not is_valid:
            logger.error("Cannot approve an invalid plan: %s", "; ".join(findings))
            return False
        plan.status, plan.approved_by, plan.approved_at = TaskStatus.APPROVED, approved_by, now()
        plan.metadata[_APPROVAL] = plan.checksum
        return True

    def execute_plan(
        self, plan: TaskPlan, executor_func: ExecutorFunc, dry_run: bool = False, stop_on_error: bool = True
    ) -> tuple[bool, list[dict[str, Any]]]:
        """Runs an approved plan on this thread, and gives whether every step completed, and their results.

        A plan that is invalid, edited or not approved is logged as an error and gives `(False, [])`.
        A dry run needs no approval, and never calls `executor_func(action, parameters)`.
        """
        if not dry_run:
            require_plain_function(executor_func)
        checked, findings = self.safety_validator._admit(plan)
        if checked is None:
            logger.error("Cannot execute an invalid plan: %s", "; ".join(findings))
            return False, []
        # What waits for a person gets no approval from a program.
        if self.auto_approve and not _is_approved(plan) and plan.status is not TaskStatus.NEEDS_REVIEW:
            self.approve_plan(plan, "auto")
        if dry_run:
            return True, _dry_run(plan, checked)
        try:
            return self._run(plan, checked, executor_func, keep_going=not stop_on_error)
        except NotApprovedError:
            logger.error(_NOT_APPROVED)
        except (InvalidPlanError, RunError) as error:
            logger.error("Cannot execute the plan: %s", error)
        return False, []

    def save_plan(self, plan: TaskPlan, filepath: StrPath) -> None:
        """Writes the plan as JSON. The file is replaced whole or not at all."""
        _reading.save(plan, filepath)

    def load_plan(self, filepath: StrPath) -> TaskPlan:
        """Reads a saved plan. `verify_integrity` tells whether it was edited."""
        return _reading.load(filepath)

    def get_execution_summary(self, plan: TaskPlan) -> dict[str, Any]:
        """The plan's status and how far its steps have got."""
        counts, total = Counter(step.status for step in plan.steps), len(plan.steps)
        return {
            "task_id": plan.task_id,
            "title": plan.title,
            "status": plan.status.value,
            "total_steps": total,
            "completed": counts[StepStatus.COMPLETED],
            "failed": counts[StepStatus.FAILED],
            "pending": counts[StepStatus.PENDING],
            "progress_percentage": counts[StepStatus.COMPLETED] / total * 100 if total else 0.0,
            "created_at": plan.created_at,
            "completed_at": plan.completed_at,
        }

    def _run(
        self, plan: TaskPlan, checked: Checked, func: ExecutorFunc, keep_going: bool
    ) -> tuple[bool, list[dict[str, Any]]]:
        # What paused a step the last time was there for the approver to see.
        seen = {step.step_id: step.error for step in plan.steps if step.error and _is_approved(plan)}
        run, before = _run_for(plan, checked), (plan.status, dict(plan.metadata))
        plan.metadata.pop(_APPROVAL, None)
        plan.status, plan.completed_at, plan._loaded_as_approved = TaskStatus.RUNNING, None, ""
        try:
            success = self.executor._drive(plan, checked, run, func, keep_going)
            while not success and _accept(run, seen, _approver(plan)):
                success = self.executor._drive(plan, checked, run, func, keep_going)
        finally:
            status = run.status()
            if status in ("pending", "approved", "running"):
                plan.status, plan.metadata = before
            else:
                plan.status = _STATUS_AFTER.get(status, TaskStatus.FAILED)
        if success:
            plan.completed_at = now()
        elif plan.status is TaskStatus.NEEDS_REVIEW:
            logger.error("A step of run %s needs review", run.id)
        return success, [_result(step) for step in checked.steps if step.status is not StepStatus.PENDING]


def _is_approved(plan: TaskPlan) -> bool:
    # A dry run leaves an approved plan reading COMPLETED.
    is_open = plan.status in (TaskStatus.APPROVED, TaskStatus.COMPLETED)
    return is_open and plan.metadata.get(_APPROVAL, plan._loaded_as_approved) == plan.checksum


def _approver(plan: TaskPlan) -> tuple[str, None, None]:
    return str(plan.approved_by or "user"), None, None


def _run_for(plan: TaskPlan, checked: Checked) -> _native.Run:
    """The stored run that was cut off, or else a new one that starts from the plan's completed steps."""
    has_run = any(step.status is not StepStatus.PENDING for step in plan.steps)
    run = checked.draft.unfinished_run()
    has_failed = run is not None and run.status() == "failed"
    if run is not None and not has_failed and run.is_approved():
        return run
    if not _is_approved(plan):
        raise NotApprovedError
    # A plan that shows no progress has not seen the failure of its stored run, and must go on from that.
    if run is None or (has_failed and has_run):
        completed = [step for step in checked.steps if step.status is StepStatus.COMPLETED]
        if plan.completed_at is not None and len(completed) == len(plan.steps):
            completed = []
        run, seeded = submit(checked, completed, again=has_run), set(map(id, completed))
        for step in plan.steps if has_run else ():
            if id(step) not in seeded:
                step._reset()
    if not run.is_approved():
        run.approve(_approver(plan), None)
    return run


def _accept(run: _native.Run, seen: dict[str, str], by: tuple[str, None, None]) -> bool:
    """Accepts the warnings that the approver has seen, and says whether there were any."""
    if not seen or run.status() != "needs_review":
        return False
    review = run.review()
    errors = {step["id"]: step["error"] for step in review["steps"]}
    paused = [doubt["step_id"] for doubt in review["doubts"] if not doubt["left"]]
    accepted = [step_id for step_id in paused if seen.pop(step_id, None) == errors[step_id]]
    for step_id in accepted:
        run.resolve(by, step_id, "accept", None)
    return bool(accepted)


def _dry_run(plan: TaskPlan, checked: Checked) -> list[dict[str, Any]]:
    results = zip(checked.steps, simulated(checked))
    if _is_approved(plan):
        plan.status, plan.metadata[_APPROVAL] = TaskStatus.COMPLETED, plan.checksum
    return [{**_result(step), "success": True, "result": result, "error": None} for step, result in results]


def _result(step: Step) -> dict[str, Any]:
    success = step.status is StepStatus.COMPLETED
    return {
        "step_id": step.step_id,
        "order": step.order,
        "success": success,
        "result": step.result,
        "error": step.error,
    }
