"""Sessions, which gate an agent that makes one tool call at a time."""

from __future__ import annotations

import contextlib
import re
import time
import warnings
import weakref
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, Iterable, Mapping, TypeVar, cast

from . import _native
from ._attempts import Invoke, Made, describe, make, make_async
from ._errors import CallFailedError, InputError, NotApprovedError
from ._run import _SOMEONE, Run, _ids
from ._tools import Tool
from ._values import patched

_Tools = TypeVar("_Tools")
_PLAIN = (str, int, float, Decimal, PurePath, Enum)
_CREDENTIAL = re.compile(r"(key|token|secret|password)$", re.IGNORECASE)


class Session:
    """A named sequence of one agent's calls, from `Gate.session`. Each call is checked in light of earlier ones.

    Threads and tasks may share a session. Its memory and journal are in the store, so they outlive the process.
    """

    def __init__(self, session: _native.Session, tools: Mapping[str, Tool], wait: float) -> None:
        if not wait >= 0:
            raise InputError("`wait` is a number of seconds, 0 or more")
        self._session = session
        self._tools = dict(tools)
        self._wait = wait
        # Read-only calls are stored just after they return. Flush any that remain, at the latest when Python exits.
        weakref.finalize(self, session.flush)

    @property
    def name(self) -> str:
        """The session's name, as `plangate log --session` takes it."""
        return self._session.name

    def call(self, tool: str, /, **arguments: object) -> Any:
        """Checks a call, makes it if it is allowed, and returns its result with secrets replaced by placeholders.

        `tool` names one of the gate's tools, a built-in, a command or MCP tool from the policy, or a wrapped tool.

        Raises:
            CallRefusedError: The call has a violation, or a person has rejected it.
            CallHeldError: The call is waiting for a person. Repeat the same call once they have approved it.
            CallFailedError: The tool failed. If the tool is a Python function, its own exception is raised instead.
        """
        function = self._tools.get(tool)
        if function is not None and function.is_async:
            raise TypeError(f"`{tool}` is an `async` tool: await `call_async`")
        return self._call(tool, arguments, None if function is None else function._invoke)

    async def call_async(self, tool: str, /, **arguments: object) -> Any:
        """Like `call`, on the running event loop. Cancelling the task while the tool runs leaves the call in doubt."""
        from ._aio import in_thread

        function = self._tools.get(tool)
        if function is None or function.is_async:
            return await self._call_async(tool, arguments, None if function is None else function._invoke)
        return await self._call_async(tool, arguments, lambda *given: in_thread(function._invoke, *given))

    def wrap(self, tools: _Tools) -> _Tools:
        """Returns copies of `tools` whose calls go through this session. The originals are unchanged.

        It takes one tool, or a list, tuple or dict of them. A tool is a plain or `async` function, a LangChain
        tool, a `Tool` or toolset of pydantic-ai, or a `FunctionTool` of the OpenAI Agents SDK.
        """
        from ._wrap import wrap

        return cast(_Tools, wrap(self, tools))

    def log(self) -> list[dict[str, Any]]:
        """Returns the session's calls in order, including refused ones, as `plangate log --session` gives them."""
        return self._session.log()

    def diff(self) -> dict[str, Any]:
        """Returns the file changes that the session's calls made, in the format of `Run.diff`."""
        return self._session.diff()

    def rollback(self, *, skip: Iterable[str] = (), force: bool = False, by: str = _SOMEONE) -> dict[str, Any]:
        """Cancels waiting calls and undoes the calls that were made, latest first, except for the runs in `skip`.

        Returns the calls that were `undone` and those still `standing`. Stops at an undo that fails or needs approval.
        """

        def undo(run: _native.Run) -> None:
            with contextlib.suppress(NotApprovedError):
                Run(run, self._tools).rollback(force=force, by=by)

        return self._session.roll_back(by, _ids(skip), force, undo)

    async def rollback_async(
        self, *, skip: Iterable[str] = (), force: bool = False, by: str = _SOMEONE
    ) -> dict[str, Any]:
        """Like `rollback`, with `async` tools on the running event loop."""
        import asyncio

        from ._aio import in_thread

        loop = asyncio.get_running_loop()

        def undo(run: _native.Run) -> None:
            with contextlib.suppress(NotApprovedError):
                asyncio.run_coroutine_threadsafe(
                    Run(run, self._tools).rollback_async(force=force, by=by), loop
                ).result()

        return await in_thread(self._session.roll_back, by, _ids(skip), force, undo)

    def __enter__(self) -> Session:  # noqa: PYI034
        return self

    def __exit__(self, *_: object) -> None:
        self._session.flush()

    def __repr__(self) -> str:
        return f"<Session {self.name}>"

    def _declare(self, tools: Iterable[Tool]) -> None:
        named = {tool.name: tool for tool in tools}
        is_known = {
            name: known.definition == named[name].definition for name, known in self._tools.items() if name in named
        }
        if new := [tool.definition for name, tool in named.items() if not is_known.get(name)]:
            for warning in self._session.declare(new):
                warnings.warn(f"plangate: {warning}", stacklevel=4)
        self._tools.update(named)

    def _ask(self, tool: str, arguments: Mapping[str, object]) -> _native.Request:
        """Asks the session about a call, including the function's default arguments.

        Defaults that look like credentials, or that are not plain values, are left out of the check.
        """
        defaults = self._tools[tool]._defaults.items() if tool in self._tools else ()
        plain = {name: value for name, value in defaults if isinstance(value, _PLAIN) and not _CREDENTIAL.search(name)}
        return self._session.ask(tool, {**plain, **arguments} if plain else arguments)

    def _call(self, tool: str, arguments: Mapping[str, object], invoke: Invoke | None) -> Any:
        request, deadline, made = self._ask(tool, arguments), time.monotonic() + self._wait, None
        try:
            while (pause := request.pause()) and time.monotonic() < deadline:
                time.sleep(pause)
                request.look()
            if (attempt := request.attempt()) is not None:
                if invoke is None:
                    attempt.perform()
                else:
                    made = make(attempt, invoke)
        except BaseException:
            request.abandon()
            raise
        return _deliver(request, made)

    async def _call_async(self, tool: str, arguments: Mapping[str, object], invoke: Invoke | None) -> Any:
        import asyncio

        from ._aio import in_thread

        request, deadline, made = (
            await in_thread(self._ask, tool, arguments),
            time.monotonic() + self._wait,
            None,
        )
        try:
            while (pause := request.pause()) and time.monotonic() < deadline:
                await asyncio.sleep(pause)
                await in_thread(request.look)
            if (attempt := request.attempt()) is not None:
                made = await (in_thread(attempt.perform) if invoke is None else make_async(attempt, invoke))
                await in_thread(request.finish)
        except BaseException:
            request.abandon()
            raise
        return _deliver(request, made)


def _deliver(request: _native.Request, made: Made | None) -> Any:
    """Returns the tool's own result or raises its exception, unless the session substitutes another answer."""
    try:
        shown = request.deliver(made is not None)
    except CallFailedError as failure:
        if made is None or made.error is None or failure.error != describe(made.error):
            raise
        own = made.error
    else:
        result = None if made is None else made.result
        return result if shown is None else patched(result, *shown)
    raise own
