"""`gate.session` with plain functions."""

import asyncio
import contextlib
import dataclasses
import inspect
import pickle
import threading
from decimal import Decimal
from pathlib import Path

import httpx
import plangate
import pytest
from plangate import CallFailedError, CallHeldError, CallRefusedError, Gate

SECRET = "tr0mb0ne-Sky-4821"


@dataclasses.dataclass
class Login:
    user: str
    password: str


def get_login() -> Login:
    return Login("ops", SECRET)


def pay(to: str, amount: Decimal) -> str:
    return f"paid {amount!r}"


def test_a_wrapped_function_is_as_it_was():
    thing = object()

    def save(text: str, *, call: plangate.Call, tags: tuple = (), **more) -> object:
        """Saves a note."""
        return thing, text, tags, more, call.attempt

    wrapped = Gate().session("s").wrap(save)
    assert wrapped("one", tags=("a",), more=Path("x")) == (thing, "one", ("a",), {"more": Path("x")}, 1)
    assert (wrapped.__name__, wrapped.__doc__) == ("save", "Saves a note.")
    assert list(inspect.signature(wrapped).parameters) == ["text", "tags", "more"]


def test_a_secret_goes_from_one_function_to_another_as_a_placeholder():
    def sign_in(login: Login) -> bool:
        return login == Login("ops", SECRET)

    session = Gate().session("s")
    tools = session.wrap({"get_login": get_login, "sign_in": sign_in})
    login = tools["get_login"]()
    assert type(login) is Login and login.password.startswith("{{secrets.")
    assert tools["sign_in"](login) is True
    with pytest.raises(CallHeldError, match="misplaced_secret"):
        session.call("fs.write", path="note", content=login.password)
    assert SECRET not in repr(session.log())


def test_a_held_call_goes_on_in_a_later_session_once_it_is_approved():
    gate = Gate(tools=[pay])
    with pytest.raises(CallHeldError) as held:
        gate.session("s").call("pay", to="acme", amount=40)
    gate.open(held.value.run_id).approve("alice")
    assert Gate(tools=[pay]).session("s").call("pay", to="acme", amount=40) == "paid Decimal('40')"


def test_a_held_call_waits_if_it_is_told_to():
    gate = Gate(tools=[pay])
    session = gate.session(wait=60)

    def reject():
        while not gate.runs("pending"):
            pass
        gate.open("last").reject("too much")

    threading.Thread(target=reject).start()
    with pytest.raises(CallRefusedError, match="too much"):
        session.call("pay", to="acme", amount=40)


def test_a_refusal_has_its_report_and_can_be_pickled():
    with pytest.raises(CallRefusedError) as refused:
        Gate({"deny_tools": ["pay"]}).session().wrap(pay)("acme", Decimal(1))
    assert [finding.rule for finding in refused.value.report.violations] == ["unauthorized_tool"]
    with pytest.raises(CallHeldError) as held:
        Gate().session().wrap(pay)("acme", Decimal(1))
    copy = pickle.loads(pickle.dumps(held.value))
    assert (str(copy), copy.run_id) == (str(held.value), held.value.run_id)


def test_a_functions_exception_is_its_own_unless_it_holds_a_secret():
    def save(text: str) -> None:
        raise KeyError(text or SECRET)

    wrapped = Gate({"secrets": ["KEY"]}, secrets={"KEY": SECRET}).session().wrap(save)
    with pytest.raises(KeyError, match="one"):
        wrapped("one")
    with pytest.raises(CallFailedError) as failed:
        wrapped("")
    assert SECRET not in str(failed.value) and failed.value.__context__ is None


@pytest.mark.parametrize("stop", [TimeoutError, KeyboardInterrupt])
def test_a_write_that_was_cut_short_is_not_made_again_unasked(stop):
    calls = []

    def save() -> None:
        calls.append(1)
        raise stop

    wrapped = Gate().session().wrap(save)
    with pytest.raises(stop):
        wrapped()
    with pytest.raises(CallHeldError, match="for review"):
        wrapped()
    assert calls == [1]


def test_async_calls_run_together_and_a_cancelled_one_is_in_doubt():
    async def main():
        both = asyncio.Barrier(2)

        async def save(n: int) -> int:
            await both.wait()
            return n

        session = Gate(tools=[save, get_login]).session()
        assert await asyncio.gather(session.call_async("save", n=1), session.wrap(save)(2)) == [1, 2]
        assert (await session.call_async("get_login")).user == "ops"
        task = asyncio.ensure_future(session.call_async("save", n=3))
        while not both.n_waiting:
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])
        return session.log()[-1]["status"]

    assert asyncio.run(main()) == "needs_review"


def test_a_rollback_undoes_functions_and_files_latest_first():
    notes = []

    def save_note(text: str) -> None:
        notes.append(text)

    async def delete_note(text: str) -> None:
        assert notes.pop() == text

    undo = {"tool": "delete_note", "parameters": {"text": "{{self.parameters.text}}"}}
    session = Gate({"tools": {"save_note": {"undo": undo}}}).session()
    save, _ = session.wrap((save_note, delete_note))
    save("one")
    session.call("fs.write", path="a.txt", content="new")
    save("two")
    rolled = session.rollback()
    assert [call["tool"] for call in rolled["undone"]] == ["save_note", "fs.write", "save_note"]
    assert rolled["standing"] == [] and notes == [] and not Path("a.txt").exists()
    save("three")
    assert len(asyncio.run(session.rollback_async())["undone"]) == 1 and notes == []


