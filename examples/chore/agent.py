"""What an agent's host does with a model's plans: submits each over MCP, and follows the run to its end."""

import asyncio
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

PLANGATE = StdioServerParameters(
    command="plangate", args=["mcp", "--directory", "scratch", "--policy", "../plangate.yaml"]
)


async def carry_out(client: Client, plan: str) -> None:
    answer = await client.call_tool("submit_plan", {"plan": plan})
    run = answer.structured_content
    if answer.is_error:
        print(run["error"])
        return
    print(f"run {run['run_id']} is {run['status']}", flush=True)
    while run["status"] in ("pending", "approved", "running"):
        run = (await client.call_tool("get_run", {"run_id": run["run_id"], "wait": 30})).structured_content
    print(f"run {run['run_id']} is {run['status']}")


async def main() -> None:
    async with Client(PLANGATE) as client:
        for name in sys.argv[1:]:
            await carry_out(client, Path(name).read_text())


asyncio.run(main())
