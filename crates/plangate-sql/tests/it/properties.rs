use plangate_sql::{UNKNOWN, analyse, looks_like_sql, same_shape};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{destructive, injection, texts, write};

const MIB: usize = 1 << 20;

/// Pieces that steer the lexer or the analysis.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "'", "\"", "`", "\\", "'''", "q'[", "E'", "$$", "$a", "$", "[", "]", "{", "}", "#", "#>", "--", "/*", "/*!",
    "*/", "//", "(", ")", ";", ",", ".", "%", "%(", "+", "=", "@", ":", "?", " ", "\n", "\r", "\0", "é", "\u{a0}",
    "\u{FFFC}", "0", "1", "0x", "1e", "a", "s", " SELECT ", " DELETE ", " UPDATE ", " FROM ", " WHERE ", " OR ",
    " AND ", " NOT ", " CASE ", " END ", " BETWEEN ", " CAST(", " IN ", " INTO ", " SET ", " EXEC ", " EXPLAIN ",
    " ANALYZE ", " PRAGMA ", " PREPARE ", " DO ", " WITH ", " AS ", " LIKE ",
];

fn soup() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..24).prop_map(|pieces| pieces.concat())
}

fn labelled() -> impl Strategy<Value = String> {
    let tables =
        [write::WRITES, write::READS, destructive::DESTRUCTIVE, destructive::CAREFUL, injection::TAUTOLOGIES];
    select(tables.into_iter().flat_map(texts).collect::<Vec<_>>())
}

/// Changes the gaps and the letter case outside quotes.
fn respell(sql: &str, gaps: &[&str], capitals: &[bool]) -> String {
    let (mut gaps, mut capitals) = (gaps.iter().cycle(), capitals.iter().cycle());
    let (mut respelt, mut quote) = (String::new(), None);
    for c in sql.chars() {
        match (quote, c) {
            (None, ' ') => respelt.extend(gaps.next().copied()),
            (None, _) if capitals.next() == Some(&true) => respelt.push(c.to_ascii_uppercase()),
            (None, _) => respelt.push(c.to_ascii_lowercase()),
            _ => respelt.push(c),
        }
        quote = match (quote, c) {
            (None, '\'' | '"' | '`') => Some(c),
            (None, '[') => Some(']'),
            (quote, _) => quote.filter(|&quote| quote != c),
        };
    }
    respelt
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_panics(start in select(&["", "SELECT ", "DELETE FROM t WHERE "][..]), one in soup(), other in soup()) {
        let sql = format!("{start}{one}");
        analyse(&sql);
        looks_like_sql(&sql);
        same_shape(&sql, &sql.replace(UNKNOWN, &other));
    }

    #[test]
    fn spacing_case_and_comments_change_nothing(
        sql in labelled().prop_filter("a dollar tag keeps its case", |sql| !sql.contains("$do$")),
        gaps in prop::collection::vec(select(&[" ", "\t ", "\r\n", " /* drop it; */ ", " -- don't delete\n"][..]), 1..5),
        capitals in prop::collection::vec(any::<bool>(), 1..5),
    ) {
        prop_assert_eq!(analyse(&respell(&sql, &gaps, &capitals)), analyse(&sql));
    }

    #[test]
    fn quoting_a_name_changes_nothing(sql in labelled(), (open, close) in select(&[('"', '"'), ('`', '`'), ('[', ']')][..])) {
        let quoted = ["moorings", "tides", "crew"]
            .iter()
            .fold(sql.clone(), |sql, name| sql.replace(&format!(" {name}"), &format!(" {open}{name}{close}")));
        prop_assert_eq!(analyse(&quoted), analyse(&sql));
    }

    #[test]
    fn an_escaped_value_does_nothing(value in soup()) {
        let literal = format!("v{}", value.replace('\\', "\\\\").replace('\'', "''"));
        let template = format!("SELECT * FROM t WHERE a = '{UNKNOWN}'");
        let sql = template.replace(UNKNOWN, &literal);
        let analysis = analyse(&sql);
        prop_assert_eq!((analysis.write, analysis.destructive, analysis.doubt), (None, None, None));
        prop_assert!(same_shape(&template, &sql));
    }

    #[test]
    fn nothing_after_a_write_hides_it(after in soup()) {
        let analysis = analyse(&format!("DROP TABLE t; {after}"));
        prop_assert!(analysis.write.is_some() && analysis.destructive.is_some());
    }
}

fn on_a_small_stack(test: fn()) {
    std::thread::Builder::new().stack_size(2 * MIB).spawn(test).unwrap().join().unwrap();
}

#[test]
fn the_last_of_300_000_terms_is_seen() {
    on_a_small_stack(|| {
        let analysis = analyse(&format!("DELETE FROM t WHERE {}1=1", "a OR ".repeat(300_000)));
        assert!(analysis.injection.is_some() && analysis.destructive.is_some());
    });
}

#[test]
fn a_mebibyte_of_parentheses_is_seen_through() {
    on_a_small_stack(|| {
        let sql = format!("DELETE FROM t WHERE {}1=1{}", "(".repeat(MIB / 2), ")".repeat(MIB / 2));
        assert!(analyse(&sql).destructive.is_some());
    });
}

/// The short runs reach the parser, and the long ones are past its limits.
#[test]
fn no_repetition_hangs_or_overflows() {
    #[rustfmt::skip]
    const UNITS: &[&str] = &[
        "(", "(SELECT ", "(SELECT * FROM ", "(a OR ", "NOT ", "CASE ", "CASE WHEN a OR ", "CAST(", "ARRAY[", "- ",
        "1+", "1 UNION SELECT ", "a.", "INTERVAL ", "a JOIN ", "WHERE ", "DELETE a ", "EXEC('", "/*", "--'\n", "[",
        "{a", "$a", "';",
    ];
    on_a_small_stack(|| {
        for unit in UNITS {
            for length in [12, 40, 450, 990, 20_000] {
                let run = unit.repeat(length);
                for start in ["", "SELECT ", "SELECT * FROM ", "DELETE FROM t WHERE "] {
                    // The end reads differently in MySQL, which brings in the parser.
                    let sql =
                        format!("DROP TABLE t; {start}{run}1{} # OR 1", ")".repeat(run.matches('(').count()));
                    assert!(analyse(&sql).destructive.is_some(), "{start}{unit}");
                    if length > 1_000 {
                        break;
                    }
                }
            }
        }
    });
}
