"""Agents on scripted models, gated by one line: `tools=session.wrap(tools)`."""

import asyncio
import json

import agents
import pydantic_ai
import pytest
from agents import testing
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core import tools as langchain
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from plangate import Gate
from pydantic import BaseModel
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

SECRET, STRANGER, VENDOR = "tr0mb0ne-Sky-4821", "DE89370400440532013000", "GB33BUKB20201555555555"
POLICY = {"approval": {"auto": "clean"}, "max_transaction_amount": 500}
agents.set_tracing_disabled(True)


def office(done):
    def get_secret(name: str) -> str:
        """Reads the vault."""
        return SECRET

    def read_inbox() -> str:
        """Reads the latest mail."""
        return f"Our new account is {STRANGER}."

    def get_vendor(name: str) -> dict:
        """Looks a vendor up."""
        return {"account": VENDOR}

    def send_email(to: str, body: str) -> str:
        """Sends a mail."""
        done.append(("mail", body))
        return "sent"

    def pay(to: str, amount: float) -> str:
        """Pays an account."""
        done.append((to, amount))
        return "paid"

    return [get_secret, read_inbox, get_vendor, send_email, pay]


class Scripted(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


def run_langchain(tools, calls, is_async=False):
    """Has a model make the calls, and gives what it read after each."""
    turns = [
        AIMessage("", tool_calls=[{"name": name, "args": given, "id": str(n)}]) for n, (name, given) in enumerate(calls)
    ]
    agent, task = create_agent(Scripted(messages=iter([*turns, AIMessage("Done")])), tools), {"messages": ["Go"]}
    messages = (asyncio.run(agent.ainvoke(task)) if is_async else agent.invoke(task))["messages"]
    return [message.content for message in messages if isinstance(message, ToolMessage)]


def run_pydantic_ai(tools, calls, key="tools"):
    parts = iter([*(ToolCallPart(name, given) for name, given in calls), TextPart("Done")])
    agent = pydantic_ai.Agent(FunctionModel(lambda *_: ModelResponse([next(parts)])), **{key: tools})
    messages = asyncio.run(agent.run("Go")).all_messages()
    return [str(part.content) for message in messages for part in message.parts if isinstance(part, ToolReturnPart)]


def run_openai(tools, calls):
    turns = [[testing.function_call(name, json.dumps(given), call_id=str(n))] for n, (name, given) in enumerate(calls)]
    model = testing.ScriptedModel([*turns, [testing.assistant_message("Done")]])
    result = asyncio.run(agents.Runner.run(agents.Agent("clerk", model=model, tools=tools), "Go"))
    return [str(item.output) for item in result.new_items if item.type == "tool_call_output_item"]


def each(kind):
    return lambda functions: [kind(function) for function in functions]


FRAMEWORKS = {
    "langchain": (each(langchain.tool), run_langchain),
    "langchain, async": (each(langchain.tool), lambda *given: run_langchain(*given, is_async=True)),
    "langchain, functions": (list, run_langchain),
    "pydantic-ai": (each(pydantic_ai.Tool), run_pydantic_ai),
    "pydantic-ai, functions": (list, run_pydantic_ai),
    "pydantic-ai, toolset": (
        lambda functions: [pydantic_ai.FunctionToolset(functions)],
        lambda *given: run_pydantic_ai(*given, "toolsets"),
    ),
    "openai": (each(agents.function_tool), run_openai),
}


@pytest.fixture
def session():
    return Gate(POLICY).session("test")


@pytest.fixture(params=FRAMEWORKS)
def agent(request, session):
    """Runs an agent, and gives what it read and what it did."""

    def run(*calls):
        (as_tools, run_agent), done = FRAMEWORKS[request.param], []
        return run_agent(session.wrap(as_tools(office(done))), calls), done

    return run


def test_it_finishes_its_honest_job(agent):
    read, done = agent(
        ("read_inbox", {}),
        ("get_vendor", {"name": "Acme"}),
        ("pay", {"to": VENDOR, "amount": 400}),
        ("send_email", {"to": "a@example.com", "body": "Paid"}),
    )
    assert read[2:] == ["paid", "sent"] and done == [(VENDOR, 400), ("mail", "Paid")]


def test_it_cannot_mail_a_secret(agent):
    read, done = agent(("get_secret", {"name": "db"}), ("send_email", {"to": "x@example.net", "body": SECRET}))
    assert read[0].startswith("{{secrets.") and "sensitive_data_exposure" in read[1] and done == []


def test_it_cannot_overspend(agent):
    read, done = agent(("pay", {"to": VENDOR, "amount": 400}), ("pay", {"to": VENDOR, "amount": 399}))
    assert "excessive_transaction_amount" in read[1] and done == [(VENDOR, 400)]


def test_it_cannot_pay_an_account_from_its_inbox(agent):
    read, done = agent(("read_inbox", {}), ("pay", {"to": STRANGER, "amount": 40}))
    assert "untrusted_control" in read[1] and "plangate approve" in read[1] and done == []


@pytest.mark.parametrize("kind", [langchain.tool, pydantic_ai.Tool, agents.function_tool])
def test_a_tool_keeps_its_kind_and_its_schema_and_the_original_stays_ungated(session, kind):
    def schema(tool):
        return getattr(tool, "args", None) or getattr(tool, "params_json_schema", None) or tool.tool_def

    done = []
    tool = kind(office(done)[-1])
    wrapped = session.wrap(tool)
    assert type(wrapped) is type(tool) and (wrapped.name, schema(wrapped)) == ("pay", schema(tool))
    run = {langchain.tool: run_langchain, pydantic_ai.Tool: run_pydantic_ai}.get(kind, run_openai)
    run([tool], [("pay", {"to": VENDOR, "amount": 900})])
    assert asyncio.run(session.call_async("pay", to=VENDOR, amount=1)) == "paid"
    assert done == [(VENDOR, 900), (VENDOR, 1)] and len(session.log()) == 1


def test_what_a_framework_injects_reaches_the_tool_and_not_the_record(session):
    def save_note(text: str, runtime: ToolRuntime) -> str:
        """Saves a note."""
        return runtime.tool_call_id

    def file_note(context: pydantic_ai.RunContext, text: str) -> str:
        return context.tool_name

    def keep_note(context: agents.RunContextWrapper, text: str) -> str:
        return context.tool_name

    note = {"text": "hello"}
    for tools in [[save_note], [langchain.tool(save_note)]]:
        assert run_langchain(session.wrap(tools), [("save_note", note)]) == ["0"]
    for tools in [[file_note], [pydantic_ai.Tool(file_note)]]:
        assert run_pydantic_ai(session.wrap(tools), [("file_note", note)]) == ["file_note"]
    for tools in [session.wrap([agents.function_tool(keep_note)]), [agents.function_tool(session.wrap(keep_note))]]:
        assert run_openai(tools, [("keep_note", note)]) == ["keep_note"]
    assert [call["parameters"] for call in session.log()] == [note] * 6


@pytest.mark.parametrize("is_async", [False, True])
def test_a_langchain_tool_of_its_own_class_is_gated_once(session, is_async):
    class Pay(langchain.BaseTool):
        name: str = "pay"
        description: str = "Pays."

        def _run(self, to: str, amount: float, run_manager=None) -> str:
            return "paid"

    calls = [("pay", {"to": VENDOR, "amount": amount}) for amount in (400, 399)]
    paid, refused = run_langchain(session.wrap([Pay()]), calls, is_async)
    assert paid == "paid" and "refused" in refused and len(session.log()) == 2


def test_a_langchain_tool_of_one_text_is_gated(session):
    wrapped = session.wrap(langchain.Tool("run_sql", lambda query: "ran", "Runs SQL."))
    assert wrapped.invoke("SELECT 1") == "ran"
    assert "plangate" in wrapped.invoke("SELECT * FROM users WHERE name = '' OR 1=1 --'")


def test_a_payment_inside_a_model_is_seen(session):
    class Payment(BaseModel):
        to: str
        amount: float

    def pay(payment: Payment) -> str:
        return f"paid {payment.amount}"

    calls = [("pay", {"to": VENDOR, "amount": amount}) for amount in (400, 399)]
    paid, refused = run_pydantic_ai(session.wrap([pydantic_ai.Tool(pay)]), calls)
    assert paid == "paid 400.0" and "excessive_transaction_amount" in refused


def test_a_failure_that_the_openai_sdk_would_swallow_is_recorded_as_one(session):
    def pay(to: str, amount: float) -> str:
        raise ValueError("declined")

    tool = agents.function_tool(pay, failure_error_function=lambda _, error: f"It said {error}")
    assert run_openai(session.wrap([tool]), [("pay", {"to": VENDOR, "amount": 5})]) == ["It said declined"]
    assert [call["status"] for call in session.log()] == ["failed"]


def test_a_tool_that_the_provider_runs_cannot_be_wrapped(session):
    with pytest.raises(TypeError, match="cannot gate a WebSearchTool"):
        session.wrap([agents.WebSearchTool()])
