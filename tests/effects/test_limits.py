"""What cannot be kept stops the call, and what has been kept goes in time."""

import os
import sqlite3
from contextlib import closing

from running.shop import statuses

from .project import sh

CONFINED = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--cap-drop", "ALL"]


def refusal(project, before=()):
    """Why a call that would delete `precious` is not made."""
    project.files({"precious": "1"})
    project.plan(sh("drop", "rm precious"))
    run = project.json("run", "plan.json", "--yes", exit=1, before=before)
    assert project.read("precious") == "1" and statuses(run) == ["failed"]
    return run["steps"][0]["error"]


def test_a_folder_past_the_limit_is_refused_before_it_is_read(project):
    for number in range(17):
        with open(project / f"part{number}", "wb") as sparse:
            sparse.truncate(64 << 20)
    assert "over 1 GiB" in refusal(project) and len(project.store_bytes()) < 1 << 20


def test_an_unreadable_file_is_named(project):
    project.files({"locked": "1"})
    (project / "locked").chmod(0)
    assert "locked`: Permission denied" in refusal(project, before=CONFINED)


def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(project):
    (project / "noise").write_bytes(os.urandom(4 << 20))
    small = ["--size", str(1 << 20), "--tmpfs", f"{project.store}-contents"]
    assert "No space left" in refusal(project, before=[*CONFINED, *small])
    assert project.json("resume", "last")["status"] == "completed"
    assert project.json("rollback", "last")["status"] == "rolled_back" and project.read("precious") == "1"


def test_old_checkpoints_go_on_record_but_not_those_of_an_unfinished_run(project):
    (project / "noise").write_bytes(os.urandom(4 << 20))
    project.plan(sh("drop", "rm noise"))
    finished = project.run()["run_id"]
    project.plan(sh("add", "echo 1 > a"))
    waiting = project.submit("--rehearse")
    contents = project / ".plangate/runs.db-contents"
    with closing(sqlite3.connect(contents / "index.db")) as index, index:
        index.execute("UPDATE held SET at = at - 15 * 86400")
    os.utime(contents / "expired", (0, 0))
    project.plan(sh("nothing", "touch b; rm b"))
    project.run()

    assert len(project.store_bytes()) < 2 << 20 and "checkpoints were dropped" in project.text("log", finished)
    assert "its checkpoint has gone" in project.text("rollback", finished, exit=1)
    project.text("approve", waiting)
    assert project.json("resume", waiting)["status"] == "completed" and project.read("a") == "1\n"
    project.text("verify")
