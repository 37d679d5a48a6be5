//! Whether a secret is written where one belongs.

use super::CallFacts;
use super::role::{self, Role, Sensitivity};
use super::tables::Class;
use super::words::Name;
use crate::graph::Target;
use crate::resolve::Splice;
use crate::secrets;

impl CallFacts<'_> {
    /// Whether every sensitive value in the template at `index` is put to its proper use.
    pub fn uses_secrets_properly(&self, index: usize) -> bool {
        self.templates[index].splices.iter().zip(&self.labels[index]).all(|(splice, labels)| {
            labels.sensitive.as_ref().is_none_or(|label| self.is_proper_use(index, splice, label.kind))
        })
    }

    /// Whether `splice`, which brings data of this `kind` into the template at `index`, belongs there.
    pub fn is_proper_use(&self, index: usize, splice: &Splice<'_>, kind: Sensitivity) -> bool {
        let (slot, template) = (&self.fields.slots[index], &self.templates[index]);
        let is_own_secret = splice.target == Target::Secret;
        let is_payment = self.effect.moves_money
            || self.tool.words().is_any(&[Class::Money, Class::MoneyService])
                && !self.tool.words().is(Class::Outlet);
        if is_payment
            && (kind == Sensitivity::Card || role::sensitivity(slot.name) == Some(Sensitivity::Card))
        {
            return !slot.name.last.is(Class::Content);
        }
        if kind != Sensitivity::Credential {
            return false;
        }
        let before = &template.written[..splice.reference.range.start];
        match slot.role {
            // A log has no use for a credential but its own, and a message has none for any.
            Role::Credential => {
                (self.is_http || !slot.is_in_content)
                    && (is_own_secret || !self.tool.words().is(Class::Logger))
            }
            Role::Shell => {
                secrets::introduces_credential(before)
                    || self.follows_credential_flag(index)
                    || is_own_secret && before.trim_end_matches(['"', '\'']).ends_with("://")
            }
            Role::Url => {
                is_own_secret
                    && (!before.contains('?')
                        || secrets::introduces_credential(before)
                        || before.ends_with("key=")
                        || before.ends_with("appid="))
            }
            _ if self.is_http && secrets::introduces_credential(before) => true,
            _ => {
                let says_how_to_connect = slot.is_in_connection
                    || slot.role == Role::Recipient
                    || slot.name.last.is_any(&[Class::Connection, Class::Account]);
                is_own_secret
                    && says_how_to_connect
                    && (self.is_http || !slot.is_in_content)
                    && !slot.name.last.is(Class::Content)
            }
        }
    }

    /// In an argv list, the option that takes a credential is the word before.
    fn follows_credential_flag(&self, index: usize) -> bool {
        let at = self.fields.all.partition_point(|field| field.place < self.fields.slots[index].place);
        let before =
            at.checked_sub(1).map(|before| &self.fields.all[before]).filter(|field| field.is_argument);
        before.and_then(|field| field.value.as_str()).is_some_and(|flag| {
            flag.starts_with('-')
                && (role::is_credential(Name::of(flag)) || matches!(flag, "-u" | "--user" | "-p"))
        })
    }
}
