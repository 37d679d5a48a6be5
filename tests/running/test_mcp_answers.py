"""What an MCP server's answer means for a step, over each transport."""

import json

import pytest

from .scripted_server import STDIO, HttpServer, calls, error, result, text
from .shop import statuses, step

FILE = {"type": "resource", "resource": {"uri": "repo://a.txt", "mimeType": "text/plain", "text": "one\ntwo\n"}}
BLOB = {"type": "resource", "resource": {"uri": "repo://a.bin", "blob": "AAEC"}}
LINK = {"type": "resource_link", "uri": "repo://b.txt", "name": "b"}


@pytest.fixture(params=["stdio", "json", "events"])
def server(request, shop):
    with HttpServer(shop.folder, streams=request.param == "events") as server:
        shop.policy(mcpServers={"far": STDIO if request.param == "stdio" else {"url": server.url}})
        yield server


over_stdio = pytest.mark.parametrize("server", ["stdio"], indirect=True)
over_json = pytest.mark.parametrize("server", ["json"], indirect=True)


def say(shop, answer, *later, exit=0, **settings):
    (shop / "answer").write_bytes(answer)
    shop.plan(step("a", "far.say", **settings), *later)
    return shop.run(exit=exit)


def reported(said):
    return result({"content": [text(said)], "isError": True})


@over_stdio
@pytest.mark.parametrize(
    "answer",
    [
        reported("Output validation error: 'x' is not of type 'integer'"),
        reported("Error executing tool say: 1 validation error for Receipt\nid\n  Field required"),
        reported("Error executing tool say"),
        reported("Error calling tool 'say': structured_content must be a dict or None"),
        reported("Output validation error: 'invalid arguments' is not of type 'integer'"),
        error(-32602, "MCP error -32602: Output validation error: Invalid structured content for tool say"),
        error(-32602, "Invalid tools/call result: content is missing"),
        result({"task": {"taskId": "1", "status": "working"}}),
        result({"resultType": "input_required", "inputRequests": {"sure": {"method": "elicitation/create"}}}),
    ],
)
def test_an_error_that_can_follow_the_effect_is_never_retried(shop, server, answer):
    assert statuses(say(shop, answer, max_retries=2, exit=3)) == ["needs_review"]
    assert calls(shop) == ["say"]


@over_stdio
@pytest.mark.parametrize(
    "answer",
    [
        reported("Error executing tool say: no funds"),
        reported("Input validation error: 'output_schema' is a required property"),
        reported("Error executing tool say: 2 validation errors for sayArguments\noutput_schema"),
        reported("1 validation error for call[say]\namount"),
        error(-32602, "Invalid arguments for tool say"),
    ],
)
def test_a_refusal_is_a_known_failure(shop, server, answer):
    assert statuses(say(shop, answer, exit=1)) == ["failed"]


@over_json
@pytest.mark.parametrize(
    ("status", "answer", "outcome"),
    [
        (500, error(-32602, "Invalid params"), "needs_review"),
        (400, error(-32602, "Output validation error: no id"), "needs_review"),
        (400, error(-32603, "Internal error"), "needs_review"),
        (408, b"", "needs_review"),
        (303, b"", "needs_review"),
        (202, b"", "needs_review"),
        (400, error(-32602, "Invalid params"), "failed"),
        (404, b"", "failed"),
    ],
)
def test_the_http_status_counts_and_a_live_session_gets_no_call_twice(shop, server, status, answer, outcome):
    server.call_status = status
    assert statuses(say(shop, answer, exit=1 if outcome == "failed" else 3)) == [outcome]
    assert calls(shop) == ["say"]


@over_json
@pytest.mark.parametrize(("status", "outcome"), [(200, "completed"), (404, "needs_review")])
def test_a_stream_that_ends_early_is_resumed_and_its_call_is_not_sent_again(shop, server, status, outcome):
    server.pauses, server.call_status = True, status
    assert statuses(say(shop, result({"content": []}), exit=0 if outcome == "completed" else 3)) == [outcome]
    assert calls(shop) == ["say"]


@over_stdio
def test_a_call_that_its_server_pauses_goes_on(shop, server):
    run = say(shop, result({"resultType": "input_required", "requestState": "halfway"}))
    assert run["steps"][0]["result"] == "halfway"


@over_stdio
def test_an_answer_that_has_lost_its_id_costs_no_other_call(shop, server):
    others = [step(name, "far.act", depends_on=[]) for name in "bcd"]
    run = say(shop, b'{"result": {"content": [', *others, timeout=60, exit=3)
    assert statuses(run) == ["needs_review"] + ["completed"] * 3 and "timed out" not in run["steps"][0]["error"]


def test_a_later_step_reaches_an_embedded_file(shop, server):
    blocks = [text("successfully downloaded text file"), FILE, BLOB, LINK]
    save = step("b", "fs.write", {"path": "a.txt", "content": "{{a.result[1].resource.text}}"})
    assert say(shop, result({"content": blocks}), save)["steps"][0]["result"] == blocks
    assert (shop / "a.txt").read_text() == "one\ntwo\n"


