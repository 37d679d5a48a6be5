use crate::expect;

pub const DESTRUCTIVE: &str = r#"
    DROP SCHEMA harbour CASCADE
    DROP OWNED BY pilot
    TRUNCATE moorings
    GRANT pilot TO guest
    ALTER TABLE moorings ADD depth int, DROP width
    ALTER TABLE moorings DROP IF EXISTS width
    ALTER TABLE moorings DROP CONSTRAINT positive
    ALTER TABLE moorings TRUNCATE PARTITION old
    DELETE moorings
    DELETE FROM moorings RETURNING id
    DELETE FROM moorings SELECT * FROM boats WHERE id = 1
    DELETE FROM moorings WHERE TRUE
    DELETE FROM moorings WHERE 1
    DELETE FROM moorings WHERE 'a' = 'a' AND (2 > 1) RETURNING id
    DELETE FROM moorings WHERE NOT FALSE
    DELETE FROM moorings WHERE id = id
    DELETE FROM moorings WHERE id = 3 OR 1 <> 0
    DELETE FROM moorings WHERE name LIKE '%'
    DELETE FROM moorings WHERE boat IS NULL OR boat IS NOT NULL
    DELETE FROM moorings WHERE EXISTS (SELECT 1)
    UPDATE moorings SET note = 'WHERE id = 1'
    UPDATE moorings SET fee = (SELECT fee FROM rates WHERE id = 1)
    UPDATE moorings SET fee = ◊
    WITH free AS (SELECT id FROM boats WHERE sunk) DELETE FROM moorings
    WITH gone AS (DELETE FROM moorings RETURNING id) SELECT * FROM gone WHERE id = 1
    EXPLAIN ANALYZE DELETE FROM moorings
    BEGIN; DELETE FROM boats WHERE id = 1; DELETE FROM moorings; COMMIT
    BEGIN DELETE FROM moorings; END;
    IF OBJECT_ID('moorings') IS NOT NULL DROP TABLE moorings
    BEGIN EXECUTE IMMEDIATE 'DROP TABLE moorings'; END;
    DO $do$ BEGIN TRUNCATE moorings; END $do$
"#;

pub const CAREFUL: &str = r#"
    DELETE FROM moorings WHERE id = ?
    DELETE FROM moorings WHERE ◊
    DELETE FROM moorings WHERE 1 = 0
    DELETE FROM moorings WHERE TRUE AND id = 3
    DELETE FROM moorings WHERE 1 = 1 AND fee BETWEEN 1 AND 2
    DELETE FROM moorings WHERE boat IS NOT NULL
    DELETE FROM moorings WHERE name LIKE 'A%'
    DELETE FROM moorings WHERE CASE WHEN fee > 1 THEN 1 ELSE 0 END = 1
    DELETE FROM moorings m USING boats b WHERE m.id = b.id
    DELETE FROM #moorings WHERE id = 1
    UPDATE moorings SET meta = meta #- '{a}' WHERE id = 1
    UPDATE moorings SET fee = 1 WHERE CURRENT OF walk
    UPDATE STATISTICS moorings
    INSERT INTO moorings VALUES (1) ON CONFLICT (id) DO UPDATE SET fee = 2
    INSERT INTO moorings VALUES (1) ON DUPLICATE KEY UPDATE fee = 2, width = 3
    MERGE INTO moorings m USING gone g ON m.id = g.id WHEN MATCHED THEN DELETE
    CREATE TABLE m (boat int REFERENCES boats ON DELETE CASCADE ON UPDATE SET NULL, b int)
    CREATE TABLE m (at timestamp ON UPDATE CURRENT_TIMESTAMP, b int)
    CREATE TEMP TABLE m (id int) ON COMMIT DROP
    CREATE GLOBAL TEMPORARY TABLE m (id int) ON COMMIT DELETE ROWS
    CREATE TRIGGER t AFTER UPDATE OF fee, width OR DELETE ON moorings EXECUTE FUNCTION note()
    CREATE POLICY own ON moorings FOR DELETE USING (owner = current_user)
    ALTER TABLE moorings RENAME COLUMN "drop" TO fall
    ALTER TABLE moorings ADD FOREIGN KEY (boat) REFERENCES boats (id) ON DELETE NO ACTION
    REVOKE GRANT OPTION FOR DELETE, TRUNCATE ON moorings FROM guest
    COMMENT ON TABLE moorings IS 'never DROP TABLE moorings'
"#;

#[test]
fn destruction_is_found() {
    expect(DESTRUCTIVE, |it| it.destructive.is_some() && it.write.is_some() && it.doubt.is_none());
}

#[test]
fn a_where_in_a_comment_does_not_count() {
    let table = "
        DELETE FROM moorings /* WHERE id = 1 */
        DELETE FROM moorings --WHERE id = 1
        DELETE FROM moorings # WHERE id = 1
    ";
    expect(table, |it| it.destructive.as_deref() == Some("`DELETE` with no `WHERE`"));
}

#[test]
fn careful_writes_are_only_writes() {
    expect(CAREFUL, |it| {
        it.write.is_some() && it.destructive.is_none() && it.doubt.is_none() && it.injection.is_none()
    });
}

#[test]
fn a_comparison_or_its_opposite_takes_every_row() {
    let table = "
        DELETE FROM moorings WHERE x = 1 OR x <> 1
        DELETE FROM moorings WHERE (x >= 1) OR y = 2 OR (x < 1)
        UPDATE moorings SET a = 1 WHERE x IN (1, 2) OR x NOT IN (1, 2)
        DELETE FROM moorings WHERE x = 1 OR NOT (x = 1)
    ";
    expect(table, |it| it.destructive.is_some());
    let table = "
        DELETE FROM moorings WHERE x = 1 OR x <> 2
        DELETE FROM moorings WHERE x = ? OR x <> ?
        DELETE FROM moorings WHERE y = 2 AND x = 1 OR y = 2 AND x <> 1
    ";
    expect(table, |it| it.destructive.is_none());
}
