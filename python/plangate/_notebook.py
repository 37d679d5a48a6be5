"""Renders reports and runs as HTML tables for notebooks."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING, Iterable, Sequence

if TYPE_CHECKING:
    from ._native import Report
    from ._run import Run

_LONGEST_RESULT = 200


def report_html(report: Report, verdict: str) -> str:
    levels = (("violation", report.violations), ("warning", report.warnings))
    rows = [
        (level, found.rule, found.severity, found.step_id, f"{found.message}\n{found.detail}", found.help)
        for level, findings in levels
        for found in findings
    ]
    return _table(f"The plan is {verdict}", ("Level", "Rule", "Severity", "Step", "Finding", "Repair"), rows)


def run_html(run: Run) -> str:
    rows = [(step.id, step.status, step.attempts, _brief(step.result), step.error) for step in run.steps]
    return _table(f"Run {run.id}: {run.status}", ("Step", "Status", "Attempts", "Result", "Error"), rows)


def _brief(result: object) -> str:
    text = "" if result is None else repr(result)
    return text if len(text) <= _LONGEST_RESULT else f"{text[:_LONGEST_RESULT]}…"


def _table(title: str, heads: Sequence[str], rows: Sequence[Iterable[object]]) -> str:
    body = "".join(_row("td", row) for row in rows)
    table = f"<table><thead>{_row('th', heads)}</thead><tbody>{body}</tbody></table>" if rows else ""
    # These two classes stop MathJax from treating dollar signs in a plan as math.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(title)}</b></p>{table}</div>'


def _row(tag: str, cells: Iterable[object]) -> str:
    texts = ("" if cell is None else escape(str(cell)) for cell in cells)
    style = "text-align: left; white-space: pre-wrap"
    return "<tr>" + "".join(f'<{tag} style="{style}">{text}</{tag}>' for text in texts) + "</tr>"
