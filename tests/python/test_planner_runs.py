"""Retries, going on after a failure, rollback, and values that JSON lacks, in `task_planner`."""

import json
import math
from datetime import datetime, timezone
from pathlib import Path

import pytest
from task_planner import StepStatus, TaskPlanner, TaskStatus


def statuses(plan):
    return [step.status.value for step in plan.steps]


def undoable(name):
    return {
        "action": f"make_{name}",
        "id": name,
        "undo": {"action": "unmake", "parameters": {"it": f"{{{{{name}.result}}}}"}},
    }


@pytest.mark.parametrize(
    ("step", "policies", "attempts"),
    [
        ({"action": "process_data"}, None, 4),
        ({"action": "api_call", "parameters": {"endpoint": "/users"}}, None, 4),
        ({"action": "process_data", "max_retries": 1}, None, 2),
        ({"action": "process_data", "max_retries": 0}, None, 1),
        ({"action": "send_email"}, None, 1),
        ({"action": "transfer_funds", "parameters": {"amount": 5}}, None, 1),
        ({"action": "send_email", "max_retries": 3}, None, 4),
        ({"action": "send_email"}, {"tools": {"send_email": {"idempotent": True}}}, 4),
    ],
)
def test_retries(step, policies, attempts, make_plan, recorder):
    planner, executor = TaskPlanner(policies=policies), recorder(**{step["action"]: OSError("down")})
    plan = make_plan(planner, step)
    assert not planner.execute_plan(plan, executor)[0]
    assert (len(executor.calls), plan.steps[0].retry_count) == (attempts, attempts - 1)


def test_a_retry_that_works_leaves_no_error(make_plan, recorder):
    planner = TaskPlanner()
    plan = make_plan(planner, "work")
    success, results = planner.execute_plan(plan, recorder(work=[OSError("down")]))
    assert (success, results[0]["error"], plan.steps[0].retry_count) == (True, None, 1)


def test_a_failed_plan_goes_on_from_its_completed_steps(make_plan, recorder):
    planner, executor = TaskPlanner(), recorder(second=[OSError("down")], first={"n": 4})
    second = {"action": "second", "max_retries": 0, "parameters": {"n": "{{a.result.n}}"}}
    plan = make_plan(planner, {"action": "first", "id": "a"}, second, "third")
    assert len(planner.execute_plan(plan, executor)[1]) == 2
    assert statuses(plan) == ["completed", "failed", "pending"]
    planner.save_plan(plan, "plan.json")
    plan = planner.load_plan("plan.json")
    assert planner.execute_plan(plan, executor) == (False, [])
    planner.approve_plan(plan)
    assert planner.execute_plan(plan, executor)[0]
    assert executor.calls[1:] == [("second", {"n": 4}), ("second", {"n": 4}), ("third", {})]


def test_a_value_from_a_step_meets_the_same_limits(make_plan, recorder):
    planner, executor = TaskPlanner(context={"max_transaction_amount": 100}), recorder(get_bill={"sum": 900})
    pay = {"action": "transfer_funds", "parameters": {"to": "acme", "amount": "{{bill.result.sum}}"}}
    success, results = planner.execute_plan(make_plan(planner, {"action": "get_bill", "id": "bill"}, pay), executor)
    assert (success, executor.actions) == (False, ["get_bill"])
    assert "excessive_transaction_amount" in results[1]["error"]


def test_a_new_warning_waits_for_a_new_approval(make_plan, recorder):
    planner, executor = TaskPlanner(), recorder(locate="/etc/hosts")
    read = {"action": "read_file", "parameters": {"path": "{{a.result}}"}}
    plan = make_plan(planner, {"action": "locate", "id": "a"}, read)
    assert not planner.execute_plan(plan, executor)[0]
    assert (plan.status, executor.actions) == (TaskStatus.NEEDS_REVIEW, ["locate"])
    assert "sensitive_path" in plan.steps[1].error
    planner.approve_plan(plan)
    assert planner.execute_plan(plan, executor)[0]
    assert executor.actions == ["locate", "read_file"]


