"""`python -m plangate`, and the commands of an editable install. A built wheel has native programs instead."""

from __future__ import annotations

import signal
import sys

from . import _native


def plangate(*command: str) -> int:
    """Runs the `plangate` command."""
    # Python's own handler would hold Ctrl-C back until the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.plangate_main([sys.argv[0], *command, *sys.argv[1:]])


def plan_lint() -> int:
    """Runs the `plan-lint` command."""
    return plangate("plan-lint")


if __name__ == "__main__":
    sys.exit(plangate())
