"""Steps from the caller's dicts, and plans to and from their files."""

from __future__ import annotations

import json
import os
from dataclasses import fields
from typing import Any, Mapping
from uuid import uuid4

from plangate._types import StrPath

from ._model import DEFAULT_RETRIES, Step, StepStatus, TaskPlan, TaskStatus

_STEP_TYPES: dict[str, tuple[type, ...]] = {
    "id": (str, int),
    "step_id": (str,),
    "order": (int,),
    "description": (str,),
    "action": (str,),
    "parameters": (dict,),
    "expected_output": (str,),
    "safety_check": (bool,),
    "rollback_possible": (bool,),
    "max_retries": (int,),
    "depends_on": (list, tuple),
    "undo": (dict,),
}
_PLAN_TYPES: dict[str, tuple[type, ...]] = {
    "task_id": (str,),
    "title": (str,),
    "description": (str,),
    "steps": (list, tuple),
    "metadata": (dict,),
}
_REQUIRED = ("description", "action", "task_id", "step_id", "title", "steps")


def new_plan(title: str, description: str, steps: list[dict[str, Any]]) -> TaskPlan:
    _check_types("the plan", {"title": title, "description": description, "steps": steps}, _PLAN_TYPES)
    made = [_new_step(number, given) for number, given in enumerate(steps, 1)]
    plan = TaskPlan(str(uuid4()), title, description, sorted(made, key=lambda step: step.order))
    plan.checksum = plan.calculate_checksum()
    return plan


def load(path: StrPath) -> TaskPlan:
    with open(path, "rb") as file:
        saved = json.load(file)
    _check_types("the plan", saved, _PLAN_TYPES)
    steps = [_saved_step(number, step) for number, step in enumerate(saved["steps"], 1)]
    known = _fields_of(TaskPlan, saved, ("task_id", "title", "description"))
    plan = TaskPlan(**{**known, "steps": steps, "status": TaskStatus(saved.get("status", "pending"))})
    if plan.status is TaskStatus.APPROVED:
        plan._loaded_as_approved = plan.checksum or ""
    return plan


def save(plan: TaskPlan, path: StrPath) -> None:
    text, target = json.dumps(plan.to_dict(), indent=2), os.path.realpath(path)
    beside = os.path.join(os.path.dirname(target), f".{uuid4().hex}.tmp")
    try:
        with open(beside, "x", encoding="utf-8") as file:
            if os.path.exists(target):
                os.chmod(beside, os.stat(target).st_mode)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        os.replace(beside, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if os.path.exists(beside):
            os.remove(beside)


def _new_step(number: int, given: Mapping[str, Any]) -> Step:
    _check_types(f"step {number}", given, _STEP_TYPES)
    stated = {key: value for key, value in given.items() if value is not None}
    step = Step(
        str(stated["id"]) if "id" in stated else stated.get("step_id") or str(uuid4()),
        stated.get("order", number),
        stated["description"],
        stated["action"],
        stated.get("parameters", {}),
        stated.get("expected_output", ""),
        stated.get("safety_check", True),
        stated.get("rollback_possible", True),
        max_retries=stated.get("max_retries", DEFAULT_RETRIES),
        depends_on=stated.get("depends_on"),
        undo=stated.get("undo"),
    )
    if step.max_retries < 0:
        raise ValueError(f"step {number}: `max_retries` is negative")
    step._asks_for_retries = "max_retries" in stated
    return step


def _saved_step(number: int, saved: Mapping[str, Any]) -> Step:
    _check_types(f"step {number}", saved, _STEP_TYPES)
    known = _fields_of(Step, saved, ("step_id", "order", "description", "action"))
    return Step(**{**known, "status": StepStatus(saved.get("status", "pending"))})


def _fields_of(kind: type, saved: Mapping[str, Any], required: tuple[str, ...]) -> dict[str, Any]:
    present = [field.name for field in fields(kind) if saved.get(field.name) is not None]
    return {name: saved[name] for name in (*required, *present)}


def _check_types(what: str, given: object, types: Mapping[str, tuple[type, ...]]) -> None:
    if not isinstance(given, (dict, Mapping)):
        raise ValueError(f"{what} must be a dict, not {type(given).__name__}")
    for key, value in given.items():
        allowed = types.get(key)
        if allowed is None or type(value) in allowed or (value is None and key not in _REQUIRED):
            continue
        if isinstance(value, bool) or not isinstance(value, allowed):
            raise ValueError(f"{what}: `{key}` must be of type {allowed[0].__name__}, not {type(value).__name__}")
