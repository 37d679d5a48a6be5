"""Checks an AI agent's plan of tool calls, gets it approved, runs it durably and keeps the record.

`check` gives the verdict on a plan. A `Gate` also runs plans, with your functions as their tools.
"""

from ._errors import (
    Error,
    InputError,
    InvalidPlanError,
    NoSuchRunError,
    NotApprovedError,
    OutcomeUnknown,
    RunError,
    StoreError,
    UnfinishedRunError,
)
from ._gate import Gate
from ._native import VERSION, Finding, Policy, Report, check
from ._run import Run
from ._tools import Tool, tool
from ._types import Call, Event, Step

__version__ = VERSION

__all__ = [
    "Call",
    "Error",
    "Event",
    "Finding",
    "Gate",
    "InputError",
    "InvalidPlanError",
    "NoSuchRunError",
    "NotApprovedError",
    "OutcomeUnknown",
    "Policy",
    "Report",
    "Run",
    "RunError",
    "Step",
    "StoreError",
    "Tool",
    "UnfinishedRunError",
    "check",
    "tool",
]