def test_auto_approve_accepts_no_warning_that_paused_a_step(make_plan, recorder):
    planner, executor = TaskPlanner(auto_approve=True), recorder(locate="/etc/hosts")
    read = {"action": "read_file", "parameters": {"path": "{{a.result}}"}}
    plan = make_plan(planner, {"action": "locate", "id": "a"}, read)
    assert [planner.execute_plan(plan, executor)[0] for _ in range(2)] == [False, False]
    assert (plan.status, executor.actions) == (TaskStatus.NEEDS_REVIEW, ["locate"])


def test_rollback_undoes_the_steps_since_the_checkpoint(make_plan, recorder):
    planner, executor = TaskPlanner(), recorder(make_a=1, make_b=2, make_c=3)
    plan = make_plan(planner, undoable("a"), undoable("b"), "get_time", undoable("c"))
    planner.execute_plan(plan, executor)
    assert planner.executor.rollback_to_checkpoint(1)
    assert executor.calls[4:] == [("unmake", {"it": 3}), ("unmake", {"it": 2})]
    assert (statuses(plan), plan.status) == (["completed", "pending", "pending", "pending"], TaskStatus.PENDING)
    planner.approve_plan(plan)
    assert planner.execute_plan(plan, executor)[0]
    assert executor.actions[6:] == ["make_b", "get_time", "make_c"]


def test_a_step_without_undo_stays_completed_and_is_not_repeated(make_plan, recorder):
    planner, executor = TaskPlanner(), recorder()
    plan = make_plan(planner, undoable("a"), "send_email")
    planner.execute_plan(plan, executor)
    assert not planner.executor.rollback_to_checkpoint(0)
    assert statuses(plan) == ["pending", "completed"]
    planner.approve_plan(plan)
    assert planner.execute_plan(plan, executor)[0]
    assert executor.actions == ["make_a", "send_email", "unmake", "make_a"]


def test_a_failed_undo_stops_the_rollback(make_plan, recorder):
    planner, executor = TaskPlanner(), recorder(unmake=[OSError("stuck")])
    plan = make_plan(planner, undoable("a"), undoable("b"))
    planner.execute_plan(plan, executor)
    assert not planner.executor.rollback_to_checkpoint(0)
    assert (statuses(plan), executor.actions.count("unmake")) == (["completed", "completed"], 1)
    assert planner.executor.rollback_to_checkpoint(0)
    assert statuses(plan) == ["pending", "pending"]


def test_rollback_calls_the_undo_that_was_approved(make_plan, recorder):
    planner, executor = TaskPlanner(), recorder(make_a=1)
    plan = make_plan(planner, undoable("a"))
    planner.execute_plan(plan, executor)
    plan.steps[0].undo = {"action": "other", "parameters": {"it": "all"}}
    assert planner.executor.rollback_to_checkpoint()
    assert executor.calls[-1] == ("unmake", {"it": 1})


def test_parameters_that_json_lacks_arrive_as_they_were_given(make_plan, recorder):
    planner, executor = TaskPlanner(), recorder()
    given = {
        "when": datetime(2026, 5, 1, tzinfo=timezone.utc),
        "path": Path("/etc/hosts"),
        "pair": (1, 2),
        "tags": {"a"},
        "by_number": {10: "x", 2: "y"},
        "ratio": math.nan,
        "name": "\udc80",
        "big": 10**30,
        "blob": b"\xff",
    }
    plan = make_plan(planner, {"action": "read_file", "parameters": given})
    assert "sensitive_path" in planner.validate_plan(plan)[1][0]
    assert planner.execute_plan(plan, executor)[0]
    assert all(executor.calls[0][1][key] is given[key] for key in given)
    planner.save_plan(plan, "plan.json")
    assert planner.load_plan("plan.json").verify_integrity()


