"""Whatever a command does, and wherever the command, the apply or the rollback is killed, the tree comes back."""

import os
import random
import shutil
import subprocess
import sys
import time

import pytest
from running.shop import wait_until

from . import scramble
from .project import sh

SEEDS = int(os.environ.get("PLANGATE_SEEDS", "10"))


def scrambled(project, seed):
    """Fills the project, and plans two commands that change it."""
    shutil.copy(scramble.__file__, project.folder)
    for number in range(2):
        subprocess.run(
            [sys.executable, "-S", "scramble.py", f"start{seed}{number}", "0"], cwd=project.folder, check=True
        )
    project.plan(*(sh(f"s{number}", f"{sys.executable} -S scramble.py {seed}-{number} 0.001") for number in range(2)))
    return project.tree()


def kill_soon(project, dice, *words):
    """Kills the command a moment after it has begun to change the files, unless it ends first."""

    def look():
        try:
            return {
                entry.name: entry.stat(follow_symlinks=False).st_ctime_ns
                for entry in os.scandir(project.folder)
                if entry.name != ".plangate"
            }
        except FileNotFoundError:
            return None

    before, process = look(), project.start(*words)
    while process.poll() is None and look() == before:
        pass
    time.sleep(dice.choice([0, 0.002, 0.01, 0.05]) * dice.random())
    process.kill()
    process.wait()
    wait_until(project.is_quiet)


def roll_back(project, dice):
    for _ in range(2):
        kill_soon(project, dice, "rollback", "last")
    if project.json("status", "last")["status"] != "rolled_back":
        project.text("rollback", "last")
    project.text("verify")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_command_is_killed(project, seed):
    dice, before = random.Random(seed), scrambled(project, seed)
    kill_soon(project, dice, "run", "plan.json", "--yes")
    roll_back(project, dice)
    assert project.tree() == before


@pytest.mark.parametrize("seed", range(SEEDS))
def test_an_apply_is_killed(project, seed):
    dice, before = random.Random(seed), scrambled(project, seed)
    assert project.sheet("--rehearse").count("✔ rehearsed") == 2 and project.tree() == before
    patch = project.json("diff", "last")["patch"]
    project.text("approve", "last")
    kill_soon(project, dice, "resume", "last")
    if seed % 3:
        project.text("resume", "last")
        assert project.json("diff", "last")["patch"] == patch
    roll_back(project, dice)
    assert project.tree() == before
