"""The asyncio loop around a run. It makes the calls that the run gives out, and decides nothing."""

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
    """Runs a coroutine function for a caller that has no loop."""
    if asyncio._get_running_loop() is not None:
        raise RuntimeError("an event loop is running: await the `_async` form of this method")
    asyncio.run(work(**options))


async def in_thread(work: Callable[..., _T], *arguments: object) -> _T:
    """Keeps work that may wait for the disk or a server off the loop."""
    return await asyncio.get_running_loop().run_in_executor(None, contextvars.copy_context().run, work, *arguments)


def make_from_thread(attempt: Attempt, invoke: Invoke, loop: asyncio.AbstractEventLoop | None) -> None:
    """Waits for an `async` function, on `loop` or on a new one. A thread with a loop of its own cannot, and does nothing."""
    if loop is not None:
        asyncio.run_coroutine_threadsafe(make_async(attempt, invoke), loop).result()
    elif asyncio._get_running_loop() is None:
        asyncio.run(make_async(attempt, invoke))


class Driver:
    """Drives one run, once."""

    def __init__(self, tools: Mapping[str, Tool], jobs: int, watch: Callable[[dict[str, Any]], None]) -> None:
        self._tools = tools
        self._watch = watch
        # One thread more than the calls can hold, so that the journal never waits for them.
        self._threads = ThreadPoolExecutor(jobs + 1, "plangate")
        self._calls: set[asyncio.Future[BaseException | None]] = set()

    async def drive(self, start: Callable[[], Drive]) -> None:
        """Starts the run and makes its calls until it stops. However this ends, the run is left at rest."""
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
        """Returns an exit or a Ctrl-C, which would tear the loop down if a task raised it."""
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
