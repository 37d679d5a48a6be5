import json
import subprocess
from pathlib import Path

import plangate
import pytest
from plangate import Call, Gate, tool

BOOKING = [
    {"id": "room", "tool": "find_room"},
    {
        "id": "book",
        "tool": "book",
        "parameters": {"room": "{{room.result.number}}"},
        "undo": {"tool": "unbook", "parameters": {"booking": "{{book.result}}"}},
    },
    {"id": "note", "tool": "note"},
]


class Hotel:
    def __init__(self, *faults):
        self.calls, self.faults = [], list(faults)

    @tool(effect="read")
    def find_room(self):
        self.calls.append("find")
        return {"number": 4}

    def book(self, room: int, call: Call):
        self.calls.append(f"book {room}")
        self.call = call
        return "B7"

    def unbook(self, booking: str):
        self.calls.append(f"unbook {booking}")

    def note(self):
        self.calls.append("note")
        if self.faults:
            raise self.faults.pop(0)

    def gate(self, *policies, **options):
        return Gate(policies, tools=[self.find_room, self.book, self.unbook, self.note], **options)


def test_submit_approve_execute():
    hotel, events = Hotel(), []
    run = hotel.gate().submit(BOOKING)
    with pytest.raises(plangate.NotApprovedError):
        run.execute()
    assert (run.status, hotel.calls, bool(run), run.report.valid) == ("pending", [], False, True)
    assert run.approve("ada", digest=run.review()["digest"]).execute(on_progress=events.append)
    assert run.results == {"room": {"number": 4}, "book": "B7", "note": None}
    assert run.steps[1] == plangate.Step("book", "completed", 1, "B7", None)
    assert hotel.call == Call("book", 1, f"{run.id}-2", False, 300)
    assert [(event.step_id, event.change) for event in events[:2]] == [("room", "started"), ("room", "completed")]
    assert repr(run) == f"<Run {run.id[:8]} completed, 3 of 3 steps completed>"
    assert "B7" in run._repr_html_()
    assert (run.resume().status, len(hotel.calls), list(Path().iterdir())) == ("completed", 3, [])


def test_an_invalid_plan_never_becomes_a_run():
    with pytest.raises(plangate.InvalidPlanError, match="invalid_parameters") as refused:
        Hotel().gate().run('[{"tool": "book", "parameters": {"room": "four"}}]', approved_by="ada")
    assert refused.value.report.violations[0].location["line"] == 1
    assert Hotel().gate().check([{"tool": "bok"}]).violations[0].rule == "unknown_tool"


def test_a_dry_run_calls_nothing():
    hotel = Hotel()
    steps = hotel.gate().dry_run(BOOKING)["steps"]
    assert ([step["reversible"] for step in steps], hotel.calls) == ([True, True, False], [])


def test_only_the_policy_lets_a_plan_start_unattended():
    with pytest.raises(plangate.NotApprovedError):
        Hotel().gate().run(BOOKING)
    assert Hotel().gate({"approval": {"auto": "clean"}}).run(BOOKING)
    with pytest.raises(plangate.RunError, match="submitted"):
        Hotel().gate().submit(BOOKING, submitter="agent").approve("agent")
    assert Hotel().gate().submit(BOOKING).reject("Too dear").to_dict()["reason"] == "Too dear"


def test_resume_after_a_failure():
    hotel = Hotel(ValueError("no pen"))
    run = hotel.gate().run(BOOKING, approved_by="ada")
    assert (run.status, run.steps[2].error) == ("failed", "ValueError: no pen")
    assert run.resume()
    assert hotel.calls == ["find", "book 4", "note", "note"]


def test_rollback():
    hotel = Hotel(ValueError(), ValueError())
    assert hotel.gate().run(BOOKING, approved_by="ada", rollback_on_error=True).status == "rolled_back"
    assert hotel.gate().run(BOOKING, approved_by="ada").rollback().status == "rolled_back"
    assert hotel.calls == ["find", "book 4", "note", "unbook B7"] * 2


@pytest.mark.parametrize("fault", [plangate.OutcomeUnknown("no answer"), TimeoutError(), ConnectionResetError()])
def test_a_call_in_doubt_waits_for_a_person(fault):
    hotel = Hotel(fault)
    run = hotel.gate().run(BOOKING, approved_by="ada")
    assert (run.resume().status, hotel.calls.count("note")) == ("needs_review", 1)
    assert run.resolve("note", "done", result={"page": 2}).resume().results["note"] == {"page": 2}


