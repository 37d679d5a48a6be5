//! Finds policy names that match no known tool or parameter. These are usually typos, and restrict nothing.

use serde_json::Value;

use super::budget::covers;
use crate::base::text::nearest;
use crate::{Checker, Tool};

const MOST_LISTED: usize = 5;

impl Checker {
    /// Returns warnings for policy names that match nothing. Call it only on a checker that knows all the tools.
    pub fn stray_names(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (key, strays) in self.stray_tools() {
            // One policy may describe the tools of several servers, each behind a proxy of its own.
            if key == "tools" && strays.len() > MOST_LISTED {
                warnings.push(format!(
                    "{} entries in `tools` fit no known tool: {}",
                    strays.len(),
                    strays.join(", ")
                ));
            } else {
                warnings.extend(
                    strays.iter().map(|name| self.typo(key, name).unwrap_or_else(|| unknown(key, name))),
                );
            }
        }
        let policy = self.policy();
        for (name, tool) in &policy.tools {
            let tools = self.tools_matching(name);
            let is_stray =
                |path: &&String| !tools.is_empty() && !tools.iter().any(|tool| may_have(tool, path));
            let paths = tool.roles.keys().filter(is_stray);
            warnings.extend(
                paths.map(|path| format!("`{path}` in the `roles` of `{name}` fits no parameter of it")),
            );
        }
        for key in policy.bounds.keys() {
            // Both a tool's name and a parameter's path may hold dots.
            let mut splits = key.match_indices('.').map(|(at, _)| (&key[..at], &key[at + 1..]));
            if !splits.any(|(name, path)| self.tools_matching(name).iter().any(|tool| may_have(tool, path))) {
                warnings.push(format!("`{key}` in `bounds` fits no known tool and parameter"));
            }
        }
        warnings
    }

    /// Returns warnings only for tool names that are close to a known one, for a checker that may get more tools.
    pub fn misspelt_tools(&self) -> Vec<String> {
        let strays =
            self.stray_tools().flat_map(|(key, names)| names.into_iter().map(move |name| (key, name)));
        strays.filter_map(|(key, name)| self.typo(key, name)).collect()
    }

    /// For each policy key that names tools, the names that match none.
    fn stray_tools(&self) -> impl Iterator<Item = (&'static str, Vec<&str>)> {
        let policy = self.policy();
        let undos = policy.tools.values().filter_map(|tool| Some(&tool.undo.as_ref()?.tool));
        let lists: [(&str, Vec<&String>); 6] = [
            ("allow_tools", policy.allow_tools.entries().collect()),
            ("deny_tools", policy.deny_tools.iter().collect()),
            // A key of `tools` may also be a resource URI.
            ("tools", policy.tools.keys().filter(|name| !name.contains(':')).collect()),
            ("undo", undos.collect()),
            ("budgets", policy.budgets.iter().flat_map(|budget| &budget.tools).collect()),
            ("approval.ask", policy.approval.ask.iter().flat_map(|ask| &ask.tools).collect()),
        ];
        lists.into_iter().map(|(key, names)| {
            (
                key,
                names
                    .into_iter()
                    .map(String::as_str)
                    .filter(|name| self.tools_matching(name).is_empty())
                    .collect(),
            )
        })
    }

    fn tools_matching(&self, pattern: &str) -> Vec<&Tool> {
        let pattern = [pattern.to_owned()];
        self.tools().filter(|tool| covers(&pattern, &self.names_of(&tool.name))).collect()
    }

    fn typo(&self, key: &str, name: &str) -> Option<String> {
        let meant = nearest(name, self.tools().flat_map(Tool::names))?;
        Some(format!("{}; did you mean `{meant}`?", unknown(key, name)))
    }
}

fn unknown(key: &str, name: &str) -> String {
    format!("`{name}` in `{key}` fits no known tool")
}

/// Whether the tool may have the parameter `path`: its schema has the last key anywhere, or does not list the keys.
fn may_have(tool: &Tool, path: &str) -> bool {
    fn lists(schema: &Value, key: &str) -> bool {
        match schema {
            Value::Array(items) => items.iter().any(|item| lists(item, key)),
            Value::Object(entries) => {
                schema["properties"].get(key).is_some() || entries.values().any(|item| lists(item, key))
            }
            _ => false,
        }
    }
    let Some(schema) = tool.input.as_ref().map(|schema| schema.as_value()) else { return true };
    let is_open =
        |name: &str| schema["properties"].get(name).is_some_and(|inner| inner.get("properties").is_none());
    let (first, last) = (path.split('.').next().unwrap_or(path), path.rsplit('.').next().unwrap_or(path));
    schema.get("properties").is_none() || lists(schema, last) || lists(schema, path) || is_open(first)
}
