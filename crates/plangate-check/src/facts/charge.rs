//! Computes what a call is charged against the policy's budgets.

use std::time::Duration;

use super::field::Field;
use super::recipient::plainly_spelt;
use super::{CallFacts, ParameterRole};
use crate::base::amount::{currency_code, currency_in};
use crate::base::key;
use crate::base::words::words;
use crate::policy::budget::covers;
use crate::{Amount, Budget, Holder, Period};

/// The name of the implicit budget that limits how much a session pays to one recipient.
pub(crate) const SESSION_LIMIT: &str = "max_transaction_amount";
const SESSION_LIMIT_PERIOD: Period = Period::Rolling(Duration::from_secs(24 * 60 * 60));

/// The amount that one call adds to one of a budget's totals.
#[derive(Clone, Debug, PartialEq)]
pub struct Charge {
    /// The budget's name.
    pub budget: String,
    /// The period over which the budget accumulates.
    pub period: Period,
    /// Whether each agent has a total of its own.
    pub by_agent: bool,
    /// Whether each session has a total of its own.
    pub by_session: bool,
    /// The recipient whose total this is, normalised so that spellings of one account are equal. Empty for the shared
    /// total.
    pub recipient: String,
    /// The recipient as written in the call, for display. Empty if it may be a secret.
    pub shown: String,
    /// A code such as `USD`, [`Self::CALLS`], or empty if the call names no currency.
    pub currency: String,
    /// The amount charged.
    pub amount: Amount,
    /// The maximum that the total may reach.
    pub limit: Amount,
    /// Whether the charge was within the limit when checked. If so, the store reserves it only if it still fits.
    pub fits: bool,
}

/// Other calls' usage of the budgets that outlast a run, as recorded in a store.
pub trait Spending {
    /// Returns the totals that `charge` would add to, by currency, excluding what `step` of this run has reserved.
    fn totals(&self, charge: &Charge, step: usize) -> Result<Vec<(String, Amount)>, String>;
    /// Returns the run that last added to the totals for `charge`.
    fn latest_run(&self, charge: &Charge) -> Option<String>;
    /// Returns how long until `wanted` of the usage expires from the totals for `charge`.
    fn frees(&self, charge: &Charge, wanted: Amount) -> Option<Duration>;
}

impl Charge {
    /// The currency of a budget that counts calls.
    pub const CALLS: &str = "calls";

    /// Returns how much of `totals` counts against this charge's limit. A payment with no currency may be in any.
    pub fn used<'a>(&self, totals: impl IntoIterator<Item = (&'a str, Amount)>) -> Amount {
        let mut by_currency = std::collections::BTreeMap::<&str, Amount>::new();
        for (currency, amount) in totals.into_iter().filter(|(currency, _)| self.may_share(currency)) {
            let total = by_currency.entry(currency).or_default();
            *total = total.plus(amount);
        }
        let unnamed = by_currency.remove("").unwrap_or_default();
        unnamed.plus(by_currency.into_values().max().unwrap_or_default())
    }

    /// Whether a total in `currency` may be in the currency of this charge.
    pub fn may_share(&self, currency: &str) -> bool {
        let is_money = ![currency, &self.currency].contains(&Self::CALLS);
        currency == self.currency || is_money && (currency.is_empty() || self.currency.is_empty())
    }

    /// Whether the total outlasts the run.
    pub fn is_lasting(&self) -> bool {
        self.by_session || matches!(self.period, Period::Rolling(_))
    }
}

