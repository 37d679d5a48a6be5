"""The `plangate` and `plan-lint` commands."""

from __future__ import annotations

import signal
import sys

from . import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable


def plangate() -> int:
    """Runs the `plangate` command."""
    return _run(_native.plangate_main)


def plan_lint() -> int:
    """Runs the `plan-lint` command."""
    return _run(_native.plan_lint_main)


def _run(main: Callable[[list[str]], int]) -> int:
    # Python's own handler would hold Ctrl-C back until the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return main(sys.argv)


if __name__ == "__main__":
    sys.exit(plangate())
