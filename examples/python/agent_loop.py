"""An agent loop: a refused plan goes back to the model with the findings, and the repaired one runs.

The model is any function from messages to a reply. This one is scripted, so the example needs no API key.
"""

from __future__ import annotations

import json
from typing import Callable

import plangate

Model = Callable[[list], str]


def solve(task: str, model: Model, gate: plangate.Gate, tries: int = 3) -> plangate.Run:
    """Asks the model for plans until one is valid, and gives its run, which waits for approval."""
    instructions = (
        'Answer with a JSON plan: {"steps": [{"id", "tool", "parameters"}]}. A parameter may be '
        f"{{{{ID.result.FIELD}}}}. The tools are {json.dumps(gate.catalog())}"
    )
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": task}]
    for _ in range(tries):
        reply = model(messages)
        try:
            return gate.submit(reply)
        except plangate.InputError as refusal:
            print(refusal)
            messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": str(refusal)}]
    raise RuntimeError(f"the model gave no valid plan in {tries} tries")


@plangate.tool(effect="read")
def get_order(id: int) -> dict:
    """Gives an order's `payment` and `total`."""
    return {"payment": f"pay_{id}", "total": 40}


def refund_payment(payment: str, amount: float) -> str:
    """Gives a customer their money back."""
    return f"refunded {amount} of {payment}"


def scripted_model(messages: list) -> str:
    """Makes up an amount, until it is told that this is over the limit."""
    was_refused = "excessive_transaction_amount" in messages[-1]["content"]
    refund = {"payment": "{{order.result.payment}}", "amount": "{{order.result.total}}" if was_refused else 4000}
    steps = [
        {"id": "order", "tool": "get_order", "parameters": {"id": 118}},
        {"id": "refund", "tool": "refund_payment", "parameters": refund},
    ]
    return f"Here is my plan.\n```json\n{json.dumps({'steps': steps})}\n```"


if __name__ == "__main__":
    policy = {"allow_tools": ["get_order", "refund_payment"], "max_transaction_amount": 100}
    run = solve("Refund order 118", scripted_model, plangate.Gate(policy, tools=[get_order, refund_payment]))
    print(run.report)
    print(run.approve("ada").execute().results["refund"])
