"""Checkpoints beside a second Git folder, and what a rehearsal adds to its commands."""

import os
import random
import shutil
import subprocess
import time
from pathlib import Path

from inputs import write
from measure import duration, hyperfine, in_turns, whole_process

FILE_BYTES = 4096
GIT = "git --git-dir=peer --work-tree=tree add -A && git --git-dir=peer write-tree"
OURS = ["plangate-bench", "checkpoint", "kept", "tree"]


def plant(files):
    """A tree of text that compresses about as source code does, with 50 files to a folder."""
    dice = random.Random(files)
    words = ["".join(dice.choices("abcdefghijklmnopqrstuvwxyz_", k=dice.randint(2, 12))) for _ in range(5000)]
    shutil.rmtree("tree", ignore_errors=True)
    for number in range(files):
        folder = Path("tree", str(number // 2500), str(number // 50))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(" ".join(dice.choices(dice.sample(words, 150), k=700))[:FILE_BYTES])
    os.sync()
    # Git reads a file again for as long as it is no older than its index, to the second.
    time.sleep(1)


def megabytes(folder):
    return int(subprocess.check_output(["du", "-sk", folder]).split()[0]) / 1024


def after(preparation, *command, runs):
    return lambda: hyperfine(command, f"--runs={runs}", "--prepare", f"sh -c '{preparation}'")


def beside_git(work, ours, theirs, more=""):
    return work, ours, f"Git: {theirs}", f"{theirs.seconds / ours.seconds:.1f}x as fast{more}"


def rehearsal(files):
    """Both plans get the checkpoint and the record. Only the second has a command, which takes no time by itself."""
    Path("tree/nothing.sh").write_text("")
    steps = {"idle": ("fs.read", {"path": "nothing.sh"}), "command": ("shell.run", {"command": ["sh", "nothing.sh"]})}
    flags = ["--workspace", ".", "--store", f"../store{files}/runs.db", "--rehearse", "--yes"]
    for name, (tool, parameters) in steps.items():
        write(f"{name}.json", [{"tool": tool, "parameters": parameters}])
    os.chdir("tree")
    idle, command = in_turns(*(whole_process("plangate", "run", f"../{name}.json", *flags) for name in steps))
    os.chdir("..")
    more = f"{duration(command.seconds - idle.seconds)} more"
    return f"A rehearsed run of one command, on {files:,} files", command, f"of one read: {idle}", more


def checkpoints(_):
    for files in 1000, 50_000:
        plant(files)
        first = [
            after("rm -rf kept; sync", *OURS, runs=1),
            after("rm -rf peer; git init -q --bare peer; sync", "sh", "-c", GIT, runs=1),
        ]
        figures = in_turns(*first)
        room = f", in {megabytes('kept'):.0f} MiB against {megabytes('peer'):.0f}"
        yield beside_git(f"The first checkpoint of {files:,} files of 4 KiB", *figures, room)
        edit = "date +%N >> tree/0/0/0.txt"
        later = in_turns(after(edit, *OURS, runs=10), after(edit, "sh", "-c", GIT, runs=10))
        yield beside_git("A later one, with one file changed", *later)
        yield rehearsal(files)
    shutil.rmtree("tree")


def large_files(_):
    figures = []
    for size in 6, 60:
        shutil.rmtree("large", ignore_errors=True)
        Path("large").mkdir()
        Path("large/video.bin").write_bytes(random.Random(size).randbytes(size << 20))
        figures += in_turns(after("rm -rf kept", "plangate-bench", "checkpoint", "kept", "large", runs=1))
    yield "A checkpoint of a file of 6 MiB", *figures, f"{figures[1].seconds / figures[0].seconds:.1f}x"
