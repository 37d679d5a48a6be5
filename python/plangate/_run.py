"""One run: people's decisions about it, its calls, and its record."""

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
    """One run of one plan, from `Gate.submit` or `Gate.open`. It is true once it has completed.

    With a store, it shows what other processes have done too. Its decisions return the run itself.
    """

    def __init__(self, run: _native.Run, tools: Mapping[str, Tool]) -> None:
        self._run = run
        self._tools = tools

    @property
    def id(self) -> str:
        """The id that `Gate.open` and the command line know it by."""
        return self._run.id

    @property
    def status(self) -> RunStatus:
        """Where it stands."""
        return self._run.status()

    @property
    def steps(self) -> list[Step]:
        """Where each step stands, in the plan's order."""
        return [Step._make(step[field] for field in Step._fields) for step in self.to_dict()["steps"]]

    @property
    def results(self) -> dict[str, Any]:
        """The results so far, by step id and in their JSON form. Credentials that tools returned are not masked."""
        return self._run.results()

    @property
    def standing(self) -> dict[str, str]:
        """The steps that its rollback has not undone, each with the reason, such as `"no_undo"` or `"in_doubt"`."""
        return {step["id"]: step["reason"] for step in self.to_dict().get("standing", ())}

    @property
    def report(self) -> _native.Report:
        """The report that an approval is given for."""
        return self._run.report()

    def to_dict(self) -> dict[str, Any]:
        """The object that `plangate status RUN --format json` prints."""
        return self._run.summary()

    def review(self) -> dict[str, Any]:
        """All that a reviewer needs: `plan`, `digest`, `report`, the `sheet` of calls, and the open `doubts`."""
        return self._run.review()

    def diff(self) -> dict[str, Any]:
        """The `changes` to files that are to come if it waits to start, or else those made, also as a `patch`.

        After a rehearsal, `outputs` has what each step gave. Secrets are masked, but it is not meant for the agent.
        """
        return self._run.diff()

    def log(self) -> list[dict[str, Any]]:
        """The audit trail, as `plangate log` gives it."""
        return self._run.log()

    def request(self) -> str:
        """The text to sign with `ssh-keygen -Y sign -n plangate`, where the policy asks for signatures."""
        return self._run.request()

    def approve(
        self,
        by: str | None = None,
        *,
        key: StrPath | None = None,
        signature: str | None = None,
        digest: str | None = None,
    ) -> Run:
        """Lets the run start: in someone's name, with their SSH private `key`, or by a `signature` of `request`.

        With the `digest` that the reviewer saw, it is refused if the run has changed since.
        """
        self._run.approve((by, key, signature), digest)
        return self

    def reject(self, reason: str, *, by: str = _SOMEONE) -> Run:
        """Refuses the plan for good, or a rollback that waits for approval."""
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
        """Settles a step in review, for the next `resume` to act on.

        A call in doubt is `"done"` (with its `result`), `"failed"` or to `"retry"`. One that a new warning
        paused is to `"accept"`, or `"failed"`.
        """
        self._run.resolve((by if key is None else None, key, None), step, resolution, result)
        return self

    def cancel(self, *, by: str = _SOMEONE) -> Run:
        """Starts no more calls, whichever thread or process drives the run."""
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
        """Starts the approved run, or goes on with it, until it stops. A completed step is never called again.

        A failed step raises nothing: see `status`. Ctrl-C cancels the run, and is then raised.

        Args:
            jobs: The most calls under way at once. By default plain functions are called one at a time, on this
                thread. With more, or with `async` tools, this is `execute_async` on a loop of its own.
            keep_going: Whether a failure skips only the steps that need the failed one.
            rollback_on_error: Whether a failure is followed by a rollback. Both stay as they last were by default.
            on_progress: Called with each `Event`, once that is on record.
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

        The steps in `skip` are left as they are. `standing` then names all that was not undone. With `force`,
        files that have changed since are put back too, and copies of them are kept.

        Raises:
            RunError: A file in the workspace has changed since. Nothing was undone.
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
