"""One attempt at a Python function: calling it, and telling the run what came of that."""

from __future__ import annotations

from typing import Any, Callable, Dict, NamedTuple

from ._errors import OutcomeUnknown
from ._native import Attempt
from ._types import Call

Invoke = Callable[[Dict[str, Any], Call], Any]

_LOST = (OutcomeUnknown, TimeoutError, ConnectionResetError, ConnectionAbortedError, BrokenPipeError)


class Made(NamedTuple):
    """What the function itself returned or raised."""

    result: Any = None
    error: Exception | None = None


def make(attempt: Attempt, invoke: Invoke) -> Made:
    """Calls a plain function with the attempt's parameters."""
    try:
        result = invoke(attempt.begin(), Call(*attempt.describe()))
        if hasattr(type(result), "__await__"):
            raise OutcomeUnknown("the tool returned an awaitable: define it with `async def`")
    except Exception as error:  # noqa: BLE001
        attempt.fail(describe(error), isinstance(error, _LOST))
        return Made(error=error)
    attempt.succeed(result)
    return Made(result)


async def make_async(attempt: Attempt, invoke: Invoke) -> Made:
    """Awaits an `async` function, for as long as the attempt may take."""
    import asyncio

    try:
        result = await asyncio.wait_for(invoke(attempt.begin(), Call(*attempt.describe())), attempt.timeout)
    except asyncio.TimeoutError as error:
        attempt.fail(str(error) or f"the call timed out (its limit is {attempt.timeout:g} s)", True)
        return Made(error=error)
    except Exception as error:  # noqa: BLE001
        attempt.fail(describe(error), isinstance(error, _LOST))
        return Made(error=error)
    attempt.succeed(result)
    return Made(result)


def describe(error: Exception) -> str:
    """An exception as the record has it."""
    kind = type(error).__name__
    return f"{kind}: {error}" if str(error) else kind
