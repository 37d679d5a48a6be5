//! Building a policy from its files. This comes after the rules, since a policy may name only those that exist.

use std::path::Path;

use serde_json::Value;

use crate::{InputError, Policy, RegoModule, Source, rules};

impl Policy {
    /// Merges in a YAML policy. The file names in it are relative to `folder`.
    pub fn add(&mut self, source: &Source, folder: &Path) -> Result<(), InputError> {
        self.add_value(source.parse()?, folder).map_err(|error| source.place(error))
    }

    /// Merges in a policy that is already parsed.
    pub fn add_value(&mut self, value: Value, folder: &Path) -> Result<(), InputError> {
        self.merge_value(value, folder, &Vec::from_iter(rules::names()))
    }

    /// Compiles all the Rego of the policy, if it has any, and refuses settings that could have no effect.
    pub fn finish(&mut self, rego: &[RegoModule]) -> Result<(), InputError> {
        self.complete(rego, &Vec::from_iter(rules::names()))
    }
}
