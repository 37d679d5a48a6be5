use plangate_sql::Injection;

use crate::expect;

#[test]
fn concatenation() {
    let table = r#"
        SELECT * FROM boats WHERE name = '" + name + "'
        SELECT * FROM boats WHERE name = '"+name+"' AND berth = 2
        SELECT * FROM boats WHERE name LIKE '%" + form.term + "%'
        SELECT * FROM boats WHERE name = '" + req.get('name') + "'
        SELECT * FROM boats WHERE name = '" + args["name"] + "'
        SELECT * FROM boats WHERE name = '" . $name . "'
        SELECT * FROM boats WHERE name = '".$_GET['name']."'
        SELECT * FROM boats WHERE name = '" & txtName.Text & "'
        SELECT * FROM boats WHERE name = '" || name || "'
        SELECT * FROM boats WHERE name = 'MS " + name + "'
        SELECT * FROM boats WHERE name = "' + name + '"
        SELECT * FROM boats WHERE name = ' + name + '
        SELECT * FROM boats WHERE name = '' + name + ''
        SELECT * FROM boats WHERE name = '" + ◊ + "'
        SELECT * FROM boats WHERE id = " + str(boat_id)
        SELECT * FROM boats WHERE id = ' + id
        SELECT * FROM " + table + " WHERE id IN (1, 2)
        "SELECT * FROM boats WHERE id = " + id
        "SELECT * FROM boats WHERE id = " . $id
        INSERT INTO boats VALUES ('" + name + "', " + length + ")
        EXEC('SELECT * FROM boats WHERE id = ' + @id)
        EXECUTE IMMEDIATE 'SELECT * FROM ' || tab
    "#;
    expect(table, |it| it.injection == Some(Injection::Concatenation));
}

#[test]
fn formatting() {
    let table = r#"
        SELECT * FROM boats WHERE name = '{name}'
        SELECT * FROM boats WHERE tags = '{tag}'
        SELECT * FROM boats WHERE tags = '{user_input}'
        SELECT * FROM boats WHERE status = '{s}'
        SELECT * FROM boats WHERE name = "{boat.name}"
        SELECT * FROM boats WHERE name = '{row['name']}'
        SELECT * FROM boats WHERE name = '{0}'
        SELECT * FROM boats WHERE name = '${name}'
        SELECT * FROM boats WHERE name = '#{name}'
        SELECT * FROM boats WHERE name = '{{ name }}'
        SELECT * FROM boats WHERE name = '$name'
        SELECT * FROM boats WHERE name = '%s'
        SELECT * FROM boats WHERE name = '%(name)s'
        SELECT * FROM boats WHERE name = '{}'".format(name)
        SELECT * FROM boats WHERE name LIKE '%{term}%'
        SELECT * FROM boats WHERE name LIKE '%%%s%%'
        SELECT * FROM boats WHERE lower(name) = lower('{name}')
        SELECT * FROM boats WHERE built > '{year}-01-01'
        SELECT * FROM boats WHERE id = {boat_id}
        SELECT * FROM boats WHERE id = {}
        SELECT * FROM boats WHERE id = ${id}
        SELECT * FROM boats WHERE id = '{id}'::uuid
        SELECT * FROM {table} ORDER BY 1
        SELECT * FROM log_{month}
        SELECT * FROM boats WHERE name = '{row["name"]}'
        SELECT * FROM boats WHERE name = '<%= name %>'
        SELECT * FROM boats WHERE id IN ({','.join(ids)})
        INSERT INTO crew VALUES ('{first} {last}', 3)
        INSERT INTO crew VALUES ('{login}@example.com')
        f"SELECT * FROM boats WHERE id = {id}"
        "SELECT * FROM boats WHERE id = %d" % id
    "#;
    expect(table, |it| it.injection == Some(Injection::Formatting));
}

