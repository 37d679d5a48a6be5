"""One measurement in a process of its own, and several of them in turns."""

import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROUNDS = 3


class Figure(NamedTuple):
    seconds: float
    peak_bytes: int

    def __str__(self):
        return duration(self.seconds) + (f", {self.peak_bytes / 2**20:.0f} MiB" if self.peak_bytes else "")


def duration(seconds):
    unit, size = next(((unit, size) for unit, size in [("s", 1), ("ms", 1e-3)] if seconds >= size), ("µs", 1e-6))
    return f"{seconds / size:.3g} {unit}"


def hyperfine(command, *options):
    """A child of this script would inherit its peak memory, so hyperfine starts every command."""
    with tempfile.NamedTemporaryFile() as report:
        words = shlex.join(map(str, command))
        fixed = ["--shell=none", "--ignore-failure", "--export-json", report.name]
        subprocess.run(["hyperfine", *fixed, *options, words], check=True, capture_output=True)
        (result,) = json.load(report)["results"]
        if max(result["exit_codes"]) > 1:
            raise RuntimeError(f"{words} could not do its job")
        return Figure(result["median"], max(result["memory_usage_byte"]))


def whole_process(*command, stdin=None, runs=10):
    """Times a command from its start to its end."""
    options = [f"--runs={runs}", f"--warmup={min(runs // 5, 3)}", *(["--input", stdin] if stdin else [])]
    return lambda: hyperfine(command, *options)


def self_timed(*command):
    """Runs a program that prints the seconds that its own work took."""

    def measure():
        with tempfile.NamedTemporaryFile() as output:
            return hyperfine(command, "--runs=1", "--output", output.name)._replace(seconds=float(output.read()))

    return measure


def rust(*arguments):
    return self_timed("plangate-bench", *arguments)


def python(*arguments):
    return self_timed(sys.executable, Path(__file__).with_name("workloads.py"), *arguments)


def in_turns(*measurements, rounds=ROUNDS):
    """The median figure of each. Taking turns spreads the machine's moods over all of them."""
    taken = [[measure() for measure in measurements] for _ in range(rounds)]
    return [statistics.median_low(figures) for figures in zip(*taken)]
