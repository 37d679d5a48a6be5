use super::prelude::*;
use crate::facts::field::Field;
use crate::secrets;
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
    for field in call.with_role(Role::Credential).filter(|field| field.template.is_none() && is_secret(field))
    {
        found
            .at(call, field.place, format!("`{}` holds a literal credential", field.key))
            .detail("It is stored and shown with the plan")
            .help("Write `{{secrets.NAME}}` in its place");
    }
}

/// Whether the value could be the secret itself, and is none that `raw_secret` reports.
fn is_secret(field: &Field<'_>) -> bool {
    match field.value {
        Value::String(text) => {
            let is_a_ticker = field.name.last.is(Class::Token) && text.len() <= 5;
            !is_a_ticker && !secrets::is_placeholder(text) && secrets::tokens(text).next().is_none()
        }
        other => other.as_u64().is_some_and(|pin| pin >= 1000),
    }
}
