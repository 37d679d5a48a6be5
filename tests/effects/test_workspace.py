"""Rolling back commands and local tools that have no `undo`."""

import json
import os
import sqlite3
import time

import pytest
from running.shop import finish, statuses, step, wait_until
from sessions.agent import Agent

from .project import COMMIT, FORMAT, RENAME, TEST, sh, write

WAIT = "touch ../holding; until [ -e ../released ]; do sleep 0.02; done"
SERVERS = {
    "git": {"command": "mcp-server-git", "args": ["--repository", "."], "local": True},
    "files": {"command": "mcp-server-filesystem", "args": ["."], "local": True},
}


def rename_in(name, path):
    return step(name, "files.edit_file", {"path": path, "edits": [{"oldText": "fetch_user", "newText": "get_user"}]})


def hold(project, *words):
    process = project.start(*words)
    wait_until((project / "../holding").exists)
    return process


CHORES = {
    "commands": [sh("branch", "git switch -q -c rename"), RENAME, FORMAT, TEST, COMMIT],
    "servers": [
        step("branch", "git.git_create_branch", {"repo_path": ".", "branch_name": "rename"}),
        step("switch", "git.git_checkout", {"repo_path": ".", "branch_name": "rename"}),
        rename_in("api", "shop/api.py"),
        rename_in("import", "test_api.py"),
        rename_in("use", "test_api.py"),
        FORMAT,
        TEST,
        step("add", "git.git_add", {"repo_path": ".", "files": ["shop", "test_api.py"]}),
        step("commit", "git.git_commit", {"repo_path": ".", "message": "Rename fetch_user"}),
    ],
}


@pytest.mark.parametrize("tools", CHORES)
def test_a_chore_is_undone_and_the_persons_edit_stays(repository, tools):
    repository.policy(mcpServers=SERVERS if tools == "servers" else {})
    repository.plan(*CHORES[tools])
    files, git = repository.state()
    repository.run()
    assert repository.git("log", "--format=%s").split("\n")[0] == "Rename fetch_user"
    assert ("format", "changed", "shop/report.py") in repository.changes()
    repository.files({"README.md": "# My shop\n"})
    repository.git("status")

    assert repository.json("rollback", "last")["status"] == "rolled_back"
    files[b"README.md"] = files[b"README.md"][0], b"# My shop\n"
    assert repository.state() == (files, git)
    repository.git("fsck")


@pytest.mark.parametrize(
    "command",
    [
        "git reset -q --hard HEAD~",
        "git stash -q -u",
        "git stash drop -q",
        "git clean -q -fd",
        "git checkout -q -- .",
        "git branch -q -D side && git tag -d v1",
        "git tag v2 && git branch a/b && git pack-refs --all",
        "git commit -q --amend -a -m Other",
        "git checkout -q --detach",
        "rm -r shop .env",
    ],
)
def test_what_git_discards_comes_back(repository, command):
    repository.git("commit", "-q", "--allow-empty", "-m", "Second")
    repository.git("branch", "side")
    repository.git("tag", "-a", "v1", "-m", "One")
    repository.git("pack-refs", "--all")
    for text, words in [("stashed", ["stash", "-q"]), ("staged", ["add", "."]), ("unstaged", ["status"])]:
        repository.files({"README.md": text})
        repository.git(*words)
    repository.files({"untracked.txt": "draft"})
    repository.plan(sh("discard", command))
    before = repository.state()
    repository.run()
    assert repository.state() != before
    assert repository.json("rollback", "last")["status"] == "rolled_back" and repository.state() == before


def test_deleting_what_is_held_is_no_warning(repository):
    repository.files({"node_modules/left-pad/index.js": ""})
    for command, is_clean in [
        ("rm -rf shop", True),
        ("git reset --hard", True),
        ("rm -rf ../home", False),
        ("rm -rf .git", False),
        ("rm -rf .", False),
        ('rm -rf "$SOMETHING"', False),
    ]:
        repository.plan(sh("drop", command))
        report = json.loads(repository.start("check", "plan.json", "--format", "json").communicate()[0])
        assert (not report["warnings"] and not report["violations"]) == is_clean, command


