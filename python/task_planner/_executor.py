"""Runs of the state machine with the caller's function as every tool, and their record in Task Planner's terms."""

from __future__ import annotations

import inspect
import logging
from typing import Any, Callable, Dict, NamedTuple

from plangate import Error, _native

from ._model import Step, StepStatus, TaskPlan, TaskStatus, now
from ._validator import Checked, SafetyValidator

logger = logging.getLogger("task_planner")

ExecutorFunc = Callable[[str, Dict[str, Any]], Any]

_SOMEONE = "user"
_NOT_PLAIN = "`executor_func` must be a plain function: `plangate.Gate` takes async tools"


class _Visit(NamedTuple):
    """A step that was started or checkpointed, and what it ran as a part of."""

    step: Step
    checked: Checked | None = None
    plan: TaskPlan | None = None


class _Checkpoint(Dict[str, Any]):
    """A checkpoint, which knows how many visits came before it."""

    visits = 0


class TaskExecutor:
    """Executes steps, and keeps their `execution_history` and the `checkpoint_stack`."""

    def __init__(self, safety_validator: SafetyValidator | None = None) -> None:
        self.safety_validator = safety_validator or SafetyValidator()
        self.execution_history: list[dict[str, Any]] = []
        self.checkpoint_stack: list[dict[str, Any]] = []
        self._visits: list[_Visit] = []
        self._last_func: ExecutorFunc | None = None

    def execute_step(
        self, step: Step, executor_func: ExecutorFunc, dry_run: bool = False
    ) -> tuple[bool, Any, str | None]:
        """Checks one step and runs it, with no approval. Gives `(success, result, error)`."""
        require_plain_function(executor_func)
        checked = self.safety_validator._check_step(step)
        if not checked.is_valid:
            error = "; ".join(checked.findings)
            if not dry_run:
                step.mark_failed(error)
            return False, None, error
        if dry_run:
            return True, simulated(checked)[0], None
        run = submit(checked, [], again=True)
        run.approve((_SOMEONE, None, None), None)
        step._reset()
        success = self._drive(None, checked, run, executor_func)
        return success, step.result, step.error

    def create_checkpoint(self, step: Step) -> None:
        """Adds a checkpoint with the step's state. A step that can be rolled back gets one before it runs."""
        self._add_checkpoint(step)
        if step.status is not StepStatus.COMPLETED:
            self._visits.append(_Visit(step))

    def rollback_to_checkpoint(self, checkpoint_index: int = -1) -> bool:
        """Calls the `undo` of the steps since that checkpoint, latest first, and makes them `PENDING` again.

        It gives False for a bad index, a failed undo, or a completed step that is no read and has no `undo`.
        Such a step stays `COMPLETED`, so that it is not repeated.
        """
        if not -len(self.checkpoint_stack) <= checkpoint_index < len(self.checkpoint_stack):
            logger.error("There is no checkpoint %s", checkpoint_index)
            return False
        start = getattr(self.checkpoint_stack[checkpoint_index], "visits", len(self._visits))
        is_whole = True
        for visits in _by_run(self._visits[start:]):
            try:
                standing, has_failed = self._undo(visits)
            except Error as error:
                logger.error("The rollback could not start: %s", error)
                return False
            _rewind(visits, standing)
            if has_failed:
                return False
            is_whole = is_whole and not standing
        if is_whole:
            del self.checkpoint_stack[checkpoint_index:], self._visits[start:]
        return is_whole

    def _undo(self, visits: list[_Visit]) -> tuple[set[str], bool]:
        """Rolls back steps of one plan. Gives the ids of those that still stand, and whether an undo failed."""
        done = [visit.step for visit in visits if visit.step.status is StepStatus.COMPLETED]
        ids = {step.step_id for step in done}
        if not done:
            return ids, False
        checked = visits[0].checked or self.safety_validator._check_step(done[0])
        if not checked.is_valid:
            raise Error("; ".join(checked.findings))
        kept = [step for step in checked.steps if step.status is StepStatus.COMPLETED and step.step_id not in ids]
        run = submit(checked, kept + done, again=True)
        run.approve((_SOMEONE, None, None), None)
        try:
            if run.turn_back(_SOMEONE, kept[-1].step_id if kept else None, [], False):
                checked.draft.drive(run, checked.steps, self._caller(None, checked, self._last_func), False)
        except BaseException:
            _rewind(visits, ids - {step["id"] for step in run.summary()["steps"] if step["status"] == "rolled_back"})
            raise
        summary = run.summary()
        faults = [step for step in summary["steps"] if step["error"]]
        for step in faults:
            logger.error("Step %s could not be rolled back: %s", step["id"], step["error"])
        if faults:
            return {step["id"] for step in summary["steps"] if step["status"] != "rolled_back"} & ids, True
        for step_id in summary.get("without_undo", ()):
            logger.error("Step %s has no undo, and stays completed", step_id)
        return set(summary.get("without_undo", ())), False

    def _drive(
        self, plan: TaskPlan | None, checked: Checked, run: _native.Run, func: ExecutorFunc, keep_going: bool = False
    ) -> bool:
        """Drives a run until it stops, and leaves each step as the run has it."""
        self._last_func = func
        is_completed = False
        try:
            is_completed = checked.draft.drive(run, checked.steps, self._caller(plan, checked, func), keep_going)
        finally:
            if not is_completed or any(step.status is not StepStatus.COMPLETED for step in checked.steps):
                _catch_up(checked.steps, run, keep_going)
        return is_completed

    def _caller(self, plan: TaskPlan | None, checked: Checked, func: ExecutorFunc | None) -> Callable[..., Any]:
        """What makes one attempt at a call, and keeps the step, the history and the checkpoints up to date."""
        history, planner, started = self.execution_history, checked.planner, set()
        conceal = planner.conceal if planner.has_secrets else lambda value: value

        def call(step: Step, is_undo: bool, attempt: int, action: str, parameters: dict[str, Any]) -> Any:
            if is_undo:
                return _call(func, action, parameters)
            if step.step_id not in started:
                started.add(step.step_id)
                if step.rollback_possible:
                    self._add_checkpoint(step)
                self._visits.append(_Visit(step, checked, plan))
            step.retry_count = attempt - 1
            step.mark_running()
            try:
                result = _call(func, action, parameters)
            except BaseException as error:
                step.mark_failed(conceal(str(error) or type(error).__name__))
                history.append(
                    {"step_id": step.step_id, "timestamp": step.completed_at, "status": "failed", "error": step.error}
                )
                raise
            step.mark_completed(conceal(result))
            history.append(
                {"step_id": step.step_id, "timestamp": step.completed_at, "status": "success", "result": step.result}
            )
            return result

        return call

    def _add_checkpoint(self, step: Step) -> None:
        checkpoint = _Checkpoint(step_id=step.step_id, timestamp=now(), state=step.to_dict())
        checkpoint.visits = len(self._visits)
        self.checkpoint_stack.append(checkpoint)


