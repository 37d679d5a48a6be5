"""Builds the wheel with maturin, and gives it the native `plangate` and `plan-lint` programs.

A console script starts Python first, which takes several times as long as a whole check, and a hook pays that
on every call. maturin cannot put both an extension and a program in one wheel.
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Mapping

import maturin
from maturin import build_editable, build_sdist

__all__ = ["build_editable", "build_sdist", "build_wheel"]


def build_wheel(
    wheel_directory: str, config_settings: Mapping[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    """The hook of PEP 517."""
    programs = _build_programs()
    wheel = Path(wheel_directory, maturin.build_wheel(wheel_directory, config_settings))
    replace_scripts(wheel, programs)
    return wheel.name


def replace_scripts(wheel: Path, programs: list[Path]) -> None:
    """Rewrites a wheel so that it installs `programs` instead of its console scripts."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "wheel", "unpack", wheel, "--dest", folder], check=True)
        (metadata,) = Path(folder).glob("*/*.dist-info")
        (metadata / "entry_points.txt").unlink()
        scripts = metadata.with_suffix(".data") / "scripts"
        scripts.mkdir(parents=True)
        for program in programs:
            shutil.copy(program, scripts)
        subprocess.run([sys.executable, "-m", "wheel", "pack", metadata.parent, "--dest-dir", folder], check=True)
        (packed,) = Path(folder).glob("*.whl")
        shutil.copyfile(packed, wheel)


def _build_programs() -> list[Path]:
    command = ["cargo", "build", "--release", "--package=plangate-cli", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(command).splitlines())
    return [Path(message["executable"]) for message in messages if message.get("executable")]
