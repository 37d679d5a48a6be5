"""The workspace and rehearsals from Python."""

import asyncio

import plangate
import pytest

from .project import sh, step, write


def gate_for(project, *tools, **policy):
    return plangate.Gate({"tools": {"edit": {"local": True}}, **policy}, tools=tools, cwd=project.folder, workspace=".")


@pytest.mark.parametrize("is_async", [False, True])
def test_a_local_function_needs_no_undo(project, is_async):
    def edit(text):
        project.files({"a": text})

    async def edit_later(text):
        edit(text)

    project.files({"a": "old\n"})
    gate = gate_for(project, plangate.tool(edit_later if is_async else edit, name="edit"))
    run = gate.run([step("one", "edit", {"text": "1\n"}), step("two", "edit", {"text": "2\n"})], approved_by="reviewer")
    assert [change["step"] for change in run.diff()["changes"]] == ["one", "two"] and "-old\n+2" in run.diff()["patch"]
    project.files({"a": "mine"})
    with pytest.raises(plangate.RunError, match="`a`"):
        run.rollback()
    assert run.rollback(force=True).status == "rolled_back" and project.read("a") == "old\n"


def test_a_function_is_not_called_without_its_checkpoint(project):
    calls = []
    for number in range(17):
        with open(project / f"part{number}", "wb") as sparse:
            sparse.truncate(64 << 20)
    gate = gate_for(project, plangate.tool(lambda: calls.append(1), name="edit"))
    run = gate.run([step("one", "edit")], approved_by="reviewer")
    assert calls == [] and "over 1 GiB" in run.steps[0].error


@pytest.mark.parametrize("is_async", [False, True])
def test_a_rehearsal_calls_the_functions_that_read_once(project, is_async):
    calls = []

    def price():
        calls.append(1)
        return "40"

    async def price_later():
        return price()

    gate = gate_for(project, plangate.tool(price_later if is_async else price, name="price", effect="read"))
    plan = [step("price", "price"), write("note", "a", "{{price.result}}"), sh("double", "cat a a > b")]
    run = gate.submit(plan, rehearse=True)
    assert "+4040" in run.diff()["patch"] and not (project / "b").exists()
    assert run.approve("reviewer").execute() and project.read("b") == "4040" and calls == [1]
    assert asyncio.run(gate.run_async(plan, rehearse=True, approved_by="reviewer")) and calls == [1, 1]


def test_a_session_shows_and_undoes_its_changes(project):
    def edit(text):
        project.files({"a": text})

    session = gate_for(project, approval={"auto": "undoable"}).session("editor")
    assert session.diff()["changes"] == []
    session.wrap(edit)("new\n")
    assert "+new" in session.diff()["patch"]
    assert len(session.rollback()["undone"]) == 1 and not (project / "a").exists()


def test_a_gate_with_no_store_shows_diffs_and_refuses_a_workspace(project):
    project.files({"a": "old\n"})
    gate, plan = plangate.Gate({}, cwd=project.folder), [write("edit", "a", "new\n")]
    assert gate.dry_run(plan)["changes"] == gate.submit(plan).diff()["changes"] != []
    with pytest.raises(plangate.StoreError, match="workspace"):
        plangate.Gate({}, cwd=project.folder, workspace=".", store=False).submit(plan)
