"""Runs the examples in the manual, page by page, each page in a scratch folder.

A block with `title="NAME"` is written to that file. In a `console` block, each `$` line is run and must
print what follows it, where `...` stands for any text. A `python` block must run without an error.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/README.md")])
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#]+)[^)]*\)")


def name(page):
    return str(page.relative_to(ROOT))


def commands(console):
    """Each command of a console block, with what it should print."""
    for part in re.split(r"^\$ ", console, flags=re.MULTILINE)[1:]:
        yield re.match(r"((?:.*\\\n)*.*)\n((?s:.*))", part).groups()


def squeezed(text):
    return "\n".join(line.rstrip() for line in text.strip().splitlines())


def run(arguments, folder):
    environment = {**os.environ, "NO_COLOR": "1"}
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(arguments, cwd=folder, env=environment, text=True, timeout=120, check=False, **options)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_examples_do_what_the_page_says(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns(".plangate", "scratch"))
    folder = tmp_path / page.parent.relative_to(ROOT) if page.is_relative_to(ROOT / "examples") else tmp_path
    for language, title, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            (folder / title).parent.mkdir(parents=True, exist_ok=True)
            (folder / title).write_text(body, encoding="utf-8")
        elif language == "python":
            ended = run([sys.executable, "-c", body], folder)
            assert ended.returncode == 0, f"{body}\n{ended.stdout}"
        elif language == "console":
            for command, expected in commands(body):
                printed = squeezed(run(["bash", "-c", command], folder).stdout)
                parts = re.split(r"\n?\.\.\.\n?", squeezed(expected))
                assert re.fullmatch(".*".join(map(re.escape, parts)), printed, re.DOTALL), f"$ {command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    assert [target for target in LINK.findall(prose) if not (page.parent / target).exists()] == []
