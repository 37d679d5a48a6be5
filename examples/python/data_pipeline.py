"""Extracts, cleans and loads some rows with `task_planner`: a dry run first, and then the real one."""

from __future__ import annotations

import csv
import sqlite3
from typing import Any

from task_planner import TaskPlanner

READINGS = ["town,rain_mm", " ely ,12", "YORK,", "Bath,7"]
STEPS = [
    {"id": "raw", "description": "Read the gauges", "action": "extract"},
    {
        "id": "clean",
        "description": "Drop gaps, tidy names",
        "action": "transform",
        "parameters": {"rows": "{{raw.result}}"},
    },
    {"description": "Fill the table", "action": "load", "parameters": {"rows": "{{clean.result}}"}},
]
warehouse = sqlite3.connect(":memory:")


def executor(action: str, parameters: dict) -> Any:
    if action == "extract":
        return list(csv.DictReader(READINGS))
    if action == "transform":
        return [(row["town"].strip().title(), int(row["rain_mm"])) for row in parameters["rows"] if row["rain_mm"]]
    if action == "load":
        with warehouse:
            warehouse.execute("CREATE TABLE IF NOT EXISTS rain (town, mm)")
            return warehouse.executemany("INSERT INTO rain VALUES (?, ?)", parameters["rows"]).rowcount
    raise ValueError(f"no such action: {action}")


if __name__ == "__main__":
    planner = TaskPlanner()
    plan = planner.create_plan("Rainfall", "Load today's readings", STEPS)
    print("valid, findings:", planner.validate_plan(plan))
    planner.approve_plan(plan, approved_by="ada")
    if planner.execute_plan(plan, executor, dry_run=True)[0]:
        planner.execute_plan(plan, executor)
    print(plan.status.value, warehouse.execute("SELECT * FROM rain").fetchall())
    warehouse.close()
