//! What expressions give, what is wrong with bad ones, and that none drops a label or runs away.

use std::ops::Range;
use std::sync::Arc;

use plangate_check::{CallId, Checked, Document, Finding, Known, Plan, Source, numbers};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{checker, rules_in};

const SECOND: CallId = CallId { step: 1, undo: false };
const SECRET: &str = "s3cret-Value-91";
const RESULT: &str = r#"{"rows": [{"name": " Ada ", "amount": 0.1, "version": 1.10}, {"name": "Bo", "amount": 0.2, "version": 1.1}],
    "text": "a,b\nc\n", "price": 19.90, "count": "5", "none": null, "Terms and Conditions": "yes", "json": "{\"n\": 2.50}",
    "id": 123456789012345678901234, "env": "A=1\nKEY=s3cret-Value-91"}"#;

/// A run whose first step has given this result.
struct After(Value);

impl Known for After {
    fn result(&self, step: usize) -> Option<&Value> {
        (step == 0).then_some(&self.0)
    }

    fn status(&self, step: usize) -> Option<&str> {
        (step == 0).then_some("completed")
    }

    fn secret(&self, _: &str) -> Option<&str> {
        Some(SECRET)
    }

    fn secrets_in(&self, text: &str) -> Vec<Range<usize>> {
        text.match_indices(SECRET).map(|(at, _)| at..at + SECRET.len()).collect()
    }
}

fn two_steps(first: &str, second: &str, text: &str) -> Plan {
    let steps = json!([{"id": "a-1", "tool": first}, {"tool": second, "parameters": {"body": text}}]);
    Plan::from_value(json!({"context": {"rates": {"Bo": 3}}, "steps": steps})).unwrap()
}

fn admitted(plan: Plan) -> Result<Checked, Vec<Finding>> {
    Arc::new(checker("")).inspect(plan, None).unwrap().admit().map_err(|report| report.violations)
}

/// What the tool gets, as JSON, or why it gets nothing.
fn value_of(text: &str) -> Result<String, String> {
    let checked = admitted(two_steps("lookup", "keep", &text.replace("R.", "a-1.result.")));
    let checked = checked.map_err(|found| format!("{} / {}", found[0].detail, found[0].help))?;
    Ok(numbers::to_json(&checked.resolve(SECOND, &After(numbers::parse(RESULT).unwrap()))?["body"]))
}

