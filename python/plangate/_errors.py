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


class CallError(Error):
    """A session's call gave no result. The text is written for the model.

    `run_id` names the call's run, if it has one.
    """

    def __init__(self, message: str, run_id: str | None = None) -> None:
        Exception.__init__(self, message, run_id)
        self.message = message
        self.run_id = run_id

    def __str__(self) -> str:
        return self.message


class CallRefusedError(CallError):
    """The call was not made: it has a violation, which `report` gives, or a person rejected it."""

    def __init__(self, message: str, run_id: str | None = None, report: Report | None = None) -> None:
        super().__init__(message, run_id)
        self.report = report


class CallHeldError(CallError):
    """The call waits for a person. Once they have decided, the same call goes on from there."""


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
