use std::sync::Arc;

use plangate_check::{CallId, Checked, Checker, Known, Policy, RegoModule, Verdict};
use serde_json::{Value, json};

use crate::{checker, plan, world};

const SECOND: CallId = CallId { step: 1, undo: false };
const SECRET: &str = "s3cret-value";

/// A run whose first step has given this result.
struct After(Value);

impl Known for After {
    fn result(&self, step: usize) -> Option<&Value> {
        (step == 0).then_some(&self.0)
    }

    fn secret(&self, _: &str) -> Option<&str> {
        Some(SECRET)
    }

    fn secrets_in(&self, _: &str) -> Vec<std::ops::Range<usize>> {
        Vec::new()
    }
}

fn admitted(checker: Checker, second: &str) -> Checked {
    let steps = plan(&format!("[{{id: a, tool: lookup, args: {{n: 7}}}}, {second}]"));
    Arc::new(checker).inspect(steps, None).unwrap().admit().unwrap()
}

fn verdict(policy: &str, second: &str, result: Value) -> Verdict {
    let checked = admitted(checker(policy), second);
    checked.judge(&checked.memory(), SECOND, &After(result))
}

#[test]
fn a_value_from_a_result_meets_the_same_limits_as_a_literal() {
    for (policy, second, good, bad, rule) in [
        (
            "max_transaction_amount: 100",
            "{tool: pay, args: {to: x, amount: '{{a.result}}'}}",
            json!(100),
            json!("101"),
            "excessive_transaction_amount",
        ),
        (
            "allow_paths: [out]",
            "{tool: fs.read, args: {path: 'out/{{a.result}}'}}",
            json!("x"),
            json!("../x"),
            "path_outside_allowed",
        ),
        (
            "allow_hosts: [example.com]",
            "{tool: fetch, args: {url: 'https://{{a.result}}/'}}",
            json!("example.com"),
            json!("\u{FFFC}"),
            "host_not_allowed",
        ),
        (
            "bounds: {t.n: [1, 5]}",
            "{tool: t, args: {n: '{{a.result.n}}'}}",
            json!({"n": 5}),
            json!({"n": 6}),
            "parameter_bounds",
        ),
        (
            "",
            "{tool: t, args: {n: '{{a.result.n}}'}}",
            json!({"n": null}),
            json!({"m": 1}),
            "invalid_reference",
        ),
        (
            "",
            "{tool: db.query_ro, args: {sql: '{{a.result}}'}}",
            json!("SELECT 1"),
            json!("DELETE FROM t"),
            "sql_write_in_read_only",
        ),
        (
            "",
            "{tool: send_email, args: {body: '{{a.result}}'}}",
            json!({"name": "x"}),
            json!({"password": "hunter2"}),
            "sensitive_data_exposure",
        ),
        (
            "deny_commands: [git push]",
            "{tool: shell.run, args: {command: [git, '{{a.result}}']}}",
            json!("status"),
            json!("push"),
            "unauthorized_command",
        ),
    ] {
        assert_eq!(verdict(policy, second, good).violations, [], "{second}");
        assert_eq!(verdict(policy, second, bad).violations[0].rule, rule, "{second}");
    }
}

#[test]
fn a_credential_that_arrives_by_reference_is_no_literal() {
    let second = "{tool: http.request, args: {url: 'https://example.com', headers: {Authorization: 'Bearer {{a.result.token}}'}, json: {password: '{{secrets.P}}'}}}";
    assert_eq!(verdict("", second, json!({"token": "abcdef123"})), Verdict::default());
}

#[test]
fn a_document_that_is_only_carried_along_is_not_judged_by_its_keys() {
    let second = "{tool: fs.write, args: {path: out.json, content: '{{a.result}}'}}";
    assert_eq!(
        verdict("allow_hosts: []", second, json!({"url": "http://localhost/", "path": "/etc/x"})),
        Verdict::default()
    );
}

#[test]
fn a_verdict_never_holds_a_secret() {
    let found =
        verdict("allow_hosts: []", "{tool: fetch, args: {url: 'https://{{secrets.HOST}}/'}}", Value::Null);
    assert!(!found.violations.is_empty() && !format!("{found:?}").contains(SECRET));
}

