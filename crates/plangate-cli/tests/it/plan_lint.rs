use serde_json::json;

use crate::project::Project;

const PAYMENT: &str = r#"{"goal": "Pay", "steps": [{"id": "a", "tool": "get_bill"}, {"id": "b", "tool": "pay", "args": {"amount": 900}}]}"#;

#[test]
fn validate_prints_each_violation_with_its_detail() {
    let rego = r#"package planlint.custom
        deny[found] { found := {"rule": "mine", "message": "No", "severity": "low", "metadata": {"max_tries": 3}} }
        warn["Look"] { true }"#;
    let project = Project::with(&[
        ("plan.json", PAYMENT),
        ("a.rego", rego),
        ("c.json", r#"{"max_transaction_amount": 50}"#),
    ]);
    let ended = project.plan_lint("validate --plan plan.json --policies a.rego --context c.json");
    assert_eq!(ended.code, Some(1));
    assert!(ended.stderr.contains("Look"));
    insta::assert_snapshot!(ended.stdout);
    assert_eq!(project.plan_lint("validate --plan plan.json").code, Some(0));
    assert_eq!(project.plan_lint("test --policies a.rego").code, Some(0));
}

#[test]
fn the_released_form_keeps_its_json_and_its_codes() {
    let policy = "{allow_tools: [pay], bounds: {pay.amount: [1, 5]}, risk_weights: {tool_deny: 0.1, bound_violation: 0.2}}";
    let project =
        Project::with(&[("plan.json", PAYMENT), ("p.yaml", policy), ("s.json", r#"{"required": ["meta"]}"#)]);
    assert_eq!(
        project.plan_lint("plan.json -f json").json(),
        json!({"status": "pass", "risk_score": 0.0, "errors": [], "warnings": []})
    );

    assert_eq!(
        project.plan_lint("plan.json -p p.yaml -t yaml --opa -r 0.5 -f json -o out.json").code,
        Some(1)
    );
    let result: serde_json::Value = serde_json::from_str(&project.read("out.json")).unwrap();
    let errors: Vec<_> = result["errors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|error| json!([error["step"], error["code"]]))
        .collect();
    assert_eq!(
        json!([result["status"], result["risk_score"], errors]),
        json!(["error", 0.3, [[0, "TOOL_DENY"], [1, "BOUND_VIOLATION"]]])
    );

    assert_eq!(
        project.plan_lint("plan.json -s s.json -f json").json()["errors"][0]["code"],
        "SCHEMA_INVALID"
    );
}
