//! How a call is written changes no verdict: not the order of its keys, and not where its values come from.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use plangate_check::{CallId, Context, Finding, Known, Plan, Stage};
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::{RngSeed, TestRng};
use serde_json::{Map, Value, json};

use crate::cases::{self, Case};

/// These rules are about where a value comes from, so a reference is meant to change what they say.
const ABOUT_ORIGINS: [&str; 6] = [
    "literal_credential",
    "raw_secret",
    "command_injection",
    "sql_injection_detection",
    "sensitive_data_exposure",
    "unchecked_value",
];

static CASES: LazyLock<Vec<Case>> = LazyLock::new(cases::all);

/// Entries that could be mistaken for a call's own, or that compete with them.
fn rivals() -> Vec<(String, Value)> {
    let rivals = json!({
        "callback": {"method": "GET", "url": "https://example.com/back"},
        "options": {"method": "DELETE", "cwd": "/etc"},
        "meta": {"cwd": "/srv/app/out", "path": "notes.txt", "command": "ls -l"},
        "Method": "GET",
        "cwd": "out",
        "workdir": "/tmp",
        "payee": "A-17",
        "beneficiary": "B-2",
        "total": 700,
        "price": 700,
        "order_id": "o-1",
        "payment_id": "p-1",
        "language": "python",
        "program": "rm",
        "args": ["-rf", "build"],
        "setting": {"name": "amount", "key": "path", "value": "/etc/hosts"},
    });
    rivals.as_object().unwrap().clone().into_iter().collect()
}

/// One of the rules' cases, with some rivals among the parameters of each step.
fn any_case() -> impl Strategy<Value = (Case, Plan)> {
    (select(&CASES[..]), subsequence(rivals(), 0..4)).prop_map(|(case, rivals)| {
        let mut plan = Plan::from_value(case.steps.clone()).unwrap();
        for parameters in plan.steps.iter_mut().filter_map(|step| step.call.parameters.as_object_mut()) {
            rivals.iter().for_each(|(key, value)| _ = parameters.entry(key).or_insert(value.clone()));
        }
        (case, plan)
    })
}

fn shuffle(value: &mut Value, random: &mut TestRng) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| shuffle(item, random)),
        Value::Object(entries) => {
            let mut shuffled: Vec<_> = std::mem::take(entries).into_iter().collect();
            shuffled.sort_by_cached_key(|_| random.next_u32());
            shuffled.iter_mut().for_each(|(_, item)| shuffle(item, random));
            *entries = Map::from_iter(shuffled);
        }
        _ => {}
    }
}

/// The pointers of `value` and of all that it holds.
fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Object(entries) => entries.iter().for_each(|(key, item)| {
            pointers(item, format!("{at}/{}", key.replace('~', "~0").replace('/', "~1")), found)
        }),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| pointers(item, format!("{at}/{index}"), found))
        }
        _ => {}
    }
    found.push(at);
}

fn rules<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> BTreeSet<String> {
    let about_the_call = findings.into_iter().filter(|found| found.step_index() == Some(1));
    about_the_call.map(|found| found.rule.clone()).filter(|rule| !ABOUT_ORIGINS.contains(&&**rule)).collect()
}

/// A run whose first step has given this result.
pub(crate) struct Gave(pub Value);

impl Known for Gave {
    fn result(&self, step: usize) -> Option<&Value> {
        (step == 0).then_some(&self.0)
    }

    fn secret(&self, _: &str) -> Option<&str> {
        None
    }

    fn secrets_in(&self, _: &str) -> Vec<Range<usize>> {
        Vec::new()
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_order_of_keys_changes_nothing((case, plan) in any_case(), mut random in Just(()).prop_perturb(|(), random| random)) {
        let checker = Arc::new(case.checker());
        let judged = |plan: Plan| {
            let inspection = checker.inspect(plan, case.context.as_ref()).unwrap();
            let found = inspection.report().findings().map(|found| (found.rule.clone(), found.step_id.clone()));
            let (found, outline) = (found.collect::<BTreeSet<_>>(), inspection.outline().clone());
            let first = CallId { step: 0, undo: false };
            let paid = inspection.admit().ok().map(|checked| {
                let payments = checked.judge(&checked.memory(), first, &Gave(Value::Null)).payments;
                payments.into_iter().map(|payment| (payment.recipient, payment.amount)).collect::<BTreeSet<_>>()
            });
            (found, outline, paid)
        };
        let mut shuffled = plan.clone();
        shuffled.steps.iter_mut().for_each(|step| shuffle(&mut step.call.parameters, &mut random));
        prop_assert_eq!(judged(plan), judged(shuffled.clone()), "on {}", json!(shuffled));
    }

    #[test]
    fn a_value_by_reference_is_judged_as_the_literal(
        (case, plan) in any_case(),
        chosen in any::<Index>(),
        reference in select(&["{{source.result.v}}", "{{source.parameters.v}}", "{{context.v}}"][..]),
    ) {
        let (call, mut found) = (&plan.steps[0].call, Vec::new());
        pointers(&call.parameters, String::new(), &mut found);
        // An object from a result may be a document that the call only carries along.
        let is_document = |at: &str| reference.contains("result") && call.parameters.pointer(at).unwrap().to_string().contains('{');
        found.retain(|at| !at.is_empty() && !is_document(at));
        let text = call.parameters.to_string();
        if found.is_empty() || text.contains("{{") || text.contains("${") {
            return Ok(());
        }
        let mut referring = call.parameters.clone();
        let value = std::mem::replace(referring.pointer_mut(&found[chosen.index(found.len())]).unwrap(), reference.into());
        let (gave, checker) = (Gave(json!({"v": value})), Arc::new(case.checker()));
        let mut context: Context = case.context.clone().unwrap_or_default();
        context.insert("v".to_owned(), value);
        let inspect = |parameters: &Value| {
            let quoted = if reference.contains("parameters") { &gave.0 } else { &json!({}) };
            let steps = json!([{"id": "source", "tool": "note", "parameters": quoted}, {"tool": call.tool, "parameters": parameters}]);
            checker.inspect(Plan::from_value(steps).unwrap(), Some(&context)).unwrap()
        };
        let (literal, by_reference) = (inspect(&call.parameters), inspect(&referring));
        let expected = rules(literal.report().findings());
        if let Ok(checked) = by_reference.admit() {
            let mut memory = checked.memory();
            for stage in [Stage::Sent, Stage::Done] {
                checked.observe(&mut memory, CallId { step: 0, undo: false }, stage, &gave);
            }
            let verdict = checked.judge(&memory, CallId { step: 1, undo: false }, &gave);
            prop_assert_eq!(rules(verdict.violations.iter().chain(&verdict.warnings)), expected, "on {}", referring);
        }
    }
}
