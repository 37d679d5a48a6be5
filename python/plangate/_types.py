"""The records that a run hands out, and the names of argument types."""

from __future__ import annotations

import os
from typing import Any, Callable, Literal, Mapping, NamedTuple, Sequence, Union

from ._native import Policy

StrPath = Union[str, "os.PathLike[str]"]
PolicySource = Union[StrPath, Mapping[str, Any], Policy]
Policies = Union[PolicySource, Sequence[PolicySource]]
Context = Union[Mapping[str, Any], StrPath]

RunStatus = Literal[
    "pending",
    "approved",
    "rejected",
    "running",
    "completed",
    "failed",
    "cancelled",
    "needs_review",
    "rolled_back",
    "partly_rolled_back",
]
StepStatus = Literal["pending", "running", "completed", "failed", "skipped", "needs_review", "rolled_back"]
Resolution = Literal["done", "retry", "failed", "accept"]


class Step(NamedTuple):
    """Where a step stands. Credentials in its result and error are masked."""

    id: str
    status: StepStatus
    attempts: int
    result: Any
    error: str | None


class Event(NamedTuple):
    """Something that happened to a step, or to its undo, and is on record as number `seq`."""

    seq: int
    step_id: str
    change: Literal["started", "completed", "retrying", "failed", "skipped", "needs_review"]
    undo: bool
    error: str | None


class Call(NamedTuple):
    """The call that is being made. A tool gets it in a parameter that is annotated with this class.

    `idempotency_key` is the same on every attempt, and `timeout` is in seconds.
    """

    step_id: str
    attempt: int
    idempotency_key: str
    undo: bool
    timeout: float


OnProgress = Callable[[Event], object]
