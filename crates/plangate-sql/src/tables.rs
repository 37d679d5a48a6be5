//! Tables of SQL keywords, functions and settings. Patterns use the syntax of [`crate::token::starts`].

/// Words that do not name a table, a column or an alias.
#[rustfmt::skip]
pub(crate) const KEYWORDS: &[&str] = &[
    "ALL", "AND", "AS", "ASC", "BETWEEN", "BY", "CASCADE", "CASE", "CROSS", "CURRENT_TIMESTAMP", "DESC",
    "DISTINCT", "ELSE", "END", "EXCEPT", "EXISTS", "FETCH", "FOR", "FROM", "FULL", "GROUP", "HAVING", "IF",
    "ILIKE", "IN", "INNER", "INTERSECT", "INTO", "IS", "JOIN", "LEFT", "LIKE", "LIMIT", "NATURAL", "NO",
    "NOT", "NULL", "OF", "OFFSET", "ON", "OR", "ORDER", "OUTER", "OUTPUT", "OVER", "QUALIFY", "RESTRICT",
    "RETURNING", "RIGHT", "ROWS", "SELECT", "SET", "TABLE", "THEN", "TO", "UNION", "USING", "VALUES", "WHEN",
    "WHERE", "WINDOW", "WITH",
];

/// Tokens that end a condition.
#[rustfmt::skip]
pub(crate) const CLAUSES: &[&str] = &[
    ",", "AS", "COMMIT", "CROSS", "ELSE", "END", "EXCEPT", "FETCH", "FOR", "FROM", "GO", "GROUP", "HAVING",
    "INNER", "INTERSECT", "INTO", "JOIN", "LEFT", "LIMIT", "OFFSET", "OPTION", "ORDER", "QUALIFY",
    "RETURNING", "RIGHT", "SELECT", "THEN", "UNION", "WHEN", "WINDOW",
];

/// The words that a constant comparison may hold.
#[rustfmt::skip]
pub(crate) const CONSTANT_WORDS: &[&str] = &[
    "ABS", "AND", "AS", "ASCII", "BETWEEN", "BOOL", "BOOLEAN", "CAST", "EXISTS", "FALSE", "ILIKE", "IN",
    "INT", "INTEGER", "IS", "LEN", "LENGTH", "LIKE", "LOWER", "NOT", "NULL", "SELECT", "TEXT", "TRUE", "UPPER",
];

/// Statements that change nothing by themselves.
#[rustfmt::skip]
pub(crate) const HARMLESS_VERBS: &[&str] = &[
    "SELECT", "WITH", "ASSERT", "BREAK", "CASE", "CHECK", "CHECKSUM", "CLOSE", "CONTINUE", "DEALLOCATE",
    "DECLARE", "ELSE", "ELSEIF", "ELSIF", "EXCEPTION", "EXISTS", "EXIT", "FETCH", "FOR", "FROM", "GO", "HELP",
    "IF", "LET", "LIST", "LOOP", "LS", "MOVE", "OPEN", "PERFORM", "PIVOT", "PRINT", "RAISE", "RELEASE",
    "RETURN", "SAVEPOINT", "SHOW", "SUMMARIZE", "TABLE", "THROW", "UNPIVOT", "UNSET", "VALUES", "WHEN",
    "WHERE", "WHILE",
];

/// Statements that always change data, the schema or the server.
#[rustfmt::skip]
pub(crate) const WRITING_VERBS: &[&str] = &[
    "ALTER", "ANALYSE", "ANALYZE", "ATTACH", "AUDIT", "BACKUP", "BULK", "CHANGE", "CHECKPOINT", "CLUSTER",
    "COMMENT", "COPY", "CREATE", "DBCC", "DELETE", "DENY", "DETACH", "DISABLE", "DROP", "ENABLE", "EXPORT",
    "FLASHBACK", "FLUSH", "FORCE", "GRANT", "IMPORT", "INSERT", "INSTALL", "KILL", "LOAD", "LOCK", "MERGE",
    "MSCK", "NOTIFY", "OPTIMIZE", "PURGE", "PUT", "REASSIGN", "RECONFIGURE", "REFRESH", "REINDEX", "REMOVE",
    "RENAME", "REPAIR", "REPLACE", "RESTORE", "REVOKE", "RM", "SECURITY", "SHUTDOWN", "STOP", "TRUNCATE",
    "UNDROP", "UNINSTALL", "UNLOAD", "UPDATE", "UPSERT", "VACUUM",
];

const OBJECTS: &str = "TABLE|VIEW|INDEX|SCHEMA|DATABASE|FUNCTION|PROCEDURE|PROC|TRIGGER|SEQUENCE|TYPE|USER|ROLE|\
    LOGIN|SYNONYM|EXTENSION|MATERIALIZED|TEMP|TEMPORARY|UNIQUE|SERVER|ASSEMBLY";

/// Patterns that start a statement with no `;` before it: in a `WITH` clause, a block or a SQL Server batch.
pub(crate) const INNER_STATEMENTS: &[(&str, &str)] = &[
    ("ALTER", OBJECTS),
    ("BACKUP", "DATABASE|LOG _ TO"),
    ("CALL", "_ ("),
    ("COMMIT", "$|TRAN|TRANSACTION|WORK|SELECT"),
    ("CREATE", OBJECTS),
    ("CREATE", "OR REPLACE|ALTER"),
    ("DBCC", "_"),
    ("DELETE", "FROM|_"),
    ("DENY", "_|SELECT|ALL"),
    ("DISABLE", "TRIGGER"),
    ("DROP", OBJECTS),
    ("EXEC", "_|(|@"),
    ("EXECUTE", "_|(|@|'"),
    ("GRANT", "_|SELECT|ALL"),
    ("INSERT", "INTO|_"),
    ("INSERT", "OR _ INTO"),
    ("KILL", "0"),
    ("MERGE", "INTO|_"),
    ("RECONFIGURE", "$|WITH"),
    ("REPLACE", "INTO"),
    ("RESTORE", "DATABASE|LOG _"),
    ("REVOKE", "_|SELECT|ALL"),
    ("ROLLBACK", "$|TRAN|TRANSACTION|WORK|SELECT"),
    ("SHUTDOWN", "$|WITH"),
    ("TRUNCATE", "TABLE|_"),
    ("UPDATE", "?ONLY _|@ ?AS ?_ SET|JOIN|INNER|LEFT|WITH|,"),
    ("UPDATE", "OR _ _ SET"),
    ("UPDATE", "TOP ("),
];

