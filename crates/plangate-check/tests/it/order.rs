use std::sync::Arc;

use plangate_check::{Outline, Plan};
use serde_json::{Value, json};

use crate::{checker, plan, rules_in};

fn outline(yaml: &str) -> Outline {
    Arc::new(checker("")).inspect(plan(yaml), None).unwrap().admit().unwrap().outline().clone()
}

fn waits(yaml: &str) -> Vec<Vec<usize>> {
    outline(yaml).steps.into_iter().map(|step| step.waits_for).collect()
}

#[test]
fn branches_run_side_by_side_until_a_step_in_sequence() {
    let steps =
        "[{id: a, tool: t}, {id: b, tool: t, depends_on: [a]}, {id: c, tool: t, depends_on: []}, {tool: t}]";
    assert_eq!(waits(steps), [vec![], vec![0], vec![], vec![0, 1, 2]]);
}

#[test]
fn a_step_does_not_wait_for_those_that_wait_for_it() {
    let steps = "[{id: a, tool: t, depends_on: [c]}, {id: b, tool: t}, {id: c, tool: t}, {id: d, tool: t}]";
    assert_eq!(waits(steps), [vec![2], vec![], vec![1], vec![0, 2]]);
}

#[test]
fn only_names_and_results_make_a_step_need_another() {
    let steps = r#"[{id: a, tool: t, args: {n: 1}}, {id: b, tool: t}, {tool: t, args: {x: "{{b.result}} {{a.args.n}}"}}]"#;
    assert_eq!(outline(steps).steps[2].needs, [1]);
}

#[test]
fn a_plan_that_would_hang_is_not_admitted_whatever_the_policy_quiets() {
    let quiet = Arc::new(checker("rules: {dependency_cycle: off}"));
    let cycle = plan("[{id: a, tool: t, depends_on: [b]}, {id: b, tool: t, depends_on: [a]}]");
    assert!(quiet.inspect(cycle, None).unwrap().admit().is_err());
}

#[test]
fn a_leak_is_followed_through_a_long_chain_of_results_or_parameters() {
    for part in ["result", "parameters.text"] {
        let link = |index: usize| json!({"tool": "convert", "parameters": {"text": format!("{{{{step{index}.{part}}}}}")}});
        let mut steps = vec![json!({"tool": "get_secret", "parameters": {"text": "{{secrets.KEY}}"}})];
        steps.extend((1..=5_000).map(link));
        steps[5_000]["tool"] = "send_email".into();
        let report = checker("").check(&Plan::from_value(steps.into()).unwrap(), None).unwrap();
        assert_eq!(rules_in(&report), ["sensitive_data_exposure"], "{part}");
    }
}

#[test]
fn references_that_double_each_step_are_refused_by_name() {
    let double = |index: usize| json!({"tool": "t", "parameters": {"x": format!("{{{{step{index}.args.x}}}}").repeat(2)}});
    let steps: Value = std::iter::once(json!({"tool": "t", "parameters": {"x": "é".repeat(4000)}}))
        .chain((1..60).map(double))
        .collect();
    let report = checker("").check(&Plan::from_value(steps).unwrap(), None).unwrap();
    assert!(report.violations[0].detail.contains("64 MiB"));
}
