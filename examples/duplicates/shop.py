"""A shop on SQLite, as four command tools. Each reads its parameters from standard input and prints its result."""

import json
import sqlite3
import sys
from typing import Any

Parameters = dict[str, Any]


def query(sql: str) -> Parameters:
    shop.execute("PRAGMA query_only = ON")
    return {"rows": [dict(row) for row in shop.execute(sql)]}


def refund(charge: int, customer: str, amount: float, currency: str) -> Parameters:
    row = (charge, customer, amount, currency)
    return {
        "id": shop.execute(
            "INSERT INTO refunds (charge, customer, amount, currency) VALUES (?, ?, ?, ?)", row
        ).lastrowid
    }


def void(refund: int) -> Parameters:
    return {"voided": shop.execute("DELETE FROM refunds WHERE id = ?", (refund,)).rowcount}


def mail(to: str, body: str) -> Parameters:
    return {"id": shop.execute("INSERT INTO outbox (address, body) VALUES (?, ?)", (to, body)).lastrowid}


with sqlite3.connect("shop.db") as shop:
    shop.row_factory = sqlite3.Row
    result = globals()[sys.argv[1]](**json.load(sys.stdin))
print(json.dumps(result))
