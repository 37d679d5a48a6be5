-- The journal. Each record's hash covers the one before it, across all runs.
CREATE TABLE records (
    id       INTEGER PRIMARY KEY,
    run      TEXT NOT NULL,
    seq      INTEGER NOT NULL,
    hash     BLOB NOT NULL,
    -- The hash of `result` or `saved`, which stands in for them in the chain so that they can be pruned.
    attached BLOB,
    entry    TEXT NOT NULL,
    result   TEXT,
    saved    BLOB,
    UNIQUE (run, seq)
) STRICT;

-- An index over the journal. Each row describes a run as of its record `seq`.
CREATE TABLE runs (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    -- The digests of the plan, and of the plan with its calls as the context makes them.
    plan       TEXT NOT NULL,
    job        TEXT NOT NULL,
    key        TEXT UNIQUE,
    title      TEXT,
    steps      INTEGER NOT NULL,
    submitter  TEXT,
    created_at INTEGER NOT NULL,
    seq        INTEGER NOT NULL,
    status     TEXT NOT NULL,
    driver     TEXT,
    updated_at INTEGER NOT NULL,
    pruned     INTEGER NOT NULL
) STRICT;

CREATE INDEX runs_by_plan ON runs (plan);
CREATE INDEX runs_by_job ON runs (job);
CREATE INDEX runs_by_status ON runs (status);
CREATE INDEX runs_by_submitter ON runs (submitter);
CREATE INDEX runs_by_submitter_and_status ON runs (submitter, status);
