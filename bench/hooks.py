"""The coding agents' hook beside cc-safety-net, and its checkpoints beside a second Git folder."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

from effects import after, beside_git, plant
from inputs import write
from measure import Figure, hyperfine, in_turns, whole_process
from peers import faster

HOOK = ["plangate", "hook", "--agent", "claude"]
GIT = "git --git-dir=../peer --work-tree=. add -A && git --git-dir=../peer write-tree"
EARLIER_CALLS = 500


def event(name, command, output=""):
    call = {"session_id": "bench", "cwd": os.getcwd(), "tool_name": "Bash", "tool_input": {"command": command}}
    return {**call, "hook_event_name": name, "tool_use_id": "call", "tool_response": {"stdout": output}}


def both_events(command, edit=":"):
    """The two processes of one recorded call, added up. Each is timed while the other is its preparation."""
    output = Path("0/0/1.txt").read_text()
    start, end = (write(f"../{name}.json", event(name, command, output)) for name in ("PreToolUse", "PostToolUse"))
    send = " ".join([*HOOK, "--record <"])

    def measure():
        times = [
            hyperfine([*HOOK, "--record"], "--runs=20", "--input", sent, "--prepare", f"sh -c '{preparation}'")
            for sent, preparation in [(start, f"{send} {end}"), (end, f"{send} {start}; {edit}")]
        ]
        return Figure(sum(time.seconds for time in times), max(time.peak_bytes for time in times))

    return measure


def hook(_):
    for files in 1000, 50_000:
        plant(files)
        subprocess.run(
            "git init -q tree && git init -q --bare peer && printf .plangate > peer/info/exclude",
            check=True,
            shell=True,
        )
        os.chdir("tree")
        if files == 1000:
            yield from reads()
        edit = "date +%N >> 0/0/0.txt"
        subprocess.run(f"{GIT} && sleep 1 && {GIT}", shell=True, check=True, capture_output=True)
        ours, *theirs = in_turns(
            both_events(edit, edit), *(after(step, "sh", "-c", GIT, runs=10) for step in (":", edit))
        )
        twice = Figure(sum(time.seconds for time in theirs), theirs[1].peak_bytes)
        yield beside_git(f"`hook --record`, both events of a write, on {files:,} files", ours, twice)
        os.chdir("..")
        for folder in "tree", "peer":
            shutil.rmtree(folder)


def reads():
    command = "git status --short && grep -rn fetch_user src | head -20"
    call = write("../call.json", event("PreToolUse", command))
    peer = whole_process("env", f"HOME={Path.cwd().parent}", "cc-safety-net", "hook", "--claude-code", stdin=call)
    plain, recorded, theirs = in_turns(whole_process(*HOOK, stdin=call, runs=200), both_events(command), peer)
    yield faster("`hook`, whole process", plain, "cc-safety-net", theirs)
    yield faster("`hook --record`, both events of a read", recorded, "cc-safety-net", theirs)
    for file in random.Random(0).sample(sorted(Path("0").glob("*/*.txt")), EARLIER_CALLS):
        ended = json.dumps(event("PostToolUse", f"cat {file}", file.read_text()))
        subprocess.run([*HOOK, "--record"], input=ended, text=True, check=True)
    recorded, theirs = in_turns(both_events(command), peer)
    yield faster(f"The same, after {EARLIER_CALLS} reads of 4 KiB", recorded, "cc-safety-net", theirs)
