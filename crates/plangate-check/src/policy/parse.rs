//! Deserializes and validates a policy file, rejecting unknown keys and invalid values.

use serde_json::Value;

use super::file::{PolicyFile, ToolPolicy};
use super::weight_name;
use crate::base::{amount, text};
use crate::{InputError, json};

pub(super) fn file(mut value: Value, rules: &[&str]) -> Result<PolicyFile, InputError> {
    if value.is_null() {
        return Ok(PolicyFile::default());
    }
    if !value.is_object() {
        return Err(InputError::new(format!(
            "a policy must be a mapping of keys, not {}",
            json::kind(&value)
        )));
    }
    tidy(&mut value)?;
    let file: PolicyFile = serde_path_to_error::deserialize(value).map_err(|error| {
        let pointer = error.path().iter().fold(String::new(), |parent, segment| match segment {
            serde_path_to_error::Segment::Seq { index } => format!("{parent}/{index}"),
            other => json::child(&parent, &other.to_string()),
        });
        explain(&error.inner().to_string()).under(&pointer)
    })?;
    check_values(&file, rules)?;
    Ok(file)
}

/// Drops null keys and lowercases enum values. A null `allow_*` or `max_*` is an error.
fn tidy(policy: &mut Value) -> Result<(), InputError> {
    fn lower(value: Option<&mut Value>) {
        match value {
            Some(Value::String(word)) => *word = word.trim().to_lowercase(),
            Some(Value::Object(entries)) => entries.values_mut().for_each(|word| lower(Some(word))),
            _ => {}
        }
    }
    let Some(entries) = policy.as_object_mut() else { return Ok(()) };
    if let Some((key, _)) = entries
        .iter()
        .find(|(key, value)| value.is_null() && (key.starts_with("allow_") || key.starts_with("max_")))
    {
        let error = InputError::new(format!("`{key}` has no value"));
        return Err(error.help("say what is allowed, or remove the key to allow anything").at(key));
    }
    entries.retain(|_, value| !value.is_null());
    lower(policy.get_mut("rules"));
    lower(policy.get_mut("commands"));
    lower(policy.pointer_mut("/approval/auto"));
    for budget in policy.get_mut("budgets").and_then(Value::as_array_mut).into_iter().flatten() {
        lower(budget.get_mut("by"));
    }
    for webhook in policy.get_mut("notify").and_then(Value::as_array_mut).into_iter().flatten() {
        lower(webhook.get_mut("format"));
        if let Some(on) = webhook.get_mut("on") {
            let mut statuses =
                if let Value::Array(statuses) = on { std::mem::take(statuses) } else { vec![on.take()] };
            statuses.iter_mut().for_each(|status| lower(Some(status)));
            *on = statuses.into();
        }
    }
    for tool in policy
        .get_mut("tools")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(|tools| tools.values_mut())
    {
        for key in ["effect", "roles", "rules"] {
            lower(tool.get_mut(key));
        }
    }
    Ok(())
}

/// Rewords a Serde error. Serde quotes the unknown name and then the valid ones, in backticks.
fn explain(message: &str) -> InputError {
    let names: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let kind = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|(start, _)| message.starts_with(start));
    match (kind, names.split_first()) {
        (Some((_, kind)), Some((wrong, known))) => InputError::new(format!("unknown {kind} `{wrong}`"))
            .help(format!("use one of {}", text::listed(known)))
            .suggest(wrong, known.iter().copied()),
        _ => InputError::new(
            message
                .replace("a sequence", "a list")
                .replace("f64", "a number")
                .replace("usize", "a whole number")
                .replace("u32", "a whole number"),
        ),
    }
}

