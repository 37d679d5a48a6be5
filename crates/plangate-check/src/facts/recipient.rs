//! Which field says who is paid.

use foldhash::HashMap;

use super::field::{Field, Place};
use super::{CallFacts, Role};
use crate::base::key;
use crate::base::tables::Class;
use crate::base::words::Name;

/// How surely a field names who is paid, the surest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// A recipient at this distance. Side by side, an account goes before a name.
    Recipient {
        distance: usize,
        is_only_a_name: bool,
    },
    Counterparty {
        distance: usize,
    },
    /// An account that may as well be the payer's.
    Account {
        distance: usize,
    },
}

/// For each object and list in a call, the field inside it that best says who is paid.
pub(super) struct Recipients<'a> {
    call: &'a CallFacts<'a>,
    best: HashMap<Place, (Claim, &'a Field<'a>)>,
}

impl<'a> Recipients<'a> {
    pub fn of(call: &'a CallFacts<'a>) -> Self {
        let mut best = HashMap::<Place, (Claim, &Field<'_>)>::default();
        for field in call.fields.all.iter().filter(|field| may_be_paid(call, field)) {
            for (distance, place) in call.fields.ancestors(field.place).enumerate() {
                let claim = Claim::of(field, distance);
                if best.get(&place).is_none_or(|(rival, _)| claim < *rival) {
                    best.insert(place, (claim, field));
                }
            }
        }
        Self { call, best }
    }

    /// Who gets the amount at `place`, spelt so that two spellings of one account are equal.
    pub fn of_amount(&self, place: Place) -> Option<String> {
        let (_, field) = self.call.fields.ancestors(place).find_map(|place| self.best.get(&place))?;
        Some(match field.template.filter(|_| field.is_open) {
            // One that is not known yet is the same wherever the same reference names it.
            Some(index) => self.call.templates[index].written.to_owned(),
            None => plainly_spelt(&field.text()),
        })
    }
}

impl Claim {
    fn of(field: &Field<'_>, distance: usize) -> Self {
        if field.role == Role::Recipient {
            Self::Recipient {
                distance,
                is_only_a_name: !key::is_account(field.name) && !field.name.ends_with(Class::Id),
            }
        } else if field.name.has(Class::Counterparty) {
            Self::Counterparty { distance }
        } else {
            Self::Account { distance }
        }
    }
}

fn may_be_paid(call: &CallFacts<'_>, field: &Field<'_>) -> bool {
    let is_the_payers = || call.fields.keys(field.place).take(2).any(|key| Name::of(key).has(Class::Sender));
    match field.role {
        _ if field.value.is_null() || field.value.is_boolean() => false,
        Role::Recipient => !is_the_payers(),
        Role::Amount => false,
        _ => (key::is_account(field.name) || field.name.starts_with(Class::Counterparty)) && !is_the_payers(),
    }
}

fn plainly_spelt(account: &str) -> String {
    account
        .chars()
        .filter(|letter| letter.is_alphanumeric() || *letter == '@')
        .flat_map(char::to_lowercase)
        .collect()
}