def _call(func: ExecutorFunc | None, action: str, parameters: dict[str, Any]) -> Any:
    if func is None:
        raise RuntimeError("no executor has been used yet, so there is none to call the undo")
    result = func(action, parameters)
    if inspect.iscoroutine(result):
        result.close()
        raise ValueError(_NOT_PLAIN)
    return result


def require_plain_function(func: object) -> None:
    if not callable(func):
        raise ValueError(f"`executor_func` must be a function, not {type(func).__name__}")
    if inspect.iscoroutinefunction(func):
        raise ValueError(_NOT_PLAIN)


def simulated(checked: Checked) -> list[dict[str, Any]]:
    """The result of each step in a dry run."""
    calls = zip(checked.steps, checked.draft.previews())
    return [{"dry_run": True, "action": step.action, "parameters": parameters} for step, parameters in calls]


def submit(checked: Checked, completed: list[Step], again: bool) -> _native.Run:
    """A new run, in which the steps of `completed` count as done."""
    retried = {step.step_id for step in checked.steps if step._asks_for_retries}
    return checked.draft.submit([(step.step_id, step.result) for step in completed], retried, again)


def _catch_up(steps: list[Step], run: _native.Run, keep_going: bool) -> None:
    """Gives the steps what the run knows and no call here has shown: refusals, skips and another process's work."""
    results = None
    for step, state in zip(steps, run.summary()["steps"]):
        status = state["status"]
        if status == "completed":
            if step.status is not StepStatus.COMPLETED:
                results = results or run.results()
                step.mark_completed(results.get(step.step_id))
        elif status in ("failed", "needs_review"):
            if step.status is not StepStatus.FAILED or status == "needs_review":
                step.mark_failed(state["error"] or "the step was resolved as failed")
        elif status == "skipped" and keep_going:
            step.status, step.error = StepStatus.SKIPPED, "a step that it needs did not complete"
        elif step.status is not StepStatus.FAILED:
            step._reset()


def _by_run(visits: list[_Visit]) -> list[list[_Visit]]:
    """The latest visit to each step, in groups that ran together, the latest group first."""
    latest: dict[int, _Visit] = {}
    for visit in visits:
        earlier = latest.pop(id(visit.step), visit)
        latest[id(visit.step)] = visit if visit.checked else earlier
    groups: list[list[_Visit]] = []
    for visit in latest.values():
        if groups and visit.checked and visit.checked is groups[-1][0].checked:
            groups[-1].append(visit)
        else:
            groups.append([visit])
    return groups[::-1]


def _rewind(visits: list[_Visit], standing: set[str]) -> None:
    for step, _, plan in visits:
        if step.step_id not in standing:
            step._reset()
        if plan is not None:
            plan.completed_at = None
            if plan.status is TaskStatus.COMPLETED:
                plan.status = TaskStatus.PENDING
