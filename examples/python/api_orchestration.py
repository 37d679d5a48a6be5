"""Logs in to a service, asks it two things side by side, and joins the answers. The service is a stand-in."""

from __future__ import annotations

import asyncio

import plangate

SESSION = "{{login.result.token}}"
PLAN = {
    "title": "How busy is the tracker?",
    "steps": [
        {"id": "login", "tool": "log_in", "parameters": {"user": "reporter"}},
        {"id": "open", "tool": "count_tickets", "parameters": {"token": SESSION, "state": "open"}, "depends_on": []},
        {"id": "done", "tool": "count_tickets", "parameters": {"token": SESSION, "state": "done"}, "depends_on": []},
        {"id": "sum", "tool": "summarize", "parameters": {"open": "{{open.result}}", "done": "{{done.result}}"}},
    ],
}
outages = ["done"]


async def log_in(user: str) -> dict:
    return {"token": f"session-of-{user}"}


@plangate.tool(effect="read")
async def count_tickets(token: str, state: str) -> int:
    """A read, so a failed attempt is tried again."""
    await asyncio.sleep(0.05)
    if state in outages:
        outages.remove(state)
        raise ConnectionRefusedError("the tracker is restarting")
    return {"open": 12, "done": 36}[state]


def summarize(open: int, done: int) -> str:
    return f"{done / (open + done):.0%} of the tickets are done"


async def main() -> None:
    gate = plangate.Gate(tools=[log_in, count_tickets, summarize])
    run = await gate.run_async(PLAN, approved_by="ada", on_progress=lambda event: print(event.step_id, event.change))
    print(run.results["sum"])


if __name__ == "__main__":
    asyncio.run(main())
