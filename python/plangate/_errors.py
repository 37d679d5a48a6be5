"""plangate's exceptions. A failed step does not raise one: it is reported in the run's status."""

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
    """The run's current state does not allow the operation."""


class NotApprovedError(RunError):
    """The run has not been approved, or its approval is no longer valid."""


class UnfinishedRunError(RunError):
    """A new run of the plan could repeat what the run `run_id` did."""

    def __init__(self, message: str, run_id: str) -> None:
        super().__init__(message, run_id)
        self.run_id = run_id

    def __str__(self) -> str:
        return f"{self.args[0]}: resume it with `gate.open({self.run_id!r}).resume()`, or pass `again=True`"


class NoSuchRunError(Error, LookupError):
    """No stored run matches the id, or several runs match the prefix."""


class StoreError(Error):
    """There is no store, or it cannot be used."""


class CallError(Error):
    """A session's call returned no result. The message is written for the model.

    `run_id` names the call's run, if it has one.
    """

    def __init__(self, message: str, run_id: str | None = None) -> None:
        Exception.__init__(self, message, run_id)
        self.message = message
        self.run_id = run_id

    def __str__(self) -> str:
        return self.message


class CallRefusedError(CallError):
    """The call was not made: either it has a violation, described in `report`, or a person rejected it."""

    def __init__(self, message: str, run_id: str | None = None, report: Report | None = None) -> None:
        super().__init__(message, run_id)
        self.report = report


class CallHeldError(CallError):
    """The call is waiting for a person. Once they have decided, repeat the same call to continue."""


class CallFailedError(CallError):
    """The tool failed with `error`. If `is_in_doubt`, it may have had its effect."""

    def __init__(self, message: str, run_id: str | None = None, error: str = "", is_in_doubt: bool = False) -> None:
        super().__init__(message, run_id)
        self.error = error
        self.is_in_doubt = is_in_doubt


class OutcomeUnknown(Exception):
    """Raised by a tool whose call may or may not have had its effect.

    Unless the tool is safe to repeat, its step then waits for `Run.resolve`.
    """
