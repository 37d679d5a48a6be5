//! The crate as its callers see it. The texts are model-labelled, and are never run.

mod destructive;
mod doubt;
mod injection;
mod properties;
mod recognise;
mod shape;
mod write;

use plangate_sql::{Analysis, analyse};

/// The texts of a table: one a line, with `⏎` for a line break and `◊` for an unknown value.
fn texts(table: &str) -> impl Iterator<Item = String> {
    table.lines().map(str::trim).filter(|line| !line.is_empty()).map(text)
}

fn text(line: &str) -> String {
    line.replace('⏎', "\n").replace('◊', &plangate_sql::UNKNOWN.to_string())
}

/// Fails with every text of the table whose analysis is not as expected.
#[track_caller]
fn expect(table: &str, is_right: impl Fn(&Analysis) -> bool) {
    let analysed = texts(table).map(|sql| (analyse(&sql), sql));
    let wrong: Vec<_> =
        analysed.filter(|(it, _)| !is_right(it)).map(|(it, sql)| format!("{sql}\n  {it:?}")).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
