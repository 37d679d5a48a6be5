-- What each call has reserved of a budget. `account` is a hash of the budget's name and of whose total it is.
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

-- The sum of an account's spending after `since`, so that a call reads only what has lapsed since the last one.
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
