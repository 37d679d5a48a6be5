-- The runs that are calls of a session, and all refusals. `record` is the id of their first record.
CREATE TABLE members (
    -- Empty for a refused plan.
    session    TEXT NOT NULL,
    record     INTEGER NOT NULL,
    id         TEXT NOT NULL,
    agent      TEXT,
    policy     TEXT NOT NULL,
    at         INTEGER NOT NULL,
    is_refused INTEGER NOT NULL,
    PRIMARY KEY (session, record)
) STRICT, WITHOUT ROWID;

-- The calls whose answers have not reached their agents.
CREATE TABLE undelivered (
    run TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- The lessons that make up each session's memory, as keyed hashes and paths. `writer` lets a process skip its own.
CREATE TABLE lessons (
    id      INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    writer  INTEGER NOT NULL,
    lesson  TEXT NOT NULL
) STRICT;

CREATE INDEX lessons_by_session ON lessons (session);

-- The record up to which a session's calls have been relearnt under a policy.
CREATE TABLE relearnt (
    session TEXT NOT NULL,
    policy  TEXT NOT NULL,
    record  INTEGER NOT NULL,
    PRIMARY KEY (session, policy)
) STRICT, WITHOUT ROWID;

-- The value of each placeholder, encrypted. A row is deleted when its run is pruned.
CREATE TABLE placeholders (
    session TEXT NOT NULL,
    name    TEXT NOT NULL,
    run     TEXT NOT NULL,
    sealed  TEXT NOT NULL,
    PRIMARY KEY (session, name)
) STRICT, WITHOUT ROWID;

CREATE INDEX placeholders_by_run ON placeholders (run);

-- An agent's tools, and the server's command if it was given on the proxy's command line, encrypted.
CREATE TABLE setups (
    digest TEXT PRIMARY KEY,
    sealed TEXT NOT NULL
) STRICT;


-- The calls that a coding agent has begun and not ended. `call` is a hash of its session and its own id for the call.
CREATE TABLE open_calls (
    call   TEXT NOT NULL,
    record INTEGER NOT NULL,
    run    TEXT NOT NULL,
    PRIMARY KEY (call, record)
) STRICT, WITHOUT ROWID;

-- Undelivered notifications and spans. `receiver` is a hash of their destination, as it is written in the policy.
CREATE TABLE outbox (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    receiver TEXT NOT NULL,
    at       INTEGER NOT NULL,
    body     BLOB NOT NULL
) STRICT;

CREATE INDEX outbox_by_receiver ON outbox (receiver);

-- Where the review page was last served, for the links in notifications.
CREATE TABLE page (
    id  INTEGER PRIMARY KEY,
    url TEXT NOT NULL
) STRICT;

-- Columns for listing and searching: a run's approvers, the start of its calls' text, more detail on `running`, and its
-- session.
ALTER TABLE runs ADD COLUMN approver TEXT;
ALTER TABLE runs ADD COLUMN words TEXT;
ALTER TABLE runs ADD COLUMN activity TEXT;
ALTER TABLE runs ADD COLUMN session TEXT;
UPDATE runs SET approver = (
    SELECT group_concat(entry ->> '$.by.name', ', ') FROM records
    WHERE run = runs.id AND entry LIKE '%"kind":"approved"%' AND json_valid(entry) AND entry ->> '$.kind' = 'approved'
);
