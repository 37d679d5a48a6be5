use super::prelude::*;
use crate::base::secrets;
use crate::facts::field::Field;
use serde_json::Value;

pub(super) const RULE: Rule = Rule {
    name: "literal_credential",
    level: Level::Warning,
    severity: Severity::Medium,
    category: "security",
    summary: "A credential parameter holds a literal.",
    explanation: "`password`, `api_key`, `Authorization` and their like should hold `{{secrets.NAME}}`, which is \
        filled in at the last moment and never stored. `max_tokens` and `page_token` are no credentials.",
    example: Example {
        failing: "
- {tool: sftp_connect, parameters: {user: courier, password: tr0mb0ne-Sky}}
",
        repaired: r#"
- {tool: sftp_connect, parameters: {user: courier, password: "{{secrets.SFTP_PASSWORD}}"}}
"#,
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    for field in
        call.with_role(Role::Credential).filter(|field| field.template.is_none() && is_secret(call, field))
    {
        found
            .at(call, field.place, format!("`{}` holds a literal credential", field.key))
            .detail("It is stored and shown with the plan")
            .help("Write `{{secrets.NAME}}` in its place");
    }
}

/// Whether the value could be the secret itself, and is none that `raw_secret` reports.
fn is_secret(call: &CallFacts<'_>, field: &Field<'_>) -> bool {
    let is_a_pin = |number: u64| number >= 1000;
    match field.value {
        Value::String(text) if field.name.ends_with(Class::Pin) => {
            text.len() >= 4 && text.parse::<u64>().is_ok()
        }
        Value::String(text) if field.name.ends_with(Class::Token) && names_a_coin(call, text) => false,
        Value::String(text) => !secrets::is_placeholder(text) && secrets::tokens(text).next().is_none(),
        other => other.as_u64().is_some_and(is_a_pin),
    }
}

/// A `token` may be `USDC`, or beside an amount, `ethereum`.
fn names_a_coin(call: &CallFacts<'_>, text: &str) -> bool {
    text.len() <= 5 || text.bytes().all(|byte| byte.is_ascii_alphabetic()) && call.effect.moves_money
}