/// After these words, a verb is a name or part of a clause. SQL Server reserves each, so none ends a statement.
#[rustfmt::skip]
pub(crate) const BEFORE_NAMES: &[&str] = &[
    "AND", "BY", "CASE", "COLUMN", "DISTINCT", "FROM", "GRANT", "HAVING", "INTO",
    "JOIN", "KEY", "NOT", "OF", "OR", "REVOKE", "SELECT", "SET", "TABLE", "TO", "WHEN",
    "WHERE", "WITH",
];

/// Functions that change something, though a `SELECT` can call them.
#[rustfmt::skip]
pub(crate) const WRITING_FUNCTIONS: &[&str] = &[
    "dblink_exec", "dblink_send_query", "get_lock", "lo_creat*", "lo_export", "lo_from_bytea", "lo_import",
    "lo_put", "lo_truncate*", "lo_unlink", "load_extension", "lowrite", "nextval", "pg_advisory_lock*",
    "pg_backup_*", "pg_cancel_backend", "pg_create_*", "pg_drop_*", "pg_file_rename", "pg_file_unlink",
    "pg_file_write", "pg_logical_emit_message", "pg_logical_slot_get_*", "pg_notify", "pg_promote",
    "pg_reload_conf", "pg_replication_slot_advance", "pg_rotate_logfile", "pg_start_backup", "pg_stat_reset*",
    "pg_stat_statements_reset", "pg_stop_backup", "pg_switch_wal", "pg_terminate_backend",
    "pg_wal_replay_pause", "pg_wal_replay_resume", "set_config", "setval", "sys_eval", "sys_exec",
    "system$abort_*", "system$cancel_*", "writefile",
];

/// Extension functions that write. Most are named after a statement: `drop_chunks`, `create_hypertable`.
#[rustfmt::skip]
pub(crate) const EXTENSIONS_WRITERS: &[&str] = &[
    "create_*", "drop_*", "delete_*", "truncate_*", "alter_*", "purge_*", "refresh_*", "detach_*", "attach_*",
    "reindex_*", "vacuum_*", "compress_chunk*", "decompress_chunk*", "recompress_chunk*", "reorder_chunk*", "move_chunk*",
    "add_retention_*", "add_compression_*", "add_continuous_*", "add_reorder_*", "add_dimension", "add_job",
    "remove_retention_*", "remove_compression_*", "remove_continuous_*", "remove_reorder_*", "set_chunk_*", "run_job",
    "run_maintenance*", "undo_partition*", "schedule", "schedule_in_*", "unschedule", "addgeometry*", "dropgeometry*",
    "updategeometry*", "undistribute_*", "rebalance_*", "citus_add_*", "citus_remove_*", "citus_move_*", "citus_drain_*",
    "http_post", "http_put", "http_patch", "http_delete", "query_export_*", "table_import_*",
];

/// Functions that run the SQL that they are given as a literal.
pub(crate) const RUNNING_FUNCTIONS: &[&str] = &[
    "dblink*",
    "external_query",
    "openquery",
    "openrowset",
    "query_to_xml*",
    "mysql_execute",
    "postgres_execute",
];

/// Stock procedures that only read.
#[rustfmt::skip]
pub(crate) const READING_PROCEDURES: &[&str] = &[
    "sp_columns", "sp_databases", "sp_depends", "sp_fkeys", "sp_help", "sp_helpconstraint", "sp_helpdb",
    "sp_helpindex", "sp_helptext", "sp_pkeys", "sp_spaceused",
    "sp_statistics", "sp_stored_procedures", "sp_tables", "sp_who", "sp_who2",
];

/// Pragmas that make no lasting change, whatever their arguments.
#[rustfmt::skip]
pub(crate) const READING_PRAGMAS: &[&str] = &[
    "busy_timeout", "case_sensitive_like", "foreign_key_check", "foreign_key_list", "index_info", "index_list",
    "index_xinfo", "integrity_check", "quick_check", "show", "storage_info", "table_info", "table_list",
    "table_xinfo",
];

/// Pragmas that write even with no arguments.
pub(crate) const WRITING_PRAGMAS: &[&str] = &["incremental_vacuum", "optimize", "wal_checkpoint"];

/// Settings that make a session read-only.
#[rustfmt::skip]
pub(crate) const READ_ONLY_SETTINGS: &[&str] = &[
    "default_transaction_read_only", "query_only", "read_only", "readonly", "super_read_only",
    "transaction_read_only", "tx_read_only",
];

/// Functions whose string arguments legitimately contain braces or `%s`.
#[rustfmt::skip]
pub(crate) const PATTERN_FUNCTIONS: &[&str] = &[
    "all", "any", "array*", "cardinality", "cast", "charindex", "contains", "date_format", "format*",
    "from_unixtime", "instr", "json*", "locate", "parse_*", "position", "printf", "regexp*", "replace",
    "split*", "str_to_date", "strftime", "strpos", "strptime", "time_format", "unnest",
];
