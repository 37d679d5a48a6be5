import json
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import plangate
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
WIPE = {"tool": "db.query_ro", "parameters": {"sql": "DELETE FROM users"}}


def rules(report):
    return [found.rule for found in report.violations]


def command(*arguments):
    return subprocess.run(arguments, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("unsafe/*.*")), ids=lambda path: path.name)
def test_the_report_is_the_command_lines(path):
    Path("plangate.yaml").write_text("max_steps: 1")
    printed = command("plangate", "check", path, "--format", "json").stdout
    assert plangate.check(path).to_dict() == plangate.Gate().check(path).to_dict() == json.loads(printed)
    assert plangate.check(path) == plangate.Report.from_json(printed)
    assert str(plangate.check(path)) == command("plangate", "check", path).stdout.rstrip()


def test_the_wheels_commands_are_the_programs():
    Path("plan.json").write_text(json.dumps([WIPE]))
    for name, arguments in [("plangate", ["check", "plan.json"]), ("plan-lint", ["validate", "--plan", "plan.json"])]:
        script = f"import sys, plangate.__main__ as main; sys.exit(main.{name.replace('-', '_')}())"
        ours, theirs = command(sys.executable, "-c", script, *arguments), command(name, *arguments)
        assert (ours.returncode, ours.stdout) == (1, theirs.stdout)


def test_every_form_of_a_plan():
    text = json.dumps({"steps": [WIPE]})
    Path("plan.json").write_text(text)
    for plan in ({"steps": [WIPE]}, [WIPE], (WIPE,), text, f"Here it is:\n```json\n{text}\n```", Path("plan.json")):
        assert rules(plangate.check(plan)) == ["sql_write_in_read_only"]
    with pytest.raises(plangate.InputError, match=r"pathlib\.Path"):
        plangate.check("plan.json")
    with pytest.raises(FileNotFoundError):
        plangate.check(Path("missing.json"))
    with pytest.raises(TypeError, match="not NoneType"):
        plangate.check(None)


def test_responses_of_the_sdks():
    from anthropic.types import Message
    from openai.types.chat import ChatCompletion
    from openai.types.responses import Response

    name, arguments = WIPE["tool"], json.dumps(WIPE["parameters"])
    call = {"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments}}
    choice = {"index": 0, "finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [call]}}
    completion = ChatCompletion(id="1", model="m", created=1, object="chat.completion", choices=[choice])
    response = Response(
        id="1",
        model="m",
        created_at=1,
        object="response",
        parallel_tool_calls=True,
        tool_choice="auto",
        tools=[],
        output=[{"type": "function_call", "call_id": "c1", "name": name, "arguments": arguments}],
    )
    message = Message(
        id="1",
        model="m",
        role="assistant",
        type="message",
        usage={"input_tokens": 1, "output_tokens": 1},
        content=[
            {"type": "text", "text": "On it."},
            {"type": "tool_use", "id": "c1", "name": name, "input": WIPE["parameters"]},
        ],
    )
    reply = completion.choices[0].message
    for plan in (completion, reply, reply.tool_calls, response, response.output, message, message.content):
        assert [(found.rule, found.step_id) for found in plangate.check(plan).violations] == [
            ("sql_write_in_read_only", "c1")
        ]


def looped():
    loop = []
    loop.extend([loop, loop])
    return loop


def doubled():
    value = "x" * 4096
    for _ in range(60):
        value = [value, value]
    return value


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (looped, "contains itself"),
        (doubled, "64 MiB"),
        (lambda: float("nan"), "/0/parameters/it: JSON has no NaN"),
        (lambda: "\ud800", "/0/parameters/it: .*lone surrogate"),
        (lambda: 2**64, "64 bits"),
        (lambda: {1: "a", "1": "b"}, "the same as text"),
    ],
)
def test_values_that_json_would_change_are_refused(make, message):
    with pytest.raises(plangate.InputError, match=message):
        plangate.check([{"tool": "work", "parameters": {"it": make()}}])


def test_policies_in_every_form():
    Path("plangate.yaml").write_text("deny_tools: [a]")
    Path("other.yaml").write_text("deny_tools: [b]")
    plan, data = [{"id": name, "tool": name} for name in "abc"], {"deny_tools": ["c"]}

    def denied(policies):
        return "".join(found.step_id for found in plangate.check(plan, policies).violations)

    assert [denied(given) for given in (None, [], "other.yaml", data)] == ["a", "", "b", "c"]
    assert denied([plangate.Policy("other.yaml", data), Path("plangate.yaml")]) == "abc"
    Path("plangate.yaml").unlink()
    assert denied(None) == ""
    with pytest.raises(plangate.InputError, match="did you mean `deny_tools`"):
        plangate.Policy({"deny_tool": []})


def test_paths_are_resolved_from_the_current_folder(monkeypatch):
    plan = [{"tool": "read_file", "parameters": {"path": "config"}}]
    assert plangate.check(plan).warnings == []
    Path(".ssh").mkdir()
    monkeypatch.chdir(".ssh")
    assert [found.rule for found in plangate.check(plan).warnings] == ["sensitive_path"]


def test_a_report_for_programs_models_and_notebooks():
    report = plangate.check([{**WIPE, "id": "<img>"}])
    assert not report and plangate.check([{"tool": "get_time"}])
    assert repr(report).startswith("<Report invalid: 1 violation")
    assert report.violations[0].help in report.feedback()
    assert "&lt;img&gt;" in report._repr_html_() and "<img>" not in report._repr_html_()
    assert pickle.loads(pickle.dumps((report, report.violations))) == (report, report.violations)


def test_checks_in_threads_overlap():
    """Each check waits inside Rust for its plan, which it can only get if neither holds the GIL."""
    reports = []
    for name in "ab":
        os.mkfifo(name)
    threads = [threading.Thread(target=lambda name=name: reports.append(plangate.check(Path(name)))) for name in "ab"]
    for thread in threads:
        thread.start()
    with open("a", "w") as first, open("b", "w") as second:
        first.write(json.dumps([WIPE]))
        second.write(json.dumps([WIPE]))
    for thread in threads:
        thread.join()
    assert [rules(report) for report in reports] == [["sql_write_in_read_only"]] * 2


def test_importing_brings_in_nothing_slow(python):
    script = "import sys; known = set(sys.modules); import planlint; print(*({'asyncio', 'dataclasses', 'inspect', 'json', 'typing'} & set(sys.modules) - known))"
    assert python(script).communicate() == ("\n", "")


def test_every_public_name_is_there_and_documented():
    assert set(plangate.__all__) <= set(dir(plangate))
    assert all(getattr(plangate, name).__doc__ for name in plangate.__all__)
    assert not hasattr(plangate, "Gait")
