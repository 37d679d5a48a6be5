//! Decides whether a sensitive value is used in a place meant for it, such as an `Authorization` header.

use super::TracedCall;
use super::session::TargetKind;
use crate::ParameterRole;
use crate::base::key::{self, Sensitivity};
use crate::base::secrets::introduces_credential;
use crate::base::tables::Class::*;
use crate::base::tables::{KEY_IN_QUERY, USER_OPTIONS};
use crate::base::words::Name;
use crate::facts::field::{Field, TemplateSlot};
use crate::facts::resolve::Splice;
use crate::read::graph::Referent;

/// A credential, and where it is put.
struct Use<'a> {
    slot: &'a TemplateSlot<'a>,
    /// The text before it in its slot.
    before: &'a str,
    /// Whether it is one of the operator's `secrets`, which may also be hosts or user names.
    is_own: bool,
}

impl TracedCall<'_> {
    /// Whether the template at `index` is a proper place for `splice`, whose value is sensitive data of this `kind`.
    pub fn is_proper_use(&self, index: usize, splice: &Splice<'_>, kind: Sensitivity) -> bool {
        let (slot, before) =
            (&self.fields.slots[index], &self.templates[index].written[..splice.reference.range.start]);
        // The agent controls the text around a placeholder, so the looser rules for an operator's secret apply to one
        // only in a URL or a command.
        let is_own = splice.target == Referent::Secret
            && (!splice.reference.is_placeholder()
                || matches!(slot.role, ParameterRole::Url | ParameterRole::Shell));
        let is_in_a_header = || self.is_http && self.fields.keys(slot.place).skip(1).eq(["headers"]);
        self.belongs(&Use { slot, before, is_own }, kind)
            || splice.reference.is_placeholder() && is_in_a_header() && self.goes_to_named_hosts()
    }

    /// Whether `field` is a proper place for data of this `kind` that an agent pasted after the text `before`.
    ///
    /// A credential must also be going to a payment tool, or only to hosts that the policy names.
    pub fn is_proper_paste(&self, field: &Field<'_>, before: &str, kind: Sensitivity) -> bool {
        self.belongs(&Use { slot: &field.slot(), before, is_own: false }, kind)
            && (kind != Sensitivity::Credential || self.takes_cards() || self.goes_to_named_hosts())
    }

    fn goes_to_named_hosts(&self) -> bool {
        self.targets().iter().all(|target| target.kind == TargetKind::Host && self.is_listed(target))
    }

    fn belongs(&self, used: &Use<'_>, kind: Sensitivity) -> bool {
        let slot = used.slot;
        let is_a_card = kind == Sensitivity::Card || key::sensitivity(slot.name) == Some(Sensitivity::Card);
        if is_a_card && self.takes_cards() {
            return !slot.name.ends_with(Content);
        }
        kind == Sensitivity::Credential && self.takes_credential(used)
    }

    /// Whether the call consumes the sensitive values in the template at `index`, so its result is not labelled.
    pub(super) fn uses_up_secrets(&self, index: usize) -> bool {
        let slot = &self.fields.slots[index];
        let asks_for_one = slot.role == ParameterRole::Credential || key::sensitivity(slot.name).is_some();
        let mut splices = self.templates[index].splices.iter().zip(&self.labels[index]);
        let are_all_proper = splices.all(|(splice, labels)| {
            labels.sensitive.as_ref().is_none_or(|label| self.is_proper_use(index, splice, label.kind))
        });
        (asks_for_one || are_all_proper) && !self.only_reshapes(slot)
    }

    /// Whether the tool only reformats the value. A password passed to a template renderer comes back in the output.
    fn only_reshapes(&self, slot: &TemplateSlot<'_>) -> bool {
        let is_nested = self.fields.keys(slot.place).nth(1).is_some();
        is_nested && !slot.within.connection && !self.is_http && self.tool.says(Reshapes)
    }

    fn takes_cards(&self) -> bool {
        let writes_about_money = self.tool.says_any(&[Outlet, Posting, Logger]);
        self.effect.moves_money || self.tool.says_any(&[Money, MoneyService]) && !writes_about_money
    }

    fn takes_credential(&self, used: &Use<'_>) -> bool {
        // A request's body may carry a credential to authenticate. A message's body never does.
        let is_in_a_message = used.slot.within.content && !self.is_http;
        match used.slot.role {
            ParameterRole::Credential => !is_in_a_message && (used.is_own || !self.tool.says(Logger)),
            ParameterRole::Shell => used.signs_a_command_in() || self.follows_credential_option(used.slot),
            ParameterRole::Url => used.belongs_in_a_url(),
            _ => {
                self.is_http && introduces_credential(used.before)
                    || !is_in_a_message && used.says_how_to_connect()
            }
        }
    }

    /// Whether the previous word in an argv list is an option that takes a credential.
    fn follows_credential_option(&self, slot: &TemplateSlot<'_>) -> bool {
        let earlier = &self.fields.all[..self.fields.all.partition_point(|field| field.place < slot.place)];
        let word = earlier.last().filter(|field| field.is_argument).and_then(|field| field.value.as_str());
        word.filter(|word| word.starts_with('-')).is_some_and(|option| {
            key::is_credential(Name::of(option)) || USER_OPTIONS.contains(&option) || option == "-p"
        })
    }
}

impl Use<'_> {
    fn signs_a_command_in(&self) -> bool {
        let follows_a_scheme = self.before.trim_end_matches(['"', '\'']).ends_with("://");
        introduces_credential(self.before) || self.is_own && follows_a_scheme
    }

    fn belongs_in_a_url(&self) -> bool {
        let is_the_key = || {
            introduces_credential(self.before) || KEY_IN_QUERY.iter().any(|key| self.before.ends_with(key))
        };
        self.before.is_empty() || self.is_own && (!self.before.contains('?') || is_the_key())
    }

    fn says_how_to_connect(&self) -> bool {
        let TemplateSlot { name, role, within, .. } = *self.slot;
        let is_a_setting = within.connection
            || role == ParameterRole::Recipient
            || name.ends_with_any(&[Connection, Account]);
        name.ends_with(ConnectionString) || self.is_own && is_a_setting && !name.ends_with(Content)
    }
}
