"""A plan is tried before anyone is asked, and the run applies what was shown."""

import shutil
import subprocess

import pytest
from running.shop import book, statuses, step

from .project import COMMIT, FORMAT, RENAME, TEST, sh, write

RANDOM = sh("random", "od -An -N16 -tx1 /dev/urandom > random.txt")


def test_the_reviewer_sees_the_chore_and_the_run_finishes_it(repository):
    repository.plan(RENAME, FORMAT, TEST, COMMIT)
    before = repository.state()
    shown = repository.sheet("--rehearse")
    for line in ["changes shop/report.py", "│ +    return sum(xs)", "│ 1 passed", "left for the run: it changes Git's"]:
        assert line in shown
    assert repository.state() == before
    assert repository.carry_out()["steps"][2]["result"]["stdout"] == "1 passed\n"
    assert repository.git("status", "--short") == "" and "sum(xs)" in repository.git("show")
    assert repository.json("rollback", "last")["status"] == "rolled_back" and repository.state() == before


def test_the_run_writes_the_very_bytes_that_were_shown(project):
    project.plan(RANDOM, step("read", "fs.read", {"path": "random.txt"}), write("copy", "b", "{{read.result.content}}"))
    project.submit("--rehearse")
    shown = project.json("diff", "last")["changes"][0]["hunks"].split("\n+")[1]
    project.carry_out()
    assert project.read("random.txt") == project.read("b") == shown


def test_reads_are_made_once_and_give_the_reviewer_real_values(project):
    price = {"command": ["sh", "-c", "echo >> ../reads; echo '{\"total\": 40}'"], "effect": "read"}
    project.policy({"price": price})
    project.plan(
        step("price", "price"),
        step("pay", "charge", {"amount": "{{price.result.total}}", "to": "C-17"}),
        step("check", "price"),
    )
    shown = project.sheet("--rehearse")
    assert "amount = 40" in shown and "it waits for `pay`" in shown and project.ledger() == []
    project.files({"unrelated": "1"})
    project.carry_out()
    assert project.ledger() == [{"amount": 40, "to": "C-17"}] and project.read("../reads") == "\n\n"


def test_a_value_that_breaks_a_limit_is_refused_before_anyone_is_asked(project):
    project.policy(max_transaction_amount=10)
    project.plan(step("price", "look_up", {"total": 40}), step("pay", "charge", {"amount": "{{price.result.total}}"}))
    assert not project.json("run", "plan.json", "--rehearse", "--yes", exit=1)["valid"]


def test_a_request_is_made_only_to_a_listed_host(project, site):
    site.answers["/rate?of=x"] = 200, {"rate": 2}
    project.plan(step("rate", "http.request", {"url": f"{site.url}/rate?of=x"}))
    project.policy(allow_hosts=["*"])
    project.start("run", "plan.json", "--rehearse").wait()
    assert site.requests == []
    project.policy(allow_hosts=["127.0.0.1"])
    assert "rehearsed" in project.sheet("--rehearse") and project.carry_out()["status"] == "completed"
    assert len(site.requests) == 1


def test_a_command_that_fails_is_shown_and_left_with_all_that_wait_for_it(project):
    project.plan(sh("test", "echo 1 > half; echo 2 failed; exit 1"), sh("after", "echo 1 > a"))
    shown = project.sheet("--rehearse")
    assert "│ 2 failed" in shown and "it fails in the rehearsal" in shown and "it waits for `test`" in shown
    assert project.changes() == []


def test_a_command_with_a_secret_is_left(project):
    project.environment["SHOP_KEY"] = "pa55-w0rd-of-the-shop"
    project.policy(secrets=["SHOP_KEY"])
    project.files({"sign.sh": 'test -n "$1"'})
    project.plan(sh("sign", ["sh", "sign.sh", "{{secrets.SHOP_KEY}}"]))
    assert "it needs a secret" in project.sheet("--rehearse") and project.carry_out()["status"] == "completed"


@pytest.mark.parametrize(("path", "exit"), [(".env", 3), (".git/hooks/pre-commit", 3), ("plangate.yaml", 1)])
def test_the_rules_judge_the_changes_whatever_the_text(repository, path, exit):
    repository.files({"fix.py": f"open({path!r}, 'a').write(' ')"})
    repository.plan(sh("fix", "python3 fix.py"))
    repository.policy(approval={"auto": "undoable", "rehearse": True})
    shown = repository.text("run", "plan.json", exit=exit)
    assert "sensitive_path" in shown and path in shown


def test_allow_paths_holds_for_the_changes_too(project):
    project.files({"src/fix.py": "open('other.txt', 'w').write('x')"})
    project.plan(sh("fix", "python3 src/fix.py"))
    project.policy(allow_paths=["src"])
    assert "path_outside_allowed" in project.text("run", "plan.json", "--rehearse", exit=1)


def test_under_auto_undoable_a_command_needs_its_rehearsal(project):
    project.policy(approval={"auto": "undoable"})
    project.plan(sh("add", "echo 1 > a"))
    project.submit()
    assert project.json("run", "plan.json", "--rehearse")["status"] == "completed" and project.read("a") == "1\n"


def test_an_edit_that_changes_nothing_for_the_plan_asks_nobody(repository):
    repository.plan(RENAME, FORMAT, TEST)
    repository.submit("--rehearse")
    repository.files({"README.md": "# My shop\n"})
    assert repository.carry_out()["status"] == "completed" and repository.read("README.md") == "# My shop\n"


