import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

BACKEND = Path(__file__).parents[2] / "scripts/wheel_backend.py"
METADATA = {
    "METADATA": "Metadata-Version: 2.1\nName: sample\nVersion: 0.1.0\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "entry_points.txt": "[console_scripts]\nplan-lint = sample:main\n",
}


def python(*arguments):
    subprocess.run([sys.executable, "-m", *arguments], check=True)


def test_pip_installs_a_native_program_in_place_of_the_console_script():
    Path("sample/sample-0.1.0.dist-info").mkdir(parents=True)
    for name, text in METADATA.items():
        Path("sample/sample-0.1.0.dist-info", name).write_text(text)
    python("wheel", "pack", "sample")
    wheel, program = Path("sample-0.1.0-py3-none-any.whl"), Path(shutil.which("plan-lint"))

    runpy.run_path(str(BACKEND))["replace_scripts"](wheel, [program])
    python("pip", "install", "--no-index", "--prefix", "installed", wheel)

    installed = Path("installed/bin/plan-lint")
    assert installed.read_bytes() == program.read_bytes() and os.access(installed, os.X_OK)


def test_plan_lint_finds_plangate_through_a_link_and_says_when_it_is_missing():
    Path("linked").symlink_to(shutil.which("plan-lint"))
    assert subprocess.check_output(["./linked", "--version"], text=True).startswith("plan-lint")

    copy = shutil.copy(shutil.which("plan-lint"), "./alone")
    alone = subprocess.run([copy], check=False, capture_output=True, text=True)
    assert alone.returncode == 2 and "same folder" in alone.stderr
