"""Plans and steps, as the caller holds and edits them."""

from __future__ import annotations

import hashlib
import json
import marshal
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from operator import attrgetter
from typing import Any

from plangate._native import json_form

DEFAULT_RETRIES = 3

_NO_PROGRESS = {
    "status": "pending",
    "result": None,
    "error": None,
    "started_at": None,
    "completed_at": None,
    "retry_count": 0,
}
_content_of = attrgetter(
    *("step_id", "order", "description", "action", "parameters", "expected_output"),
    *("safety_check", "rollback_possible", "max_retries", "depends_on", "undo"),
)
_latest_checksum: tuple[bytes | None, str] = (None, "")


def now() -> str:
    return datetime.now().isoformat()


class TaskStatus(Enum):
    """Where a plan stands."""

    PENDING = "pending"
    APPROVED = "approved"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    NEEDS_REVIEW = "needs_review"


class StepStatus(Enum):
    """Where a step stands."""

    PENDING = "pending"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass
class Step:
    """One call to the executor, and what has come of it."""

    step_id: str
    order: int
    description: str
    action: str
    parameters: dict[str, Any] = field(default_factory=dict)
    expected_output: str = ""
    safety_check: bool = True
    rollback_possible: bool = True
    status: StepStatus = StepStatus.PENDING
    result: Any = None
    error: str | None = None
    started_at: str | None = None
    completed_at: str | None = None
    retry_count: int = 0
    max_retries: int = DEFAULT_RETRIES
    depends_on: list[str] | None = None
    undo: dict[str, Any] | None = None

    # Whether the step's dict gave `max_retries`, which the default value cannot show.
    _asks_for_retries = False

    def mark_running(self) -> None:
        """Marks the step as running. Like the other two, it only sets fields."""
        self.status = StepStatus.RUNNING
        self.started_at = now()

    def mark_completed(self, result: Any) -> None:
        """Marks the step as completed, with this result."""
        self.status = StepStatus.COMPLETED
        self.result = result
        self.error = None
        self.completed_at = now()

    def mark_failed(self, error: str) -> None:
        """Marks the step as failed, with this error."""
        self.status = StepStatus.FAILED
        self.error = error
        self.completed_at = now()

    def to_dict(self) -> dict[str, Any]:
        """The step as it is saved: a copy, with text for what JSON lacks."""
        saved = {
            "step_id": self.step_id,
            "order": self.order,
            "description": self.description,
            "action": self.action,
            "parameters": json_form(self.parameters),
            "expected_output": self.expected_output,
            "safety_check": self.safety_check,
            "rollback_possible": self.rollback_possible,
            "status": self.status._value_,
            "result": None if self.result is None else json_form(self.result, is_result=True),
            "error": self.error,
            "started_at": self.started_at,
            "completed_at": self.completed_at,
            "retry_count": self.retry_count,
            "max_retries": self.max_retries,
        }
        if self.depends_on is not None:
            saved["depends_on"] = json_form(self.depends_on)
        if self.undo is not None:
            saved["undo"] = json_form(self.undo)
        return saved

    def _reset(self) -> None:
        vars(self).update(_NO_PROGRESS, status=StepStatus.PENDING)


@dataclass
class TaskPlan:
    """A task and its steps."""

    task_id: str
    title: str
    description: str
    steps: list[Step]
    created_at: str = field(default_factory=now)
    status: TaskStatus = TaskStatus.PENDING
    approved_by: str | None = None
    approved_at: str | None = None
    completed_at: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    checksum: str | None = None

    # The checksum of a file that said `approved`, and not for what.
    _loaded_as_approved = ""

    def to_dict(self) -> dict[str, Any]:
        """The plan as it is saved: a copy, with text for what JSON lacks."""
        return {
            "task_id": self.task_id,
            "title": self.title,
            "description": self.description,
            "steps": [step.to_dict() for step in self.steps],
            "created_at": self.created_at,
            "status": self.status.value,
            "approved_by": self.approved_by,
            "approved_at": self.approved_at,
            "completed_at": self.completed_at,
            "metadata": json_form(self.metadata),
            "checksum": self.checksum,
        }

    def calculate_checksum(self) -> str:
        """The SHA-256 of the id, the title and the steps, without their progress."""
        global _latest_checksum
        # A plan is summed at each stage, and this tells many times faster than `json` that it is unchanged.
        content, (latest, checksum) = self._content(), _latest_checksum
        if content is None or content != latest:
            steps = [{**step.to_dict(), **_NO_PROGRESS} for step in self.steps]
            text = json.dumps({"task_id": self.task_id, "title": self.title, "steps": steps}, sort_keys=True)
            checksum = hashlib.sha256(text.encode()).hexdigest()
            _latest_checksum = (content, checksum)
        return checksum

    def verify_integrity(self) -> bool:
        """Whether the plan has a checksum, and has not been edited since that was taken."""
        try:
            return self.checksum == self.calculate_checksum()
        except (TypeError, ValueError):
            return False

    def _content(self) -> bytes | None:
        try:
            return marshal.dumps((self.task_id, self.title, list(map(_content_of, self.steps))))
        except ValueError:
            return None
