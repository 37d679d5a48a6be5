"""Four command tools for one SQLite file. Each reads its parameters as JSON and prints its result as JSON."""

import json
import sqlite3
import sys

DATABASE = "scratch/shop.db"


def query(sql: str) -> object:
    database = sqlite3.connect(f"file:{DATABASE}?mode=ro", uri=True)
    database.row_factory = sqlite3.Row
    return [dict(row) for row in database.execute(sql)]


def execute(sql: str) -> object:
    database = sqlite3.connect(DATABASE)
    database.executescript(f"BEGIN; {sql}; COMMIT")
    return {"changed": database.total_changes}


def backup(path: str) -> object:
    sqlite3.connect(DATABASE).backup(sqlite3.connect(path))
    return {"path": path}


def restore(path: str) -> object:
    sqlite3.connect(f"file:{path}?mode=ro", uri=True).backup(sqlite3.connect(DATABASE))
    return {"path": path}


tool = {"query": query, "execute": execute, "backup": backup, "restore": restore}[sys.argv[1]]
try:
    print(json.dumps(tool(**json.load(sys.stdin))))
except sqlite3.Error as error:
    sys.exit(str(error))