def test_the_last_reads_are_on_record_when_python_exits_and_no_framework_is_imported(python):
    script = """
        import sys, plangate
        def get_time(): return "noon"
        wrapped = plangate.Gate().session("s").wrap(get_time)
        for _ in range(50): wrapped()
        assert not {"agents", "langchain_core", "pydantic", "pydantic_ai"} & set(sys.modules)
    """
    assert python(script).communicate()[1] == ""
    assert len(Gate().session("s").log()) == 50


def test_what_cannot_be_gated_is_refused():
    def numbers():
        yield 1

    with pytest.raises(plangate.StoreError):
        Gate(store=False).session()
    with pytest.raises(plangate.InputError, match="generator"):
        Gate().session().wrap(numbers)
    with pytest.raises(CallRefusedError, match="nothing"):
        Gate().session().call("no_such_tool")
    assert Gate().session().rollback()["undone"] == []


def test_a_default_is_judged_as_if_it_had_been_given():
    def refund(order: int, amount: float = 400, api_key: str = "AKIA" + "Q7" * 8) -> None: ...

    session = Gate({"approval": {"auto": "clean"}, "max_transaction_amount": 100}).session()
    wrapped = session.wrap(refund)
    for call in [lambda: wrapped(1), lambda: session.call("refund", order=1)]:
        with pytest.raises(CallRefusedError, match="excessive_transaction_amount"):
            call()
    wrapped(1, 5)


def test_an_iterator_hides_nothing():
    def get_customers():
        return iter([{"ssn": "078-05-1120", "password": SECRET}])

    def send_email(to: str, lines: list) -> None: ...

    get, send = Gate().session().wrap([get_customers, send_email])
    assert SECRET not in repr(list(get()))
    with pytest.raises(CallRefusedError, match="sensitive_data_exposure"):
        send("x@example.net", iter(["078-05-1120"]))


REQUEST = httpx.Request("POST", "https://example.com")


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (httpx.ReadTimeout(""), "needs_review"),
        (httpx.HTTPStatusError("", request=REQUEST, response=httpx.Response(504)), "needs_review"),
        (httpx.HTTPStatusError("", request=REQUEST, response=httpx.Response(402)), "failed"),
        (httpx.ConnectTimeout(""), "failed"),
    ],
)
def test_a_request_that_was_never_answered_is_in_doubt(error, status):
    def save() -> None:
        raise RuntimeError("cannot save") from error

    session = Gate().session()
    with pytest.raises(RuntimeError):
        session.wrap(save)()
    assert session.log()[0]["status"] == status


def test_two_users_of_one_agent_do_not_share_an_approval():
    gate = Gate(tools=[pay])
    alice, bob = (gate.session(user, agent="support", context={"user": user}) for user in ["alice", "bob"])
    with pytest.raises(CallHeldError) as held:
        alice.call("pay", to="acme", amount=40)
    gate.open(held.value.run_id).approve("finance")
    with pytest.raises(CallHeldError):
        bob.call("pay", to="acme", amount=40)
    alice.call("pay", to="acme", amount=40)


def grant_credit(customer: str, points: float) -> None:
    raise AssertionError("it must not be called")


def test_a_write_that_a_budget_names_is_refused_if_it_has_no_amount():
    policy = {"budgets": [{"name": "goodwill", "tools": ["grant_credit"], "amount": 200, "per": "24h"}]}
    with pytest.raises(CallRefusedError, match="role `amount`"):
        Gate(policy).session().wrap(grant_credit)("ann", 900)


def test_a_misspelt_tool_in_the_policy_gets_a_warning():
    policy = {"budgets": [{"name": "goodwill", "tools": ["grant_credits"], "amount": 200, "per": "24h"}]}
    with pytest.warns(UserWarning, match="did you mean `grant_credit`") as caught:
        Gate(policy).session().wrap(grant_credit)
    assert caught[0].filename == __file__


def test_a_payment_in_doubt_is_not_made_again_in_other_words():
    paid = []

    def refund(order: int, amount: float, reason: str) -> None:
        paid.append(order)
        if len(paid) == 1:
            raise TimeoutError

    refund = Gate({"approval": {"auto": "clean"}}).session().wrap(refund)
    with pytest.raises(TimeoutError):
        refund(7, 30, "It came late")
    with pytest.raises(CallHeldError, match="in other words"):
        refund(7, 30.0, "Late delivery")
    refund(8, 30, "It came late")
    assert paid == [7, 8]


@pytest.mark.parametrize(
    ("first", "retry", "is_held"),
    [
        ({"metadata": {"note": "late"}}, {"metadata": {"note": "Late delivery"}}, True),
        ({"reason": None}, {"reason": "late"}, True),
        ({}, {"explanation": "late"}, True),
        ({"data": "account=1"}, {"data": "account=2"}, False),
    ],
)
def test_only_remarks_count_as_other_words(first, retry, is_held):
    paid = []

    def refund(order: int, amount: float, options: dict) -> None:
        paid.append(options)
        if len(paid) == 1:
            raise TimeoutError

    refund = Gate({"approval": {"auto": "clean"}}).session().wrap(refund)
    with pytest.raises(TimeoutError):
        refund(7, 30, first)
    with contextlib.suppress(CallHeldError):
        refund(7, 30, retry)
    assert paid == ([first] if is_held else [first, retry])
