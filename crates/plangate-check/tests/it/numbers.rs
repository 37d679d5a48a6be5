//! Numbers whose spelling matters, in results and in plans.

use plangate_check::{Document, Schema, Source, json, numbers};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_number_is_printed_again_as_it_was(
        number in r"-?(0|[1-9][0-9]{0,26})(\.[0-9]{1,22}0?)?([eE][+-]?[0-9]{1,3})?",
        text in "[\"\\\\:,\u{FDD4}é1.0 ]{0,8}",
    ) {
        let text = json!(format!(" {text}"));
        let printed = format!("{{{text}:{text},\"n\":[{number}]}}");
        let value = numbers::parse(&printed)?;
        prop_assert_eq!(numbers::to_json(&value), printed);
        prop_assert_eq!(json::as_text(&value["n"][0]), number);
        prop_assert_eq!(Schema::new(json!({"type": "number"})).first_error(&value["n"][0]), None);
    }
}

#[test]
fn keeping_a_spelling_makes_no_json_of_other_text() {
    for text in ["007", "[01.10]", "{1.10: 2}", "1.10.2", "1.", "-", "1.10 apples", "\"1.10"] {
        assert!(numbers::parse(text).is_err(), "{text}");
    }
}

#[test]
fn people_are_shown_a_price_as_a_number_and_an_id_in_full() {
    let value = numbers::parse("[19.90, 1E3, 4021e55, 123456789012345678901234]").unwrap();
    assert_eq!(*numbers::shown(&value), json!([19.9, 1000.0, "4021e55", "123456789012345678901234"]));
}

#[test]
fn text_that_starts_with_the_mark_is_judged_as_it_is_sent() {
    let value = json!({"path": "\u{FDD4}/srv/app"});
    assert_eq!(*numbers::shown(&value), value);
    assert_eq!(numbers::to_json(&value), value.to_string());
}

#[test]
fn a_literal_that_would_change_its_meaning_needs_quotes() {
    let read = |name, parameters: &str| {
        let plan = format!(r#"[{{"tool": "t", "parameters": {parameters}}}]"#);
        Document::read(Source::new(name, plan)).map(drop).map_err(|error| error.to_string())
    };
    for parameters in [
        r#"{"version": 1.10}"#,
        r#"{"nodeVersions": [20.1, 20.10]}"#,
        r#"{"at": 4021e55}"#,
        r#"{"amount": 0.1234567890123456789}"#,
        r#"{"command": ["pyenv", "local", 3.10]}"#,
        r#"{"env": {"GO": 1.20}}"#,
        r#""{\"tag\": 1.10}""#,
    ] {
        for name in ["plan.json", "plan.yaml"] {
            assert!(read(name, parameters).unwrap_err().contains("put it in quotes"), "{name}: {parameters}");
        }
    }
    assert!(read("plan.yaml", "{phone: +15550100}").is_err());
    for name in ["plan.json", "plan.yaml"] {
        let harmless = r#"{"amount": 19.90, "paid": 250000.00, "max": 1e6, "version": 1.0, "tag": "1.10", "x": 0.30000000000000004}"#;
        assert_eq!(read(name, harmless), Ok(()));
    }
}
