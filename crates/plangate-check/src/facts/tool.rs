//! Facts about a tool. Each comes from the first source that has it: the policy, the catalog, then the name.

use std::borrow::Cow;

use super::guess::Guess;
use crate::base::effect::{CredentialShare, Effect, EffectKind};
use crate::base::tables::Class;
use crate::base::words::classes;
use crate::{Checker, Schema, Tool, ToolPolicy};

pub(crate) struct ToolFacts<'a> {
    /// The name as the plan writes it, then every other name that calls the same tool.
    pub names: Vec<&'a str>,
    pub listed: Option<&'a Tool>,
    pub policy: Option<Cow<'a, ToolPolicy>>,
    pub guess: Guess,
    /// The effect of any call to it. A call's parameters may add to this.
    pub effect: Effect,
    pub credentials: CredentialShare,
    /// Whether the policy or the catalog calls it destructive.
    pub is_declared_destructive: bool,
    /// Whether the tool is read-only, so that SQL which writes must not be passed to it.
    pub is_read_only: bool,
    /// Whether its `query` parameter is always treated as SQL, whatever the text looks like.
    pub is_database: bool,
    pub is_built_in: bool,
    has_binding_schema: bool,
}

impl<'a> ToolFacts<'a> {
    /// `short_name` is the name without its namespace, by which a policy may know the tool too.
    pub fn of(checker: &'a Checker, name: &'a str, short_name: Option<&'a str>) -> Self {
        let listed = checker.tool(name);
        let mut names = checker.names_of(name);
        names.extend(short_name);
        let policy = checker.policy().tool(names.iter().copied());
        let said = |setting: fn(&ToolPolicy) -> Option<bool>| policy.as_deref().and_then(setting);
        let guess = Guess::of(listed.map_or(name, |tool| &tool.name));
        let hint = |name| listed.and_then(|tool| tool.hint(name));
        let guessed = guess.kind();
        let declared =
            policy.as_deref().and_then(|policy| policy.effect).or_else(|| hinted_kind(listed?, guessed));
        let kind = declared.unwrap_or(guessed);
        let (is_read, is_open_world) = (kind == EffectKind::Read, hint("openWorldHint") == Some(true));

        let credentials = match said(|policy| policy.returns_credentials) {
            Some(true) => CredentialShare::All,
            Some(false) => CredentialShare::None,
            None => guess.credentials(),
        };
        let is_idempotent = listed.is_some_and(|tool| tool.trusted) && hint("idempotentHint") == Some(true);
        let effect = Effect {
            kind,
            moves_money: said(|policy| policy.moves_money).unwrap_or(guess.moves_money() && !is_read),
            sends_data: said(|policy| policy.sends_data).unwrap_or(guess.sends_data() || is_open_world),
            returns_untrusted: said(|policy| policy.returns_untrusted)
                .unwrap_or(guess.returns_untrusted() || is_open_world && is_read),
            returns_credentials: credentials != CredentialShare::None,
            safe_to_repeat: said(|policy| policy.idempotent)
                .unwrap_or(declared == Some(EffectKind::Read) || is_idempotent),
            declared: declared.is_some(),
        };
        Self {
            is_declared_destructive: declared == Some(EffectKind::Destructive),
            is_read_only: match declared {
                Some(_) => is_read,
                None => guess.promises_to_read() || hint("readOnlyHint") == Some(true),
            },
            is_database: is_database(name, &guess),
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

    /// The name as the plan writes it.
    pub fn name(&self) -> &'a str {
        self.names[0]
    }

    /// Whether a word in the tool's name belongs to `class`.
    pub fn says(&self, class: Class) -> bool {
        self.guess.name.has(class)
    }

    pub fn says_any(&self, classes: &[Class]) -> bool {
        self.guess.name.has_any(classes)
    }

    /// Whether plangate itself implements the tool. Without a catalog, `shell.run` may be another system's tool.
    pub fn is_own(&self) -> bool {
        self.is_built_in && self.has_binding_schema
    }

    pub fn takes_patches(&self) -> bool {
        self.name().ends_with("apply_patch")
    }

    /// The schema to validate parameters against.
    pub fn input_schema(&self) -> Option<&'a Schema> {
        self.listed.filter(|_| self.has_binding_schema)?.input.as_ref()
    }

    /// Reads one setting from the tool's policy.
    pub fn setting<T>(&self, read: impl FnOnce(&ToolPolicy) -> Option<T>) -> Option<T> {
        self.policy.as_deref().and_then(read)
    }
}

/// Returns the effect kind implied by a tool's annotations. Only a trusted catalog can lower it below `guessed`.
fn hinted_kind(tool: &Tool, guessed: EffectKind) -> Option<EffectKind> {
    match (tool.hint("readOnlyHint"), tool.hint("destructiveHint")) {
        (Some(true), _) if tool.trusted => Some(EffectKind::Read),
        (None | Some(false), Some(true)) => Some(EffectKind::Destructive),
        (Some(false), Some(false)) if tool.trusted => Some(EffectKind::Write),
        (Some(false), _) => Some(guessed.max(EffectKind::Write)),
        _ => None,
    }
}

fn is_database(name: &str, guess: &Guess) -> bool {
    let only_queries = || guess.name.has(Class::Query) && classes(name).all(|word| word.is(Class::Generic));
    !guess.name.has_any(&[Class::Searches, Class::OtherStore])
        && (guess.name.has(Class::Database) || only_queries())
}
