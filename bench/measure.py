"""One measurement in a process of its own, and several of them in turns."""

import json
import os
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


def whole_process(*command, stdin=None, runs=10):
    """Times a command from its start to its end."""

    def measure():
        with tempfile.NamedTemporaryFile() as report:
            options = ["--shell=none", "--ignore-failure", f"--runs={runs}", f"--warmup={min(runs // 5, 3)}"]
            options += ["--input", stdin] if stdin else []
            timed = ["hyperfine", *options, "--export-json", report.name, shlex.join(command)]
            subprocess.run(timed, check=True, capture_output=True)
            (result,) = json.load(report)["results"]
        if max(result["exit_codes"]) > 1:
            raise RuntimeError(f"{shlex.join(command)} could not do its job")
        return Figure(result["median"], max(result["memory_usage_byte"]))

    return measure


def self_timed(*command):
    """Runs a program that prints the seconds that its own work took."""

    def measure():
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
            printed = process.stdout.read()
            usage = os.wait4(process.pid, 0)[2]
        return Figure(float(printed), usage.ru_maxrss * 1024)

    return measure


def rust(*arguments):
    return self_timed("plangate-bench", *arguments)


def python(*arguments):
    return self_timed(sys.executable, Path(__file__).with_name("workloads.py"), *arguments)


def in_turns(*measurements, rounds=ROUNDS):
    """The median figure of each. Taking turns spreads the machine's moods over all of them."""
    taken = [[measure() for measure in measurements] for _ in range(rounds)]
    return [statistics.median_low(figures) for figures in zip(*taken)]
