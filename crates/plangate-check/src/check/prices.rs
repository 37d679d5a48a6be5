//! What a plan's calls pay, for the people who approve them.

use serde::{Deserialize, Serialize};

use crate::facts::resolve::{Filler, Quoted};
use crate::facts::tool::ToolFacts;
use crate::facts::{CallFacts, PlanFacts};
use crate::{Amount, CallId, Inspection, Known, ParameterRole};

/// One sum that a call pays.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Price {
    /// The amount in whole units. `None` if it is unresolved or cannot be parsed.
    pub amount: Option<Amount>,
    /// The currency's code, if the call names one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub currency: String,
    /// A JSON pointer to the payee in the call's parameters. The value is not copied, since it may be masked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payee: Option<String>,
}

impl Inspection {
    /// Returns each paying step's index and prices, using the `known` results if given, or else the call as written.
    pub fn prices(&self, known: Option<&dyn Known>) -> Vec<(usize, Vec<Price>)> {
        let facts = PlanFacts { run: known, is_ahead: true, ..self.facts() };
        let mut quoted = Quoted::default();
        let pays = |&step: &usize| {
            self.outline.steps[step].call.effect.moves_money && self.outline.stands_for_calls(step)
        };
        let of_step = |step: usize| {
            let (id, written) = (CallId { step, undo: false }, &self.plan.steps[step].call);
            let tool = ToolFacts::of(facts.checker, &written.tool, self.plan.short_name(id));
            quoted.renew_budget();
            let resolved = facts.resolver(Filler::Mark).resolve(id, &written.parameters, &mut quoted);
            let call = CallFacts::of(facts, id, &tool, (&written.parameters, &resolved));
            (step, call.map_or_else(|_| vec![Price::default()], |call| of_call(&call)))
        };
        (0..self.plan.steps.len()).filter(pays).map(of_step).collect()
    }
}

fn of_call(call: &CallFacts<'_>) -> Vec<Price> {
    let counted = call.sums().into_iter().filter(|sum| sum.recipient.is_some());
    let known = counted.map(|sum| (sum.field, sum.amount, sum.payee));
    let recipients = crate::facts::recipient::Recipients::of(call);
    let open = call
        .with_role(ParameterRole::Amount)
        .filter(|field| field.is_open)
        .map(|field| (field, None, recipients.payee(field.place)));
    let mut prices = Vec::from_iter(known.chain(open).map(|(field, amount, payee)| {
        let currency = call.currency_of(field);
        Price {
            // An amount whose currency is unresolved cannot be added to a total, so omit it.
            amount: amount.filter(|amount| !amount.is_too_large() && currency.is_some()),
            currency: currency.unwrap_or_default(),
            payee: payee.map(|payee| call.fields.pointer(payee.place)),
        }
    }));
    if prices.is_empty() {
        prices.push(Price::default());
    }
    prices
}