def test_a_path_that_has_changed_since_stops_the_whole_rollback_unless_it_is_forced(project):
    project.files({"a": "1", "b": "1"})
    project.plan(sh("first", "echo 2 > a"), sh("second", "echo 2 > b"))
    project.run()
    project.files({"a": "mine"})
    assert "`a`" in project.text("rollback", "last", exit=1) and project.read("b") == "2\n"
    run = project.json("rollback", "last", "--force")
    assert (project.read("a"), project.read("b"), project.read(run["kept"] + "/a")) == ("1", "1", "mine")


def test_a_branch_that_has_moved_on_stays(repository):
    repository.plan(RENAME, COMMIT)
    repository.run()
    repository.git("commit", "-q", "--allow-empty", "-m", "Mine")
    before = repository.state()
    assert "refs/heads/main" in repository.text("rollback", "last", exit=1) and repository.state() == before


@pytest.mark.parametrize("obstacle", ["merge", "worktree"])
def test_git_must_be_in_a_state_for_it(repository, obstacle):
    repository.plan(sh("branch", "git branch side"), RENAME, COMMIT)
    repository.run()
    if obstacle == "merge":
        repository.files({".git/MERGE_HEAD": repository.git("rev-parse", "side")})
    else:
        repository.git("worktree", "add", "-q", "../other", "side")
    before = repository.state()
    assert obstacle in repository.text("rollback", "last", "--force", exit=2) and repository.state() == before


def test_a_push_still_stands_and_remote_refs_stay(repository):
    repository.git("init", "-q", "--bare", "../remote.git")
    repository.git("remote", "add", "origin", "../remote.git")
    repository.plan(RENAME, COMMIT, sh("push", "git push -q origin main"))
    assert "a rollback puts back the workspace, but" in repository.sheet()
    repository.carry_out()
    pushed = repository.git("rev-parse", "origin/main")
    run = repository.json("rollback", "last", exit=1)
    assert run["status"] == "partly_rolled_back" and run["standing"] == [{"id": "push", "reason": "beyond_workspace"}]
    assert repository.git("rev-parse", "origin/main") == pushed != repository.git("rev-parse", "main")


def test_a_call_that_fails_halfway_is_put_back(project):
    project.files({"a": "1"})
    before = project.tree()
    project.plan(write("note", "note", "x"), sh("half", "rm a; mkdir -p b/c; exit 3"))
    assert project.run("--rollback-on-error", exit=1)["status"] == "rolled_back" and project.tree() == before


def test_after_a_crash_the_call_is_put_back_and_a_later_edit_is_not(project):
    project.files({"a": "1", "mine": "1"})
    project.plan(sh("slow", f"echo 2 > a; {WAIT}"))
    process = hold(project, "run", "plan.json", "--yes")
    process.kill()
    process.wait()
    project.files({"../released": ""})
    wait_until(project.is_quiet)
    time.sleep(0.2)
    project.files({"mine": "2"})
    assert "`mine`" in project.text("rollback", "last", exit=1)
    assert (project.read("a"), project.read("mine")) == ("1", "2")


def test_calls_of_two_processes_take_turns(project):
    project.plan(sh("slow", f"echo 1 > a; {WAIT}"))
    first = hold(project, "run", "plan.json", "--yes", "--format", "json")
    project.files({"../second.json": json.dumps([sh("quick", "echo 1 > b")])})
    second = project.start("run", "../second.json", "--yes", "--format", "json")
    wait_until(lambda: len(project.json("status", "--only", "running")["runs"]) == 2)
    time.sleep(0.2)
    assert not (project / "b").exists()
    project.files({"../released": ""})
    runs = [json.loads(finish(process, 0)[0])["run_id"] for process in (first, second)]
    assert [project.changes(run) for run in runs] == [[("slow", "added", "a")], [("quick", "added", "b")]]


def test_a_cancel_ends_the_wait_for_a_turn(project):
    project.plan(sh("slow", WAIT))
    first = hold(project, "run", "plan.json", "--yes")
    project.files({"../second.json": json.dumps([sh("quick", "echo 1 > b")])})
    second = project.start("run", "../second.json", "--yes")
    wait_until(lambda: len(project.json("status", "--only", "running")["runs"]) == 2)
    project.text("cancel", "last")
    finish(second, 1)
    project.files({"../released": ""})
    finish(first, 0)
    assert not (project / "b").exists()


