"""Entry points for `python -m plangate` and editable installs. A built wheel ships native executables instead."""

from __future__ import annotations

import signal
import sys

from . import _native


def plangate(*command: str) -> int:
    """Runs the `plangate` command."""
    # Python's own SIGINT handler would delay Ctrl-C until the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.plangate_main([sys.argv[0], *command, *sys.argv[1:]])


def plan_lint() -> int:
    """Runs the `plan-lint` command."""
    return plangate("plan-lint")


if __name__ == "__main__":
    sys.exit(plangate())
