"""Task Planner's API reference, name by name."""

import copy
import dataclasses
import hashlib
import inspect
import json
import pickle
import uuid
from datetime import datetime

import pytest
from task_planner import SafetyValidator, Step, StepStatus, TaskExecutor, TaskPlan, TaskPlanner, TaskStatus

STEP_FIELDS = [
    *("step_id", "order", "description", "action", "parameters", "expected_output", "safety_check"),
    *("rollback_possible", "status", "result", "error", "started_at", "completed_at", "retry_count", "max_retries"),
]
PLAN_FIELDS = [
    *("task_id", "title", "description", "steps", "created_at", "status", "approved_by", "approved_at"),
    *("completed_at", "metadata", "checksum"),
]


@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        (TaskPlanner.__init__, "auto_approve=False"),
        (TaskPlanner.create_plan, "title description steps"),
        (TaskPlanner.validate_plan, "plan"),
        (TaskPlanner.approve_plan, "plan approved_by='user'"),
        (TaskPlanner.execute_plan, "plan executor_func dry_run=False stop_on_error=True"),
        (TaskPlanner.save_plan, "plan filepath"),
        (TaskPlanner.load_plan, "filepath"),
        (TaskPlanner.get_execution_summary, "plan"),
        (TaskPlan.to_dict, ""),
        (TaskPlan.calculate_checksum, ""),
        (TaskPlan.verify_integrity, ""),
        (Step.mark_running, ""),
        (Step.mark_completed, "result"),
        (Step.mark_failed, "error"),
        (SafetyValidator.validate_step, "step"),
        (SafetyValidator.validate_plan, "plan"),
        (TaskExecutor.execute_step, "step executor_func dry_run=False"),
        (TaskExecutor.create_checkpoint, "step"),
        (TaskExecutor.rollback_to_checkpoint, "checkpoint_index=-1"),
    ],
    ids=lambda value: getattr(value, "__qualname__", ""),
)
def test_signatures(method, parameters):
    own = [each for each in inspect.signature(method).parameters.values() if each.kind is each.POSITIONAL_OR_KEYWORD]
    assert " ".join(str(each.replace(annotation=each.empty)) for each in own[1:]) == parameters


def test_enums():
    assert [status.value for status in TaskStatus] == [
        *("pending", "approved", "running", "completed", "failed", "cancelled", "needs_review")
    ]
    assert [status.value for status in StepStatus] == ["pending", "running", "completed", "failed", "skipped"]
    assert all(status.name == status.value.upper() for status in [*TaskStatus, *StepStatus])


def test_a_new_plan_and_its_steps(make_plan):
    plan = make_plan(TaskPlanner(), "get_users", {"action": "count", "id": "total"}, approved=False)
    first, second = plan.steps
    assert list(plan.to_dict()) == PLAN_FIELDS
    assert list(plan.to_dict()["steps"][0]) == STEP_FIELDS
    assert [getattr(first, name) for name in STEP_FIELDS[1:]] == [
        *(1, "A step", "get_users", {}, "", True, True, StepStatus.PENDING, None, None, None, None, 0, 3)
    ]
    assert [getattr(plan, name) for name in PLAN_FIELDS[5:10]] == [TaskStatus.PENDING, None, None, None, {}]
    assert uuid.UUID(plan.task_id).version == uuid.UUID(first.step_id).version == 4
    assert (second.step_id, second.order) == ("total", 2)
    assert datetime.fromisoformat(plan.created_at)
    assert copy.deepcopy(plan) == pickle.loads(pickle.dumps(plan)) == plan
    assert dataclasses.asdict(plan)["title"] == "Title"


@pytest.mark.parametrize(
    ("step", "error"),
    [
        ({"action": "a"}, KeyError),
        ({"description": "d"}, KeyError),
        ({"description": "d", "action": 5}, ValueError),
        ({"description": "d", "action": None}, ValueError),
        ({"description": "d", "action": "a", "parameters": [1]}, ValueError),
        ({"description": "d", "action": "a", "max_retries": -1}, ValueError),
        ({"description": "d", "action": "a", "max_retries": True}, ValueError),
        ({"description": "d", "action": "a", "safety_check": "no"}, ValueError),
        ("a", ValueError),
    ],
)
def test_bad_steps(step, error):
    with pytest.raises(error):
        TaskPlanner().create_plan("t", "d", [step])


def test_bad_files(tmp_path):
    with pytest.raises(FileNotFoundError):
        TaskPlanner().load_plan("missing.json")
    for text, error in [("{", json.JSONDecodeError), ("[]", ValueError), ('{"steps": []}', KeyError)]:
        (tmp_path / "plan.json").write_text(text)
        with pytest.raises(error):
            TaskPlanner().load_plan("plan.json")


def test_the_checksum_is_the_originals(make_plan, recorder):
    planner = TaskPlanner()
    plan = make_plan(planner, {"action": "export", "parameters": {"town": "Gävle", "share": 2e-9, "big": 10**30}})
    summed = {key: plan.to_dict()[key] for key in ("task_id", "title", "steps")}
    assert plan.checksum == hashlib.sha256(json.dumps(summed, sort_keys=True).encode()).hexdigest()
    planner.execute_plan(plan, recorder())
    assert plan.calculate_checksum() == plan.checksum


