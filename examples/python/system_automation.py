"""Backs a database up, migrates it and verifies it. The verification fails, so the migration is rolled back."""

from __future__ import annotations

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import plangate

PLAN = """
title: Give customers an email address
steps:
  - id: backup
    tool: back_up
    undo: {tool: discard_backup, parameters: {copy: "{{backup.result}}"}}
  - id: migrate
    tool: add_email_column
    undo: {tool: restore, parameters: {copy: "{{backup.result}}"}}
  - id: verify
    tool: verify_emails
"""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path

    def sql(self, statement: str) -> list:
        with closing(sqlite3.connect(self.path, isolation_level=None)) as connection:
            return connection.execute(statement).fetchall()

    def back_up(self) -> Path:
        return shutil.copy(self.path, self.path.with_suffix(".backup"))

    def discard_backup(self, copy: Path) -> None:
        copy.unlink()

    def restore(self, copy: Path) -> None:
        shutil.copy(copy, self.path)

    def add_email_column(self) -> None:
        self.sql("ALTER TABLE customers ADD COLUMN email")

    def verify_emails(self) -> None:
        if self.sql("SELECT 1 FROM customers WHERE email IS NULL"):
            raise ValueError("some customers have no email address")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        shop = Database(Path(folder, "shop.db"))
        shop.sql("CREATE TABLE customers AS SELECT 'Ada' AS name")
        tools = [shop.back_up, shop.discard_backup, shop.restore, shop.add_email_column, shop.verify_emails]
        gate = plangate.Gate(tools=tools, store=Path(folder, "runs.db"))
        run = gate.run(PLAN, approved_by="ada", rollback_on_error=True)
        for step in run.steps:
            print(step.id, step.status, step.error or "")
        print(run.status, shop.sql("SELECT * FROM customers"))
