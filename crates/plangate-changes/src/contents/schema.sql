-- One row: the pack is the file NUMBER.pack, and what lies past `length` was never committed.
CREATE TABLE pack (
    number INTEGER NOT NULL,
    length INTEGER NOT NULL
) STRICT;

INSERT INTO pack VALUES (1, 0);

-- `name` is a keyed hash of the contents' SHA-256, so the index lets nobody test a guess at a file.
CREATE TABLE objects (
    name   BLOB PRIMARY KEY,
    offset INTEGER NOT NULL,
    length INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- What each run holds on to. A workspace's latest checkpoint has no owner, and the workspace's path as its name.
CREATE TABLE held (
    place INTEGER PRIMARY KEY,
    owner TEXT NOT NULL,
    name  TEXT NOT NULL,
    kind  TEXT NOT NULL,
    id    BLOB NOT NULL,
    at    INTEGER NOT NULL,
    UNIQUE (owner, name)
) STRICT;

CREATE INDEX held_trees ON held (owner) WHERE kind = 'tree';

PRAGMA user_version = 1;
