use std::path::Path;
use std::sync::Arc;

use plangate_check::{Catalog, Checker, Policy, RegoModule, Source, Tool};
use serde_json::json;

use crate::{checker, plan, policy, rules_in, world};

fn error(yaml: &str) -> String {
    policy(yaml).err().unwrap().to_string()
}

fn merged(files: &[&str]) -> Result<Policy, String> {
    let mut policy = Policy::default();
    for text in files {
        policy.add(&Source::new("policy.yaml", *text), Path::new("")).map_err(|error| error.to_string())?;
    }
    Ok(policy)
}

#[test]
fn a_slip_is_an_error_at_its_line_with_the_fix() {
    for (yaml, line, wanted) in [
        ("max_steps: 3\nalow_tools: [a]", 2, "unknown key `alow_tools`; did you mean `allow_tools`?"),
        ("tools:\n  pay:\n    efect: read", 3, "did you mean `effect`?"),
        ("rules:\n  raw_secrets: off", 2, "did you mean `raw_secret`?"),
        ("rules:\n  raw_secret: warnin", 2, "did you mean `warning`?"),
        ("deny_tokens_regex:\n  - ok\n  - \"(open\"", 3, "unclosed group"),
        ("allow_hosts:\n  - https://example.com/", 2, "with no scheme"),
        ("bounds:\n  pay.amount: [9, 1]", 2, "lower bound"),
        ("max_steps: 1\nmax_steps: 2", 2, "max_steps"),
        ("max_steps: many", 1, "a whole number"),
        ("allow_tools:", 1, "has no value"),
    ] {
        let error = error(yaml);
        assert!(error.starts_with(&format!("policy.yaml:{line}:")) && error.contains(wanted), "{error}");
    }
    assert!(error("bounds: {pay.: [0, 1]}").contains("`tool.parameter`"));
    assert!(error("deny_commands: [ls, '']").contains("denies nothing"));
    assert!(error("tools: {pay: {env: {A: b}}}").contains("without a `command`"));
    assert!(error("tools: {pay: {input_schema: {required: [to]}}}").contains("without a `command`"));
    assert!(error("approval: {quorum: 2}").contains("needs `approval.signers`"));
    assert!(error("rules: {no_such_thing: off}").contains("unknown rule"));
}

#[test]
fn files_merge_to_the_stricter_policy() {
    let files =
        ["{allow_tools: [a, b], deny_tools: [x], max_steps: 9}", "{allow_tools: [b, c, x], max_steps: 3}"];
    let checker = Checker::new(merged(&files).unwrap(), None, world());
    let report = checker.check(&plan("[{tool: a}, {tool: b}, {tool: c}, {tool: x}]"), None).unwrap();
    let steps: Vec<_> = report.violations.iter().map(|finding| finding.step_id.as_deref()).collect();
    assert_eq!(steps, [None, Some("step1"), Some("step3"), Some("step4")]);
    assert!(
        merged(&["tools: {t: {effect: read}}", "tools: {t: {effect: write}}"])
            .err()
            .unwrap()
            .contains("`effect`")
    );
}

#[test]
fn levels_hold_for_all_tools_or_for_some() {
    let checker = checker(
        "{rules: {dangerous_operation: Violation}, tools: {'tmp.*': {rules: {dangerous_operation: OFF}}}}",
    );
    let report = checker.check(&plan("[{tool: tmp.delete}, {tool: db.delete}]"), None).unwrap();
    assert_eq!((report.violations.len(), report.warnings.len()), (1, 0));
}

#[test]
fn a_plan_cannot_waive_its_own_check() {
    let report = checker("").check(&plan("[{tool: delete_all, safety_check: false}]"), None).unwrap();
    assert_eq!(report.violations[0].rule, "dangerous_operation");
}

#[test]
fn weights_add_up_once_for_each_rule() {
    let two_warnings = plan("[{tool: delete_a}, {tool: delete_b, rollback_possible: false}]");
    let score = |yaml| {
        checker(yaml).check(&two_warnings, None).map(|report| (report.risk_score, report.valid)).unwrap()
    };
    assert_eq!(score(""), (0.0, true));
    assert_eq!(score("risk_weights: {dangerous_operation: 0.7, irreversible_step: 0.1}"), (0.8, false));
    assert_eq!(score("{deny_tools: ['*'], risk_weights: {tool_deny: 0.3, tool_write: 0.4}}"), (0.3, false));
}

#[test]
fn a_default_undo_is_checked_like_a_written_one() {
    let checker = Arc::new(checker(
        "{deny_tools: [remove], tools: {add: {undo: {tool: remove, parameters: {id: '{{self.result.id}}'}}}}}",
    ));
    let inspection = checker.inspect(plan("[{id: self, tool: other}, {tool: add}]"), None).unwrap();
    assert_eq!(rules_in(inspection.report()), ["unauthorized_tool"]);
    assert_eq!(inspection.outline().steps[1].undo.as_ref().unwrap().results, [1]);
}

#[test]
fn an_alias_or_an_untrusted_hint_makes_no_tool_look_safer() {
    let definition =
        json!({"name": "git.reset", "annotations": {"readOnlyHint": true, "idempotentHint": true}});
    let mut tool = Tool::from_definition(definition).unwrap();
    (tool.aliases, tool.trusted) = (vec!["reset".to_owned()], false);
    let mut catalog = Catalog::default();
    catalog.insert(tool);
    let checker = Checker::new(policy("deny_tools: ['git.*']").unwrap(), Some(catalog), world());
    assert_eq!(rules_in(&checker.check(&plan("[{tool: reset}]"), None).unwrap()), ["unauthorized_tool"]);
    assert!(!checker.effect("reset").safe_to_repeat);
}

#[test]
fn rego_sees_both_spellings_and_the_effect() {
    let text = r#"package plangate.x
        warn contains {"rule": "writes", "step_id": s.id, "message": "m", "metadata": {"max_tries": s.args.n}} if {
            some s in input.plan.steps
            s.effect == "write"
            s.parameters.n == input.plan.context.n
        }"#;
    let mut policy = Policy::default();
    policy.finish(&[RegoModule { name: "x.rego".into(), text: text.into() }]).unwrap();
    let steps = plan("{context: {n: 2}, steps: [{tool: get_a, args: {n: 2}}, {tool: set_a, args: {n: 2}}]}");
    let report = Checker::new(policy, None, world()).check(&steps, None).unwrap();
    let found: Vec<_> = report.warnings.iter().map(|finding| (&*finding.path, &*finding.detail)).collect();
    assert_eq!(found, [("/steps/1", "Max tries: 2")]);
}

#[test]
fn a_redirect_or_a_name_may_not_lead_inside_unseen() {
    let allows = |yaml, asked: &str, url: &str, address: &str| {
        checker(yaml).may_connect(asked, &url.parse().unwrap(), Some(address.parse().unwrap())).is_ok()
    };
    assert!(allows("", "http://localhost:1/", "http://localhost:1/next", "127.0.0.1"));
    assert!(!allows("", "https://example.com/", "http://localhost/", "127.0.0.1"));
    assert!(!allows("", "https://example.com/", "https://example.com/", "10.0.0.1"));
    assert!(allows("allow_hosts: [example.com]", "https://example.com/", "https://example.com/", "10.0.0.1"));
    assert!(!allows(
        "allow_hosts: [example.com]",
        "https://example.com/",
        "https://example.net/",
        "203.0.113.1"
    ));
}
