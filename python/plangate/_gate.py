"""`Gate`, the entry point for checking, submitting and running plans, and for opening sessions."""

from __future__ import annotations

import atexit
from typing import TYPE_CHECKING, Any, Mapping, Sequence

from . import _native
from ._attempts import make
from ._run import Run
from ._session import Session
from ._tools import Tools, by_name
from ._types import Context, OnProgress, Policies, RunStatus, StrPath

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

atexit.register(_native.finish_sending)


class Gate:
    """A policy, its tools and, for durable runs, a store. Build it once and share it: it is thread-safe.

    Args:
        policies: YAML files, Rego files, folders, dicts or a `Policy`. Defaults to `plangate.yaml`, if it exists.
        tools: Functions that plans may call, besides the built-in tools and the policy's commands and servers.
        catalog: Schemas to check against: an MCP, OpenAI or Anthropic tool list, or its file.
        store: The SQLite file that makes runs durable, or True for the one that the command line uses.
            Defaults to the policy's `store`. Failing that, a store is used only if there is a workspace.
        cwd: The working directory of checks and built-in tools.
        workspace: A folder that a rollback can restore. Overrides the policy's `workspace`.
        secrets: Values for the policy's `secrets`. They override environment variables.
    """

    def __init__(
        self,
        policies: Policies | None = None,
        *,
        tools: Tools = (),
        catalog: Sequence[object] | Mapping[str, Any] | StrPath | None = None,
        store: StrPath | bool | None = None,
        cwd: StrPath | None = None,
        workspace: StrPath | None = None,
        secrets: Mapping[str, str] | None = None,
    ) -> None:
        self._tools = by_name(tools)
        definitions = [tool.definition for tool in self._tools.values()]
        self._gate = _native.Gate(policies, definitions, catalog, store, (cwd, workspace), dict(secrets or {}))

    def check(self, plan: object, context: Context | None = None) -> _native.Report:
        """Checks a plan in any form that `plangate.check` takes, without calling a tool or starting a server."""
        return self._gate.check(plan, context)

    def dry_run(self, plan: object, context: Context | None = None) -> dict[str, Any]:
        """Previews a run, as far as it is known: each step's call, effect and undo, and the `changes` to files."""
        return self._gate.dry_run(plan, context)

    def submit(
        self,
        plan: object,
        context: Context | None = None,
        *,
        submitter: str | None = None,
        key: str | None = None,
        again: bool = False,
        rehearse: bool = False,
    ) -> Run:
        """Checks a plan and records a run of it, which waits for approval.

        Args:
            submitter: Who submits the plan. An approver with the same name cannot approve the run.
            key: An idempotency key. With a store, the same submitter gets the same run back for the same key.
            again: Makes a new run even if the plan's latest one is unfinished.
            rehearse: Runs the steps that can be tried without lasting effects now. `Run.diff` shows their changes, and
                the real run applies them.

        Raises:
            InvalidPlanError: The plan is invalid.
            UnfinishedRunError: A new run could repeat what a stored one did.
        """
        return self._submit(plan, context, (submitter, key, again, rehearse), None)

    def run(
        self,
        plan: object,
        context: Context | None = None,
        *,
        approved_by: str | None = None,
        again: bool = False,
        rehearse: bool = False,
        jobs: int | None = None,
        keep_going: bool = False,
        rollback_on_error: bool = False,
        on_progress: OnProgress | None = None,
    ) -> Run:
        """Submits, approves and executes a plan: `submit`, `Run.approve` and `Run.execute` in one call.

        Without `approved_by`, it raises `NotApprovedError` unless the policy lets the plan start unattended.
        """
        run = _approved(self.submit(plan, context, again=again, rehearse=rehearse), approved_by)
        return run.execute(
            jobs=jobs, keep_going=keep_going, rollback_on_error=rollback_on_error, on_progress=on_progress
        )

    async def run_async(
        self,
        plan: object,
        context: Context | None = None,
        *,
        approved_by: str | None = None,
        again: bool = False,
        rehearse: bool = False,
        jobs: int | None = None,
        keep_going: bool = False,
        rollback_on_error: bool = False,
        on_progress: OnProgress | None = None,
    ) -> Run:
        """Like `run`, on the running event loop."""
        import asyncio

        from ._aio import in_thread

        loop, how = asyncio.get_running_loop(), (None, None, again, rehearse)
        run = await in_thread(lambda: _approved(self._submit(plan, context, how, loop), approved_by))
        return await run.execute_async(
            jobs=jobs, keep_going=keep_going, rollback_on_error=rollback_on_error, on_progress=on_progress
        )

    def session(
        self,
        name: str | None = None,
        *,
        agent: str | None = None,
        context: Context | None = None,
        wait: float = 0,
        observe: bool = False,
    ) -> Session:
        """Opens a session, which gates an agent that calls one tool at a time.

        If the gate has no store, it uses the command line's store from then on.

        Args:
            name: The session's name. The same name joins the same session from any process. If omitted, a new session
                is created.
            agent: Who makes the calls. By default a named session is its own agent, and all unnamed sessions share one.
                Identical calls by one agent count as the same call across all its sessions, so let two users share an
                agent only if `context` tells them apart.
            context: As for `check`.
            wait: How many seconds a held call waits for a person before it raises `CallHeldError`.
            observe: Records each verdict, but blocks no call.
        """
        return Session(self._gate.session(name, agent, context, observe), self._tools, wait)

    def open(self, run: str) -> Run:
        """Opens a stored run by its id, a unique prefix of its id, or `"last"`."""
        return Run(self._gate.open(run), self._tools)

    def runs(self, status: RunStatus | None = None, *, limit: int | None = 100) -> list[dict[str, Any]]:
        """Lists the stored runs, latest first, each with its `run_id`, `status`, `title` and timestamps."""
        return self._gate.runs(status, limit)

    def catalog(self) -> list[dict[str, Any]]:
        """Lists every tool that a run can call, in MCP's format, to show to a model. Starts the MCP servers."""
        return self._gate.tools()

    def close(self) -> None:
        """Stops the MCP servers. They restart when they are next needed."""
        self._gate.close()

    def __enter__(self) -> Gate:  # noqa: PYI034
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Gate tools={list(self._tools)} store={self._gate.store!r}>"

    def _submit(self, plan: object, context: Context | None, how: _native._How, loop: AbstractEventLoop | None) -> Run:
        def read(attempt: _native.Attempt) -> None:
            tool = self._tools[attempt.tool]
            if tool.is_async:
                from ._aio import make_from_thread

                make_from_thread(attempt, tool._invoke, loop)
            else:
                make(attempt, tool._invoke)

        return Run(self._gate.submit(plan, context, how, read), self._tools)


def _approved(run: Run, by: str | None) -> Run:
    return run if by is None else run.approve(by)
