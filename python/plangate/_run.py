"""`Run`: approving, executing, rolling back and inspecting one run of a plan."""

from __future__ import annotations

from typing import Any, Iterable, Mapping

from . import _native
from ._attempts import make
from ._errors import InputError
from ._tools import Tool
from ._types import Event, OnProgress, Resolution, RunStatus, Step, StrPath

_JOBS = 8
_SOMEONE = "python"


class Run:
    """One run of one plan, from `Gate.submit` or `Gate.open`. It is truthy once it has completed.

    With a store, it also reflects what other processes have done. Decision methods return the run, for chaining.
    """

    def __init__(self, run: _native.Run, tools: Mapping[str, Tool]) -> None:
        self._run = run
        self._tools = tools

    @property
    def id(self) -> str:
        """The run's id, as `Gate.open` and the command line take it."""
        return self._run.id

    @property
    def status(self) -> RunStatus:
        """The run's current status."""
        return self._run.status()

    @property
    def steps(self) -> list[Step]:
        """The current state of each step, in the plan's order."""
        return [Step._make(step[field] for field in Step._fields) for step in self.to_dict()["steps"]]

    @property
    def results(self) -> dict[str, Any]:
        """The results so far, by step id and in their JSON form. Credentials that tools returned are not masked."""
        return self._run.results()

    @property
    def standing(self) -> dict[str, str]:
        """The steps that a rollback has not undone, each with the reason, such as `"no_undo"` or `"in_doubt"`."""
        return {step["id"]: step["reason"] for step in self.to_dict().get("standing", ())}

    @property
    def report(self) -> _native.Report:
        """The check report that an approval applies to."""
        return self._run.report()

    def to_dict(self) -> dict[str, Any]:
        """Returns the object that `plangate status RUN --format json` prints."""
        return self._run.summary()

    def review(self) -> dict[str, Any]:
        """Returns what a reviewer needs: `plan`, `digest`, `report`, the `sheet` of calls, and the open `doubts`."""
        return self._run.review()

    def diff(self) -> dict[str, Any]:
        """Returns the run's file `changes`, also as a `patch`: planned ones before it starts, actual ones after.

        After a rehearsal, `outputs` has each step's output. Secrets are masked, but do not show the diff to the agent.
        """
        return self._run.diff()

    def log(self) -> list[dict[str, Any]]:
        """Returns the audit trail, as `plangate log` gives it."""
        return self._run.log()

    def request(self) -> str:
        """Returns the text to sign with `ssh-keygen -Y sign -n plangate`, if the policy requires signatures."""
        return self._run.request()

    def approve(
        self,
        by: str | None = None,
        *,
        key: StrPath | None = None,
        signature: str | None = None,
        digest: str | None = None,
    ) -> Run:
        """Approves the run: `by` a name, with an SSH private `key`, or with a `signature` of `request()`.

        Pass the `digest` that the reviewer saw to have the approval refused if the run has changed since.
        """
        self._run.approve((by, key, signature), digest)
        return self

    def reject(self, reason: str, *, by: str = _SOMEONE) -> Run:
        """Rejects the plan permanently, or rejects a rollback that is waiting for approval."""
        self._run.reject(by, reason)
        return self

    def resolve(
        self,
        step: str,
        resolution: Resolution,
        *,
        result: object = None,
        by: str = _SOMEONE,
        key: StrPath | None = None,
    ) -> Run:
        """Resolves a step that needs review. The next `resume` acts on the resolution.

        For a call in doubt, use `"done"` (with its `result`), `"failed"` or `"retry"`. For a call that a new warning
        paused, use `"accept"` or `"failed"`.
        """
        self._run.resolve((by if key is None else None, key, None), step, resolution, result)
        return self

    def cancel(self, *, by: str = _SOMEONE) -> Run:
        """Cancels the run, so that no more calls start, whichever thread or process is driving it."""
        self._run.cancel(by)
        return self

    def execute(
        self,
        *,
        jobs: int | None = None,
        keep_going: bool | None = None,
        rollback_on_error: bool | None = None,
        on_progress: OnProgress | None = None,
    ) -> Run:
        """Starts or resumes the approved run, and blocks until it stops. A completed step is never called again.

        A failed step does not raise: check `status`. Ctrl-C cancels the run, and is then re-raised.

        Args:
            jobs: The most calls to run at once. By default, plain functions are called one at a time on this thread.
                With more jobs, or with `async` tools, this method runs `execute_async` on a new event loop.
            keep_going: Whether a failure skips only the steps that depend on the failed one.
            rollback_on_error: Whether a failure triggers a rollback. This and `keep_going` default to the run's
                previous settings.
            on_progress: Called with each `Event` after it is written to the journal.
        """
        if any(tool.is_async or jobs not in (None, 1) for tool in self._tools.values()):
            from ._aio import on_own_loop

            options = {"keep_going": keep_going, "rollback_on_error": rollback_on_error, "on_progress": on_progress}
            on_own_loop(self.execute_async, jobs=jobs, **options)
            return self
        drive = self._run.start(
            _checked(jobs, 1 if self._tools else _JOBS), keep_going, rollback_on_error, on_progress is not None
        )
        drive.finish(
            lambda attempt: make(attempt, self._tools[attempt.tool]._invoke), lambda event: _tell(on_progress, event)
        )
        return self

    async def execute_async(
        self,
        *,
        jobs: int | None = None,
        keep_going: bool | None = None,
        rollback_on_error: bool | None = None,
        on_progress: OnProgress | None = None,
    ) -> Run:
        """Like `execute`, with up to 8 calls at once: `async` tools on the running loop, plain ones in threads.

        Cancelling the task cancels the run.
        """
        from ._aio import Driver

        count = _checked(jobs, _JOBS)
        await Driver(self._tools, count, lambda event: _tell(on_progress, event)).drive(
            lambda: self._run.start(count, keep_going, rollback_on_error, on_progress is not None)
        )
        return self

    resume = execute
    resume_async = execute_async

    def rollback(
        self,
        to: str | None = None,
        *,
        skip: Iterable[str] = (),
        force: bool = False,
        by: str = _SOMEONE,
        on_progress: OnProgress | None = None,
    ) -> Run:
        """Calls the `undo` of the steps that completed after the step `to`, or of all of them, latest first.

        The steps in `skip` are left as they are. Afterwards, `standing` lists every step that was not undone. With
        `force`, files that changed after the run are restored too, and copies of them are kept.

        Raises:
            RunError: A file in the workspace has changed since the run. Nothing was undone.
            NotApprovedError: The policy has changed. `review` shows the undo calls: `approve` them, and `resume`.
        """
        if any(tool.is_async for tool in self._tools.values()):
            from ._aio import on_own_loop

            on_own_loop(self.rollback_async, to=to, skip=skip, force=force, by=by, on_progress=on_progress)
            return self
        return self.execute(on_progress=on_progress) if self._run.turn_back(by, to, _ids(skip), force) else self

    async def rollback_async(
        self,
        to: str | None = None,
        *,
        skip: Iterable[str] = (),
        force: bool = False,
        by: str = _SOMEONE,
        on_progress: OnProgress | None = None,
    ) -> Run:
        """Like `rollback`, on the running event loop."""
        from ._aio import in_thread

        has_undos = await in_thread(self._run.turn_back, by, to, _ids(skip), force)
        return await self.execute_async(on_progress=on_progress) if has_undos else self

    def __bool__(self) -> bool:
        return self.status == "completed"

    def __repr__(self) -> str:
        steps = self.steps
        done = sum(step.status == "completed" for step in steps)
        fault = next((f"; {step.id}: {step.error!r}" for step in steps if step.error), "")
        return f"<Run {self.id[:8]} {self.status}, {done} of {len(steps)} steps completed{fault}>"

    def _repr_html_(self) -> str:
        from ._notebook import run_html

        return run_html(self)


def _ids(steps: Iterable[str]) -> list[str]:
    return [steps] if isinstance(steps, str) else list(steps)


def _checked(jobs: int | None, default: int) -> int:
    if jobs is not None and jobs < 1:
        raise InputError("`jobs` must be at least 1")
    return jobs or default


def _tell(on_progress: OnProgress | None, event: dict[str, Any]) -> None:
    if on_progress is not None:
        on_progress(Event._make(event[field] for field in Event._fields))
