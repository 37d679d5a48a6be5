//! The budget usage of a plan's own steps.

use foldhash::HashMap;

use crate::{Amount, Charge};

#[derive(Clone, Default)]
pub(super) struct Totals {
    /// For each budget and recipient, the total in each currency.
    totals: HashMap<(String, String), HashMap<String, Amount>>,
    by_step: HashMap<usize, Vec<Charge>>,
}

impl Totals {
    /// Records a step's charges, replacing those of its earlier attempts.
    pub fn enter(&mut self, step: usize, charges: Vec<Charge>) {
        for charge in self.by_step.remove(&step).unwrap_or_default() {
            self.change(&charge, Amount::minus);
        }
        charges.iter().for_each(|charge| self.change(charge, Amount::plus));
        if !charges.is_empty() {
            self.by_step.insert(step, charges);
        }
    }

    /// Returns the totals that `charge` would add to, by currency, excluding the charges of `step` itself.
    pub fn of(&self, charge: &Charge, step: usize) -> Vec<(String, Amount)> {
        let mut totals = self.totals.get(&key(charge)).cloned().unwrap_or_default();
        for own in self.by_step.get(&step).into_iter().flatten().filter(|own| is_same_total(own, charge)) {
            totals.entry(own.currency.clone()).and_modify(|total| *total = total.minus(own.amount));
        }
        totals.into_iter().collect()
    }

    fn change(&mut self, charge: &Charge, by: fn(Amount, Amount) -> Amount) {
        let total = self.totals.entry(key(charge)).or_default().entry(charge.currency.clone()).or_default();
        *total = by(*total, charge.amount);
    }
}

fn key(charge: &Charge) -> (String, String) {
    (charge.budget.clone(), charge.recipient.clone())
}

fn is_same_total(one: &Charge, other: &Charge) -> bool {
    one.budget == other.budget && one.recipient == other.recipient
}
