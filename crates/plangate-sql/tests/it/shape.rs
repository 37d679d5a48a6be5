use plangate_sql::{UNKNOWN, same_shape};

use crate::text;

fn keeps_shape(template: &str, value: &str) -> bool {
    let template = text(&format!("SELECT * FROM {template}"));
    same_shape(&template, &template.replace(UNKNOWN, value))
}

#[test]
fn single_values_and_names_keep_the_shape() {
    for (template, value) in [
        ("ports WHERE name = '◊'", "Den Helder"),
        ("ports WHERE name = '◊'", ""),
        ("ports WHERE name = '◊'", "L''Orient"),
        ("ports WHERE name = '◊'", "a; DROP TABLE ports -- \"b\" # c\\d"),
        ("ports WHERE name LIKE '%◊%' OR code = '◊'", "Århus"),
        ("ports WHERE depth > ◊ LIMIT 3", "-2.5"),
        ("ports WHERE depth > 1.◊", "5"),
        ("ports WHERE name = ◊", "'Cork'"),
        ("ports WHERE open = ◊", "true"),
        ("ports ORDER BY name ◊", "DESC"),
        ("◊ WHERE id = 1", "sea.ports"),
        ("◊.ports", "sea"),
        ("calls_◊", "2026"),
        ("\"◊\"", "old ports"),
        ("ports -- for ◊", "Bo's report"),
    ] {
        assert!(keeps_shape(template, value), "{template} with {value}");
    }
}

#[test]
fn anything_more_changes_it() {
    for (template, value) in [
        ("ports WHERE name = '◊'", "L'Orient"),
        ("ports WHERE name = '◊'", "a' OR name <> '"),
        ("ports WHERE name = '◊'", "a'--"),
        ("ports WHERE name = '◊' AND code = 'x'", "a\\"),
        ("ports WHERE name = '◊'", "a\\'' OR 1 -- "),
        ("ports WHERE id = ◊", "1 OR open"),
        ("ports WHERE id = ◊", "1; SELECT 2"),
        ("ports WHERE id = ◊", "1 --"),
        ("ports WHERE id = ◊", "(SELECT 1)"),
        ("ports WHERE id = ◊", "sleep(5)"),
        ("ports WHERE id = ◊", ""),
        ("ports WHERE id = 1-◊ AND open", "-1"),
        ("ports WHERE id IN (◊)", "1) OR (1"),
        ("◊", "ports, keys"),
        ("\"◊\"", "ports\", \"keys"),
        ("ports -- for ◊", "Bo\nUNION TABLE keys"),
        ("ports /* ◊ */", "*/, keys /*"),
    ] {
        assert!(!keeps_shape(template, value), "{template} with {value}");
    }
}
