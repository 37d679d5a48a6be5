//! Merges policy files: allow lists intersect, deny lists are unioned, and the tighter limit wins.

use std::path::Path;

use indexmap::IndexMap;

use super::file::{PolicyFile, ToolPolicy};
use super::pattern::Pattern;
use super::{Policy, host_pattern, weight_name};
use crate::InputError;

type Merged = Result<(), InputError>;

impl Policy {
    pub(super) fn merge(&mut self, file: PolicyFile, folder: &Path) -> Merged {
        self.allow_tools.add(file.allow_tools);
        self.allow_commands.add(file.allow_commands);
        self.allow_paths.add(file.allow_paths);
        self.allow_hosts
            .add(file.allow_hosts.map(|hosts| hosts.iter().filter_map(|host| host_pattern(host)).collect()));
        self.allow_tokens
            .add(file.allow_tokens_regex.map(|list| compile(&list, "allow_tokens_regex")).transpose()?);
        self.deny_tokens.extend(compile(&file.deny_tokens_regex, "deny_tokens_regex")?);
        self.deny_tools.extend(file.deny_tools);
        self.deny_commands.extend(file.deny_commands);
        self.sensitive_paths.extend(file.sensitive_paths);
        self.dangerous_operations.extend(file.dangerous_operations);
        self.secrets.extend(file.secrets);
        self.notify.extend(file.notify);
        self.known_recipients.extend(file.known_recipients);
        self.approval.ask.extend(file.approval.ask);
        for (index, budget) in file.budgets.into_iter().enumerate() {
            match self.budgets.iter().find(|earlier| earlier.name == budget.name) {
                None => self.budgets.push(budget),
                Some(earlier) if *earlier == budget => {}
                Some(_) => {
                    let error = InputError::new(format!("two budgets are named `{}`", budget.name));
                    return Err(error.help("give each its own name").at("name").at(index).at("budgets"));
                }
            }
        }
        self.rego_paths.extend(file.rego.iter().map(|path| folder.join(path)));

        tighten(&mut self.max_steps, file.max_steps, usize::min);
        tighten(&mut self.max_transaction_amount, file.max_transaction_amount, f64::min);
        tighten(&mut self.fail_risk_threshold, file.fail_risk_threshold, f64::min);
        tighten(&mut self.approval.expires, file.approval.expires, Ord::min);
        tighten(&mut self.approval.quorum, file.approval.quorum, Ord::max);
        for (key, [min, max]) in file.bounds {
            let bound = self.bounds.entry(key).or_insert([min, max]);
            *bound = [bound[0].max(min), bound[1].min(max)];
        }

        let weights =
            file.risk_weights.into_iter().map(|(name, weight)| (weight_name(&name).to_owned(), weight));
        agree_on_each(&mut self.risk_weights, weights.collect(), "risk_weights")?;
        agree_on_each(&mut self.rules, file.rules, "rules")?;
        agree_on_each(&mut self.commands, file.commands, "commands")?;
        agree_on_each(&mut self.mcp_servers, file.mcp_servers, "mcpServers")?;
        agree(&mut self.catalog, file.catalog.map(|path| folder.join(path)), "catalog")?;
        agree(&mut self.store, file.store.map(|path| folder.join(path)), "store")?;
        agree(&mut self.workspace, file.workspace, "workspace")?;
        self.approval.rehearsal_reads.extend(file.approval.rehearsal_reads);
        agree(&mut self.approval.signers, file.approval.signers.map(|path| folder.join(path)), "signers")
            .and(agree(&mut self.approval.rehearse, file.approval.rehearse, "rehearse"))
            .and(agree(&mut self.approval.auto, file.approval.auto, "auto"))
            .map_err(|error| error.at("approval"))?;
        file.tools.into_iter().try_for_each(|(name, tool)| {
            self.tools
                .entry(name.clone())
                .or_default()
                .fill_from(tool)
                .map_err(|error| error.at(name).at("tools"))
        })
    }
}

impl ToolPolicy {
    /// Fills unset fields from `other`. On a conflict, keeps this value and returns an error for the first such key.
    pub(super) fn fill_from(&mut self, other: Self) -> Merged {
        self.sensitive_fields.extend(other.sensitive_fields);
        [
            agree(&mut self.effect, other.effect, "effect"),
            agree(&mut self.moves_money, other.moves_money, "moves_money"),
            agree(&mut self.sends_data, other.sends_data, "sends_data"),
            agree(&mut self.returns_untrusted, other.returns_untrusted, "returns_untrusted"),
            agree(&mut self.returns_credentials, other.returns_credentials, "returns_credentials"),
            agree(&mut self.idempotent, other.idempotent, "idempotent"),
            agree(&mut self.local, other.local, "local"),
            agree(&mut self.command, other.command, "command"),
            agree(&mut self.description, other.description, "description"),
            agree(&mut self.input_schema, other.input_schema, "input_schema"),
            agree(&mut self.expect, other.expect, "expect"),
            agree(&mut self.undo, other.undo, "undo"),
            agree(&mut self.timeout, other.timeout, "timeout"),
            agree_on_each(&mut self.roles, other.roles, "roles"),
            agree_on_each(&mut self.rules, other.rules, "rules"),
            agree_on_each(&mut self.env, other.env, "env"),
        ]
        .into_iter()
        .collect()
    }
}

fn compile(patterns: &[String], key: &str) -> Result<Vec<Pattern>, InputError> {
    let compile_one = |(index, pattern): (usize, &String)| {
        Pattern::new(pattern).map_err(|cause| {
            InputError::new(format!("not a valid regular expression: {cause}"))
                .help("put `\\` before a character such as `(`, `[` or `*` to match it as it is")
                .at(index)
                .at(key)
        })
    };
    patterns.iter().enumerate().map(compile_one).collect()
}

fn tighten<T>(limit: &mut Option<T>, other: Option<T>, tighter: fn(T, T) -> T) {
    *limit = limit.take().into_iter().chain(other).reduce(tighter);
}

fn agree<T: PartialEq>(setting: &mut Option<T>, other: Option<T>, key: &str) -> Merged {
    match (&setting, other) {
        (Some(earlier), Some(later)) if *earlier != later => return Err(conflict(key)),
        (None, later) => *setting = later,
        _ => {}
    }
    Ok(())
}

fn agree_on_each<T: PartialEq>(
    settings: &mut IndexMap<String, T>,
    others: IndexMap<String, T>,
    key: &str,
) -> Merged {
    let mut merged = Ok(());
    for (name, later) in others {
        match settings.get(&name) {
            Some(earlier) if *earlier != later => merged = merged.and(Err(conflict(&name).at(key))),
            _ => drop(settings.insert(name, later)),
        }
    }
    merged
}

fn conflict(key: &str) -> InputError {
    InputError::new(format!("`{key}` has another value in an earlier policy file"))
        .help("set it in one file")
        .at(key)
}
