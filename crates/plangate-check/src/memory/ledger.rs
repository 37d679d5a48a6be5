//! What was paid, and to whom.

use foldhash::HashMap;

use crate::{Amount, Payment};

#[derive(Clone, Default)]
pub(super) struct Ledger {
    totals: HashMap<String, Amount>,
    by_step: HashMap<usize, HashMap<String, Amount>>,
}

impl Ledger {
    /// Records a step's payments, replacing those of its earlier attempts.
    pub fn enter(&mut self, step: usize, payments: Vec<Payment>) {
        if payments.is_empty() {
            return;
        }
        let own = self.by_step.entry(step).or_default();
        for (recipient, amount) in own.drain() {
            self.totals.entry(recipient).and_modify(|total| *total = total.minus(amount));
        }
        for Payment { recipient, amount } in payments {
            for totals in [&mut self.totals, &mut *own] {
                let total = totals.entry(recipient.clone()).or_default();
                *total = total.plus(amount);
            }
        }
    }

    /// What the steps other than `step` have paid `recipient`, or may have.
    pub fn paid_by_others(&self, step: usize, recipient: &str) -> Amount {
        let own = self.by_step.get(&step).and_then(|own| own.get(recipient)).copied().unwrap_or_default();
        self.totals.get(recipient).copied().unwrap_or_default().minus(own)
    }
}
