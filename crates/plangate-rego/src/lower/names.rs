//! The names of variables and rules in the printed text.

use std::collections::HashMap;

use crate::catalog::RuleIndex;
use crate::input::InputPath;
use crate::json::quote;

/// The local variables of one rule.
#[derive(Default)]
pub(super) struct Variables {
    /// Declared names, innermost scope last. A name is numbered when it is first used.
    scopes: Vec<HashMap<String, Option<String>>>,
    /// The printed names of variables that unification binds without a declaration.
    undeclared: HashMap<String, String>,
    /// The input path that each alias refers to, by the alias's printed name.
    pub(super) aliases: HashMap<String, InputPath>,
    count: usize,
}

impl Variables {
    pub(super) fn enter(&mut self) {
        self.scopes.push(HashMap::new());
    }

    pub(super) fn leave(&mut self) {
        self.scopes.pop();
    }

    /// Declares `name` in the innermost scope. Returns false if that scope already has it.
    pub(super) fn declare(&mut self, name: &str) -> bool {
        let Some(scope) = self.scopes.last_mut().filter(|scope| !scope.contains_key(name)) else {
            return false;
        };
        scope.insert(name.to_owned(), None);
        true
    }

    pub(super) fn is_declared(&self, name: &str) -> bool {
        self.scopes.iter().any(|scope| scope.contains_key(name))
    }

    pub(super) fn printed(&mut self, name: &str) -> String {
        let scope = self.scopes.iter().rposition(|scope| scope.contains_key(name));
        let known = scope.map_or(self.undeclared.get(name), |scope| self.scopes[scope][name].as_ref());
        if let Some(known) = known {
            return known.clone();
        }
        let printed = self.fresh(name);
        match scope {
            Some(scope) => drop(self.scopes[scope].insert(name.to_owned(), Some(printed.clone()))),
            None => drop(self.undeclared.insert(name.to_owned(), printed.clone())),
        }
        printed
    }

    /// Returns a unique variable name that sorts after all earlier ones.
    pub(super) fn fresh(&mut self, name: &str) -> String {
        self.count += 1;

        format!("v{:05}__{name}", self.count)
    }
}

/// Returns a variable's name as written, without the prefix that [`Variables::fresh`] added.
pub(crate) fn original_name(printed: &str) -> &str {
    match printed.split_once("__") {
        Some((number, name)) if number.strip_prefix('v').is_some_and(|n| n.parse::<u32>().is_ok()) => name,
        _ => printed,
    }
}

/// Returns a rule's printed name. `contains` is renamed, because v0 allows it as a name and v1 reserves it.
pub(super) fn rule_name(name: &str) -> &str {
    if name == "contains" { "contains__" } else { name }
}

/// Prints a key as `.name`, or as `["name"]` if the dotted form would not parse.
pub(super) fn key(name: &str) -> String {
    const RESERVED: &[&str] = &[
        "as", "contains", "default", "else", "every", "false", "if", "import", "in", "not", "null",
        "package", "some", "true", "with",
    ];
    let plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !RESERVED.contains(&name);
    if plain { format!(".{name}") } else { format!("[{}]", quote(name)) }
}

/// Prints a reference to `path` under `data`.
pub(crate) fn data_path(catalog: &RuleIndex, path: &[String]) -> String {
    let keys = path.iter().enumerate().map(|(depth, name)| {
        key(if catalog.has_rule(&path[..depth], name) { rule_name(name) } else { name })
    });
    keys.fold("data".to_owned(), |reference, key| reference + &key)
}

pub(super) fn package_line(package: &[String]) -> String {
    let keys: String = package.iter().skip(1).map(|name| key(name)).collect();
    format!("package {}{keys}\n", package.first().map_or("", String::as_str))
}
