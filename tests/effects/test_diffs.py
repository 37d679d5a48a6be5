"""What `fs.*` steps will change is shown with no setting, and the approval covers it."""

import os
import shutil

import pytest
from running.shop import step

from .project import sh, tree, write


@pytest.fixture
def plain(project):
    project.policy(workspace=None)
    project.files({"notes.txt": "one\ntwo\n", "old/a.txt": "gone\n", "from.txt": "moves\n", "to.txt": "destroyed\n"})
    project.plan(
        write("edit", "notes.txt", "one\n2\n"),
        write("add", "new/b.txt", "new\n"),
        step("drop", "fs.delete", {"path": "old"}),
        step("move", "fs.move", {"path": "from.txt", "to": "to.txt"}),
    )
    return project


EXPECTED = [
    ("edit", "changed", "notes.txt"),
    ("add", "added", "new/b.txt"),
    ("drop", "deleted", "old/a.txt"),
    ("move", "deleted", "from.txt"),
    ("move", "changed", "to.txt"),
]


def test_the_sheet_and_the_dry_run_show_each_change(plain):
    dry = plain.text("run", "plan.json", "--dry-run")
    changes = plain.json("run", "plan.json", "--dry-run")["changes"]
    assert [(change["step"], change["kind"], change["path"]) for change in changes] == EXPECTED
    assert not plain.store.parent.exists()
    for shown in dry, plain.sheet(), plain.text("status", "last"):
        for line in ["changes notes.txt", "│ -two", "│ +2", "adds new/b.txt", "deletes old/a.txt", "│ -destroyed"]:
            assert line in shown


def test_the_diff_is_of_what_is_to_come_and_then_of_what_was_made(plain, tmp_path):
    copy = shutil.copytree(plain.folder, tmp_path / "copy")
    plain.submit()
    patch = plain.text("diff", "last")
    assert plain.changes() == EXPECTED
    plain.carry_out()
    assert plain.changes() == EXPECTED and plain.text("diff", "last") == patch
    plain.git("-C", copy, "apply", input=patch)
    assert tree(copy) == plain.tree()


def test_a_file_that_changes_after_the_approval_stops_the_run_before_any_call(plain):
    plain.submit()
    plain.text("approve", "last")
    plain.files({"to.txt": "someone's work\n"})
    before = plain.tree()
    shown = plain.text("resume", "last", exit=3)
    assert "no longer as they were shown" in shown and "-someone's work" in shown and plain.tree() == before
    assert plain.carry_out()["status"] == "completed"


def test_a_file_that_is_only_touched_asks_nobody(plain):
    plain.submit()
    plain.files({"notes.txt": "one\ntwo\n", "unrelated.txt": "x"})
    assert plain.carry_out()["status"] == "completed"


def test_secrets_are_masked_and_kept_sealed(project):
    secret, token = "pa55-w0rd-of-the-shop", "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    project.environment["SHOP_KEY"] = secret
    project.policy(secrets=["SHOP_KEY"])
    project.files({"settings.ini": f"key = {secret}\ngithub = {token}\nsize = 1\n"})
    project.plan(sh("edit", "sed -i s/size/width/ settings.ini"), write("replace", "settings.ini", "empty\n"))
    shown = [project.sheet("--rehearse"), project.text("diff", "last"), str(project.json("diff", "last"))]
    project.carry_out()
    shown.append(project.text("diff", "last"))
    assert all("-size = 1" in text and secret not in text and token not in text for text in shown)
    assert not any(word.encode() in project.store_bytes() for word in [secret, token])


def test_text_in_a_file_cannot_act_on_the_terminal(project):
    project.files({"a\x1b[2J.txt": "\x1b[2Jwiped\r\u202e\n"})
    project.plan(sh("drop", "rm a*.txt"))
    shown = project.sheet("--rehearse")
    assert "wiped" in shown and not {"\x1b", "\r", "\u202e"} & set(shown)


def test_git_applies_the_patch_of_odd_files(project, tmp_path):
    project.files({"with space.txt": "a\n", "no-newline": "a", "crlf.txt": "a\r\nb\r\n", "run.sh": "ls\n", "empty": ""})
    project.files({'ü"q.txt': "same\n", "becomes-link": "x\n", "folder/inner": "y\n"})
    (project / "blob.bin").write_bytes(bytes(range(256)))
    (project / "latin.txt").write_bytes(b"caf\xe9\n")
    os.symlink("run.sh", project / "link")
    script = r"""
        echo b >> 'with space.txt'; printf b >> no-newline; printf 'c\r\n' >> crlf.txt; chmod +x run.sh; rm empty
        mv ü* moved.txt; ln -sf run.sh becomes-link; ln -sfn crlf.txt link; printf '\0\1' >> blob.bin; touch fresh
        echo more >> latin.txt; rm -r folder; echo file > folder; echo tab > "$(printf 'a\tb')"
    """
    copy = shutil.copytree(project.folder, tmp_path / "copy", symlinks=True)
    project.plan(sh("all", script))
    project.run()
    with open(tmp_path / "patch", "wb") as patch:
        project.start("diff", "last", stdout=patch).wait()
    project.git("-C", copy, "apply", "--whitespace=nowarn", tmp_path / "patch")
    assert tree(copy) == project.tree()