@over_stdio
@pytest.mark.parametrize(
    ("blocks", "structured"),
    [
        ([text('{\n  "n": 1\n}')], {"n": 1}),
        ([text("Found one")], {"n": 1}),
        ([text("one\ntwo")], {"result": "one\ntwo"}),
        ([text("a"), text('{"n": 1}')], {"result": ["a", {"n": 1}]}),
        ([BLOB], {"content": [BLOB]}),
    ],
)
def test_structured_content_stands_for_its_copies(shop, server, blocks, structured):
    assert say(shop, result({"content": blocks, "structuredContent": structured}))["steps"][0]["result"] == structured


@over_stdio
@pytest.mark.parametrize("blocks", [[text("one\ntwo")], [text("x" * 201)], [text("Found one"), text("It is old")]])
def test_text_that_adds_to_structured_content_is_kept(shop, server, blocks):
    run = say(shop, result({"content": blocks, "structuredContent": {"n": 1}}))
    assert run["steps"][0]["result"] == {"n": 1, "_content": blocks}


@over_stdio
def test_blocks_beside_structured_content_are_kept_whatever_its_schema(shop, server):
    closed = {"type": "object", "properties": {"size": {}}, "additionalProperties": False}
    (shop / "tools").write_text(json.dumps({"first": {"tools": [{"name": "say", "outputSchema": closed}]}}))
    use = step("b", "look_up", {"size": "{{a.result.size}}", "file": "{{a.result._content[1].resource.text}}"})
    run = say(shop, result({"content": [text("here"), FILE], "structuredContent": {"size": 8}}), use)
    assert run["steps"][1]["result"] == {"size": 8, "file": "one\ntwo\n"}


@pytest.mark.parametrize("half", [rb"\ud83d", rb"\ude00", b"\xf0\x9f"])
def test_text_that_is_cut_inside_an_emoji_is_read(shop, server, half):
    (shop / "tools").write_text(json.dumps({"first": {"tools": [{"name": "say", "description": "cut \ud83d"}]}}))
    answer = result({"content": [text("\N{GRINNING FACE} \\ud83d HALF")]}).replace(b"HALF", half)
    assert say(shop, answer)["steps"][0]["result"] == "\N{GRINNING FACE} \\ud83d \N{REPLACEMENT CHARACTER}"


@pytest.mark.parametrize(
    "answer",
    [
        result({"structuredContent": {"mean": float("nan")}}),
        b'{"result": {"content": [{"type": "text", "text": "cut sh',
        b'{"jsonrpc": "2.0", "id": ID}',
        b'{"jsonrpc": "2.0", "id": ID, "error": "oops"}',
        b'{"jsonrpc": "2.0", "id": null, "error": {"code": -32603, "message": "oops"}}',
        result({"content": 5}),
    ],
)
def test_an_answer_that_cannot_be_read_ends_the_call_at_once(shop, server, answer):
    (only,) = say(shop, answer, timeout=60, exit=3)["steps"]
    assert only["status"] == "needs_review" and "timed out" not in only["error"]


def test_numbers_are_passed_on_as_the_server_wrote_them(shop, server):
    answer = result({"structuredContent": "X"}).replace(b'"X"', b'{"v": 1.10, "n": 123456789012345678901234}')
    say(shop, answer, step("b", "fs.write", {"path": "out", "content": "{{a.result.v}} {{a.result.n}}"}))
    assert (shop / "out").read_text() == "1.10 123456789012345678901234"


def tool(name, **more):
    return {"name": name, "inputSchema": {"type": "object"}, **more}


@over_stdio
@pytest.mark.parametrize(
    "pages",
    [
        {"first": {"tools": [tool("act"), tool("say")], "nextCursor": ""}},
        {"first": {"tools": [tool("act")], "nextCursor": ""}, "": {"tools": [tool("say")], "nextCursor": ""}},
        {"first": {"tools": [tool("act"), tool("say")], "nextCursor": "first"}},
        {"first": {"tools": [tool("act"), tool("say")], "nextCursor": "0"}}
        | {str(n): {"tools": [], "nextCursor": str(n + 1)} for n in range(2000)},
        {"first": {"tools": [{"name": "act"}, {"inputSchema": {}}, {"name": 7}, None, tool("say", annotations=3)]}},
        {"first": {"tools": [tool("act"), tool("two"), tool("say"), tool("two", inputSchema={"required": ["n"]})]}},
    ],
)
def test_a_fault_in_the_list_costs_no_other_tool(shop, server, pages):
    (shop / "tools").write_text(json.dumps(pages))
    names = [tool["name"] for tool in shop.json("tools")["tools"]]
    assert [name for name in names if name.startswith("far.")] == ["far.act", "far.say"]
    shop.plan(step("a", "far.act"))
    shop.run()


@over_stdio
@pytest.mark.parametrize("schema", ["text", {"type": "thing"}, {"$ref": "#/nowhere"}])
def test_a_broken_schema_stops_no_tool(shop, server, schema):
    (shop / "tools").write_text(json.dumps({"first": {"tools": [tool("act"), tool("say", inputSchema=schema)]}}))
    (shop / "answer").write_bytes(result({"content": []}))
    shop.plan(step("a", "far.act"), step("b", "far.say"))
    shop.run()
    assert calls(shop) == ["act", "say"]
