use std::borrow::Cow;

use super::prelude::*;
use crate::base::schema::describe;
use crate::base::tables::SCHEMA_KEYWORDS;
use crate::base::text::nearest;
use crate::facts::resolve::holds_unknown;
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::{Value, json};

pub(super) const RULE: Rule = Rule {
    name: "invalid_parameters",
    level: Level::Violation,
    severity: Severity::High,
    category: "correctness",
    summary: "The parameters break the tool's `inputSchema`.",
    explanation: "A value that comes from a result is judged once it is known, just before the call. A step's \
        `expect` must be a valid JSON Schema too, and not a sample such as `{status: 200}`, which any result would meet.",
    example: Example {
        tools: "
- name: book_table
  inputSchema: {properties: {guests: {type: integer}}, required: [guests]}
",
        failing: "
- {tool: book_table, parameters: {guests: four}}
",
        repaired: "
- {tool: book_table, parameters: {guests: 4}}
",
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

const MOST_PER_CALL: usize = 20;

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    let expect = call.step().expect.as_deref().filter(|_| !call.id.undo && call.of.run.is_none());
    if let Some(expect) = expect {
        check_expect(call, expect, found);
    }
    let Some(Ok(validator)) = call.tool.input_schema().map(|schema| schema.validator()) else { return };
    let parameters = call.spelled.map_or(Cow::Borrowed(call.parameters), crate::numbers::approximated);
    if validator.is_valid(&parameters) {
        return;
    }
    let has_gaps = call.fields.all.iter().any(|field| field.is_open);
    for error in
        validator.iter_errors(&parameters).filter(|error| !has_gaps || is_certain(error)).take(MOST_PER_CALL)
    {
        found
            .in_call(
                call,
                &format!("/parameters{}", error.instance_path()),
                format!("Invalid parameters for `{}`", call.tool.name()),
            )
            .detail(capitalized(&describe(&error, "the parameters")))
            .help(match error.kind() {
                Kind::Required { property } => format!("Add the parameter {property}"),
                Kind::AdditionalProperties { unexpected } => {
                    format!("Remove or rename {}", listed(unexpected))
                }
                _ => "Give a value that the tool's schema allows".to_owned(),
            });
    }
}

fn check_expect(call: &CallFacts<'_>, expect: &Value, found: &mut Findings) {
    if let Err(error) = jsonschema::meta::validate(expect) {
        found
            .in_call(call, "/expect", "`expect` is not a valid JSON Schema")
            .detail(capitalized(&describe(&error, "it")))
            .help("Write a schema such as `{\"required\": [\"id\"]}`; prose goes in `expected_output`");
    } else if let Some(key) = expect.as_object().and_then(|schema| schema.keys().find(|key| !is_keyword(key)))
    {
        let help = match nearest(key, SCHEMA_KEYWORDS.split_ascii_whitespace()) {
            Some(keyword) => {
                format!("Did you mean `{keyword}`? A field of the result goes under `properties`")
            }
            None => {
                format!("Write `{}`", json!({"required": [key], "properties": {key: {"const": "VALUE"}}}))
            }
        };
        found
            .in_call(call, "/expect", format!("`{key}` in `expect` checks nothing"))
            .detail("`expect` is a JSON Schema, which ignores a key that is none of its keywords")
            .help(help);
    }
}

fn is_keyword(key: &str) -> bool {
    key.starts_with('$')
        || key.starts_with("x-")
        || SCHEMA_KEYWORDS.split_ascii_whitespace().any(|it| it == key)
}

/// Whether the error holds no matter what the unresolved values turn out to be.
fn is_certain(error: &ValidationError<'_>) -> bool {
    let value = error.instance().as_ref();
    let is_conditional =
        ["/then/", "/else/"].iter().any(|branch| error.schema_path().as_str().contains(branch));
    let is_about_shape = match error.kind() {
        Kind::Type { .. } => value.as_str().and_then(|text| text.strip_prefix(UNKNOWN)) != Some(""),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            context.iter().all(|branch| branch.iter().any(is_certain))
        }
        Kind::Required { .. }
        | Kind::AdditionalProperties { .. }
        | Kind::MinItems { .. }
        | Kind::MaxItems { .. }
        | Kind::FalseSchema => true,
        _ => false,
    };
    !is_conditional && (is_about_shape || !holds_unknown(value))
}
