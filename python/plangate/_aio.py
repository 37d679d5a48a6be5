"""Drives a run on asyncio. This module makes the calls that the run hands out, and makes no decisions."""

from __future__ import annotations

import asyncio
import contextvars
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Callable, Coroutine, Mapping, TypeVar

from ._attempts import Invoke, make, make_async
from ._native import Attempt, Drive
from ._tools import Tool

_T = TypeVar("_T")


def on_own_loop(work: Callable[..., Coroutine[Any, Any, object]], **options: object) -> None:
    """Runs a coroutine function on a new event loop, for a synchronous caller."""
    if asyncio._get_running_loop() is not None:
        raise RuntimeError("an event loop is running: await the `_async` form of this method")
    asyncio.run(work(**options))


async def in_thread(work: Callable[..., _T], *arguments: object) -> _T:
    """Runs `work` in a worker thread, so that waiting for the disk or a server does not block the event loop."""
    return await asyncio.get_running_loop().run_in_executor(None, contextvars.copy_context().run, work, *arguments)


def make_from_thread(attempt: Attempt, invoke: Invoke, loop: asyncio.AbstractEventLoop | None) -> None:
    """Runs an `async` tool on `loop`, or on a new loop if that is None, and blocks until it ends.

    If `loop` is None and this thread already runs a loop, it cannot block, so the call is not made.
    """
    if loop is not None:
        asyncio.run_coroutine_threadsafe(make_async(attempt, invoke), loop).result()
    elif asyncio._get_running_loop() is None:
        asyncio.run(make_async(attempt, invoke))


class Driver:
    """Drives one run, once."""

    def __init__(self, tools: Mapping[str, Tool], jobs: int, watch: Callable[[dict[str, Any]], None]) -> None:
        self._tools = tools
        self._watch = watch
        # One thread more than the calls can occupy, so that journal writes never wait for a free thread.
        self._threads = ThreadPoolExecutor(jobs + 1, "plangate")
        self._calls: set[asyncio.Future[BaseException | None]] = set()

    async def drive(self, start: Callable[[], Drive]) -> None:
        """Starts the run and makes its calls until it stops. On an exception or cancellation, it cancels the run."""
        starting = self._threads.submit(start)
        try:
            await self._make_calls(await asyncio.wrap_future(starting))
        except BaseException:
            await self._stop(starting)
            raise
        finally:
            self._threads.shutdown(wait=False)

    async def _make_calls(self, drive: Drive) -> None:
        while True:
            turn = await asyncio.wrap_future(self._threads.submit(drive.advance))
            for event in drive.events():
                self._watch(event)
            if turn is None:
                return
            due, patience = turn
            self._calls.update(asyncio.ensure_future(self._make(attempt)) for attempt in due)
            if not self._calls:
                await asyncio.sleep(patience)
                continue
            ended, self._calls = await asyncio.wait(self._calls, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
            for call in ended:
                if (interrupt := call.result()) is not None:
                    raise interrupt

    async def _make(self, attempt: Attempt) -> BaseException | None:
        """Makes one call. Returns a `SystemExit` or `KeyboardInterrupt`, since raising it would tear down the loop."""
        tool = self._tools[attempt.tool] if attempt.is_delegated else None
        try:
            if tool is None:
                await asyncio.wrap_future(self._threads.submit(attempt.perform))
            elif tool.is_async:
                await make_async(attempt, tool._invoke)
            else:
                in_context = contextvars.copy_context().run
                await asyncio.wrap_future(self._threads.submit(in_context, make, attempt, tool._invoke))
        except (KeyboardInterrupt, SystemExit) as interrupt:
            return interrupt
        return None

    async def _stop(self, starting: Future[Drive]) -> None:
        try:
            for call in self._calls:
                call.cancel()
            if self._calls:
                await asyncio.wait(self._calls)
        finally:
            if not starting.cancel() and starting.exception() is None:
                starting.result().abandon()
