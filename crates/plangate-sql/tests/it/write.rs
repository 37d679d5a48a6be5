use plangate_sql::{Analysis, analyse};

use crate::expect;

pub const WRITES: &str = r#"
    REPLACE INTO tides VALUES (1, 2)
    MERGE INTO tides t USING fresh f ON t.id = f.id WHEN MATCHED THEN UPDATE SET m = f.m
    WITH a AS (SELECT 1), b AS MATERIALIZED (UPDATE tides t SET m = 0 WHERE id = 1 RETURNING *) TABLE b
    WITH a AS (SELECT 1) INSERT INTO tides SELECT * FROM a
    WITH a AS (SELECT 1 AS id) UPDATE tides JOIN a USING (id) SET m = 0 WHERE m > 1
    SELECT * FROM FINAL TABLE (INSERT INTO tides VALUES (1))
    SELECT 1 END; VACUUM
    SELECT 1 DELETE tides WHERE id = 1
    SELECT 1 AS after DELETE FROM tides WHERE id = 1
    SELECT 1DELETE FROM tides
    SET NOCOUNT ON UPDATE tides SET m = 0 WHERE id = 1
    SET STATEMENT max_statement_time = 1 FOR DELETE FROM tides WHERE id = 1
    IF 1 = 1 BEGIN INSERT tides VALUES (1) END
    SELECT * INTO #copy FROM tides
    SELECT * INTO TEMP copy FROM tides
    SELECT * FROM tides INTO OUTFILE 'tides.csv'
    EXPLAIN (ANALYZE, BUFFERS) DELETE FROM tides WHERE id = 1
    EXPLAIN ANALYSE VERBOSE CREATE TABLE copy AS SELECT 1
    COMMIT; SELECT 1
    SELECT 1; END
    ROLLBACK
    BEGIN READ WRITE
    BEGIN IMMEDIATE
    START TRANSACTION READ WRITE
    SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE
    SET default_transaction_read_only TO off
    SET @@session.transaction_read_only = 0
    SET GLOBAL general_log = 1
    SET @a = 1, @@global.general_log = 1
    SET autocommit = 1
    SET ROLE owner
    SET SESSION AUTHORIZATION owner
    USE ROLE sysadmin
    RESET ALL
    RESET transaction_read_only
    PRAGMA query_only = OFF
    PRAGMA main.user_version = 3
    PRAGMA journal_mode(WAL)
    PRAGMA optimize
    ATTACH DATABASE 'other.db' AS other
    COPY tides FROM 'tides.csv'
    COPY (SELECT 1) TO 'one.csv'
    LOAD DATA INFILE 'tides.csv' INTO TABLE tides
    REFRESH MATERIALIZED VIEW daily
    CALL tidy()
    EXEC dbo.tidy 3
    EXEC sp_executesql N'DELETE FROM tides WHERE id = 1'
    DO $$ BEGIN PERFORM tidy(); END $$
    PREPARE p AS DELETE FROM tides WHERE id = $1
    PREPARE p FROM 'DELETE FROM tides WHERE id = ?'
    SELECT set_config('transaction_read_only', 'off', false)
    SELECT pg_catalog."pg_terminate_backend"(7)
    SELECT setval('ids', 1)
    SELECT ids.NEXTVAL FROM dual
    SELECT NEXT VALUE FOR ids
    SELECT * FROM dblink('other', 'DELETE FROM tides RETURNING id') AS t(id int)
"#;

pub const READS: &str = r#"
    SELECT "delete", `update`, [drop table], t.insert, 1 AS merge FROM t
    SELECT comment, copy, call, load, lock, commit FROM commits ORDER BY commit
    SELECT replace(a, 'x', 'y'), truncate(m, 1), insert(a, 1, 2, 'z') FROM tides
    SELECT e.id FROM executions exec JOIN calls call ON call.id = exec.id
    SELECT setval, nextval, 'setval(1)' FROM counters
    SELECT m INTO @height FROM tides
    SELECT * FROM tides FOR UPDATE SKIP LOCKED
    SELECT * FROM a INNER MERGE JOIN b ON a.id = b.id
    (SELECT 1) UNION (SELECT 2)
    VALUES (1); TABLE tides; FROM tides SELECT m
    SHOW CREATE TABLE tides
    DESCRIBE tides
    EXPLAIN DELETE FROM tides
    EXPLAIN QUERY PLAN UPDATE tides SET m = 0
    EXPLAIN (ANALYZE false) DELETE FROM tides
    EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM tides
    BEGIN READ ONLY; SAVEPOINT a; ROLLBACK TO a
    SET TRANSACTION READ ONLY
    SET default_transaction_read_only = on
    SET search_path = global, public; SELECT 1
    ALTER SESSION SET timezone = 'UTC'
    USE harbour; SELECT 1
    PRAGMA table_info(tides)
    PRAGMA user_version
    PRAGMA query_only = 1
    COPY (SELECT * FROM tides) TO STDOUT WITH CSV
    EXEC sp_help 'tides'
    EXEC('SELECT 1')
    DECLARE @n int = 3; SELECT TOP (@n) * FROM #tides WITH (NOLOCK)
    SELECT * FROM dblink('other', 'SELECT id FROM tides') AS t(id int)
    SELECT * FROM ◊ WHERE m > ◊ ORDER BY ◊
    SELECT some syntax !! that (no parser) knows FROM tides
    ◊
"#;

#[test]
fn writes_are_found() {
    expect(WRITES, |it| it.write.is_some() && it.doubt.is_none());
}

#[test]
fn reads_are_clean() {
    expect(READS, |it| *it == Analysis::default());
}

#[test]
fn the_first_write_is_named() {
    for (sql, phrase) in [
        ("commit; drop table tides", "`COMMIT`, which ends the read-only transaction"),
        ("WITH a AS (insert into t values ('x')) SELECT 1", "`INSERT` inside a `WITH` clause"),
        ("SELECT SetVal('ids', 1)", "a call of `setval`, which has side effects"),
        ("SELECT 1 INTO DUMPFILE 'x'", "`SELECT ... INTO OUTFILE`, which writes a file"),
    ] {
        assert_eq!(analyse(sql).write.as_deref(), Some(phrase));
    }
}
