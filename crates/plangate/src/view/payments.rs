//! Sums a plan's payments by currency and by payee.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use plangate_check::{Amount, Price, counted, json};
use serde::Serialize;

use super::{Sheet, StepSheet};

/// A plan's payments, formatted for a reviewer.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Payments {
    /// The sum of the known amounts, for each currency: `64.90 EUR`.
    pub totals: Vec<String>,
    /// The part of `totals` that completed steps have paid. Empty once everything is paid.
    pub paid: Vec<String>,
    /// The largest single amount, for each currency with more than one known amount.
    pub largest: Vec<String>,
    /// The maximum number of payments whose amount, or whose count, is known only at run time.
    pub unknown: usize,
    /// The payees: those with unknown amounts first, then by descending amount.
    pub payees: Vec<Payee>,
}

/// What one payee gets in one currency.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Payee {
    /// The payee as the plan shows it, which may be a reference. `None` if the calls name no payee.
    pub name: Option<String>,
    /// The sum of the known amounts, if there are any.
    pub amount: Option<String>,
    /// The maximum number of payments to this payee.
    pub payments: usize,
    /// How many of those payments are not included in `amount`.
    pub unknown: usize,
    /// The first step that pays this payee.
    pub step_id: String,
}

/// The total that a set of calls pays in one currency.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct PaymentTotal {
    /// The currency code. Empty if the calls name no currency.
    pub currency: String,
    /// The sum of the amounts that are known.
    pub amount: Amount,
    /// The largest known amount.
    pub largest: Amount,
    /// The number of known amounts.
    pub known: usize,
    /// The maximum number of further payments, whose amount or count is known only at run time.
    pub unknown: usize,
}

impl Sheet {
    /// Returns the payments, summed by currency and by payee.
    pub fn payments(&self) -> Payments {
        let (totals, mut places, mut payees) = (self.totals(|_| true), HashMap::new(), Vec::new());
        for (step, price, times) in self.prices() {
            let name =
                price.payee.as_ref().and_then(|pointer| step.parameters.pointer(pointer)).map(json::as_text);
            let place = *places.entry((name.clone(), &price.currency)).or_insert(payees.len());
            if place == payees.len() {
                payees.push((
                    name,
                    step,
                    PaymentTotal { currency: price.currency.clone(), ..PaymentTotal::default() },
                ));
            }
            payees[place].2.add(price, times);
        }
        payees.sort_by_key(|(.., total)| std::cmp::Reverse((total.unknown > 0, total.amount)));
        let payee =
            |(name, step, total): (Option<std::borrow::Cow<'_, str>>, &StepSheet, PaymentTotal)| Payee {
                name: name.map(Into::into),
                amount: total.known_sum(),
                payments: total.known + total.unknown,
                unknown: total.unknown,
                step_id: step.id.clone(),
            };
        Payments {
            paid: Vec::new(),
            totals: totals.iter().filter_map(PaymentTotal::known_sum).collect(),
            largest: totals
                .iter()
                .filter(|total| total.known > 1)
                .map(|total| total.largest.in_currency(&total.currency))
                .collect(),
            unknown: totals.iter().map(|total| total.unknown).sum(),
            payees: payees.into_iter().map(payee).collect(),
        }
    }

    /// Returns the total in each currency of the steps that `counts` selects.
    pub fn totals(&self, counts: impl Fn(&StepSheet) -> bool) -> Vec<PaymentTotal> {
        let mut totals = BTreeMap::new();
        for (_, price, times) in self.prices().filter(|(step, ..)| counts(step)) {
            let new = || PaymentTotal { currency: price.currency.clone(), ..PaymentTotal::default() };
            totals.entry(&price.currency).or_insert_with(new).add(price, times);
        }
        totals.into_values().collect()
    }

    /// Yields each price with its step and the most times that it may be paid. A paying step with no recorded price
    /// yields an unknown one.
    fn prices(&self) -> impl Iterator<Item = (&StepSheet, &Price, usize)> {
        static UNKNOWN: Price = Price { amount: None, currency: String::new(), payee: None };
        self.calls().filter(|(step, _)| step.effect.moves_money).flat_map(|(step, times)| {
            let prices = step.pays.iter().chain(step.pays.is_empty().then_some(&UNKNOWN));
            prices.map(move |price| (step, price, times))
        })
    }
}

impl PaymentTotal {
    /// Adds a price. A negative amount counts as unknown, since subtracting it could hide a large payment.
    fn add(&mut self, price: &Price, times: usize) {
        match price.amount.filter(|amount| times == 1 && *amount >= Amount::ZERO) {
            Some(amount) => {
                (self.amount, self.largest, self.known) =
                    (self.amount.plus(amount), self.largest.max(amount), self.known + 1)
            }
            None => self.unknown += times,
        }
    }

    pub(super) fn known_sum(&self) -> Option<String> {
        (self.known > 0).then(|| self.amount.in_currency(&self.currency))
    }
}

impl fmt::Display for PaymentTotal {
    /// Formats as `64.90 EUR`, followed by `and 3 amounts not yet known` if any are unknown.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = self.known_sum();
        let unknown =
            (self.unknown > 0).then(|| format!("{} not yet known", counted(self.unknown, "amount")));
        out.write_str(&Vec::from_iter(known.into_iter().chain(unknown)).join(" and "))
    }
}
