"""Where rehearsals and checkpoints meet skipped folders, Git, secrets and a person's own changes."""

import pytest

from .project import sh, write


def script(project, text):
    project.files({"job.sh": text})
    project.plan(sh("job", "sh job.sh"))


def test_a_marker_hides_no_change_to_a_folder_that_was_kept(project):
    project.files({"src/app.py": "good\n"})
    script(project, "touch src/CACHEDIR.TAG; echo unseen > src/app.py")
    assert "+unseen" in project.sheet("--rehearse")
    project.carry_out()
    project.json("rollback", "last")
    assert project.read("src/app.py") == "good\n"


def test_a_cache_that_a_rehearsal_writes_is_not_applied(project):
    script(project, "mkdir __pycache__; echo planted > __pycache__/app.pyc")
    project.run("--rehearse")
    assert not (project / "__pycache__/app.pyc").exists()


def test_staging_in_a_script_is_left_for_the_real_git(repository):
    script(repository, "echo 1 > new.txt; git add new.txt")
    assert "left for the run" in repository.sheet("--rehearse")


def test_a_command_that_was_refused_a_write_is_not_taken_for_harmless(project):
    project.files({"../sdk/version": "1"})
    project.policy(approval={"auto": "undoable", "rehearsal_reads": ["../sdk"]})
    script(project, "touch ../sdk/version; echo 1 > a")
    assert "unchecked_value" in project.text("run", "plan.json", "--rehearse", exit=3)


def test_a_rollback_keeps_a_skipped_folder_that_the_call_made(project):
    script(project, "mkdir node_modules; echo patched > node_modules/fix.js")
    project.run()
    kept = project.json("rollback", "last")["kept"]
    assert not (project / "node_modules").exists()
    assert (project / kept / "node_modules/fix.js").read_text() == "patched\n"


def test_a_rollback_keeps_a_mode_that_was_set_since(project):
    project.files({"a.sh": "old\n"})
    script(project, "echo new > a.sh")
    project.run()
    (project / "a.sh").chmod(0o755)
    project.json("rollback", "last")
    assert (project.read("a.sh"), (project / "a.sh").stat().st_mode & 0o777) == ("old\n", 0o755)


def test_a_diff_masks_a_secret_that_its_reader_does_not_have(project):
    project.policy(secrets=["TOKEN"])
    project.environment["TOKEN"] = "plum-orchard-7741"
    project.plan(write("save", "config.txt", "{{secrets.TOKEN}}"))
    project.run()
    del project.environment["TOKEN"]
    shown = project.text("diff", "last")
    assert "config.txt" in shown and "plum-orchard" not in shown


def test_files_keep_the_order_in_which_a_rehearsal_wrote_them(project):
    script(project, "echo 1 > z.c; sleep 0.05; echo 2 > a.o")
    project.run("--rehearse")
    assert (project / "z.c").stat().st_mtime_ns < (project / "a.o").stat().st_mtime_ns


@pytest.mark.parametrize(
    "command", ["git clean -fd -e '!.env'", "git stash -a && git stash drop", "GIT_DIR=../o git reset --hard"]
)
def test_a_loss_that_may_reach_past_the_checkpoint_keeps_its_warning(repository, command):
    repository.files({"node_modules/patched.js": "mine", ".gitignore": "node_modules\n"})
    repository.plan(sh("job", command))
    assert "risky_command" in repository.text("check", "plan.json")