fn check_values(file: &PolicyFile, rules: &[&str]) -> Result<(), InputError> {
    let require = |holds: bool, message: &str| if holds { Ok(()) } else { Err(InputError::new(message)) };
    for (key, [min, max]) in &file.bounds {
        require(
            key.contains('.') && !key.starts_with('.') && !key.ends_with('.'),
            "a bound is named `tool.parameter`",
        )
        .and(require(min <= max, "the lower bound is above the upper one"))
        .map_err(|error| error.at(key).at("bounds"))?;
    }
    for entry in file.commands.keys() {
        require(!entry.trim().is_empty(), "a command is a program and its leading words")
            .map_err(|error| error.at(entry).at("commands"))?;
    }
    for (name, weight) in &file.risk_weights {
        require((0.0..=1.0).contains(weight), "a weight is a number from 0 to 1")
            .and(refuse_near_miss(weight_name(name), rules))
            .map_err(|error| error.at(name).at("risk_weights"))?;
    }
    require(file.max_transaction_amount.is_none_or(|limit| limit >= 0.0), "the limit is negative")
        .map_err(|error| error.at("max_transaction_amount"))?;
    require(
        file.fail_risk_threshold.is_none_or(|score| score > 0.0 && score <= 1.0),
        "the threshold is a number above 0, up to 1",
    )
    .map_err(|error| error.at("fail_risk_threshold"))?;
    for (index, host) in file.allow_hosts.iter().flatten().enumerate() {
        require(
            super::host_pattern(host).is_some(),
            "expected a host such as `api.example.com` or `*.example.com`, with no scheme, port or path",
        )
        .map_err(|error| error.at(index).at("allow_hosts"))?;
    }
    for (key, list) in [("deny_tools", &file.deny_tools), ("deny_commands", &file.deny_commands)] {
        if let Some(index) = list.iter().position(|entry| entry.trim().is_empty()) {
            return Err(InputError::new("an empty entry denies nothing").at(index).at(key));
        }
    }
    for (index, webhook) in file.notify.iter().enumerate() {
        webhook.check().map_err(|error| error.at(index).at("notify"))?;
    }
    for (index, budget) in file.budgets.iter().enumerate() {
        let currency = budget.currency.as_deref();
        require(!budget.name.trim().is_empty(), "a budget needs a `name`")
            .and(require(budget.name != "max_transaction_amount", "this name is taken"))
            .and(require(!budget.tools.is_empty(), "a budget with no `tools` limits nothing"))
            .and(require(
                budget.amount.is_some() != budget.calls.is_some(),
                "a budget has either `amount` or `calls`",
            ))
            .and(require(budget.amount.is_none_or(|limit| limit >= 0.0), "the `amount` is negative"))
            .and(require(currency.is_none() || budget.amount.is_some(), "a `currency` goes with an `amount`"))
            .and(require(
                currency.is_none_or(|name| !amount::currency_code(name).is_empty()),
                "`currency` is a code such as `USD`",
            ))
            .map_err(|error| error.at(index).at("budgets"))?;
    }
    for (index, ask) in file.approval.ask.iter().enumerate() {
        require(!ask.tools.is_empty(), "an entry with no `tools` asks about nothing")
            .and(require(ask.above.is_none_or(|limit| limit >= 0.0), "`above` is negative"))
            .map_err(|error| error.at(index).at("ask").at("approval"))?;
    }
    for (name, server) in &file.mcp_servers {
        require(
            server.command.is_some() != server.url.is_some(),
            "a server has either a `command` or a `url`",
        )
        .and(require(
            server.transport.as_deref() != Some("sse"),
            "the SSE transport is not supported: use streamable HTTP",
        ))
        .and(require(
            server.start_timeout.is_none_or(|wait| !wait.is_zero() && wait.as_secs_f64() <= 1e9),
            "`start_timeout` must be above 0, and at most 1e9 seconds",
        ))
        .map_err(|error| error.at(name).at("mcpServers"))?;
    }
    for (name, tool) in &file.tools {
        require(tool.command.as_ref().is_none_or(|argv| !argv.is_empty()), "`command` names no program")
            .and(require(
                tool.command.is_none() || !name.contains('*'),
                "a tool with a `command` needs a name without `*`",
            ))
            .and(require(
                tool.timeout.is_none_or(|seconds| seconds > 0.0 && seconds <= 1e9),
                "`timeout` is a number of seconds above 0",
            ))
            .and(check_tool(tool, rules))
            .map_err(|error| error.at(name).at("tools"))?;
    }
    check_rule_names(file.rules.keys(), rules)
}

fn check_tool(tool: &ToolPolicy, rules: &[&str]) -> Result<(), InputError> {
    if tool.undo.as_ref().is_some_and(|undo| !undo.parameters.is_object()) {
        return Err(InputError::new("`parameters` must be a mapping").at("undo"));
    }
    check_rule_names(tool.rules.keys(), rules)
}

fn check_rule_names<'a>(
    mut names: impl Iterator<Item = &'a String>,
    rules: &[&str],
) -> Result<(), InputError> {
    names.try_for_each(|name| refuse_near_miss(name, rules).map_err(|error| error.at(name).at("rules")))
}

/// Rejects a likely typo of a built-in rule. Other unknown names pass here, since Rego may define them.
fn refuse_near_miss(name: &str, rules: &[&str]) -> Result<(), InputError> {
    let is_slip = |meant: &&str| *meant != name && strsim::osa_distance(meant, &name.to_lowercase()) <= 2;
    match text::nearest(name, rules.iter().copied()).filter(is_slip) {
        Some(meant) => {
            Err(InputError::new(format!("unknown rule `{name}`")).help(format!("did you mean `{meant}`?")))
        }
        None => Ok(()),
    }
}
