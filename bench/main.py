"""Prints the tables of docs/speed.md. `bench/run` sets up what this needs."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import effects
import growth
import hooks
import loops
import page
import peers
import proxies

HERE = Path(__file__).resolve().parent
TABLES = [
    (
        ["Work", "plangate", "Peer", "Result"],
        [*peers.GROUPS, proxies.proxy, effects.checkpoints, hooks.hook, loops.loop],
    ),
    (
        ["Work", "Time", "With ten times as many", "Growth"],
        [*growth.GROUPS, proxies.long_sessions, effects.large_files, loops.long_loops],
    ),
    (["On the review page", "Cost"], [page.page]),
]


def arguments():
    def folder(text):
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    names = [group.__name__ for _, groups in TABLES for group in groups]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--corpus", type=folder, help='a folder of .jsonl files whose lines are {"plan": ...}')
    parser.add_argument("--rego", type=folder, default=HERE / "policies", help="a folder of Rego policies")
    parser.set_defaults(plan_lint=str(Path(sys.executable).with_name("plan-lint")))
    options = parser.parse_args()
    if "page" in options.only and not shutil.which("chromium"):
        parser.error("the group `page` needs chromium on PATH")
    return options


def print_row(cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    options = arguments()
    # Under target/, which is on a real disk: in a temporary folder, a sync may be free.
    with tempfile.TemporaryDirectory(dir=HERE.parent / "target") as scratch:
        os.chdir(scratch)
        for heading, groups in TABLES:
            print()
            print_row(heading)
            print_row(["---"] * len(heading))
            for group in (group for group in groups if group.__name__ in options.only):
                for cells in group(options):
                    print_row(cells)
