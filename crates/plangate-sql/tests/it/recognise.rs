use plangate_sql::looks_like_sql;

use crate::texts;

#[test]
fn statements_are_sql() {
    let table = r#"
        select 1
        select now()
        SELECT @@version
        select name from ports
        select p.name, count(*) n from ports p group by 1
        select name from ports p join calls c on c.port = p.id
        select name from ports order by name limit 3
        select distinct country from ports where depth is null
        select top 5 name from ports
        select max(depth) from ports
        select name from ports where id in (select port from calls)
        (select * from ports) union (select * from docks)
        -- deep ports⏎select * from ports
        /* the deep ones */ SELECT name FROM ports
        with deep as (select * from ports) select * from deep
        explain analyze select name from ports
        insert into ports values (1)
        update ports set depth = 3
        delete from ports
        delete from ports where closed
        delete from ports where depth between 1 and 2
        drop table if exists ports
        DROP USER pilot
        truncate table ports
        TRUNCATE ports
        alter table ports drop column depth
        create unique index by_name on ports (name)
        grant select on ports to pilot
        pragma table_info(ports)
        show tables
        delete from ports p where p.id in (1, 2)
        SET transaction_read_only = off
        VACUUM FULL ports
        GRANT pilot TO guest
        "SELECT * FROM ports WHERE id = " + id
        begin; delete from ports; commit
        SELECT * FORM ports
        SELECT 1 END; DROP TABLE ports
        SELECT id FROM ports WHERE name = '" + name + "'
        select id from ports where name = 'the'' or 1=1 --
        select id from ◊ where id = ◊
    "#;
    let missed: Vec<_> = texts(table).filter(|text| !looks_like_sql(text)).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn sentences_and_data_are_not() {
    let table = r#"
        select the best option from the list
        Select two players from each team
        select all photos from last summer
        Select seats from map.
        select red, green or blue
        SELECT YOUR SEAT FROM THE MAP
        select 2 tickets
        Select a date from next week's calendar
        select committee report from 2019
        select hotels (cheap ones) from downtown area listings near station
        update my address
        update settings set by admin
        Update: set sail at noon
        delete old files
        delete from my calendar
        delete emails from Bob
        Delete photos from phone
        delete from history all searches
        drop me a line
        drop table tennis from Friday
        drop table syntax in postgres
        insert into slide 3
        create table of contents
        create index cards for biology
        show tables near me
        truncate text
        vacuum the hall
        CREATE TABLE statements for Postgres
        SET ALARM TO 7 AM
        lock table for dinner
        DELETE
        grant access to Bob
        call mom (urgent)
        with love, as always
        explain select statements
        begin
        use caution; wet floor
        # Select from options⏎Some text
        ' OR 1=1 --
        https://example.com/select?from=a
    "#;
    let taken: Vec<_> = texts(table).filter(|text| looks_like_sql(text)).collect();
    assert!(taken.is_empty(), "{taken:#?}");
}
