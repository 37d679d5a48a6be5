"""The scenarios of Task Planner's guide."""

import json
import threading
from pathlib import Path

import pytest
from task_planner import StepStatus, TaskPlanner, TaskStatus


def test_create_validate_approve_execute(make_plan):
    planner, seen = TaskPlanner(auto_approve=False), []
    plan = make_plan(planner, {"action": "fetch_rows", "parameters": {"from": "shop"}}, "sum_rows", approved=False)
    assert planner.validate_plan(plan) == (True, [])
    assert planner.approve_plan(plan, approved_by="admin")
    assert (plan.status, plan.approved_by) == (TaskStatus.APPROVED, "admin")

    def executor(action, parameters):
        seen.append((threading.get_ident(), plan.status, [step.status.value for step in plan.steps]))
        return parameters

    success, results = planner.execute_plan(plan, executor)
    assert success and plan.status is TaskStatus.COMPLETED and plan.completed_at >= plan.approved_at
    first = {"step_id": plan.steps[0].step_id, "order": 1, "success": True, "result": {"from": "shop"}, "error": None}
    assert results[0] == first
    assert seen[1] == (threading.get_ident(), TaskStatus.RUNNING, ["completed", "running"])
    assert planner.get_execution_summary(plan)["progress_percentage"] == 100
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    "actions",
    [
        {"api_auth": {"service": "forge"}, "api_fetch": {"endpoint": "/projects"}},
        {"extract": {"source": "database"}, "transform": {"rules": ["trim"]}, "load": {"destination": "lake"}},
        {"backup": {"target": "mysql"}, "migrate": {"version": "3.1"}, "verify": {"checks": ["all"]}},
    ],
)
def test_the_use_cases_run_with_no_finding(actions, make_plan, recorder):
    planner, executor = TaskPlanner(), recorder()
    plan = make_plan(planner, *({"action": action, "parameters": given} for action, given in actions.items()))
    assert planner.validate_plan(plan) == (True, [])
    assert planner.execute_plan(plan, executor)[0]
    assert executor.calls == list(actions.items())


@pytest.mark.parametrize(
    ("step", "rules"),
    [
        ({"action": "delete_files", "rollback_possible": False}, ["dangerous_operation", "irreversible_step"]),
        ({"action": "cleanup_temp_files", "rollback_possible": False}, ["irreversible_step"]),
        ({"action": "read_file", "parameters": {"path": "/etc/hosts"}}, ["sensitive_path"]),
    ],
)
def test_warnings_leave_a_plan_valid(step, rules, make_plan):
    planner = TaskPlanner()
    is_valid, warnings = planner.validate_plan(make_plan(planner, "get_time", step))
    assert is_valid and all(warning.startswith("Step 2: ") for warning in warnings)
    assert all(any(rule in warning for warning in warnings) for rule in rules)


def test_custom_lists_count_from_the_next_call_and_for_one_planner(make_plan):
    planner, other = TaskPlanner(), TaskPlanner()
    plan = make_plan(planner, {"action": "stir_tank", "parameters": {"path": "/plant/valves/7"}}, "delete_logs")
    before = planner.validate_plan(plan)
    planner.safety_validator.dangerous_operations.append("stir_tank")
    planner.safety_validator.sensitive_paths.append("/plant/valves")
    planner.safety_validator.dangerous_operations.remove("delete")
    assert [warning[:6] for warning in planner.validate_plan(plan)[1]] == ["Step 1", "Step 1"]
    assert other.validate_plan(plan) == before


def test_nothing_runs_without_approval(make_plan, recorder, caplog):
    planner, executor = TaskPlanner(), recorder()
    plan = make_plan(planner, "work", approved=False)
    assert planner.execute_plan(plan, executor) == (False, [])
    assert caplog.messages == ["Plan must be approved before execution"]
    planner.approve_plan(plan)
    plan.steps[0].action = "play"
    plan.checksum = plan.calculate_checksum()
    assert (planner.execute_plan(plan, executor), executor.calls) == ((False, []), [])


def test_an_approval_is_for_one_run(make_plan, recorder):
    planner, executor = TaskPlanner(), recorder()
    plan = make_plan(planner, "work")
    assert [planner.execute_plan(plan, executor)[0] for _ in range(2)] == [True, False]
    planner.approve_plan(plan)
    assert planner.execute_plan(plan, executor)[0]
    assert executor.actions == ["work", "work"]