@pytest.mark.parametrize("jobs", [None, 2])
def test_an_exit_in_a_tool_gets_through(jobs):
    run = Hotel(SystemExit(3)).gate().submit(BOOKING).approve("ada")
    with pytest.raises(SystemExit):
        run.execute(jobs=jobs)
    assert [step.status for step in run.steps] == ["completed", "completed", "needs_review"]


@pytest.mark.parametrize("jobs", [None, 2])
def test_an_error_in_on_progress_stops_the_run_before_the_call(jobs):
    hotel = Hotel()
    run = hotel.gate().submit(BOOKING).approve("ada")
    with pytest.raises(ZeroDivisionError):
        run.execute(jobs=jobs, on_progress=lambda event: event.step_id == "book" and 1 / 0)
    assert (run.status, hotel.calls) == ("cancelled", ["find"])
    assert run.resume()


def test_a_tool_may_look_at_its_run_and_cancel_it():
    gate = Gate(tools={"stop": lambda: run.cancel(by="tool").status, "go": lambda: 1})
    run = gate.submit([{"tool": "stop"}, {"tool": "go"}]).approve("ada")
    assert (run.execute().status, run.results) == ("cancelled", {"step1": "running"})


def test_results_that_json_cannot_hold():
    loop = []
    loop.append(loop)
    results = {"loop": loop, "odd": [float("inf"), "\udc80", Path("a"), {3}, 2**70]}
    gate = Gate(tools={"give": lambda name: results[name]})
    run = gate.run([{"id": name, "tool": "give", "parameters": {"name": name}} for name in results], approved_by="ada")
    assert run.results == {"loop": "<list that JSON cannot hold>", "odd": ["inf", "\\udc80", "a", [3], str(2**70)]}


@pytest.mark.parametrize("jobs", [None, 2])
def test_built_in_tools_beside_functions(jobs):
    plan = [
        {"id": "word", "tool": "pick"},
        {"tool": "fs.write", "parameters": {"path": "word.txt", "content": "{{word.result}}"}},
        {"id": "count", "tool": "shell.run", "parameters": {"command": ["cat", "word.txt"]}},
    ]
    run = Gate(tools={"pick": lambda: "plum"}).run(plan, approved_by="ada", jobs=jobs)
    assert run.results["count"]["stdout"] == "plum"
    run.rollback()
    assert not Path("word.txt").exists()


def test_secrets_stay_out_of_the_record():
    gate = Gate(
        {"secrets": ["KEY"]}, tools={"echo": lambda api_key: f"got {api_key}"}, secrets={"KEY": "plum-and-quince"}
    )
    run = gate.run([{"tool": "echo", "parameters": {"api_key": "{{secrets.KEY}}"}}], approved_by="ada")
    assert run and "quince" not in repr((run.results, run.log(), run.review()))


def test_a_refusal_quotes_no_secret():
    gate = Gate({"secrets": ["KEY"], "allow_paths": ["public"]}, secrets={"KEY": "plum-and-quince"})
    with pytest.raises(plangate.InvalidPlanError) as refusal:
        gate.run('[{"tool": "fs.read", "parameters": {"path": "plum-and-quince/a"}}]', approved_by="ada")
    shown = f"{refusal.value}{refusal.value.report}"
    assert '"path": "' in shown and "quince" not in shown


def test_the_command_line_sees_stored_runs():
    hotel = Hotel(ValueError("no pen"))
    gate = hotel.gate(store=True)
    run = gate.submit(BOOKING)
    subprocess.run(["plangate", "approve", run.id], check=True, capture_output=True)
    assert run.execute().status == "failed"
    printed = subprocess.run(["plangate", "status", "last", "--format", "json"], capture_output=True, check=False)
    assert json.loads(printed.stdout) == run.to_dict()
    with pytest.raises(plangate.UnfinishedRunError) as unfinished:
        gate.run(BOOKING, approved_by="ada")
    assert [listed["run_id"] for listed in gate.runs("failed")] == [unfinished.value.run_id]
    assert hotel.gate(store=True).open("last").resume()
    with pytest.raises(LookupError):
        gate.open("nothing")


def test_signed_approvals():
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key"], check=True)
    Path("signers").write_text("ada " + Path("key.pub").read_text())
    gate = Hotel().gate({"approval": {"signers": "signers"}})
    run, signing = gate.submit(BOOKING), ["ssh-keygen", "-Y", "sign", "-n", "plangate", "-f", "key"]
    with pytest.raises(plangate.RunError, match="signatures"):
        run.approve("ada")
    signature = subprocess.run(signing, input=run.request(), capture_output=True, text=True, check=True).stdout
    assert run.approve(signature=signature).execute()
    assert gate.submit(BOOKING).approve(key="key").execute()