@pytest.mark.parametrize(
    "edit",
    [
        lambda plan: plan.steps[0].parameters.update(count=True),
        lambda plan: plan.steps[0].parameters.update(count=1.0),
        lambda plan: plan.steps[0].parameters.update(count=plan.steps[0].parameters),
        lambda plan: setattr(plan.steps[0], "undo", {"action": "other"}),
        lambda plan: setattr(plan.steps[0], "max_retries", 9),
        lambda plan: setattr(plan, "title", "Other"),
        lambda plan: setattr(plan, "checksum", None),
        lambda plan: plan.steps.reverse(),
    ],
)
def test_an_edited_plan_does_not_run(edit, make_plan, recorder):
    planner, executor = TaskPlanner(auto_approve=True), recorder()
    plan = make_plan(planner, {"action": "add_rows", "parameters": {"count": 1}}, "get_rows")
    edit(plan)
    is_valid, findings = planner.validate_plan(plan)
    assert (plan.verify_integrity(), is_valid, planner.approve_plan(plan)) == (False, False, False)
    assert "integrity" in findings[0]
    assert (planner.execute_plan(plan, executor), executor.calls) == ((False, []), [])


def test_marks_only_set_fields():
    step = Step("id", 1, "Look", "get_time", {}, "The time")
    step.mark_running()
    assert (step.status, step.completed_at) == (StepStatus.RUNNING, None)
    step.mark_failed("no clock")
    assert (step.status, step.error) == (StepStatus.FAILED, "no clock")
    step.mark_completed(12)
    assert (step.status, step.result) == (StepStatus.COMPLETED, 12)
    assert step.started_at <= step.completed_at


def test_the_summary(make_plan, recorder):
    planner = TaskPlanner()
    plan = make_plan(planner, "first", "second", "third", "fourth")
    planner.execute_plan(plan, recorder(second=OSError("full")))
    assert planner.get_execution_summary(plan) == {
        "task_id": plan.task_id,
        "title": "Title",
        "status": "failed",
        "total_steps": 4,
        "completed": 1,
        "failed": 1,
        "pending": 2,
        "progress_percentage": 25.0,
        "created_at": plan.created_at,
        "completed_at": None,
    }
    empty = make_plan(planner)
    assert planner.execute_plan(empty, recorder()) == (True, [])
    assert planner.get_execution_summary(empty)["progress_percentage"] == 0


def test_a_validator_alone(make_plan):
    query = {"action": "database_query", "parameters": {"query": "SELECT * FROM t WHERE a = '' OR '1'='1'"}}
    plan = make_plan(TaskPlanner(), "get_time", "delete_rows", query, approved=False)
    plain, dangerous, injected = map(SafetyValidator().validate_step, plan.steps)
    assert plain == (True, [])
    assert dangerous[0] and dangerous[1][0].startswith("Step 2: ")
    assert not injected[0]
    assert SafetyValidator().validate_plan(plan) == (False, injected[1] + dangerous[1])


def test_a_subclass_may_add_rules_to_validate_step(make_plan):
    class Stricter(SafetyValidator):
        def validate_step(self, step):
            return (False, ["No naps"]) if step.action == "nap" else super().validate_step(step)

    plan = make_plan(TaskPlanner(), "work", "nap")
    assert Stricter().validate_plan(plan) == (False, ["No naps"])


def test_execute_step_is_checked_and_needs_no_approval(make_plan, recorder):
    harmful = {"action": "run_shell", "parameters": {"command": "echo {{gone.result}}"}}
    plan = make_plan(TaskPlanner(), "get_time", "get_date", harmful, approved=False)
    runner, executor = TaskExecutor(), recorder(get_date=ValueError("no calendar"))
    assert runner.execute_step(plan.steps[0], executor, dry_run=True)[0]
    assert (executor.calls, plan.steps[0].status) == ([], StepStatus.PENDING)
    assert runner.execute_step(plan.steps[0], executor) == (True, {"did": "get_time"}, None)
    assert runner.execute_step(plan.steps[1], executor) == (False, None, "no calendar")
    success, _, error = runner.execute_step(plan.steps[2], executor)
    assert not success and "invalid_reference" in error and "run_shell" not in executor.actions


def test_a_checkpoint_by_hand(make_plan):
    runner, step = TaskExecutor(), make_plan(TaskPlanner(), "get_time").steps[0]
    assert not runner.rollback_to_checkpoint()
    runner.create_checkpoint(step)
    (checkpoint,) = runner.checkpoint_stack
    assert (list(checkpoint), checkpoint["state"]) == (["step_id", "timestamp", "state"], step.to_dict())
    step.mark_completed(1)
    assert not runner.rollback_to_checkpoint(1)
    assert runner.rollback_to_checkpoint()
    assert (step.status, step.result, runner.checkpoint_stack) == (StepStatus.PENDING, None, [])