def test_a_plangate_that_a_call_starts_shares_its_turn(project):
    project.files({"inner.json": json.dumps([sh("inner", "echo 1 > a")])})
    project.policy(approval={"auto": "clean"})
    project.plan(sh("outer", "plangate run inner.json", timeout=20))
    run = project.run()
    project.json("rollback", run["run_id"])
    assert not (project / "a").exists()


def test_what_is_not_kept_is_named(project):
    project.files({"node_modules/x/index.js": "1"})
    with open(project / "video.bin", "wb") as large:
        large.truncate((64 << 20) + 1)
    project.plan(sh("drop", "python3 -c \"import os, shutil; os.remove('video.bin'); shutil.rmtree('node_modules')\""))
    project.run()
    said = project.text("rollback", "last", exit=1)
    assert "`video.bin` is over 64 MiB" in said and "`node_modules` is a folder that can be rebuilt" in said


def test_a_database_is_put_back_unless_it_was_in_use(project):
    database = sqlite3.connect(project / "dev.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
    project.files({"wipe.py": "import sqlite3\nsqlite3.connect('dev.db').executescript('INSERT INTO t VALUES (2)')"})
    project.plan(sh("wipe", "python3 wipe.py"))
    project.run()
    assert "a database that was in use" in project.text("rollback", "last", exit=1)
    database.close()
    before = project.tree()
    project.run("--again")
    assert project.json("rollback", "last")["status"] == "rolled_back" and project.tree() == before


def test_no_checkpoint_writes_to_the_repository_and_equal_contents_are_kept_once(repository):
    noise = os.urandom(1 << 20)
    for copy in range(5):
        (repository / f"copy{copy}").write_bytes(noise)
    objects = sorted((repository / ".git").rglob("*"))
    repository.plan(sh("a", "cp copy0 more"), sh("b", "git status"))
    repository.run()
    assert sorted((repository / ".git").rglob("*")) == objects and repository.changes() == [("a", "added", "more")]
    assert len(repository.store_bytes()) < 2 << 20 and noise[:64] not in repository.store_bytes()


def test_a_changed_policy_still_rolls_back_what_was_covered(project):
    project.plan(sh("add", "echo 1 > a"))
    project.run()
    project.policy(workspace=None)
    assert project.json("rollback", "last", exit=3)["status"] == "pending"
    assert project.carry_out()["status"] == "rolled_back" and not (project / "a").exists()


def test_the_flag_names_a_workspace_that_the_run_then_keeps(project):
    project.policy(workspace=None)
    project.files({"site/index.html": "1"})
    project.plan(sh("edit", "echo 2 > site/index.html"))
    assert "is not a folder" in project.text("run", "plan.json", "--workspace", "nowhere", exit=2)
    project.submit("--workspace", "site")
    project.carry_out()
    assert statuses(project.json("rollback", "last")) == ["rolled_back"] and project.read("site/index.html") == "1"


def test_temporal_refuses_a_workspace_by_name(project):
    project.plan(sh("edit", "echo 2 > a"))
    assert "`workspace`" in project.text("run", "plan.json", "--temporal", "127.0.0.1:1", exit=2)


def test_a_session_through_the_proxy_is_shown_and_undone(repository):
    repository.policy(approval={"auto": "undoable"})
    before = repository.state()
    agent = Agent(repository, "--local", "--session", "chore", server=["mcp-server-filesystem", "."])
    agent.call("write_file", path="README.md", content="# Better\n")
    agent.call("move_file", source="shop/api.py", destination="api.py")
    agent.leave()
    patch = repository.text("diff", "--session", "last")
    assert "+# Better" in patch and "rename to api.py" in patch
    repository.files({"README.md": "mine"})
    assert "`README.md`" in repository.text("rollback", "--session", "chore", exit=1)
    assert "is kept in" in repository.text("rollback", "--session", "chore", "--force")
    assert repository.state() == before


def test_a_commit_is_not_rolled_back_from_another_branch(repository):
    repository.plan(RENAME, sh("stage", "git add -A"), sh("commit", "git commit -q -m Rename"))
    before = repository.state()
    repository.run()
    repository.git("switch", "-q", "-c", "feature")
    switched = repository.state()
    assert ".git/HEAD" in repository.text("rollback", "last", exit=1) and repository.state() == switched
    repository.git("switch", "-q", "main")
    repository.git("branch", "-q", "-D", "feature")
    repository.text("rollback", "last")
    assert repository.state() == before
