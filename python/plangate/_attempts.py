"""Calls a Python tool for one attempt, and reports the outcome to the run."""

from __future__ import annotations

from typing import Any, Callable, Dict, NamedTuple

from ._errors import OutcomeUnknown
from ._native import Attempt
from ._types import Call
from ._values import gathered

Invoke = Callable[[Dict[str, Any], Call], Any]

_LOST = (OutcomeUnknown, TimeoutError, ConnectionResetError, ConnectionAbortedError, BrokenPipeError)
# Name suffixes of HTTP clients' errors for a request that got no response. Matching by name avoids importing them.
_UNANSWERED = (
    "Timeout",
    "TimeoutError",
    "ReadError",
    "WriteError",
    "ProtocolError",
    "DisconnectedError",
    "IncompleteRead",
)
_UNSENT = ("ConnectTimeout", "ConnectTimeoutError", "ConnectionTimeoutError", "PoolTimeout", "LocalProtocolError")
_GATEWAY_LOST_IT = (502, 504)


class Made(NamedTuple):
    """What the function itself returned or raised."""

    result: Any = None
    error: Exception | None = None


def make(attempt: Attempt, invoke: Invoke) -> Made:
    """Calls a plain function with the attempt's parameters."""
    try:
        result = invoke(attempt.begin(), Call(*attempt.describe()))
        result = gathered(result)
        if hasattr(type(result), "__await__"):
            raise OutcomeUnknown("the tool returned an awaitable: define it with `async def`")
    except Exception as error:  # noqa: BLE001
        attempt.fail(describe(error), _is_in_doubt(error))
        return Made(error=error)
    attempt.succeed(result)
    return Made(result)


async def make_async(attempt: Attempt, invoke: Invoke) -> Made:
    """Awaits an `async` function with the attempt's parameters, up to the attempt's timeout."""
    import asyncio

    from ._aio import in_thread

    try:
        if attempt.is_covered:
            await in_thread(attempt.take_turn)
        result = await asyncio.wait_for(invoke(attempt.begin(), Call(*attempt.describe())), attempt.timeout)
        result = gathered(result)
    except asyncio.TimeoutError as error:
        attempt.fail(str(error) or f"the call timed out (its limit is {attempt.timeout:g} s)", True)
        return Made(error=error)
    except Exception as error:  # noqa: BLE001
        attempt.fail(describe(error), _is_in_doubt(error))
        return Made(error=error)
    attempt.succeed(result)
    return Made(result)


def describe(error: Exception) -> str:
    """Formats an exception as the journal records it."""
    kind = type(error).__name__
    return f"{kind}: {error}" if str(error) else kind


def _is_in_doubt(error: BaseException | None) -> bool:
    """Whether the exception, or one in its chain of causes, means that the call's outcome is unknown."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        name, holders = type(error).__name__, (error, getattr(error, "response", None))
        if name in _UNSENT:
            return False
        statuses = (getattr(holder, key, None) for holder in holders for key in ("status_code", "status", "code"))
        if isinstance(error, _LOST) or name.endswith(_UNANSWERED) or any(each in _GATEWAY_LOST_IT for each in statuses):
            return True
        error = error.__cause__ if error.__suppress_context__ else error.__context__
    return False