def test_an_executor_cannot_change_what_a_later_step_gets(make_plan):
    planner, shared, seen = TaskPlanner(), {"rows": [1]}, []
    plan = make_plan(planner, *[{"action": "work", "parameters": shared}] * 2)

    def executor(action, parameters):
        seen.append(list(parameters["rows"]))
        parameters["rows"].append(2)
        shared["rows"] = [3]

    assert planner.execute_plan(plan, executor)[0]
    assert seen == [[1], [1]]


def test_results_may_be_any_object(make_plan, recorder):
    planner, thing, loop = TaskPlanner(), object(), []
    loop.append(loop)
    executor = recorder(make={"thing": thing}, spin=loop, grow="x" * (17 << 20))
    use = {"action": "use", "parameters": {"it": "{{a.result.thing}}"}}
    plan = make_plan(planner, {"action": "make", "id": "a"}, use, "spin", "grow")
    success, results = planner.execute_plan(plan, executor)
    assert success and executor.calls[1][1]["it"] is thing and results[2]["result"] is loop
    assert json.loads(json.dumps(plan.steps[2].to_dict()))["result"] == "<list that JSON cannot hold>"


def test_cyclic_parameters_are_refused(make_plan):
    loop = {}
    loop.update(left=loop, right=loop)
    with pytest.raises(ValueError, match="contains itself"):
        make_plan(TaskPlanner(), {"action": "work", "parameters": loop})


def test_secrets_reach_the_executor_and_no_record(make_plan, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "plum-and-quince")
    planner, seen = TaskPlanner(policies={"secrets": ["SHOP_KEY"]}), []
    plan = make_plan(planner, {"action": "log_in", "parameters": {"api_key": "{{secrets.SHOP_KEY}}"}})
    assert planner.execute_plan(plan, lambda action, parameters: seen.append(parameters) or parameters)[0]
    assert seen == [{"api_key": "plum-and-quince"}]
    assert "quince" not in repr((plan, planner.executor.execution_history))


@pytest.mark.parametrize("interrupt", [SystemExit(4), KeyboardInterrupt()])
def test_an_exit_gets_through_and_leaves_the_step_in_doubt(interrupt, make_plan, recorder):
    planner, executor = TaskPlanner(), recorder(second=interrupt)
    plan = make_plan(planner, "first", "second", "third")
    with pytest.raises(type(interrupt)):
        planner.execute_plan(plan, executor)
    assert (plan.status, executor.actions) == (TaskStatus.NEEDS_REVIEW, ["first", "second"])
    assert [step.status for step in plan.steps] == [StepStatus.COMPLETED, StepStatus.FAILED, StepStatus.PENDING]


def test_a_stale_copy_of_a_failed_plan_repeats_nothing_in_the_store(make_plan, recorder):
    planner, executor = TaskPlanner(store="runs.db"), recorder(second=[OSError("down")])
    plan = make_plan(planner, "first", {"action": "second", "max_retries": 0})
    planner.save_plan(plan, "plan.json")
    assert not planner.execute_plan(plan, executor)[0]
    stale = planner.load_plan("plan.json")
    assert planner.execute_plan(stale, executor)[0]
    assert (executor.actions, stale.steps[0].result) == (["first", "second", "second"], {"did": "first"})
    planner.approve_plan(stale)
    assert planner.execute_plan(stale, executor)[0]
    assert executor.actions[3:] == ["first", "second"]


def test_a_coroutine_that_nobody_awaits_is_no_success(make_plan):
    async def executor(action, parameters):
        return 1

    planner = TaskPlanner()
    plan = make_plan(planner, "work")
    with pytest.raises(ValueError, match="plain function"):
        planner.execute_plan(plan, executor)
    success, results = planner.execute_plan(plan, lambda *call: executor(*call))
    assert not success and "plain function" in results[0]["error"]
