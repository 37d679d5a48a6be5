//! A loop is judged as the calls that it makes.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use plangate_check::{CallId, Document, Plan, Report, Source};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::invariance::Gave;
use crate::{checker, plan, rules_in};

const POLICY: &str = "
{allow_hosts: [example.com], allow_paths: [.], max_transaction_amount: 100, bounds: {resize.size: [1, 9]},
 budgets: [{name: pay, tools: [pay], amount: 150, per: run}, {name: mail, tools: [send_email], calls: 2, per: run}]}";

/// Calls with `X` in place of a value, and values for it.
static CALLS: LazyLock<Vec<(Value, Vec<Value>)>> = LazyLock::new(|| {
    let call = |tool: &str, parameters: Value| json!({"tool": tool, "parameters": parameters});
    let values = |list: Value| list.as_array().unwrap().clone();
    vec![
        (call("pay", json!({"to": "A", "amount": "X"})), values(json!([5, 60, 101, -1, "lots"]))),
        (call("pay", json!({"to": "X", "amount": 60})), values(json!(["A", "B", "C"]))),
        (call("fs.read", json!({"path": "X"})), values(json!(["a.txt", "../b", ".env", "/etc/shadow"]))),
        (call("fs.delete", json!({"path": "out/X"})), values(json!(["a", "../../b", "../.git"]))),
        (
            call("fetch", json!({"url": "https://X/"})),
            values(json!(["example.com", "example.org", "localhost"])),
        ),
        (call("resize", json!({"size": "X"})), values(json!([1, 10]))),
        (
            call("send_email", json!({"to": "X", "body": "Hello"})),
            values(json!(["a@example.com", "b@example.com"])),
        ),
        (
            call("shell.run", json!({"command": ["git", "X", "--force"]})),
            values(json!(["status", "push", "clean"])),
        ),
    ]
});

fn with(call: &Value, value: &Value) -> Value {
    let text = call.to_string().replace("\"X\"", &value.to_string());
    serde_json::from_str(&text.replace('X', value.as_str().unwrap_or_default())).unwrap()
}

fn check(steps: Value) -> Report {
    checker(POLICY).check(&Plan::from_value(steps).unwrap(), None).unwrap()
}

fn gist(report: &Report) -> BTreeSet<(&str, &str, &str)> {
    report.findings().map(|found| (&*found.rule, &*found.message, &*found.detail)).collect()
}

