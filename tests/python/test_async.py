import asyncio
import contextvars
import threading

import plangate
import pytest
from plangate import Gate, Tool

SIDE_BY_SIDE = [{"tool": "meet", "depends_on": []}] * 3


def test_async_tools_run_side_by_side_on_the_callers_loop():
    async def main():
        loop, waiting, everyone = asyncio.get_running_loop(), [], asyncio.Event()

        async def meet():
            waiting.append(1)
            if len(waiting) == 3:
                everyone.set()
            await asyncio.wait_for(everyone.wait(), 30)
            return asyncio.get_running_loop() is loop

        return await Gate(tools=[meet], store="runs.db").run_async(SIDE_BY_SIDE, approved_by="ada")

    assert list(asyncio.run(main()).results.values()) == [True] * 3


def test_plain_tools_run_side_by_side_in_threads_that_keep_the_context():
    barrier, tenant = threading.Barrier(3, timeout=30), contextvars.ContextVar("tenant")
    tenant.set("acme")

    def meet():
        barrier.wait()
        return tenant.get()

    assert list(Gate(tools=[meet]).run(SIDE_BY_SIDE, approved_by="ada", jobs=3).results.values()) == ["acme"] * 3


def test_async_tools_from_plain_code():
    async def make():
        return 1

    async def inside_a_loop():
        gate.run(plan, approved_by="ada")

    gate, plan = Gate(tools=[make]), [{"tool": "make", "undo": {"tool": "make"}}]
    assert gate.run(plan, approved_by="ada").rollback().status == "rolled_back"
    with pytest.raises(RuntimeError, match="_async"):
        asyncio.run(inside_a_loop())


def test_a_timeout_leaves_the_call_in_doubt():
    async def hang():
        await asyncio.Event().wait()

    run = Gate(tools=[hang]).run([{"tool": "hang", "timeout": 0.01}], approved_by="ada")
    assert run.status == "needs_review" and "timed out" in run.steps[0].error


def test_a_tool_that_is_cancelled_from_within_leaves_its_run_at_rest():
    async def give_up():
        raise asyncio.CancelledError

    run = Gate(tools=[give_up]).submit([{"tool": "give_up"}]).approve("ada")
    with pytest.raises(asyncio.CancelledError):
        run.execute()
    assert run.status == "needs_review"


@pytest.mark.parametrize(("idempotent", "status"), [(True, "cancelled"), (False, "needs_review")])
def test_cancelling_the_task_leaves_the_run_resumable(idempotent, status):
    async def main():
        entered = asyncio.Event()

        async def work(call: plangate.Call):
            if call.attempt == 1:
                entered.set()
                await asyncio.Event().wait()

        run = Gate(tools=[Tool(work, idempotent=idempotent)], store="runs.db").submit([{"tool": "work"}])
        task = asyncio.ensure_future(run.approve("ada").execute_async())
        await entered.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert run.status == status
        if not idempotent:
            run.resolve("step1", "retry")
        assert await run.resume_async()

    asyncio.run(main())


def test_many_runs_share_a_gate():
    async def double(number: int):
        return number * 2

    async def main():
        gate = Gate(tools=[double], store="runs.db")
        plans = [[{"tool": "double", "parameters": {"number": number}}] for number in range(16)]
        return await asyncio.gather(*(gate.run_async(plan, approved_by="ada") for plan in plans))

    assert [run.results["step1"] for run in asyncio.run(main())] == list(range(0, 32, 2))
