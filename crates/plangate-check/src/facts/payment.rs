//! Who gets how much from a call that moves money.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::field::{Field, Place};
use super::role::{self, Role};
use super::tables::Class;
use super::{CallFacts, amount};

/// Money that a call sends to one recipient.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Payment {
    /// The recipient, spelt so that two spellings of one account are equal.
    pub recipient: String,
    /// The amount, in whole units of whatever currency it is in.
    pub amount: f64,
}

/// A field that holds an amount.
pub(crate) struct Sum<'a> {
    pub field: &'a Field<'a>,
    /// None if it cannot be read.
    pub amount: Option<f64>,
    /// Who gets it. Of several amounts side by side, such as a price and a total, only the largest says.
    pub recipient: Option<String>,
}

impl CallFacts<'_> {
    /// What the call adds to the totals that the limit holds for.
    pub fn payments(&self) -> Vec<Payment> {
        if !self.effect.moves_money || self.id.undo || self.of.limit.is_none() {
            return Vec::new();
        }
        self.sums()
            .into_iter()
            .filter_map(|sum| Some(Payment { recipient: sum.recipient?, amount: sum.amount?.max(0.0) }))
            .collect()
    }

    /// The amounts that are known by now.
    pub fn sums(&self) -> Vec<Sum<'_>> {
        let recipients = self.recipients();
        let mut sums: Vec<Sum<'_>> = Vec::new();
        let mut largest = HashMap::<Place, usize>::default();
        for field in self.with_role(Role::Amount).filter(|field| !field.is_open) {
            let in_cents =
                self.fields.keys(field.place).take(2).any(|key| super::Name::of(key).last.is(Class::Cents));
            let amount =
                amount::read(field.value).map(|amount| if in_cents { amount / 100.0 } else { amount });
            let holder = self.fields.ancestors(field.place).next().unwrap_or(Place::ROOT);
            let rival = largest.entry(holder).or_insert(sums.len());
            if sums.get(*rival).is_some_and(|rival| rival.amount < amount) {
                *rival = sums.len();
            }
            sums.push(Sum { field, amount, recipient: None });
        }
        for index in largest.into_values() {
            let nearest =
                self.fields.ancestors(sums[index].field.place).find_map(|place| recipients.get(&place));
            sums[index].recipient = nearest.map(|(_, field)| self.account(field));
        }
        sums
    }

    /// For each object and list, the field inside it that best says who is paid.
    fn recipients(&self) -> HashMap<Place, ((usize, u8), &Field<'_>)> {
        let mut best = HashMap::<Place, ((usize, u8), &Field<'_>)>::default();
        for field in
            self.fields.all.iter().filter(|field| !field.value.is_null() && !field.value.is_boolean())
        {
            let keys = || self.fields.keys(field.place).take(2).map(super::Name::of);
            let is_recipient = field.role == Role::Recipient
                || keys().any(|key| key.words == 1 && key.last.is(Class::Recipient));
            let is_exact = role::is_account(field.name) || field.key.eq_ignore_ascii_case("iban");
            let rank = match (is_recipient, is_exact) {
                _ if field.role != Role::Recipient
                    && (field.role == Role::Amount || keys().any(|key| key.any.is(Class::Sender))) =>
                {
                    continue;
                }
                (true, true) => 0,
                (true, false) => 1,
                (false, true) => 2,
                (false, false) => continue,
            };
            for (distance, place) in self.fields.ancestors(field.place).enumerate() {
                let entry = best.entry(place).or_insert(((usize::MAX, rank), field));
                let score = (usize::from(rank == 2) * 1000 + distance, rank);
                if score < entry.0 {
                    *entry = (score, field);
                }
            }
        }
        best
    }

    /// A recipient that is not known yet is the same wherever the same reference names it.
    fn account(&self, field: &Field<'_>) -> String {
        match field.template.filter(|_| field.is_open) {
            Some(index) => self.templates[index].written.to_owned(),
            None => field
                .text()
                .chars()
                .filter(|letter| letter.is_alphanumeric() || *letter == '@')
                .flat_map(char::to_lowercase)
                .collect(),
        }
    }
}