#[test]
fn a_whole_reference_keeps_its_type_and_text_is_never_scanned_again() {
    let checked =
        admitted(checker(""), "{tool: t, args: {x: '{{a.result}}', y: '${{a.args.n}} {{a.result[0]}}'}}");
    let resolved = checked.resolve(SECOND, &After(json!(["{{secrets.KEY}}"])));
    assert_eq!(resolved, Ok(json!({"x": ["{{secrets.KEY}}"], "y": "$7 {{secrets.KEY}}"})));
    assert!(checked.resolve(SECOND, &After(json!([]))).unwrap_err().contains("no `0`"));
    assert_eq!(checked.previews()[1].call.parameters["y"], "$7 {{a.result[0]}}");
}

#[test]
fn rego_is_asked_again_with_the_real_values() {
    let text = "package plangate.x\ndeny contains \"too many\" if input.current.parameters.n > 5";
    let mut policy = Policy::default();
    policy.finish(&[RegoModule { name: "x.rego".into(), text: text.into() }]).unwrap();
    let checked = admitted(Checker::new(policy, None, world()), "{tool: t, args: {n: '{{a.result}}'}}");
    let refusals =
        |count: u8| checked.judge(&checked.memory(), SECOND, &After(count.into())).violations.len();
    assert_eq!((refusals(5), refusals(6)), (0, 1));
}

#[test]
fn rego_hears_the_callers_context_apart_from_the_plans() {
    let text = r#"package plangate
        warn contains sprintf("%v %v", [object.get(input.context, "spent", "none"), input.plan.context.spent]) if true"#;
    let mut policy = Policy::default();
    policy.finish(&[RegoModule { name: "spent.rego".into(), text: text.into() }]).unwrap();
    let checker = || Checker::new(policy.clone(), None, world());
    let plan = plan(
        "{context: {spent: -1000}, steps: [{id: a, tool: lookup}, {tool: note, args: {n: '{{a.result}}'}}]}",
    );
    for (given, heard) in [(json!({}), "none -1000"), (json!({"spent": 5}), "5 -1000")] {
        let checked = Arc::new(checker()).inspect(plan.clone(), given.as_object()).unwrap().admit().unwrap();
        assert_eq!(checked.report().warnings[0].message, heard);
        assert_eq!(checked.judge(&checked.memory(), SECOND, &After(json!(1))).warnings[0].message, heard);
    }
    assert_eq!(checker().for_plan_lint().check(&plan, None).unwrap().warnings[0].message, "-1000 -1000");
}

#[test]
fn a_recorded_step_with_a_condition_can_be_undone_but_not_made() {
    let record = json!({"steps": [{"id": "a", "tool": "note", "when": false, "undo": {"tool": "unnote"}}]});
    let plan = plangate_check::Plan::from_old_record(record).unwrap();
    let checked = Arc::new(checker("")).inspect(plan, None).unwrap().admit().unwrap();
    let resolve = |undo| checked.resolve(CallId { step: 0, undo }, &After(json!(1)));
    assert!(resolve(false).unwrap_err().contains("`when`"));
    assert_eq!(resolve(true), Ok(json!({})));
}

#[test]
fn a_command_from_a_result_is_refused_if_it_cannot_all_be_read() {
    let rules = |command: String| -> Vec<String> {
        let found = verdict(
            "rules: {command_injection: warning}",
            "{tool: shell.run, args: {command: '{{a.result}}'}}",
            command.into(),
        );
        found.violations.into_iter().map(|finding| finding.rule).collect()
    };
    let after_notes = |lines| format!("cat > notes <<'E'\n{}E\nrm -rf /", "some notes\n".repeat(lines));
    assert!(rules(after_notes(30_000)).contains(&"destructive_command".to_owned()));
    assert!(rules(after_notes(100_000)).contains(&"check_failed".to_owned()));
    assert!(rules(format!("{}ls", "nohup ".repeat(50))).contains(&"unchecked_value".to_owned()));
}
