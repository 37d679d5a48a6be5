"""A number reaches later steps as its tool printed it."""

import json
import random
import sys

import pytest

from .shop import step

ODD = ["1.10", "19.90", "-0", "1E3", "4021e55", "123456789012345678901234", "0.12345678901234567890123", "1e999"]
# `say` answers with the text that it is given, as it is. `keep` notes the request that it got.
SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    parameters = request.get("params", {})
    if request["method"] == "initialize":
        info = {"name": "numbers", "version": "1"}
        result = json.dumps({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info})
    elif request["method"] == "tools/list":
        result = json.dumps({"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ["say", "keep"]]})
    elif parameters.get("name") == "say":
        result = parameters["arguments"]["result"]
    else:
        open("kept", "w").write(line)
        result = '{"content": []}'
    if "id" in request:
        print('{"jsonrpc": "2.0", "id": %s, "result": %s}' % (json.dumps(request["id"]), result), flush=True)
"""


def as_printed(text):
    """JSON with each number as `("number", ITS TEXT)`."""
    return json.loads(text, parse_int=lambda n: ("number", n), parse_float=lambda n: ("number", n))


def numbers():
    draw = random.Random(11)

    def digits(most):
        return "".join(draw.choices("0123456789", k=draw.randint(1, most)))

    def number():
        fraction = draw.choice(["", f".{digits(25)}", f".{digits(2)}0"])
        exponent = draw.choice(["", "", draw.choice(["e", "E", "e+", "e-"]) + digits(2)])
        return f"{draw.choice(['', '-'])}{int(digits(28))}{fraction}{exponent}"

    return ODD + [number() for _ in range(200)]


PRINTED = f'{{"name": "cart", "all": [{", ".join(numbers())}]}}'
USES = {
    "name": "{{a.result.name}}",
    "all": "{{a.result.all}}",
    "each": [f"{{{{a.result.all[{at}]}}}}" for at in range(len(numbers()))],
    "inside": [f"v{{{{a.result.all[{at}]}}}}!" for at in range(len(numbers()))],
}


def assert_unchanged(parameters):
    whole = [("number", number) for number in numbers()]
    inside = [f"v{number}!" for number in numbers()]
    assert parameters == {"name": "cart", "all": whole, "each": whole, "inside": inside}


def printing(shop, text, **keys):
    (shop / "printed").write_text(text)
    shop.policy(tools={"print": {"command": ["cat", "printed"], "effect": "read"}}, **keys)


def test_between_commands_and_across_a_crash(shop):
    printing(shop, PRINTED)
    shop.plan(step("a", "print"), step("hold", "book_slowly"), step("b", "unbook", USES))
    process = shop.start_held("run", "plan.json", "--yes")
    process.kill()
    shop.release()
    shop.close()
    shop.text("resume", "last", exit=3)
    shop.text("resolve", "last", "hold", "--done")
    shop.text("resume", "last")

    assert_unchanged(as_printed((shop / "ledger").read_text().splitlines()[-1]))
    shown = shop.json("status", "last")["steps"][0]["result"]["all"]
    assert shown[:6] == [1.1, 19.9, 0, 1000, "4021e55", "123456789012345678901234"]
    assert "\ufdd4" not in json.dumps(shop.json("log", "last"), ensure_ascii=False)


def test_from_a_result_that_a_person_gives(shop):
    shop.policy(tools={"vanish": {"command": ["sh", "-c", "kill -9 $$"]}})
    shop.plan(step("a", "vanish"), step("b", "unbook", USES))
    shop.run(exit=3)
    shop.text("resolve", "last", "a", "--done", "--result", PRINTED)
    shop.text("resume", "last")

    assert_unchanged(as_printed((shop / "ledger").read_text()))


@pytest.mark.parametrize(
    "result",
    [
        f'{{"content": [], "structuredContent": {PRINTED}}}',
        json.dumps({"content": [{"type": "text", "text": PRINTED}]}),
    ],
    ids=["structured", "text"],
)
def test_between_mcp_tools(shop, result):
    shop.policy(mcpServers={"numbers": {"command": sys.executable, "args": ["-c", SERVER]}})
    shop.plan(step("a", "say", {"result": result}), step("b", "keep", USES))
    shop.run()

    assert_unchanged(as_printed((shop / "kept").read_text())["params"]["arguments"])


def test_over_http(shop, site):
    shop.policy(allow_hosts=["127.0.0.1"])
    site.answers = {"/cart": (200, PRINTED.encode()), "/order": (200, {})}
    uses = json.loads(json.dumps(USES).replace("a.result", "a.result.json"))
    order = {"method": "POST", "url": f"{site.url}/order", "json": uses}
    shop.plan(step("a", "http.request", {"url": f"{site.url}/cart"}), step("b", "http.request", order))
    shop.run()

    assert_unchanged(as_printed(site.requests[-1]["body"]))


@pytest.mark.parametrize("number", [*ODD, "007"])
def test_a_whole_output_into_a_file_and_a_command(shop, number):
    printing(shop, number)
    write = step("b", "fs.write", {"path": "out", "content": "{{a.result}}"})
    shop.plan(step("a", "print"), write, step("c", "shell.run", {"command": ["echo", "{{a.result}}"]}))

    assert shop.run()["steps"][2]["result"]["stdout"] == f"{number}\n"
    assert (shop / "out").read_text() == number


@pytest.mark.parametrize(("price", "exit"), [("19.90", 0), ("20.10", 1)])
def test_a_price_is_still_a_number(shop, price, exit):
    schema = {"properties": {"amount": {"type": "number"}, "order": {"type": "integer"}}}
    printed = f'{{"amount":{price},"order":123456789012345678901234}}'
    tools = {
        "quote": {"command": ["echo", printed], "effect": "read"},
        "pay": {"command": ["tee", "ledger"], "input_schema": schema},
    }
    shop.policy(tools=tools, max_transaction_amount=20)
    pay = step("b", "pay", {"amount": "{{a.result.amount}}", "order": "{{a.result.order}}"})
    shop.plan(step("a", "quote", expect=schema), pay)
    shop.run(exit=exit)

    assert (shop / "ledger").read_text() == printed + "\n" if exit == 0 else not (shop / "ledger").exists()


def test_a_plan_cannot_pass_text_off_as_a_number(shop):
    shop.plan(step("a", "unbook", {"n": "\ufdd49000"}))

    assert "U+FDD4" in shop.run(exit=1)["steps"][0]["error"]
    assert shop.ledger() == []


def test_a_long_number_that_is_a_secret_stays_hidden(shop):
    secret = "918273645509182736455091"
    shop.environment["PIN"] = secret
    printing(shop, f'{{"n": {secret}}}', secrets=["PIN"])
    shop.plan(step("a", "print"), step("b", "unbook", {"n": "{{a.result.n}}"}))

    assert secret not in json.dumps(shop.run())
    assert secret.encode() not in shop.store_bytes()
    assert shop.booked() == [int(secret)]


def test_the_key_that_the_json_library_reserves_never_reaches_the_journal_as_a_key(shop):
    printed = '{"x": {"$serde_json::private::RawValue": "!"}}'
    printing(shop, printed)
    shop.plan(step("a", "print"))
    shop.run()
    assert shop.json("status", "last")["steps"][0]["result"].strip() == printed

    shop.plan(step("b", "unbook", json.loads(printed)))
    assert "is reserved" in shop.text("run", "plan.json", "--yes", exit=2)
