"""Plans over MCP servers. The `shop` fixture sees to it that none is left behind."""

import subprocess
import sys
from pathlib import Path

import pytest

from .shop import book, statuses, step, wait_until

MISBEHAVING = Path(__file__).parents[2] / "crates/plangate-tools/tests/fixtures/server.py"
ODD = {"odd": {"command": sys.executable, "args": [str(MISBEHAVING), "legacy"]}}


def test_one_plan_over_the_four_reference_servers(shop):
    subprocess.run(["git", "init", "-q", shop.folder], check=True)
    servers = {
        "files": {"command": "mcp-server-filesystem", "args": ["."], "trust_annotations": True},
        "memory": {"command": "mcp-server-memory", "env": {"MEMORY_FILE_PATH": str(shop / "memory.jsonl")}},
        "git": {"command": "mcp-server-git"},
        "db": {"command": "mcp-server-sqlite", "args": ["--db-path", "shop.db"]},
    }
    shop.policy(mcpServers=servers, tools={"db.read_query": {"expect": {"not": {"pattern": "^Database error"}}}})
    entity = {"name": "totals", "entityType": "report", "observations": ["{{read.result.content}}"]}
    shop.plan(
        step("table", "db.create_table", {"query": "CREATE TABLE orders (total INTEGER)"}),
        step("insert", "write_query", {"query": "INSERT INTO orders VALUES (42)"}),
        step("select", "read_query", {"query": "SELECT total FROM orders"}),
        step("write", "files.write_file", {"path": str(shop / "totals.txt"), "content": "{{select.result}}"}),
        step("read", "read_text_file", {"path": str(shop / "totals.txt")}),
        step("remember", "memory.create_entities", {"entities": [entity]}),
        step("changes", "git_status", {"repo_path": str(shop.folder)}),
        step("slip", "read_query", {"query": "SELECT total FROM odrers"}),
    )
    run = shop.run(exit=3)
    assert statuses(run) == ["completed"] * 7 + ["needs_review"]
    assert "[{'total': 42}]" in (shop / "memory.jsonl").read_text()
    assert "totals.txt" in run["steps"][6]["result"]
    assert "expect" in run["steps"][7]["error"]


def test_a_plan_is_checked_against_the_live_tools(shop):
    shop.policy(mcpServers=ODD)
    (shop / "schema").write_text('{"type": "object", "required": ["n"]}')
    assert "odd.echo" in shop.text("tools")
    shop.plan(book(1), step("a", "odd.echo"), step("b", "odd.ecco"))
    assert {found["rule"] for found in shop.run(exit=1)["violations"]} == {"invalid_parameters", "unknown_tool"}
    assert shop.ledger() == []


def test_a_changed_schema_voids_the_approval(shop):
    shop.policy(mcpServers=ODD)
    shop.plan(book(1), step("a", "odd.echo", {"n": 1}))
    shop.text("approve", shop.submit())
    (shop / "schema").write_text('{"type": "object", "required": ["n"]}')
    assert "schema has changed" in shop.text("resume", "last", exit=3)
    assert shop.ledger() == []


@pytest.mark.parametrize(("tool", "timeout", "error"), [("die", 60, "out of cheese"), ("hang", 0.2, "timed out")])
def test_a_server_that_dies_or_hangs_in_a_call_leaves_it_to_a_person(shop, tool, timeout, error):
    shop.policy(mcpServers=ODD)
    shop.plan(step("a", f"odd.{tool}", timeout=timeout), book(1))
    run = shop.run(exit=3)
    assert statuses(run) == ["needs_review", "pending"]
    assert error in run["steps"][0]["error"]


def test_rubbish_between_answers_is_skipped(shop):
    shop.policy(mcpServers=ODD)
    shop.plan(step("a", "odd.noisy", {"n": 1}))
    assert shop.run()["steps"][0]["result"]["arguments"] == {"n": 1}


@pytest.mark.parametrize(
    ("server", "error"),
    [
        ({"command": "./no-such-server"}, "no-such-server"),
        ({"command": "sh", "args": ["-c", "echo no licence >&2; exit 1"]}, "no licence"),
        ({"command": "echo", "args": ["<html>rubbish</html>"]}, "odd"),
    ],
)
def test_a_server_that_does_not_start_is_exit_2_and_changes_nothing(shop, server, error):
    shop.policy(mcpServers={"odd": server})
    shop.plan(book(1), step("a", "odd.echo"))
    printed = shop.text("run", "plan.json", "--yes", exit=2)
    assert "`odd`" in printed and error in printed
    assert shop.ledger() == [] and not shop.store.exists()


def test_a_server_that_never_answers_ends_with_a_killed_plangate(shop):
    shop.policy(mcpServers={"odd": {"command": "sh", "args": ["-c", "sleep 300 & touch holding; wait"]}})
    shop.plan(step("a", "odd.echo"))
    shop.start_held("run", "plan.json", "--yes").kill()
    wait_until(shop.is_quiet)