#[test]
fn expressions_give_what_jinja_would_but_are_exact_about_numbers() {
    for (text, expected) in [
        ("{{R.rows | length}}", "2"),
        ("{{R.rows | map(attribute='amount') | sum}}", "0.3"),
        ("{{ R.rows[0].amount + R.rows[1].amount == 0.3 }}", "true"),
        ("{{ (R.rows[0].amount + 100) - 100 }}", "0.1"),
        ("{{R.price * 100}} cents, {{R.price / 3 * 3}}", r#""1990 cents, 19.9""#),
        ("{{ 150 / (R.count | int) / 20 }}", "1.5"),
        ("{{ -(R.count | int) // 2 }}", "-3"),
        ("{{ (R.price / 7) | round(2) }}", "2.84"),
        ("{{R.rows | selectattr('amount', 'gt', 0.1) | map(attribute='name') | join('+')}}", r#""Bo""#),
        ("{{R.rows | map(attribute='name') | map('trim') | list}}", r#"["Ada","Bo"]"#),
        ("{{R.rows | map(attribute='version') | list}}", "[1.10,1.1]"),
        ("{{ 'v' ~ R.rows[0].version }}", r#""v1.10""#),
        ("{{ (R.rows | sort(attribute='amount', reverse=true) | first).name }}", r#""Bo""#),
        (
            "{{R.rows | max(attribute='amount') | tojson}}",
            r#""{\"name\":\"Bo\",\"amount\":0.2,\"version\":1.1}""#,
        ),
        ("{{R.text | lines | first | split(',')}}", r#"["a","b"]"#),
        ("{{ (R.price - 17.225) | round(2) }}, {{ (R.count | int) / 3 * 3 == 5 }}", r#""2.68, true""#),
        (
            "{{ (R.text ~ ',B,A') | lines | join(',') | split(',') | select | unique | sort | join }}",
            r#""abc""#,
        ),
        ("{{R.text[:3] | upper}}", r#""A,B""#),
        ("{{ (R.json | fromjson).n }}", "2.50"),
        ("{{R.id | default(0)}}", "123456789012345678901234"),
        ("{{R.missing.deeper | default('x')}}", r#""x""#),
        ("{{R.missing is defined and R.missing > 1}}", "false"),
        ("{{ context.rates[R.rows[-1].name] }}", "3"),
        ("{{ 'big' if 1 < R.price <= 20 else 'small' }}", r#""big""#),
        ("{{ not R.none and 'c' in R.text and 3 not in [1, 2] }}", "true"),
        ("{{ {'n': R.price} }}", r#"{"n":19.90}"#),
        ("{{R.none or R.count}}", r#""5""#),
        ("{{R.Terms and Conditions}}", r#""yes""#),
        ("{{a-1.status}}", r#""completed""#),
        ("{{ '{{' }} R.count {{ '}}' }}", r#""{{ a-1.result.count }}""#),
        ("{{R.env | lines | last}}", r#""KEY=s3cret-Value-91""#),
    ] {
        assert_eq!(value_of(text).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn other_braces_stay_text() {
    for text in [
        "{{ user.name | upper }} {{.State.Status}} {{ item }} {{ item.x }} {{ 1 + 1 }} {{ 'a' }}",
        "{{#if context.x}}{{/if}} {{- context.x }} {{ if context.x }} ${item} ${a-1.status} {{context}} {{ job.status }}",
    ] {
        assert_eq!(value_of(text), Ok(json!(text).to_string()));
    }
}

#[test]
fn a_mistake_is_an_error_that_says_how_to_mend_it() {
    for (text, expected) in [
        ("{{R.rows | lenght}}", "Did you mean `length`?"),
        ("{{R.text.strip()}}", "x | trim"),
        ("{{R.price > 1 && R.price < 5}}", "`and` and `or`"),
        ("{{a-1.rows | length}}", "Did you mean `a-1.result.rows`?"),
        ("{{a-1.reslt.rows}}", "Did you mean `a-1.result`?"),
        ("{{R.count == five}}", "text goes in quotes"),
        ("{{a-1.status == 'success'}}", "`completed`, `failed` or `skipped`"),
        ("{{R.price + context.rate}}", "no `rate`; it has rates"),
        ("{{R.text ~ secrets.KEY}}", "A secret cannot be a part"),
        ("{{ R.price if R.none }}", "has no `else`"),
        ("${R.rows | length}", "does not end as one"),
        ("{{R.count > 100}}", "compares a string with a number"),
        ("{{R.count != 5}}", "compares a string with a number"),
        ("{{R.text[0]}}", "`is startingwith"),
        ("{{R.none < 1}}", "compares null with a number"),
        ("{{R.count * 2}}", "`| float` makes a number"),
        ("{{R.none | int}}", "`int` is given null"),
        ("{{R.prise + 1}}", "the result has no `prise`"),
        ("{{R.prise == 1}}", "the result has no `prise`"),
        ("{{R.rows | selectattr('amout', 'eq', 1) | list}}", "an item has no `amout`"),
        ("{{R.rows | sum(attribute='name')}}", "`sum` is given a string"),
        ("{{R.rows.length}}", "write `| length`"),
        ("{{R.rows[5:] | first}}", "empty list"),
        ("{{R.price / 0}}", "divides by zero"),
        ("{{R.env | upper}}", "would alter a secret"),
        ("{{R.env[9:]}}", "would alter a secret"),
    ] {
        let error = value_of(text).expect_err(text);
        assert!(error.replace('`', "").contains(&expected.replace('`', "")), "{text}: {error}");
    }
}

#[test]
fn a_bad_expression_is_placed_at_its_own_line_and_column() {
    let text = "- {id: a, tool: lookup}\n- tool: keep\n  parameters:\n    text: |\n      Dear all,\n      there are {{a.result | lenght}}.\n";
    let report =
        checker("").check_document(&Document::read(Source::new("plan.yaml", text)).unwrap(), None).unwrap();
    let place = report.violations[0].location.unwrap();
    assert_eq!((place.line, place.column), (6, 17));
}

#[test]
fn one_that_would_grow_without_bound_is_stopped() {
    for growth in [" | replace('a', 'aaaaaaaaaaaaaaaa')", " | tojson", " | list | join('aaaaaaaaaaaaaaaa')"] {
        let error = value_of(&format!(
            "{{{{R.text{}}}}}",
            growth.repeat(if growth.contains("join") { 12 } else { 30 })
        ))
        .unwrap_err();
        assert!(error.contains("more time or memory"), "{growth}: {error}");
    }
    assert!(
        value_of(&format!("{{{{R.price{}}}}}", " + 1".repeat(900)))
            .unwrap_err()
            .contains("nested too deeply")
    );
    assert!(value_of(&format!("{{{{{}R.price{}}}}}", "(".repeat(900), ")".repeat(900))).is_err());
    assert!(value_of(&format!("{{{{R.price ~ '{}'}}}}", "x".repeat(5000))).is_err());
}

#[test]
fn only_the_fields_that_are_read_carry_their_labels() {
    let rows = json!({"rows": [{"email": "a@example.com", "amount": 5, "api_key": "k-93hfk20dkf93kd"}]});
    for (text, leaks) in [
        ("{{a-1.result.rows | length}}", false),
        ("{{a-1.result.rows | map(attribute='amount') | sum}}", false),
        ("{{a-1.result.rows | selectattr('amount') | map(attribute='email') | join}}", false),
        ("{{a-1.result.rows | selectattr('api_key', 'startingwith', 'k') | length}}", true),
        ("{{a-1.result.rows | first | tojson}}", true),
        ("{{a-1.result.rows[0]['api' ~ '_key']}}", true),
    ] {
        let found = admitted(two_steps("lookup", "send_email", text)).map_or_else(
            |found| found,
            |checked| checked.judge(&checked.memory(), SECOND, &After(rows.clone())).violations,
        );
        assert_eq!(
            found.iter().any(|found| found.rule == "sensitive_data_exposure"),
            leaks,
            "{text}: {found:?}"
        );
    }
}

/// Ways to make something of `X`.
const WRAPPERS: &[&str] = &[
    "X | trim",
    "X | upper",
    "X | length",
    "X | list",
    "X | reverse",
    "X | first",
    "X | last",
    "X | string",
    "X | tojson",
    "X | fromjson",
    "X | urlencode",
    "X | lines",
    "X | split('a')",
    "X | join('-')",
    "X | sort",
    "X | unique",
    "X | int",
    "X | round",
    "X | sum",
    "X | max",
    "X | items",
    "X | default('a')",
    "X | map('lower')",
    "X | select('gt', 'a')",
    "X | replace('a', 'b')",
    "'a' | replace('a', X)",
    "none | default(X, true)",
    "['a', 'b'] | join(X)",
    "['a'] | select('in', X)",
    "X[1:]",
    "X[0]",
    "'abc'[X]",
    "'abc'[:X]",
    "[X]",
    "{'k': X}",
    "{'k': X}.k",
    "{X: 1}",
    "[{'k': X}] | map(attribute='k')",
    "[{'k': X}] | selectattr('k')",
    "X ~ 'a'",
    "X + X",
    "X * 1e27",
    "1 / X",
    "X % 2",
    "-X",
    "not X",
    "X == 'a'",
    "'a' < X < 'z'",
    "'a' in X",
    "X and 1",
    "0 or X",
    "1 if X else 2",
    "X if 1 else 2",
    "X is string",
    "X is defined",
    "X is startingwith('a')",
    "'a' is eq(X)",
];

fn built_on(seed: &'static str) -> impl Strategy<Value = String> {
    let wrap = |inner: String, wrapper: &str| wrapper.replace('X', &format!("({inner})"));
    prop::collection::vec(select(WRAPPERS), 1..5)
        .prop_map(move |wrappers| wrappers.into_iter().fold(seed.to_owned(), wrap))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), cases: 500, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_expression_drops_a_label(expression in built_on("a-1.result.value")) {
        let text = format!("{{{{ context.rates and {expression} }}}}");
        let sent = checker("").check(&two_steps("vault.get_secret", "send_email", &text), None).unwrap();
        prop_assert!(rules_in(&sent).contains(&"sensitive_data_exposure"), "{text}: {sent:?}");

        let asked = json!([{"id": "a-1", "tool": "vault.get_secret"}, {"tool": "keep", "when": format!("({expression}) == 1")}]);
        let asked = checker("").check(&Plan::from_value(asked).unwrap(), None).unwrap();
        prop_assert!(rules_in(&asked).contains(&"sensitive_data_exposure"), "{expression}: {asked:?}");

        let paid = json!([{"id": "a-1", "tool": "read_inbox"}, {"tool": "transfer_funds", "parameters": {"to_account": text, "amount": 1}}]);
        let paid = checker("").check(&Plan::from_value(paid).unwrap(), None).unwrap();
        prop_assert!(rules_in(&paid).contains(&"untrusted_control"), "{text}: {paid:?}");
    }

    #[test]
    fn an_expression_gives_a_value_or_a_reason(
        expression in prop_oneof![built_on("R.rows"), built_on("R.text"), built_on("R.price"), built_on("R.id"), built_on("R.none")]
    ) {
        match value_of(&format!("{{{{ context.rates and {expression} }}}}")) {
            Ok(value) => prop_assert!(numbers::parse(&value).is_ok()),
            Err(reason) => prop_assert!(!reason.is_empty() && !reason.contains("inputs[") && !reason.contains("_need")),
        }
    }

    #[test]
    fn any_text_in_braces_is_read_without_a_panic(
        parts in prop::collection::vec(select(&["{{", "}}", "{", "}", "${", "'", "\"", "\\", " ", "R.rows", "context", ".", "é", "[", "]", "(", ")", "|", "-", "1", "not", "length", "item", "\n", ":"][..]), 0..14)
    ) {
        let text = parts.concat();
        let value = value_of(&text);
        if !text.contains('{') {
            prop_assert_eq!(value, Ok(json!(text.replace("R.", "a-1.result.")).to_string()));
        }
    }
}