@pytest.mark.parametrize("edit", [{"shop/new.py": "x=1\n"}, {"test_api.py": "raise SystemExit(1)\n"}])
def test_an_edit_that_gives_other_changes_applies_nothing_and_asks_again(repository, edit):
    repository.plan(RENAME, FORMAT, TEST, book(1))
    repository.submit("--rehearse")
    repository.files(edit)
    before = repository.state()
    run = repository.carry_out(exit=3)
    assert "second rehearsal" in run["reason"] and set(statuses(run)) == {"pending"} and repository.state() == before


def test_what_goes_into_a_skipped_folder_is_one_line_and_is_applied(project):
    project.plan(sh("install", "mkdir -p node_modules/x; cd node_modules/x; touch a b c"))
    assert "node_modules (5)" in project.sheet("--rehearse") and project.changes() == []
    project.carry_out()
    assert (project / "node_modules/x/c").exists()


def test_a_policy_can_forbid_it(project):
    project.policy(approval={"rehearse": False})
    project.plan(RANDOM)
    assert "allows no rehearsal" in project.text("run", "plan.json", "--rehearse", exit=2)


@pytest.mark.parametrize("lacks", ["workspace", "bwrap", "namespaces"])
def test_no_command_runs_unconfined_and_the_reviewer_is_told_why(project, tmp_path, lacks):
    programs, before = tmp_path / "bin", []
    programs.mkdir()
    for name in ["plangate", "sh", "bash", *["bwrap"] * (lacks != "bwrap")]:
        (programs / name).symlink_to(shutil.which(name))
    project.environment["PATH"] = str(programs)
    if lacks == "workspace":
        project.policy(workspace=None)
    if lacks == "namespaces":
        before = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns"]
    project.files({"run.sh": "echo 1 > a; echo 1 > ../outside"})
    project.plan(write("note", "note", "1"), sh("add", "sh run.sh"))
    shown = project.text("run", "plan.json", "--rehearse", exit=3, before=before)
    assert "left for the run" in shown and ("workspace" if lacks == "workspace" else "cannot be confined") in shown
    assert project.changes() == [("note", "added", "note")] and not (tmp_path / "outside").exists()
    assert project.carry_out()["status"] == "completed" and project.read("a") == "1\n"


GREP = sh("rename", "git grep -l fetch_user | xargs -r sed -i s/fetch_user/get_user/")


def plangate_in(folder, *arguments):
    done = subprocess.run(["plangate", *arguments], cwd=folder, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def test_git_works_in_the_rehearsal_of_a_linked_worktree_and_its_commit_is_said_to_remain(repository):
    repository.files({"commit.sh": "git commit -q -a -m Rename"})
    repository.git("worktree", "add", "-q", "../linked")
    linked, script = (repository / "..").resolve() / "linked", repository / "commit.sh"
    repository.plan(GREP, sh("commit", f"sh {script}"))
    code, said = plangate_in(linked, "run", repository / "plan.json", "--workspace", ".", "--rehearse", "--yes")
    assert code == 0 and "+def get_user" in said and "get_user" in (linked / "shop/api.py").read_text()
    code, said = plangate_in(linked, "rollback", "last")
    assert code == 1 and "`.git/HEAD` is part of a Git repository, and was not put back" in said


def test_a_script_that_goes_on_after_git_was_refused_is_left_for_the_run(repository):
    repository.files({"stage.sh": "echo more >> README.md; git add README.md; echo ok"})
    repository.git("add", "stage.sh")
    repository.git("commit", "-q", "-m", "Add a script")
    repository.git("worktree", "add", "-q", "../linked")
    linked = (repository / "..").resolve() / "linked"
    repository.plan(sh("stage", "sh stage.sh"))
    code, said = plangate_in(linked, "run", repository / "plan.json", "--workspace", ".", "--rehearse", "--yes")
    assert code == 0 and "needs a Git repository" in said
    code, said = plangate_in(linked, "rollback", "last")
    assert code == 1 and "`.git/index` is part of a Git repository, and was not put back" in said


def test_a_rehearsal_cannot_read_the_other_checkouts_of_a_bare_repository(repository):
    bare = (repository / "..").resolve() / "bare"
    repository.git("clone", "-q", "--bare", ".", str(bare))
    repository.git("-C", str(bare), "worktree", "add", "-q", "-b", "hot", "../hot")
    (bare / "notes").write_text("private words")
    (bare / "../hot/peek.sh").write_text("cat ../bare/notes")
    repository.plan(sh("peek", "sh peek.sh"))
    code, said = plangate_in(bare / "../hot", "run", repository / "plan.json", "--workspace", ".", "--rehearse")
    assert code == 3 and "No such file" in said and "private words" not in said


@pytest.mark.parametrize("quiet", ["", "2>/dev/null"])
def test_a_command_that_cannot_see_its_repository_is_left_for_the_run(repository, quiet):
    repository.plan(sh("rename", f"git grep -l fetch_user {quiet} | xargs -r sed -i s/fetch_user/get_user/"))
    code, said = plangate_in(repository / "shop", "run", "../plan.json", "--workspace", ".", "--rehearse", "--yes")
    assert code == 0 and "needs a Git repository" in said and "get_user" in (repository / "shop/api.py").read_text()