def test_auto_approve_never_runs_an_invalid_plan(make_plan, recorder):
    planner, executor = TaskPlanner(auto_approve=True, policies={"deny_tools": ["play"]}), recorder()
    assert planner.execute_plan(make_plan(planner, "work", approved=False), executor)[0]
    assert planner.execute_plan(make_plan(planner, "play", approved=False), executor) == (False, [])
    assert executor.actions == ["work"]


def test_a_dry_run_and_then_the_real_one(make_plan, recorder):
    planner, executor = TaskPlanner(), recorder()
    plan = make_plan(planner, "work", approved=False)
    success, results = planner.execute_plan(plan, executor, dry_run=True)
    assert (success, results[0]["result"]["dry_run"], plan.status) == (True, True, TaskStatus.PENDING)
    assert not planner.execute_plan(plan, executor)[0]
    planner.approve_plan(plan)
    planner.execute_plan(plan, executor, dry_run=True)
    assert (plan.status, plan.steps[0].status, executor.calls) == (TaskStatus.COMPLETED, StepStatus.PENDING, [])
    assert planner.execute_plan(plan, executor, dry_run=False)[0]
    assert executor.actions == ["work"]


def test_save_load_verify_execute(make_plan, recorder):
    planner = TaskPlanner()
    plan = make_plan(planner, {"action": "work", "id": "a", "undo": {"action": "rest"}, "depends_on": []})
    planner.save_plan(plan, "plan.json")
    loaded = TaskPlanner().load_plan("plan.json")
    assert loaded == plan and loaded.verify_integrity()
    assert TaskPlanner().execute_plan(loaded, recorder())[0]
    planner.save_plan(loaded, "plan.json")
    assert planner.load_plan("plan.json").verify_integrity()
    assert [path.name for path in Path().iterdir()] == ["plan.json"]
    with pytest.raises(FileNotFoundError, match=r"nowhere/plan\.json"):
        planner.save_plan(plan, "nowhere/plan.json")


def test_a_file_that_only_says_approved_counts_until_it_is_edited(make_plan, recorder):
    planner = TaskPlanner()
    saved = {**make_plan(planner, {"action": "work", "parameters": {"hours": 1}}).to_dict(), "metadata": {}}
    Path("plan.json").write_text(json.dumps(saved))
    assert planner.load_plan("plan.json").to_dict() == saved
    assert planner.execute_plan(planner.load_plan("plan.json"), recorder())[0]
    saved["steps"][0]["parameters"]["hours"] = 2
    Path("plan.json").write_text(json.dumps(saved))
    assert not planner.load_plan("plan.json").verify_integrity()


def test_going_on_after_errors_skips_only_what_needs_the_failed_step(make_plan, recorder):
    planner = TaskPlanner()
    user = {"action": "use", "parameters": {"it": "{{a.result}}"}}
    plan = make_plan(planner, {"action": "make", "id": "a"}, user, "other")
    success, results = planner.execute_plan(plan, recorder(make=ValueError("no parts")), stop_on_error=False)
    assert (success, plan.status, results[0]["error"]) == (False, TaskStatus.FAILED, "no parts")
    assert [(result["order"], result["success"]) for result in results] == [(1, False), (2, False), (3, True)]
    assert [step.status.value for step in plan.steps] == ["failed", "skipped", "completed"]


def test_history_and_checkpoints(make_plan, recorder):
    planner = TaskPlanner()
    plan = make_plan(planner, "get_time", {"action": "work", "rollback_possible": False, "max_retries": 0})
    planner.execute_plan(plan, recorder(get_time=7, work=ValueError("tired")))
    first, second = plan.steps
    assert planner.executor.execution_history == [
        {"step_id": first.step_id, "timestamp": first.completed_at, "status": "success", "result": 7},
        {"step_id": second.step_id, "timestamp": second.completed_at, "status": "failed", "error": "tired"},
    ]
    assert [checkpoint["step_id"] for checkpoint in planner.executor.checkpoint_stack] == [first.step_id]


def test_order(make_plan, recorder):
    planner, executor = TaskPlanner(), recorder()
    plan = make_plan(planner, *({"action": name, "order": order} for name, order in [("c", 2), ("a", 1), ("b", 1)]))
    is_valid, warnings = planner.validate_plan(plan)
    assert is_valid and [warning[:8] for warning in warnings] == ["Step 1: "]
    planner.execute_plan(plan, executor)
    assert executor.actions == ["a", "b", "c"]
