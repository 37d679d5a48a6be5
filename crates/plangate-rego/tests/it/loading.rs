use plangate_rego::Input;
use plangate_rego::Policies;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{compile, input, messages, module};

fn refusal(rules: &str) -> String {
    compile(rules).unwrap_err().to_string()
}

#[test]
fn a_syntax_error_is_that_of_the_syntax_in_use() {
    for first in ["deny[1] { true }", "deny contains 1 if { true }"] {
        let error = compile(&format!("{first}\n\nx := )")).unwrap_err();
        assert_eq!((error.file.as_deref(), error.line, error.column), (Some("p.rego"), Some(4), Some(6)));
    }
}

#[test]
fn the_syntaxes_may_be_mixed() {
    let rules = "deny[x] { some x in [\"a\"] }\ndeny contains \"b\" if true";
    assert_eq!(messages(rules, json!([])), ["a", "b"]);
}

#[test]
fn a_byte_order_mark_and_crlf_are_read() {
    let text = "\u{feff}package plangate\r\n\r\ndeny contains `x` if {\r\n\ttrue\r\n}\r\n";
    let policies = Policies::compile(&[module("p.rego", text)]).unwrap();
    assert_eq!(policies.evaluate(&Input::Json(&input(json!([])))).unwrap().len(), 1);
}

#[test]
fn a_built_in_that_we_lack_is_found_at_load() {
    for call in ["http.send({})", "opa.runtime()", "net.lookup_ip_addr(input.host)", "rand.intn(\"a\", 2)"] {
        let name = call.split('(').next().unwrap();
        let error = refusal(&format!("deny contains 1 if {{\n  input.never\n  {call}\n}}"));
        assert!(error.starts_with("p.rego:4:") && error.contains(&format!("`{name}`")), "{error}");
    }
}

#[test]
fn files_that_ask_nothing_are_refused() {
    for text in [
        "package main\ndeny contains 1",
        "package planlint\ndenied contains 1",
        "package plangate\ndeny(x) := x",
    ] {
        let error = Policies::compile(&[module("p.rego", text)]).unwrap_err();
        assert!(error.message.contains("can never report anything"), "{error}");
    }
    assert!(Policies::compile(&[]).is_err());
}

#[test]
fn recursion_is_refused_whatever_the_input() {
    assert_eq!(
        refusal("deny contains 1 if { input.never; f(1) }\nf(_) if count(deny) > 0"),
        "p.rego:2:1: rule `planlint.custom.deny` is recursive: \
         planlint.custom.deny -> planlint.custom.f -> planlint.custom.deny"
    );
}

#[test]
fn an_unsafe_variable_is_named_as_written() {
    let error = compile("deny contains 1 if {\n  true\n  limit > 1\n}").unwrap_err();
    assert_eq!(
        (error.line, &*error.message),
        (Some(4), "variable `limit` is unsafe: nothing gives it a value")
    );
}

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "deny", "contains", "if", "{", "}", "[", "]", "(", ")", "x", "_", ":=", "=", "==", "not", "some", "in", "every",
    "input", "data", ".", ",", ";", "\n", "|", "-", "1", "\"é\"", "with", "as", "else", "default", "count", "walk", ":",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_panics(words in prop::collection::vec(prop::sample::select(WORDS), 0..8)) {
        let outcome = compile(&format!("deny contains 1 if {{ {} }}", words.join(" ")))
            .and_then(|policies| policies.evaluate(&Input::Json(&input(json!([1])))));
        prop_assert!(!outcome.is_err_and(|error| error.message.contains("interpreter failed")));
    }

    #[test]
    fn no_pattern_or_format_panics(text in r"[-\\\[\]{}()%*^:,.!$0-9pQEdsvé]{0,10}") {
        let rules = r#"
            t := input.steps[0]
            deny contains regex.split(t, t)
            deny contains regex.replace(t, t, t)
            deny contains glob.match(t, [], t)
            deny contains sprintf(t, [t, -1, 0.5])"#;
        prop_assert!(!messages(rules, json!([text])).is_empty());
    }
}
