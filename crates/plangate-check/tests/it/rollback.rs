//! A rollback is judged by its undo calls alone.

use std::sync::Arc;

use plangate_check::{CallId, Checked, Checker, Known, RegoModule, Report};
use serde_json::Value;

use crate::{plan, policy, rules_in, world};

const PLAN: &str = "
- {id: a, tool: book, args: {room: 4}, undo: {tool: unbook, args: {id: '{{a.result}}'}}}
- {id: b, tool: fs.write, args: {path: out.txt, content: x}}
- {id: c, tool: hire, undo: {tool: dismiss}}
";

struct Booked(Value);

impl Known for Booked {
    fn result(&self, step: usize) -> Option<&Value> {
        (step == 0).then_some(&self.0)
    }

    fn secret(&self, _: &str) -> Option<&str> {
        None
    }

    fn secrets_in(&self, _: &str) -> Vec<std::ops::Range<usize>> {
        Vec::new()
    }
}

fn rollback(yaml: &str, rego: &str, steps: &[usize]) -> Result<Checked, Box<Report>> {
    let mut policy = policy(yaml).unwrap();
    let text = format!("package plangate.x\n{rego}");
    policy.finish(&[RegoModule { name: "x.rego".into(), text }][..usize::from(!rego.is_empty())]).unwrap();
    Arc::new(Checker::new(policy, None, world())).inspect(plan(PLAN), None).unwrap().admit_rollback(steps)
}

fn refusals(checked: &Checked, undo: bool) -> usize {
    checked.judge(&checked.memory(), CallId { step: 0, undo }, &Booked(7.into())).violations.len()
}

#[test]
fn a_policy_that_forbids_the_forward_calls_lets_them_be_undone() {
    let checked = rollback("{deny_tools: [book, fs.write, dismiss], max_steps: 1}", "", &[0, 1]).unwrap();
    assert!(checked.report().is_clean() && checked.report().risk_score == 0.0);
    assert_eq!((refusals(&checked, true), refusals(&checked, false)), (0, 1));
}

#[test]
fn a_forbidden_undo_is_refused() {
    let report = rollback("deny_tools: [book, dismiss]", "", &[0, 1, 2]).err().unwrap();
    assert_eq!(rules_in(&report), ["unauthorized_tool"]);
    assert_eq!(report.violations[0].path, "/steps/2/undo/tool");
}

#[test]
fn what_rego_says_of_forward_calls_does_not_stop_an_undo() {
    for rego in [
        r#"deny contains "no booking" if input.steps[_].tool == "book""#,
        r#"deny contains {"msg": "no booking", "step": s.id} if { some s in input.steps; s.tool == "book" }"#,
        r#"deny contains "too long" if count(input.steps) > 2"#,
    ] {
        let checked = rollback("", rego, &[0, 1, 2]).unwrap();
        assert_eq!(refusals(&checked, true), 0, "{rego}");
    }
}

#[test]
fn what_rego_says_of_an_undo_stops_it() {
    for rego in [
        r#"deny contains "no" if input.steps[_].undo.tool == "unbook""#,
        r#"deny contains "no" if { some s in input.steps; some c in [s, object.get(s, "undo", {})]; endswith(c.tool, "book") }"#,
    ] {
        assert!(rollback("", rego, &[0]).is_err(), "{rego}");
        assert!(rollback("", rego, &[1, 2]).is_ok(), "{rego}");
    }
    let checked = rollback("", r#"deny contains "no" if input.current.parameters.id == 7"#, &[0]).unwrap();
    assert_eq!(refusals(&checked, true), 1);
}
