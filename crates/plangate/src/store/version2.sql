-- The fingerprint of the key that seals this store's credentials and saved files, once there is one.
CREATE TABLE sealing (
    key TEXT NOT NULL
) STRICT;
