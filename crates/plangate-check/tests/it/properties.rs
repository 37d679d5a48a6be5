use std::sync::Arc;

use plangate_check::{Document, Plan, Source, json, render};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{checker, policy};

const VALUE_PIECES: &[&str] = &[
    "{{",
    "}}",
    "${",
    "}",
    "$",
    "a.result",
    "b.args",
    "context",
    "secrets",
    ".x",
    "[0]",
    "[",
    " ",
    "é",
    "\u{FFFC}",
    "\n",
    "\\",
    "'",
    "\"",
    "http://",
    "file:",
    "@",
    ":",
    "/",
    "..",
    "~",
    "1.000",
    ",",
    "-",
    "password=",
    "Bearer ",
    "eyJ",
    "-----BEGIN ",
    "SELECT ",
    ";",
    "|",
    "-p",
];
const TEXT_PIECES: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    ":",
    ": ",
    ",",
    "\n",
    "\r\n",
    "  ",
    "- ",
    "\"",
    "é",
    "\"steps\"",
    "steps",
    "\"tool\"",
    "tool",
    "\"plan\"",
    "\"content\"",
    "\"tool_calls\"",
    "\"function\"",
    "\"name\"",
    "\"order\"",
    "\"undo\"",
    "\"delete\"",
    "1",
    "99999999999999999999",
    "null",
    "```",
    "```json\n",
    "&a ",
    "*a",
    "<<",
    "|",
    "#",
    "tools",
    "rules",
    "bounds",
];

fn text_of(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..14).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_read_or_refused_with_a_cause(text in text_of(TEXT_PIECES), name in prop::sample::select(&["a.json", "a.yaml", "a"][..])) {
        match Document::read(Source::new(name, &*text)) {
            Ok(document) => prop_assert_eq!(Plan::from_value(serde_json::to_value(&document.plan)?), Ok(document.plan)),
            Err(error) => prop_assert!(error.to_string().starts_with(name) && !error.message.is_empty()),
        }
        prop_assert!(policy(&text).err().is_none_or(|error| !error.to_string().is_empty()));
    }

    #[test]
    fn any_value_gets_a_verdict_that_layout_does_not_change(
        text in text_of(VALUE_PIECES),
        key in prop::sample::select(&["url", "path", "command", "sql", "amount", "password", "to", "body"][..]),
    ) {
        let steps = json!([{"id": "a", "tool": "read_inbox"}, {"id": "b", "tool": "send_payment", "args": {key: text, "x": [text]}}]);
        let checker = Arc::new(checker("{max_transaction_amount: 5, allow_paths: [.], allow_hosts: [example.com]}"));
        let mut reports = Vec::new();
        for layout in [format!("{steps}"), format!("{steps:#}")] {
            let document = Document::read(Source::new("a.json", layout))?;
            let inspection = checker.inspect(document.plan.clone(), None)?;
            let mut report = inspection.report().clone();
            reports.push((json::to_line(&report), inspection.previews()));
            document.locate(&mut report);
            prop_assert!(render::text(&report, Some(&document), false).contains("a.json is"));
        }
        prop_assert_eq!(&reports[0], &reports[1]);
    }

    #[test]
    fn a_step_waits_for_exactly_what_the_rule_of_order_says(
        wishes in prop::collection::vec(prop::option::of(prop::collection::vec(0..6_usize, 0..3)), 6),
    ) {
        let step = |(id, wish)| json!({"id": id, "tool": "t", "depends_on": wish});
        let plan = Plan::from_value(wishes.iter().enumerate().map(step).collect())?;
        let Ok(checked) = Arc::new(checker("")).inspect(plan, None)?.admit() else { return Ok(()) };
        let mut before: Vec<u8> = checked.outline().steps.iter().map(|step| step.waits_for.iter().fold(0, |set, other| set | 1 << other)).collect();
        for via in 0..6 {
            let through = before[via];
            before.iter_mut().filter(|set| **set >> via & 1 == 1).for_each(|set| *set |= through);
        }
        for (step, wish) in wishes.iter().enumerate() {
            let earlier = || (0..step).filter(|other| before[*other] >> step & 1 == 0).collect();
            let wanted = wish.clone().unwrap_or_else(earlier).iter().fold(0, |set, other| set | 1 << other | before[*other]);
            prop_assert_eq!(before[step], wanted);
            prop_assert_eq!(before[step] >> step & 1, 0);
        }
    }
}
