"""Checks an AI agent's plan of tool calls, gets it approved, runs it durably and keeps the record.

`check` gives the verdict on a plan. A `Gate` also runs plans, with your functions as their tools, and its
`session` gates an agent that calls one tool at a time.
"""

from ._errors import (
    CallError,
    CallFailedError,
    CallHeldError,
    CallRefusedError,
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
from ._native import VERSION, Finding, Policy, Report, check

# Classes that only runs need are imported lazily, along with `typing`, so that checks and commands start faster.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._gate import Gate
    from ._run import Run
    from ._session import Session
    from ._tools import Tool, tool
    from ._types import Call, Event, Step
else:
    _HOMES = {"Gate": "_gate", "Run": "_run", "Session": "_session", "Tool": "_tools", "tool": "_tools"}

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        globals()[name] = getattr(import_module(f".{_HOMES.get(name, '_types')}", __name__), name)
        return globals()[name]

    def __dir__() -> list:
        return sorted({*globals(), *__all__})


__version__ = VERSION

__all__ = [
    "Call",
    "CallError",
    "CallFailedError",
    "CallHeldError",
    "CallRefusedError",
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
    "Session",
    "Step",
    "StoreError",
    "Tool",
    "UnfinishedRunError",
    "check",
    "tool",
]
