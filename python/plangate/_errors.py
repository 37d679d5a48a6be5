"""Why plangate could not do what was asked. A failed step is no error: it is part of a run's status."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._native import Report


class Error(Exception):
    """The base of plangate's errors."""


class InputError(Error, ValueError):
    """A plan, policy, context or catalog cannot be used. The text names the place and a likely fix."""


class InvalidPlanError(InputError):
    """The plan cannot be approved or run. The text tells a model how to repair it."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return self.report.feedback()


class RunError(Error):
    """The run's state does not allow it."""


class NotApprovedError(RunError):
    """The run has no approval, or the one that it had no longer counts."""


class UnfinishedRunError(RunError):
    """A new run of the plan could repeat what the run `run_id` did."""

    def __init__(self, message: str, run_id: str) -> None:
        super().__init__(message, run_id)
        self.run_id = run_id

    def __str__(self) -> str:
        return f"{self.args[0]}: resume it with `gate.open({self.run_id!r}).resume()`, or pass `again=True`"


class NoSuchRunError(Error, LookupError):
    """The store has no such run, or several that start so."""


class StoreError(Error):
    """There is no store, or it cannot be used."""


class OutcomeUnknown(Exception):
    """Raised by a tool whose call may or may not have had its effect.

    Unless the tool is safe to repeat, its step then waits for `Run.resolve`.
    """