impl<'a> CallFacts<'a> {
    /// The budgets that cover the call. None covers an undo, which neither spends nor refunds.
    pub fn budgets(&self) -> impl Iterator<Item = &'a Budget> {
        let covering = |budget: &&Budget| !self.id.undo && covers(&budget.tools, &self.tool.names);
        self.of.policy().budgets.iter().filter(covering)
    }

    /// Whether a limit on money that covers the call through `patterns` applies to it.
    ///
    /// `refund_status` matches `refund*` and pays nothing. But a write that the limit names in full is meant to be
    /// limited, even if no parameter looks like an amount.
    pub fn spends_money(&self, patterns: &[String]) -> bool {
        let names_it = |pattern: &String| {
            !pattern.contains('*') && covers(std::slice::from_ref(pattern), &self.tool.names)
        };
        self.effect.moves_money
            || !self.is_read() && (self.has_role(ParameterRole::Amount) || patterns.iter().any(names_it))
    }

    /// Returns the call's budget charges, as far as its values are known.
    pub fn charges(&self) -> Vec<Charge> {
        let mut charges = Vec::new();
        for budget in self.budgets() {
            let shared = Charge {
                budget: budget.name.clone(),
                period: budget.per,
                by_agent: budget.by == Some(Holder::Agent),
                by_session: budget.per == Period::Session && self.of.plan.is_call,
                recipient: String::new(),
                shown: String::new(),
                currency: Charge::CALLS.to_owned(),
                amount: 1.0.into(),
                limit: budget.limit(),
                fits: false,
            };
            match budget.amount {
                None => self.charge_calls(budget, shared, &mut charges),
                Some(_) if self.spends_money(&budget.tools) => {
                    self.charge_money(budget, &shared, &mut charges)
                }
                Some(_) => {}
            }
        }
        if let Some(limit) = self.of.limit.filter(|_| self.of.plan.is_call) {
            charges.extend(self.payments().into_iter().map(|payment| Charge {
                budget: SESSION_LIMIT.to_owned(),
                period: SESSION_LIMIT_PERIOD,
                by_agent: false,
                by_session: true,
                recipient: payment.recipient,
                shown: String::new(),
                currency: String::new(),
                amount: payment.amount,
                limit,
                fits: false,
            }));
        }
        charges
    }

    fn charge_calls(&self, budget: &Budget, shared: Charge, charges: &mut Vec<Charge>) {
        let named = if budget.by == Some(Holder::Recipient) { self.addressees() } else { Vec::new() };
        // A recipient that is not known yet is counted by the second check.
        if named.iter().any(|(field, _)| field.is_open) {
            return;
        }
        let mut own = std::collections::BTreeMap::new();
        for (field, name) in named {
            own.entry(plainly_spelt(&name)).or_insert(if is_showable(field) { name } else { String::new() });
        }
        if own.is_empty() {
            return charges.push(shared);
        }
        charges.extend(own.into_iter().map(|(recipient, shown)| Charge {
            recipient,
            shown,
            ..shared.clone()
        }));
    }

    fn charge_money(&self, budget: &Budget, shared: &Charge, charges: &mut Vec<Charge>) {
        let only = budget.currency.as_deref().map(currency_code);
        for sum in self.sums() {
            let payee = sum.payee.filter(|_| budget.by == Some(Holder::Recipient));
            let (Some(amount), Some(recipient), Some(named)) =
                (sum.amount, sum.recipient, self.currency_of(sum.field))
            else {
                continue;
            };
            let currency = match &only {
                Some(only) if !named.is_empty() && named != *only => continue,
                only => only.clone().unwrap_or(named),
            };
            charges.push(Charge {
                recipient: payee.map(|_| recipient).unwrap_or_default(),
                shown: payee
                    .filter(|field| is_showable(field))
                    .map(|field| field.text().into())
                    .unwrap_or_default(),
                currency,
                amount: amount.max(Amount::ZERO),
                ..shared.clone()
            });
        }
    }

    /// Returns the currency named by the amount's text, its key or the nearest `currency` field. `None` while that
    /// field is unresolved.
    pub fn currency_of(&self, amount: &Field<'_>) -> Option<String> {
        let in_key = || words(amount.key).find_map(currency_in);
        let own = amount.value.as_str().and_then(currency_in).or_else(in_key);
        let nearest = self.fields.ancestors(amount.place).find_map(|object| {
            // Fields are sorted by position, and an object's fields come right after the object's own position.
            let first = self.fields.first_inside(object);
            let inside = self.fields.all[first..]
                .iter()
                .take_while(|field| self.fields.ancestors(field.place).any(|place| place == object));
            inside.take(MOST_NEIGHBOURS).find(|field| {
                self.fields.ancestors(field.place).next() == Some(object) && key::is_currency(field.key)
            })
        });
        if nearest.is_some_and(|field| field.is_open) {
            return None;
        }
        Some(match (own, nearest.and_then(|field| field.value.as_str()).map(currency_code)) {
            // The tool could use either currency, so the amount counts toward every currency.
            (Some(own), Some(beside)) if own != beside => String::new(),
            (own, beside) => own.or(beside).unwrap_or_default(),
        })
    }
}

/// How many fields of an object are searched for its currency, so that a list of payments is not quadratic.
const MOST_NEIGHBOURS: usize = 256;

fn is_showable(field: &Field<'_>) -> bool {
    field.template.is_none() && key::sensitivity(field.name).is_none()
}
