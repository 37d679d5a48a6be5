"""The named tuples that a run returns, and type aliases for arguments."""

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
    """The current state of a step. Credentials in its result and error are masked."""

    id: str
    status: StepStatus
    attempts: int
    result: Any
    error: str | None


class Event(NamedTuple):
    """A change to a step or its undo. `seq` is the number of the event's record in the journal."""

    seq: int
    step_id: str
    change: Literal["started", "completed", "retrying", "failed", "skipped", "needs_review"]
    undo: bool
    error: str | None


class Call(NamedTuple):
    """The call being made. A tool receives it by annotating a parameter with this class.

    `idempotency_key` is the same on every attempt, and `timeout` is in seconds.
    """

    step_id: str
    attempt: int
    idempotency_key: str
    undo: bool
    timeout: float


OnProgress = Callable[[Event], object]
