-- Each call's reservation against a budget. `account` hashes the budget's name and its agent, session and recipient.
CREATE TABLE spending (
    account  TEXT NOT NULL,
    currency TEXT NOT NULL,
    at       INTEGER NOT NULL,
    run      TEXT NOT NULL,
    step     INTEGER NOT NULL,
    amount   TEXT NOT NULL
) STRICT;

CREATE INDEX spending_by_account ON spending (account, at);
CREATE INDEX spending_by_run ON spending (run, step);

-- The sum of an account's spending after `since`, so that a call reads only the rows that expired since the last call.
CREATE TABLE totals (
    account   TEXT NOT NULL,
    currency  TEXT NOT NULL,
    since     INTEGER NOT NULL,
    total     TEXT NOT NULL,
    budget    TEXT NOT NULL,
    agent     TEXT,
    session   TEXT,
    recipient TEXT,
    PRIMARY KEY (account, currency)
) STRICT, WITHOUT ROWID;
