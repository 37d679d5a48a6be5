use super::prelude::*;
use crate::base::secrets;
use crate::json;
use serde_json::Value;

pub(super) const RULE: Rule = Rule {
    name: "raw_secret",
    level: Level::Violation,
    severity: Severity::Critical,
    category: "security",
    summary: "The plan itself holds a secret.",
    explanation: "A token in a known provider's format, a signed JWT, a private key, or a URL with a password for \
        a host other than loopback. Plans are stored, shown and sent to models, so a secret in one is a \
        secret spent. UUIDs, hashes and placeholders are clean. So are a stock password for a local or made-up host, \
        and a secret that an edit only takes out of a file.",
    example: Example {
        failing: r#"
- {tool: db.connect, parameters: {url: "postgres://app:tr0mb0ne-Sky@db.example.com/shop"}}
"#,
        repaired: r#"
- {tool: db.connect, parameters: {url: "{{secrets.DATABASE_URL}}"}}
"#,
        ..Example::EMPTY
    },
    check: Check::Plan(check),
};

fn check(facts: PlanFacts<'_>, found: &mut Findings) {
    let plan = facts.plan;
    for (index, step) in facts.written_steps() {
        for (id, call) in step.calls(index) {
            for (pointer, name) in
                secrets_in(&call.parameters).filter(|(pointer, _)| !is_only_removed(call, pointer))
            {
                explain(found.in_step_call(facts, id, &format!("/parameters{pointer}"), message(name)));
            }
        }
        for (key, text) in [("/description", step.description.as_deref()), ("/when", step.when())] {
            if let Some(name) = text.and_then(secret_in) {
                explain(found.in_step(facts, index, key, message(name)));
            }
        }
        for (pointer, name) in step.for_each().into_iter().flat_map(secrets_in) {
            explain(found.in_step(facts, index, &format!("/for_each{pointer}"), message(name)));
        }
    }
    for (key, value) in &plan.context {
        for (pointer, name) in secrets_in(value) {
            explain(found.in_plan(json::child("/context", key) + &pointer, message(name)));
        }
    }
    if let Some(name) = plan.title.as_deref().and_then(secret_in) {
        explain(found.in_plan("/title".to_owned(), message(name)));
    }
}

fn secrets_in(value: &Value) -> impl Iterator<Item = (String, &'static str)> {
    let pointers = json::pointers_to(value, &|scalar| scalar.as_str().and_then(secret_in).is_some());
    pointers.into_iter().filter_map(|pointer| {
        let name = secret_in(value.pointer(&pointer)?.as_str()?)?;
        Some((pointer, name))
    })
}

/// Whether the secret appears only in text that an edit removes. An edit must quote that text, and removing a secret is
/// desirable.
fn is_only_removed(call: &crate::PlannedCall, pointer: &str) -> bool {
    let key = pointer.rsplit('/').next().unwrap_or_default().to_ascii_lowercase().replace('_', "");
    let text = call.parameters.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let is_a_patch = call.tool.ends_with("apply_patch");
    ["oldstring", "oldtext", "oldstr"].contains(&key.as_str())
        || is_a_patch && text.lines().all(|line| line.starts_with('-') || secret_in(line).is_none())
}

fn secret_in(text: &str) -> Option<&'static str> {
    secrets::tokens(text).find(|token| !token.is_local).map(|token| token.name)
}

fn message(name: &str) -> String {
    format!("The plan holds {name}")
}

fn explain(finding: &mut Finding) {
    finding
        .detail("Whoever sees the plan has this secret")
        .help("Write `{{secrets.NAME}}` in its place, and revoke this secret");
}
