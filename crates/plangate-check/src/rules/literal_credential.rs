use super::prelude::*;
use crate::base::secrets::{self, Language};
use crate::base::tables::EXAMPLE_PASSWORDS;
use crate::base::words::Name;
use crate::base::{json, key};
use crate::facts::field::Field;
use serde_json::Value;
use std::borrow::Cow;

pub(super) const RULE: Rule = Rule {
    name: "literal_credential",
    level: Level::Warning,
    severity: Severity::Medium,
    category: "security",
    summary: "A parameter, a command or the plan's `context` holds a literal credential.",
    explanation: "`password`, `api_key`, `Authorization` and their like should hold `{{secrets.NAME}}`, which is \
        filled in at the last moment and never stored. So should `PGPASSWORD=`, `--token`, `mysql -p` and `curl -u` in a \
        command. `max_tokens` and `page_token` are no credentials.",
    example: Example {
        failing: "
- {tool: sftp_connect, parameters: {user: courier, password: tr0mb0ne-Sky}}
",
        repaired: r#"
- {tool: sftp_connect, parameters: {user: courier, password: "{{secrets.SFTP_PASSWORD}}"}}
"#,
        ..Example::EMPTY
    },
    check: Check::Both(check_context, check_call),
};

fn check_context(facts: PlanFacts<'_>, found: &mut Findings) {
    for (key, value) in &facts.plan.context {
        visit(&json::child("/context", key), key, Name::of(key), value, found);
    }
}

fn visit(pointer: &str, key: &str, name: Name, value: &Value, found: &mut Findings) {
    let line = match value {
        Value::String(line) => Some(line.clone()),
        Value::Array(words) => Some(secrets::joined(words.iter().map(json::as_text)).0),
        _ => None,
    };
    let line = line.filter(|_| name.ends_with(Class::Command));
    if let Some((_, after)) = line.as_deref().and_then(|line| in_command(line).next()) {
        explain(found.in_plan(pointer.to_owned(), in_a_command(after))).with("after", after);
        return;
    }
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                visit(&format!("{pointer}/{index}"), key, name, item, found);
            }
        }
        Value::Object(entries) => {
            let label = entries.get("name").or(entries.get("key")).and_then(Value::as_str);
            for (inner, item) in entries {
                let outer = label.filter(|_| inner == "value").map_or(name, Name::of);
                visit(&json::child(pointer, inner), inner, key::nested(outer, Name::of(inner)), item, found);
            }
        }
        scalar if key::is_credential(name) && is_secret(name, scalar, name.is_just(Class::Token)) => {
            explain(found.in_plan(pointer.to_owned(), format!("`{key}` holds a literal credential")));
        }
        _ => {}
    }
}

fn check_call(call: &CallFacts<'_>, found: &mut Findings) {
    for field in call.with_role(ParameterRole::Credential).filter(|field| field.template.is_none()) {
        if is_secret(field.name, field.value, call.effect.moves_money) {
            explain(found.at(call, field.place, format!("`{}` holds a literal credential", field.key)));
        }
    }
    for field in call.with_role(ParameterRole::Shell).filter(|field| !field.is_argument) {
        for (_, after) in in_command(&written(call, field)) {
            explain(found.at(call, field.place, in_a_command(after))).with("after", after);
        }
    }
    for argv in &call.fields.argvs {
        let (line, places) =
            secrets::joined(argv.words.iter().map(|&word| written(call, &call.fields.all[word])));
        for (start, after) in in_command(&line) {
            let word = argv.words.get(places.partition_point(|place| place.end <= start));
            let place = word.map_or(argv.place, |&word| call.fields.all[word].place);
            explain(found.at(call, place, in_a_command(after))).with("after", after);
        }
    }
}

/// Returns the field's text with references unresolved, since a referenced value is not a literal.
fn written<'a>(call: &CallFacts<'a>, field: &Field<'a>) -> Cow<'a, str> {
    field.template.map_or_else(|| field.text(), |index| call.templates[index].written.into())
}

/// Returns the offset of each literal credential in a command, and the name or option before it.
fn in_command(line: &str) -> impl Iterator<Item = (usize, &str)> {
    secrets::inert_literals(line, Language::Shell).into_iter().filter_map(|literal| {
        let (value, after) = (&line[literal.range.clone()], &line[literal.name]);
        let is_a_setting =
            value.len() <= 3 && value.parse::<u8>().is_ok() || matches!(value, "yes" | "no" | "on" | "off");
        // Ignore stand-ins from manuals, such as `--password password` and `--token API_TOKEN`.
        let is_its_name = !value.contains(|mark: char| mark.is_ascii_digit())
            && key::is_credential(Name::of(value))
            && (value.contains('_')
                || EXAMPLE_PASSWORDS.contains(&value)
                || after.to_lowercase().ends_with(&value.to_lowercase()))
            && !matches!(value, "secret");
        let is_reported = secrets::tokens(value).next().is_some();
        (!is_a_setting && !is_its_name && !is_reported).then_some((literal.range.start, after))
    })
}

/// Whether the value could be a real secret that `raw_secret` does not already report.
fn is_secret(name: Name, value: &Value, may_be_a_coin: bool) -> bool {
    let is_a_pin = |number: u64| number >= 1000;
    // A `token` may name a cryptocurrency: `USDC` or, next to an amount, `ethereum`.
    let names_a_coin =
        |text: &str| text.len() <= 5 || may_be_a_coin && text.bytes().all(|byte| byte.is_ascii_alphabetic());
    match value {
        Value::String(text) if name.ends_with(Class::Pin) => text.len() >= 4 && text.parse::<u64>().is_ok(),
        Value::String(text) if name.ends_with(Class::Token) && names_a_coin(text) => false,
        Value::String(text) => {
            !secrets::is_placeholder_or_reference(text) && secrets::tokens(text).next().is_none()
        }
        other => other.as_u64().is_some_and(is_a_pin),
    }
}

fn in_a_command(after: &str) -> String {
    format!("The command holds a literal credential after `{after}`")
}

fn explain(finding: &mut Finding) -> &mut Finding {
    finding.detail("It is stored and shown with the plan").help("Write `{{secrets.NAME}}` in its place")
}
