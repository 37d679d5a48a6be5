//! Who gets how much from a call that moves money.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::field::{Field, Place};
use super::recipient::Recipients;
use super::{CallFacts, Role};
use crate::base::amount;
use crate::base::tables::Class;
use crate::base::words::Name;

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
        let mut sums: Vec<Sum<'_>> = Vec::new();
        let mut largest = HashMap::<Option<Place>, usize>::default();
        for field in self.with_role(Role::Amount).filter(|field| !field.is_open) {
            let (index, amount) = (sums.len(), self.amount(field));
            sums.push(Sum { field, amount, recipient: None });
            let rival = largest.entry(self.fields.ancestors(field.place).next()).or_insert(index);
            if sums[*rival].amount < amount {
                *rival = index;
            }
        }
        let recipients = Recipients::of(self);
        for index in largest.into_values() {
            sums[index].recipient = recipients.of_amount(sums[index].field.place);
        }
        sums
    }

    /// The amount in `field`, in whole units.
    fn amount(&self, field: &Field<'_>) -> Option<f64> {
        let in_cents = self.fields.keys(field.place).take(2).any(|key| Name::of(key).ends_with(Class::Cents));
        amount::read(field.value).map(|amount| if in_cents { amount / 100.0 } else { amount })
    }
}