/// A group of calls, and items that each have a value for every call and say whether they are wanted.
fn loops() -> impl Strategy<Value = (Vec<Value>, Vec<(Vec<Value>, bool)>)> {
    prop::collection::vec(select(CALLS.clone()), 1..3).prop_flat_map(|group| {
        let values = Vec::from_iter(group.iter().map(|(_, values)| select(values.clone())));
        let calls = Vec::from_iter(group.into_iter().map(|(call, _)| call));
        (Just(calls), prop::collection::vec((values, prop::bool::weighted(0.8)), 1..5))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), cases: 300, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_loop_gets_the_findings_of_its_unrolled_plan((calls, items) in loops()) {
        prop_assume!(items.iter().any(|(_, is_wanted)| *is_wanted));
        let wanted = items.iter().filter(|(_, is_wanted)| *is_wanted);
        let unrolled = check(wanted.flat_map(|(values, _)| calls.iter().zip(values).map(|(call, value)| with(call, value))).collect());
        let list = Value::from_iter(items.iter().map(|(values, is_wanted)| json!({"values": values, "wanted": is_wanted})));
        let steps = Value::from_iter(calls.iter().zip(0..).map(|(call, at)| with(call, &json!(format!("{{{{item.values[{at}]}}}}")))));

        let written_out = check(json!([{"for_each": list, "when": "item.wanted", "steps": steps}]));
        prop_assert_eq!(gist(&written_out), gist(&unrolled));

        // The same list, once a step has given it.
        let fetched = json!([{"id": "a", "tool": "list_rows"}, {"for_each": "a.result", "when": "item.wanted", "steps": steps}]);
        let inspection = Arc::new(checker(POLICY)).inspect(Plan::from_value(fetched).unwrap(), None).unwrap();
        if let Ok(checked) = inspection.admit() {
            let verdict = checked.judge(&checked.memory(), CallId { step: 1, undo: false }, &Gave(list));
            prop_assert_eq!(verdict.list.is_some(), unrolled.valid, "{:?}", verdict);
            let rules = BTreeSet::from_iter(unrolled.violations.iter().map(|found| &found.rule));
            prop_assert!(verdict.violations.iter().all(|found| rules.contains(&found.rule)));
        } else {
            prop_assert!(!unrolled.valid || calls.iter().any(|call| call["tool"] == "shell.run") || calls.len() > 1);
        }
    }
}

#[test]
fn what_cannot_work_is_found_before_the_run() {
    for (steps, rule, words) in [
        ("{tool: t, when: 'a.result | length'}", "invalid_reference", "must give true or false"),
        ("{tool: t, when: '{{a.result.n}} > 0'}", "invalid_reference", "one expression"),
        ("{tool: t, when: \"'{{a.status}}' == 'failed'\"}", "invalid_reference", "one expression"),
        ("{tool: t, when: 'item.n > 0'}", "invalid_reference", "Only a step with `for_each`"),
        ("{tool: t, when: 'aa.result.n > 0'}", "invalid_reference", "Did you mean `a`?"),
        ("{tool: t, when: \"secrets.K == 'a'\"}", "invalid_reference", "secret"),
        ("{tool: t, for_each: 'a.result | length'}", "invalid_reference", "must give a list"),
        ("{tool: t, for_each: [1], parameters: {a: '{{itme.id}}'}}", "invalid_reference", "itme"),
        ("{tool: t, for_each: [1], parameters: {a: 'No. {{ Item }}'}}", "invalid_reference", "Item"),
        ("{tool: t, for_each: '{{item.rows}}'}", "invalid_reference", "its own `item`"),
        ("{tool: t, for_each: [1, 2], max_items: 1}", "too_many_steps", "never cut short"),
        ("{tool: t, for_each: [{n: 1}], parameters: {n: '{{item.m}}'}}", "invalid_reference", "no `m`"),
        (
            "{id: l, tool: t, for_each: a.result, parameters: {n: '{{l.result}}'}}",
            "invalid_reference",
            "own result",
        ),
        (
            "{id: l, for_each: a.result, steps: [{tool: t, args: {n: '{{l.result}}'}}]}",
            "invalid_reference",
            "all its items",
        ),
        (
            "{for_each: a.result, steps: [{tool: t, args: {n: '{{b.result}}'}}, {id: b, tool: t}]}",
            "invalid_reference",
            "runs after",
        ),
        (
            "{id: l, for_each: a.result, steps: [{id: b, tool: t}]}, {tool: t, args: {n: '{{b.result}}'}}",
            "invalid_reference",
            "l.result | map",
        ),
        ("{for_each: a.result, steps: [{id: b, tool: t}, {id: b, tool: t}]}", "duplicate_step_id", "`b`"),
        (
            "{tool: shell.run, for_each: a.result, args: {command: 'cat {{item | trim}}'}}",
            "command_injection",
            "run as code",
        ),
        (
            "{tool: db.query, for_each: a.result, args: {sql: 'SELECT 1 WHERE n = {{item.n}}'}}",
            "sql_injection_detection",
            "run as code",
        ),
        (
            "{tool: send_email, for_each: a.result, args: {to: x, body: '{{item.password}}'}}",
            "sensitive_data_exposure",
            "credentials",
        ),
        (
            "{id: l, tool: get_secret, for_each: [1]}, {tool: send_email, args: {body: '{{l.result[0]}}'}}",
            "sensitive_data_exposure",
            "credentials",
        ),
        (
            "{id: v, tool: get_secret}, {tool: t, for_each: 'v.result | list'}",
            "sensitive_data_exposure",
            "reads a secret",
        ),
        ("{tool: shell.run, when: false, args: {command: 'rm -rf /'}}", "destructive_command", ""),
        ("{tool: shell.run, for_each: [], args: {command: 'rm -rf /'}}", "destructive_command", ""),
    ] {
        let report =
            checker("").check(&plan(&format!("[{{id: a, tool: list_rows}}, {steps}]")), None).unwrap();
        let says_so = |found: &plangate_check::Finding| {
            format!("{} {} {}", found.message, found.detail, found.help).contains(words)
        };
        assert!(
            report.violations.iter().any(|found| found.rule == rule && says_so(found)),
            "{steps}: {report:#?}"
        );
    }
}

#[test]
fn what_can_work_is_let_through() {
    for steps in [
        "{for_each: a.result, steps: [{id: b, tool: t}]}, {for_each: a.result, steps: [{id: b, tool: t}, {tool: t, args: {n: '{{b.result}}'}}]}",
        "{tool: db.query, for_each: a.result, args: {sql: 'SELECT 1 WHERE n = {{item.n | int}}'}}",
        "{tool: pay, when: 'context.big', args: {to: A, amount: 90}}, {tool: pay, when: 'not context.big', args: {to: A, amount: 20}}",
        "{tool: t, for_each: [{n: 1}, {}], when: item.n is defined, args: {n: '{{item.n}}'}}",
        "{tool: t, parallel: true, max_items: none}",
        "{id: l, for_each: a.result, steps: [{id: key, tool: get_secret}, {id: b, tool: t}]}, {tool: send_email, args: {body: \"{{l.result | map(attribute='b') | list}}\"}}",
    ] {
        let report = checker("max_transaction_amount: 100")
            .check(
                &plan(&format!("{{context: {{big: true}}, steps: [{{id: a, tool: list_rows}}, {steps}]}}")),
                None,
            )
            .unwrap();
        assert_eq!(rules_in(&report), [""; 0], "{steps}");
    }
}

#[test]
fn max_steps_holds_for_the_most_calls_that_a_loop_can_make() {
    let is_valid = |most: u32| {
        let steps = format!(
            "[{{id: a, tool: list_rows}}, {{for_each: a.result, max_items: {most}, steps: [{{tool: t}}, {{tool: t}}]}}]"
        );
        checker("max_steps: 11").check(&plan(&steps), None).unwrap().valid
    };
    assert!(is_valid(5) && !is_valid(6));
}

#[test]
fn a_loop_that_is_written_wrongly_is_an_error_at_its_place() {
    for (step, expected) in [
        ("for_each: [1]\n  steps: [{tool: t, for_each: [2]}]", "2:31: loops do not nest"),
        ("for_each: [1]\n  tool: t\n  steps: [{tool: t}]", "2:9: a loop has a `tool` or `steps`, not both"),
        ("for_each: [1]", "no `tool` and no `steps`"),
        ("for_each: [1]\n  steps: [{tool: t}]\n  undo: {tool: u}", "makes no call of its own"),
        ("for_each: [1]\n  tool: t\n  limit: 5", "did you mean `max_items`?"),
        ("for_each: [1]\n  tool: t\n  parallel: true", "whole number"),
        ("for_each: {a: 1}\n  tool: t", "a list or an expression"),
        ("forEach: [1]\n  tool: t", "loops with `for_each`"),
        ("for_each: [1]\n  steps: [{tool: t, if: x}]", "condition is `when`"),
        ("when: x\n  tool: t\n  steps: [{tool: t}]", "only a step with `for_each`"),
    ] {
        let error =
            Document::read(Source::new("plan.yaml", format!("- {step}"))).err().expect(step).to_string();
        assert!(error.contains(expected), "{step}: {error}");
    }
    let huge =
        plan("[{id: a, tool: t}, {for_each: a.result, max_items: 60000, steps: [{tool: t}, {tool: t}]}]");
    assert!(checker("").check(&huge, None).unwrap_err().to_string().contains("lower `max_items`"));
}

#[test]
fn the_canonical_form_reads_back_as_the_same_plan() {
    let first = plan(
        "[{tool: z, order: 2}, {order: 1, for_each: [1], parallel: 2, on_fail: continue, steps: [{tool: t, when: true}, {tool: u}]}]",
    );
    assert_eq!(Plan::from_value(json!(first)).unwrap(), first);
}

#[test]
fn a_reviewer_sees_each_item_but_not_its_password() {
    let steps = "{context: {pin: {password: hunter2hunter2}}, steps: [{tool: add_user, for_each: [{name: ada, password: tr0mb0ne-Sky}],
        args: {user: '{{item.name}}', note: '{{item.password}}', other: '{{context.pin.password | upper}}'}}]}";
    let previews = Arc::new(checker("")).inspect(plan(steps), None).unwrap().previews();
    assert_eq!(previews[1].call.parameters, json!({"user": "ada", "note": "********", "other": "********"}));
}
