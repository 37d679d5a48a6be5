use super::prelude::*;
use crate::base::text::names_tool;
use crate::json;
use serde_json::Value;

pub(super) const RULE: Rule = Rule {
    name: "parameter_bounds",
    level: Level::Violation,
    severity: Severity::Medium,
    category: "policy",
    summary: "A value is outside its `bounds`.",
    explanation: "A bound is `tool.parameter: [min, max]`, ends included; the parameter may be a dotted path. A \
        list is judged by its length, `\"9000\"` counts as 9000, and a value that is no number fails.",
    example: Example {
        policy: "
bounds: {k8s.scale.replicas: [1, 20]}
",
        failing: "
- {tool: k8s.scale, parameters: {replicas: 200}}
",
        repaired: "
- {tool: k8s.scale, parameters: {replicas: 20}}
",
        ..Example::EMPTY
    },
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    for (key, &[min, max]) in &call.of.policy().bounds {
        // Both a tool's name and a parameter's path may hold dots.
        let splits = key.match_indices('.').map(|(at, _)| (&key[..at], &key[at + 1..]));
        for (_, path) in splits.filter(|(tool, _)| call.tool.names.iter().any(|name| names_tool(tool, name)))
        {
            for (pointer, value) in values_at(call.parameters, path, "/parameters".to_owned()) {
                let is_open = call.has_gaps() && value.as_str().is_some_and(|text| text.contains(UNKNOWN));
                let size = size(value);
                if is_open || size.is_some_and(|size| (min..=max).contains(&size)) {
                    continue;
                }
                let detail = match (size, value) {
                    (Some(size), Value::Array(_)) => format!("The list has {size} items"),
                    (Some(size), _) => format!("It is {size}"),
                    (None, _) => format!("It is {} that is no number", json::kind(value)),
                };
                found
                    .in_call(call, &pointer, format!("`{path}` is outside its bounds of {min} to {max}"))
                    .detail(detail)
                    .help(format!("Give a value from {min} to {max}"))
                    .with("min", min)
                    .with("max", max);
            }
        }
    }
}

/// Returns the values at a dotted path with their pointers, descending into every item of any list on the way.
fn values_at<'a>(value: &'a Value, path: &str, pointer: String) -> Vec<(String, &'a Value)> {
    if let Value::Array(items) = value {
        return items
            .iter()
            .enumerate()
            .flat_map(|(index, item)| values_at(item, path, format!("{pointer}/{index}")))
            .collect();
    }
    match (value.get(path), path.split_once('.')) {
        (Some(found), _) => vec![(json::child(&pointer, path), found)],
        (None, Some((key, rest))) => {
            value.get(key).map(|inner| values_at(inner, rest, json::child(&pointer, key))).unwrap_or_default()
        }
        (None, None) => Vec::new(),
    }
}

fn size(value: &Value) -> Option<f64> {
    match value {
        Value::Array(items) => Some(items.len() as f64),
        Value::String(text) => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
        other => other.as_f64(),
    }
}
