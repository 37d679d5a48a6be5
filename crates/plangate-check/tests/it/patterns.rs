//! `deny_tokens_regex`, whose patterns are compiled only when a text could match.

use plangate_check::Plan;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{checker, policy, rules_in};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "(?i)", "(?-i)", r"\b", "k", "S", "é", "-", "ks", "[kK]", "[ks]", "(k|sé)", "(?:sk)?", "(k-)+", "s*", "|", ".", r"\B", "[^é]", "^",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_pattern_denies_exactly_what_it_matches(
        pieces in prop::collection::vec(select(PIECES), 1..5),
        texts in prop::collection::vec("[kKsS\u{212A}\u{17F}éÉ -]{0,6}", 8),
    ) {
        let pattern = pieces.concat();
        let (checker, regex) = (checker(&json!({"deny_tokens_regex": [pattern]}).to_string()), regex::Regex::new(&pattern)?);
        for text in texts {
            let plan = Plan::from_value(json!([{"tool": "note", "args": {&text: 1}}]))?;
            let is_denied = rules_in(&checker.check(&plan, None)?).contains(&"denied_pattern");
            prop_assert_eq!(is_denied, regex.is_match(&text), "{} on {}", pattern, text);
        }
    }
}

#[test]
fn a_bad_pattern_is_an_error_at_load() {
    for pattern in ["(a", r"\p{Nothing}", r"(?-u)\xFF", "(a{1000}){1000}"] {
        for key in ["deny_tokens_regex", "allow_tokens_regex"] {
            let error = policy(&json!({key: ["a", pattern]}).to_string()).err().unwrap();
            assert!(
                error.message.contains("not a valid regular expression") && error.pointer.ends_with("/1")
            );
        }
    }
}
