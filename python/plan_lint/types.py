"""Plans, policies and results as plan-lint's programs know them."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, fields
from enum import Enum
from typing import TYPE_CHECKING, Any, Mapping

if TYPE_CHECKING:
    from typing_extensions import Self


class Status(str, Enum):
    """The verdict."""

    PASS = "pass"
    WARN = "warn"
    ERROR = "error"


class ErrorCode(str, Enum):
    """plan-lint's own codes. Any other of plangate's rules becomes a member too, by its name in capitals."""

    SCHEMA_INVALID = "SCHEMA_INVALID"
    TOOL_DENY = "TOOL_DENY"
    BOUND_VIOLATION = "BOUND_VIOLATION"
    RAW_SECRET = "RAW_SECRET"
    LOOP_DETECTED = "LOOP_DETECTED"
    MAX_STEPS_EXCEEDED = "MAX_STEPS_EXCEEDED"
    MISSING_HANDLER = "MISSING_HANDLER"

    @classmethod
    def _missing_(cls, value: object) -> ErrorCode:
        code = str.__new__(cls, value)
        code._name_ = code._value_ = str(value)
        return code


@dataclass
class _Model:
    """The part of pydantic's interface that programs use on these types."""

    @classmethod
    def model_validate(cls, data: Mapping[str, Any]) -> Self:
        """Makes one from a dict. A key that only plangate knows is kept, so that it still counts."""
        names = {own.name for own in fields(cls)}
        try:
            model = cls(**{key: value for key, value in data.items() if key in names})
        except (AttributeError, TypeError) as error:
            raise ValueError(f"this is no {cls.__name__}: {error}") from None
        vars(model).update({key: value for key, value in data.items() if key not in names})
        return model

    def model_dump(self, mode: str = "python") -> dict[str, Any]:
        """The fields as plain data."""
        return json.loads(self.model_dump_json())  # type: ignore[no-any-return]

    def model_dump_json(self, indent: int | None = None) -> str:
        """The fields as JSON text."""
        return json.dumps(self, default=vars, indent=indent)


@dataclass
class PlanStep(_Model):
    """One call."""

    id: str
    tool: str
    args: dict[str, Any]
    on_fail: str = "abort"


@dataclass
class Plan(_Model):
    """Calls toward a goal. A step may be given as a dict."""

    goal: str
    steps: list[PlanStep]
    context: dict[str, Any] | None = field(default_factory=dict)
    meta: dict[str, Any] | None = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.steps = [PlanStep.model_validate(step) if isinstance(step, Mapping) else step for step in self.steps]


@dataclass
class Policy(_Model):
    """What plans may do. With no `allow_tools`, they may call any."""

    allow_tools: list[str] = field(default_factory=list)
    bounds: dict[str, list[float]] = field(default_factory=dict)
    deny_tokens_regex: list[str] = field(default_factory=list)
    max_steps: int = 100
    risk_weights: dict[str, float] = field(default_factory=dict)
    fail_risk_threshold: float = 0.8


@dataclass
class PlanError(_Model):
    """A violation. `step` counts from 0."""

    code: ErrorCode
    msg: str
    step: int | None = None

    def __post_init__(self) -> None:
        self.code = ErrorCode(self.code)


@dataclass
class PlanWarning(_Model):
    """A warning. `step` counts from 0."""

    code: str
    msg: str
    step: int | None = None


@dataclass
class ValidationResult(_Model):
    """The verdict on a plan, and why."""

    status: Status
    risk_score: float
    errors: list[PlanError] = field(default_factory=list)
    warnings: list[PlanWarning] = field(default_factory=list)