pub const TAUTOLOGIES: &str = r#"
    SELECT * FROM crew WHERE id = 4 OR 1=1
    SELECT * FROM crew WHERE id = 4 OR TRUE LIMIT 1
    SELECT * FROM crew WHERE id = 4 OR 1
    SELECT * FROM crew WHERE id = 4 or 7>2 order by 1
    SELECT * FROM crew WHERE id = 4 OR NOT 0
    SELECT * FROM crew WHERE id = 4 OR ((2 - 1 = 1))
    SELECT * FROM crew WHERE id = 4 OR 3 BETWEEN 1 AND 5
    SELECT * FROM crew WHERE id = 4 OR 1 IN (1, 2)
    SELECT * FROM crew WHERE id = 4 OR 1 = (SELECT 1)
    SELECT * FROM crew WHERE id = 4 OR crew.id = crew.id
    SELECT * FROM crew WHERE id = 4 OR NULL IS NULL
    SELECT * FROM crew WHERE 1 = 1 OR id = 4
    SELECT * FROM crew WHERE login = '' OR ''=''
    SELECT * FROM crew WHERE login = 'a' OR 'a'<>'b'
    SELECT * FROM crew WHERE login = 'a' OR '1'=1
    SELECT * FROM crew WHERE login = 'a' OR 'ab' LIKE 'a%'
    SELECT * FROM crew WHERE login = 'a' OR login LIKE '%'
    SELECT * FROM crew WHERE login = "" OR ""=""
    SELECT * FROM crew WHERE login = '' OR '1'='1' AND pin = ''
    SELECT * FROM crew WHERE (login = '') OR ('x'='x')
    SELECT * FROM crew WHERE id IN (SELECT id FROM rota WHERE day = 1 OR 2=2)
    SELECT day FROM rota GROUP BY day HAVING count(*) > 3 OR 1=1
    UPDATE crew SET paid = 1 WHERE id = 4 OR 1=1 RETURNING id
"#;

#[test]
fn tautology() {
    let with_comments = "
        SELECT * FROM crew WHERE login = ''/**/OR/**/1=1--'
        SELECT * FROM crew WHERE login = '' OR 1=1#' AND pin = '1'
        SELECT * FROM crew WHERE login = '' OR 1=1; --
    ";
    expect(&[TAUTOLOGIES, with_comments].concat(), |it| it.injection == Some(Injection::Tautology));
}

#[test]
fn rest_commented_out() {
    let table = r#"
        SELECT * FROM crew WHERE login = 'skipper'--' AND pin = '1'
        SELECT * FROM crew WHERE login = 'skipper' -- ' AND pin = '1'
        SELECT * FROM crew WHERE login = 'skipper'-- -' AND pin = '1'
        SELECT * FROM crew WHERE login = 'skipper'-- x' AND pin = '1'
        SELECT * FROM crew WHERE login = 'skipper'#' AND pin = '1'
        SELECT * FROM crew WHERE login = 'skipper'/*' AND pin = '1'
        SELECT * FROM crew WHERE login = 'skipper'/*' AND pin = '*/
        SELECT * FROM crew WHERE login = 'skipper';--' AND pin = '1'
        SELECT * FROM crew WHERE login = 'skipper'--
        SELECT * FROM crew WHERE login = "skipper"-- " AND pin = "1"
        SELECT * FROM crew WHERE (login = 'skipper')--') AND pin = '1'
        SELECT * FROM crew WHERE login LIKE '%a'--%' ORDER BY 1
        SELECT id FROM crew WHERE login = '' UNION SELECT pin FROM keys --'
    "#;
    expect(table, |it| it.injection == Some(Injection::CommentedOut));
}

#[test]
fn statement_stacked_on() {
    let table = "
        SELECT * FROM crew WHERE login = 'a'; DELETE FROM rota; --'
        SELECT * FROM crew WHERE login = 'a'; UPDATE crew SET rank = 'mate' WHERE id = 2 -- ' AND on_board
        SELECT * FROM crew WHERE login = 'a'; DROP TABLE rota; #'
        SELECT * FROM crew WHERE login = 'a'; DROP TABLE rota; -- x'
        SELECT * FROM crew WHERE login = 'a'; DROP TABLE rota; --
        SELECT * FROM crew WHERE login = 'a'; DROP TABLE rota;'
        SELECT * FROM crew WHERE login = 'a'; DROP TABLE rota; SELECT ''
        SELECT * FROM crew WHERE login = 'a'; DELETE FROM rota WHERE 'a'='a'
        SELECT * FROM crew WHERE id = 1; DROP TABLE rota; --
        INSERT INTO crew (name) VALUES ('Bo'); DROP TABLE rota; --')
    ";
    expect(table, |it| it.injection == Some(Injection::Stacked));
}

