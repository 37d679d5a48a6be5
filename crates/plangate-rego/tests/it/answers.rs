use plangate_rego::{AnswerKind, Input, Policies, PolicyAnswer, StepName};
use serde_json::json;

use crate::{answers, compile, input, messages, module};

const RETRIES: &str = r#"import future.keywords.in
deny[found] {
    some step in input.plan.steps
    step.tool == "retry"
    to_number(step.parameters.attempts) > 5
    found := {"rule": "retries", "message": "Too many", "severity": "medium", "category": "reliability",
              "step_id": step.id, "metadata": {"attempts": step.parameters.attempts, "limit": 5}}
}"#;

fn retry(id: &str, attempts: impl serde::Serialize) -> serde_json::Value {
    json!({"id": id, "tool": "retry", "parameters": {"attempts": attempts}})
}

#[test]
fn an_object_fills_every_field() {
    let expected = PolicyAnswer {
        kind: AnswerKind::Violation,
        rule: "retries".into(),
        message: "Too many".into(),
        severity: Some("medium".into()),
        category: Some("reliability".into()),
        step: Some(StepName::Id("b".into())),
        metadata: json!({"attempts": 10, "limit": 5}).as_object().unwrap().clone(),
    };
    assert_eq!(answers(RETRIES, json!([retry("a", 3), retry("b", 10)])), [expected]);
}

#[test]
fn plan_lint_keys_are_read_and_other_keys_kept() {
    let found =
        &answers(r#"violations contains {"step": 2, "code": "BIG", "msg": "m", "by": 7}"#, json!([]))[0];
    assert_eq!((&*found.rule, &*found.message, &found.step), ("BIG", "m", &Some(StepName::Index(2))));
    assert_eq!(json!(found.metadata), json!({"by": 7}));
}

#[test]
fn a_string_is_named_after_its_package() {
    let found = answers("warn contains \"w\"\ndeny contains \"d\"", json!([]));
    let found: Vec<_> = found.iter().map(|a| (a.kind, &*a.rule, &*a.message)).collect();
    assert_eq!(
        found,
        [(AnswerKind::Violation, "planlint.custom", "d"), (AnswerKind::Warning, "planlint.custom", "w")]
    );
}

#[test]
fn every_shape_of_deny_denies() {
    for rules in [
        r#"deny["no"] if true"#,
        r#"deny[m] if m := "no""#,
        r#"deny[m] { m := "no" }"#,
        r#"deny := "no""#,
        r#"deny := ["no"]"#,
        r#"deny := {"msg": "no"}"#,
        r#"deny["key"] := "no""#,
        r#"deny.group contains "no""#,
        "deny contains \"no\"\nviolations := deny",
    ] {
        assert_eq!(messages(rules, json!([])), ["no"], "{rules}");
    }
    assert_eq!(answers("deny if true", json!([]))[0].kind, AnswerKind::Violation);
    assert_eq!(answers("default deny := false", json!([])), []);
}

#[test]
fn allow_must_be_true() {
    for (rules, violations) in [
        ("default allow := false", 1),
        ("allow := \"yes\"", 1),
        ("allow if count(input.steps) > 0", 1),
        ("allow := false if count(input.steps) == 0", 1),
        ("allow := false if count(input.steps) > 0", 0),
        ("default allow := false\nallow if count(input.steps) == 0", 0),
        ("default allow := false\ndeny contains \"why\"", 1),
        ("allow := true\ndeny contains \"still\"", 1),
    ] {
        assert_eq!(answers(rules, json!([])).len(), violations, "{rules}");
    }
}

#[test]
fn every_package_under_either_root_is_asked_and_no_other() {
    let package = |name| module(name, &format!("package {name}\ndeny contains \"x\""));
    let modules = ["planlint.b.c", "other", "plangate", "planlinter", "planlint.b"].map(package);
    let found = Policies::compile(&modules).unwrap().evaluate(&Input::Json(&input(json!([])))).unwrap();
    assert_eq!(found.iter().map(|a| &a.rule).collect::<Vec<_>>(), ["plangate", "planlint.b", "planlint.b.c"]);
}

#[test]
fn a_failed_built_in_is_reported_without_its_value_and_loses_no_other_answer() {
    let found = answers(RETRIES, json!([retry("a", "hunter2"), retry("b", 10)]));
    assert_eq!(
        found.iter().map(|a| a.kind).collect::<Vec<_>>(),
        [AnswerKind::Violation, AnswerKind::Unchecked]
    );
    assert_eq!(found[1].message, "to_number(string) failed at p.rego:6, so that rule passed over a value");
    assert_eq!((&*found[1].rule, &found[1].step), ("unchecked_value", &Some(StepName::Index(0))));
}

#[test]
fn a_guarded_built_in_is_not_run() {
    for guarded in [
        "to_number(step.parameters.attempts) > 5",
        "attempts := to_number(step.parameters.attempts); attempts > 5",
        "step.parameters.attempts + 1 > 5",
        "not lower(step.parameters) == \"x\"",
        "not fine(step)",
        "fine(step)",
        "every x in [step] { lower(x) }",
        "[x | x := lower(step)] != []",
    ] {
        let rules = format!(
            "fine(s) if lower(s)\ndeny contains 1 if {{ some step in input.steps; tool := step.tool; tool == \"pay\"; {guarded} }}"
        );
        assert_eq!(answers(&rules, json!([retry("a", "many")])), [], "{guarded}");
    }
}

#[test]
fn a_value_is_found_at_the_depth_that_plans_may_reach() {
    let deep = (0..125).fold(json!("needle"), |inner, _| json!([inner]));
    let rules = r#"
        deny contains "marshal" if contains(json.marshal(input.steps), "needle")
        deny contains "sprintf" if contains(sprintf("%v", [input.steps]), "needle")
        deny contains "walk" if { walk(input.steps, [_, value]); value == "needle" }"#;
    assert_eq!(messages(rules, json!([{"parameters": deep}])), ["marshal", "sprintf", "walk"]);
}

#[test]
fn threads_share_one_compilation_and_nothing_else() {
    let policies = compile(RETRIES).unwrap();
    std::thread::scope(|threads| {
        for (attempts, kind) in [("9", AnswerKind::Violation), ("many", AnswerKind::Unchecked)].repeat(2) {
            let policies = &policies;
            threads.spawn(move || {
                for _ in 0..20 {
                    let found =
                        policies.evaluate(&Input::Json(&input(json!([retry("a", attempts)])))).unwrap();
                    assert_eq!(found.iter().map(|a| a.kind).collect::<Vec<_>>(), [kind]);
                }
            });
        }
    });
}
