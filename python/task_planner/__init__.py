"""Task Planner and Validator's API, on plangate's rules and state machine."""

from ._executor import TaskExecutor
from ._model import Step, StepStatus, TaskPlan, TaskStatus
from ._planner import TaskPlanner
from ._validator import SafetyValidator

__all__ = ["SafetyValidator", "Step", "StepStatus", "TaskExecutor", "TaskPlan", "TaskPlanner", "TaskStatus"]
