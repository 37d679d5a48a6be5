use plangate_sql::{Analysis, analyse};

use crate::expect;

fn may_write(analysis: &Analysis) -> bool {
    analysis.doubt.as_ref().is_some_and(|doubt| doubt.may_write)
}

#[test]
fn harm_in_one_dialect_is_in_doubt() {
    let table = r#"
        SELECT 'a\'; DROP TABLE buoys; --'
        SELECT 'a\'; DROP TABLE buoys; '
        SELECT 'a\''; DROP TABLE buoys; --'
        SELECT "a\"; DROP TABLE buoys; --"
        SELECT 1 /*!50000 ; DROP TABLE buoys */
        SELECT 'a\'' INTO OUTFILE 'x' -- '
        SELECT 1 --1 INTO OUTFILE 'x'
        SELECT 1 # 1 ISNULL INTO copy
        WITH a AS (SELECT 1 # 1) DELETE FROM buoys WHERE id = 1 /*⏎) SELECT 1 -- */
        SELECT 1 AS ['] DROP TABLE buoys --']
        SELECT 1 /* /* */ ' */ DROP TABLE buoys --'
        SELECT 1 #a DROP TABLE buoys
        SELECT 1 /*! INTO OUTFILE 'x' */
        SELECT 1 /* /* */ ; DROP TABLE buoys; -- */
        SELECT 1 --1; DROP TABLE buoys
        SELECT 1 # 2; DROP TABLE buoys
        SELECT 1 #> '⏎; DROP TABLE buoys; -- '
        SELECT 1 // '⏎; DROP TABLE buoys; -- '
        SELECT 1 AS [']; DROP TABLE buoys; --']
        SELECT 1 AS $a$; DROP TABLE buoys; -- $a$
        SELECT '''a'b'''; DROP TABLE buoys; -- '
    "#;
    expect(table, may_write);
    assert!(may_write(&analyse("SELECT 1 -- a\r; DROP TABLE buoys")));
}

#[test]
fn what_cannot_be_read_is_in_doubt() {
    let table = r#"
        SELECT 'a; DROP TABLE buoys
        DELETE FROM buoys WHERE (id = 1
        DELEET FROM buoys
        tidy_up 'buoys'
        \i tidy.sql
        EXEC(@sql)
        EXECUTE IMMEDIATE statement
        PREPARE p FROM @sql
        SELECT U&"\0073etval"('ids', 1)
    "#;
    expect(table, may_write);
}

#[test]
fn harm_that_is_no_write_says_so() {
    let doubt = analyse(r"SELECT * FROM buoys WHERE a = 'x\' OR 1=1 -- '").doubt;
    assert!(doubt.is_some_and(|doubt| !doubt.may_write));
}

#[test]
fn harmless_texts_raise_no_doubt() {
    let table = r#"
        SELECT * FROM buoys WHERE name = 'O'Hara'
        SELECT * FROM buoys WHERE (id = 1
        SELECT * FROM buoys WHERE name = 'it\'s; drop table buoys'
        SELECT * FROM buoys WHERE path = 'C:\' AND note LIKE '%\_%' ESCAPE '\'
        SELECT E'it\'s; DROP TABLE buoys; --'
        SELECT $$; DROP TABLE buoys; $$, $a$ $$ DELETE FROM buoys $a$
        SELECT q'[it's; DROP TABLE buoys]' FROM dual
        SELECT """it's "so"; fine""", [owner's name] FROM buoys
        SELECT ARRAY['a]', 'b'], 7 // 2, 5 # 3 FROM buoys
        SELECT id # don't delete these⏎FROM buoys
        SELECT id FROM buoys # we drop table buoys later
        SELECT id FROM buoys --we drop table buoys later
        --DROP TABLE a;⏎--DROP TABLE b;⏎SELECT 1
        # delete from buoys; later⏎SELECT 1
        /* a /* b */ DROP TABLE buoys */ SELECT 1
        SELECT /*+ INDEX(buoys) */ /*! STRAIGHT_JOIN */ 1 FROM buoys
        colour = 'red' AND height > 2
        -- nothing
    "#;
    expect(table, |it| *it == Analysis::default());
}

#[test]
fn what_every_dialect_finds_is_certain() {
    expect(r"DELETE FROM buoys; SELECT 'it\'s' # done", |it| it.destructive.is_some() && it.doubt.is_none());
}

#[test]
fn harm_that_nests_too_deep_to_read_is_past_the_limit() {
    let is_past_limit = |sql: &str| analyse(sql).doubt.is_some_and(|doubt| doubt.is_past_limit);
    let dynamic =
        |sql: &str| (0..4).fold(sql.to_owned(), |sql, _| format!("EXEC('{}')", sql.replace('\'', "''")));
    assert!(is_past_limit(&dynamic("DROP TABLE buoys")));
    assert!(!is_past_limit(&dynamic("SELECT 1")));
    let nested =
        |depth| format!("DELETE FROM buoys WHERE {}1 = 1{}", "a = 1 OR (".repeat(depth), ")".repeat(depth));
    assert!(is_past_limit(&nested(100)));
    assert!(analyse(&nested(40)).destructive.is_some());
}
