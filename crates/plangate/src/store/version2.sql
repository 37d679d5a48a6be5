-- The fingerprint of the key that seals this store's credentials and saved files, once there is one.
CREATE TABLE sealing (
    key TEXT NOT NULL
) STRICT;

-- The keys of the calls that a new run must not repeat, 8 bytes each. Null if they must be read from the journal.
ALTER TABLE runs ADD COLUMN calls BLOB DEFAULT x'';
UPDATE runs SET calls = NULL WHERE status != 'completed';
CREATE INDEX runs_with_calls ON runs (updated_at) WHERE calls IS NOT x'' AND status != 'completed';