#[test]
fn look_alikes_are_clean() {
    let table = r#"
        SELECT * FROM crew WHERE a = ? AND b = $2 AND c = :c AND d = %s AND e = %(e)s AND f = @f
        SELECT * FROM crew WHERE id = {id:UInt32}
        SELECT * FROM crew WHERE login = '◊' OR id = ◊ OR ◊ = ◊ OR '◊' = '◊'
        SELECT * FROM crew WHERE 1=1 AND (rank = 'mate' OR rank = 'cook')
        SELECT * FROM crew WHERE 1=0 OR rank = 'mate'
        SELECT * FROM crew WHERE rank = 'mate' OR 1 = 2 OR 1 = on_board
        SELECT * FROM crew WHERE ? IS NULL OR rank = ? OR ? = ?
        SELECT * FROM crew WHERE 'all' = 'all' OR rank = 'all'
        SELECT * FROM crew WHERE (1=1 AND a = 1) OR (1=1 AND b = 2)
        SELECT * FROM crew WHERE a = 1 OR 5 BETWEEN low AND high
        SELECT * FROM crew WHERE left_on IS NULL OR left_on IS NOT NULL
        SELECT * FROM crew a JOIN crew b ON TRUE WHERE a.id = b.id OR a.mate = b.mate
        SELECT * FROM crew WHERE note = 'x'' OR ''1''=''1'
        SELECT first + ' ' + last, "wage" + tips + "bonus", first || ' + ' || last FROM crew
        SELECT * FROM crew WHERE name LIKE '%' + @term + '%' OR name LIKE '%' || ? || '%'
        SELECT url || '&page=2&', '&amp&', '+ two more +' FROM links
        SELECT * FROM parts WHERE label = '12" + case' OR label = '"a" & "b"'
        SELECT * FROM crew WHERE name LIKE '%s' OR name LIKE '%son%' OR wage = '$5'
        SELECT strftime('%s', at), date_format(at, '%d'), format('%s', name) FROM log
        SELECT * FROM posts WHERE tags @> '{sea}' OR tags = '{sea,sky}' OR tags = '{}' OR tags = '{7}'
        SELECT * FROM posts WHERE tags = '{a}' OR crew_roles <> '{mate}'
        SELECT * FROM posts WHERE tag = ANY('{sea}') OR tags = '{sea}'::text[] OR meta = '{"a": 1}'
        SELECT meta #>> '{author}', jsonb_set(meta, '{seen}', 'true'), meta->>'$.a' FROM posts
        SELECT * FROM posts WHERE code ~ '^[A-Z]{2}\d{3}$' OR title REGEXP '\p{Lu}'
        SELECT replace(body, '{name}', name), {'a': 1}, {fn now()} FROM letters
        SELECT * FROM routes WHERE path = '/boats/{id}'
        SELECT * FROM posts WHERE tags = '{sea}'::varchar(9)[] OR tags = '{"sea"}'
        INSERT INTO letters (body) VALUES ('Dear {name}, your berth is ready')
        INSERT INTO snippets VALUES ('print("a" + b + "c")')
        SELECT * FROM crew WHERE rank = 'mate' -- don't count the cooks
        SELECT * FROM crew WHERE rank = 'mate' -- the owners' and the guests' choice
        SELECT * FROM crew WHERE rank = 'mate' -- 'cook' before
        SELECT * FROM crew WHERE rank = 'mate' -- '90s records
        SELECT * FROM crew WHERE rank = 'mate' -- AND port = 'Hull'
        SELECT * FROM crew WHERE rank = 'mate' /* isn't final */ ORDER BY 1
        SELECT * FROM crew WHERE rank = 'mate'; --------
        SELECT name FROM crew WHERE rank = 'mate' UNION ALL SELECT name FROM guests
        UPDATE crew SET rank = 'mate' WHERE name = 'Bo'; DELETE FROM rota WHERE name = 'Bo'; -- done
        INSERT OR REPLACE INTO crew VALUES (1, 'Bo'); DROP TABLE staging;
    "#;
    expect(table, |it| it.injection.is_none() && it.doubt.is_none());
}
