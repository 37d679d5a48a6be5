//! What is known about a tool, from the strongest source that speaks: policy, catalog, name.

use std::borrow::Cow;

use super::effect::{Credentials, Effect, EffectKind, Guess};
use super::tables::Class::*;
use super::words::{Classes, words};
use crate::{Checker, Schema, Tool, ToolPolicy};

pub(crate) struct ToolFacts<'a> {
    /// The name as the plan writes it, then every other name that calls the same tool.
    pub names: Vec<&'a str>,
    pub listed: Option<&'a Tool>,
    pub policy: Option<Cow<'a, ToolPolicy>>,
    pub guess: Guess,
    /// The effect of any call to it. A call's parameters may add to this.
    pub effect: Effect,
    pub credentials: Credentials,
    /// Whether the policy or the catalog calls it destructive.
    pub is_declared_destructive: bool,
    /// Whether SQL that writes has no business with it.
    pub is_read_only: bool,
    /// Whether its `query` is SQL, whatever that looks like.
    pub is_database: bool,
    pub is_built_in: bool,
    has_binding_schema: bool,
}

impl<'a> ToolFacts<'a> {
    pub fn of(checker: &'a Checker, name: &'a str) -> Self {
        let listed = checker.tool(name);
        let names = Self::names_of(checker, name);
        let policy = checker.policy().tool(names.iter().copied());
        let said = |setting: fn(&ToolPolicy) -> Option<bool>| policy.as_deref().and_then(setting);
        let guess = Guess::of(listed.map_or(name, |tool| &tool.name));

        let hint = |name| listed.and_then(|tool| tool.hint(name));
        let trusted_hint = |name| hint(name).filter(|_| listed.is_some_and(|tool| tool.trusted));
        let hinted = match (hint("readOnlyHint"), hint("destructiveHint")) {
            _ if trusted_hint("readOnlyHint") == Some(true) => Some(EffectKind::Read),
            (None | Some(false), Some(true)) => Some(EffectKind::Destructive),
            _ if trusted_hint("destructiveHint") == Some(false) && hint("readOnlyHint").is_some() => {
                Some(EffectKind::Write)
            }
            (Some(false), _) => Some(guess.kind.max(EffectKind::Write)),
            _ => None,
        };
        let declared = policy.as_deref().and_then(|policy| policy.effect).or(hinted);
        let kind = declared.unwrap_or(guess.kind);

        let credentials = match said(|policy| policy.returns_credentials) {
            Some(true) => Credentials::All,
            Some(false) => Credentials::None,
            None => guess.credentials,
        };
        let repeatable = declared == Some(EffectKind::Read) || trusted_hint("idempotentHint") == Some(true);
        let effect = Effect {
            kind,
            moves_money: said(|policy| policy.moves_money)
                .unwrap_or(guess.moves_money && kind != EffectKind::Read),
            sends_data: said(|policy| policy.sends_data)
                .unwrap_or(guess.sends_data || hint("openWorldHint") == Some(true)),
            returns_untrusted: said(|policy| policy.returns_untrusted).unwrap_or(
                guess.returns_untrusted || hint("openWorldHint") == Some(true) && kind == EffectKind::Read,
            ),
            returns_credentials: credentials != Credentials::None,
            safe_to_repeat: said(|policy| policy.idempotent).unwrap_or(repeatable),
            declared: declared.is_some(),
        };
        let named_read_only =
            guess.name.any.is(ReadOnly) || guess.verb.is(Reads) && guess.kind == EffectKind::Read;
        let only_queries =
            || guess.name.any.is(Query) && words(name).all(|word| Classes::of(word).is(Generic));
        Self {
            is_declared_destructive: declared == Some(EffectKind::Destructive),
            is_read_only: declared.map_or(named_read_only || hint("readOnlyHint") == Some(true), |kind| {
                kind == EffectKind::Read
            }),
            is_database: !guess.name.any.is(NotSql) && (guess.name.any.is(Database) || only_queries()),
            is_built_in: checker.is_built_in(name),
            has_binding_schema: checker.has_catalog() || !checker.is_built_in(name),
            names,
            listed,
            policy,
            guess,
            effect,
            credentials,
        }
    }

    pub fn names_of(checker: &'a Checker, name: &'a str) -> Vec<&'a str> {
        let mut names = vec![name];
        for other in checker.tool(name).into_iter().flat_map(Tool::names).chain(checker.without_server(name))
        {
            if !names.contains(&other) {
                names.push(other);
            }
        }
        names
    }

    /// The name as the plan writes it.
    pub fn name(&self) -> &'a str {
        self.names[0]
    }

    /// The classes of the words in the name.
    pub fn words(&self) -> Classes {
        self.guess.name.any
    }

    /// The schema to hold parameters to. Without a catalog, `shell.run` may be some other system's tool.
    pub fn input_schema(&self) -> Option<&'a Schema> {
        self.listed.filter(|_| self.has_binding_schema)?.input.as_ref()
    }

    /// What the policy says of one setting.
    pub fn setting<T>(&self, read: impl FnOnce(&ToolPolicy) -> Option<T>) -> Option<T> {
        self.policy.as_deref().and_then(read)
    }
}
