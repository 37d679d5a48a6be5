//! Finds the amounts and recipients in a call that moves money.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::field::{Field, Position};
use super::recipient::Recipients;
use super::{CallFacts, ParameterRole};
use crate::Amount;
use crate::base::amount;
use crate::base::tables::Class;
use crate::base::text::letters;
use crate::base::words::{Name, words};
use crate::policy::budget::covers;

/// Money that a call sends to one recipient.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Payment {
    /// The payee, normalised so that spellings of one account are equal. If the call names none, this is what the
    /// payment is for, or failing that the tool.
    pub recipient: String,
    /// The amount, in whole units of whatever currency it is in.
    pub amount: Amount,
}

/// A field that holds an amount.
pub(crate) struct Sum<'a> {
    pub field: &'a Field<'a>,
    /// `None` if the amount cannot be parsed.
    pub amount: Option<Amount>,
    /// The recipient whose total this counts toward. Among sibling amounts, such as a price and a total, only the
    /// largest has one.
    pub recipient: Option<String>,
    /// The field that names that recipient, if the call has one.
    pub payee: Option<&'a Field<'a>>,
}

impl Sum<'_> {
    /// Whether the call names a payee for this amount.
    pub fn has_payee(&self) -> bool {
        self.payee.is_some()
    }
}

impl CallFacts<'_> {
    /// Returns the payments that count toward `max_transaction_amount`.
    pub fn payments(&self) -> Vec<Payment> {
        if !self.effect.moves_money || self.id.undo || self.of.limit.is_none() {
            return Vec::new();
        }
        self.sums()
            .into_iter()
            .filter_map(|sum| {
                Some(Payment { recipient: sum.recipient?, amount: sum.amount?.max(Amount::ZERO) })
            })
            .collect()
    }

    /// Whether `approval.ask` requires a person to approve the call.
    pub fn must_ask(&self) -> bool {
        let entries = self.of.policy().approval.ask.iter();
        entries.filter(|ask| covers(&ask.tools, &self.tool.names)).any(|ask| {
            let Some(above) = ask.above else { return true };
            let sums = self.sums();
            let amounts = sums.iter().filter(|sum| sum.recipient.is_some()).map(|sum| sum.amount);
            let total = amounts.flatten().fold(Amount::ZERO, Amount::plus);
            let is_unclear = sums.is_empty()
                || sums.iter().any(|sum| sum.amount.is_none_or(|amount| amount < Amount::ZERO))
                || self.with_role(ParameterRole::Amount).any(|field| field.is_open);
            self.spends_money(&ask.tools) && (is_unclear || total.exceeds(above.into()))
        })
    }

    /// Returns the call's amounts, except those that are still unresolved.
    pub fn sums(&self) -> Vec<Sum<'_>> {
        let mut sums: Vec<Sum<'_>> = Vec::new();
        let mut largest = HashMap::<Option<Position>, usize>::default();
        let object_of = |field: &Field<'_>| self.fields.ancestors(field.place).next();
        let with_key = |keys: &'static [&str]| {
            self.fields
                .all
                .iter()
                .filter(move |field| keys.iter().any(|key| key.eq_ignore_ascii_case(field.key)))
        };
        let amounts = self.with_role(ParameterRole::Amount);
        let stated: HashSet<_> =
            amounts.filter(|field| field.key.eq_ignore_ascii_case("amount")).map(object_of).collect();
        let quantities = LazyCell::new(|| {
            HashMap::from_iter(
                with_key(&["quantity", "qty"]).map(|field| (object_of(field), amount::read(field.value))),
            )
        });
        for field in self.with_role(ParameterRole::Amount).filter(|field| !field.is_open) {
            if is_for_comparison(field.key) && stated.contains(&object_of(field)) {
                continue;
            }
            let quantity = is_unit_price(field.key).then(|| *quantities.get(&object_of(field))?).flatten();
            let (index, amount) = (
                sums.len(),
                self.amount(field).map(|each| quantity.map_or(each, |count| each.times(count).max(each))),
            );
            sums.push(Sum { field, amount, recipient: None, payee: None });
            let rival = largest.entry(self.fields.ancestors(field.place).next()).or_insert(index);
            if sums[*rival].amount < amount {
                *rival = index;
            }
        }
        let recipients = Recipients::of(self);
        for index in largest.into_values() {
            let place = sums[index].field.place;
            (sums[index].recipient, sums[index].payee) =
                (Some(recipients.of_amount(place)), recipients.payee(place));
        }
        self.drop_breakdowns(&mut sums);
        sums
    }

    /// Stops counting line items that an enclosing total already covers. A line with its own payee still counts as a
    /// separate payment.
    fn drop_breakdowns(&self, sums: &mut [Sum<'_>]) {
        let object_of = |sum: &Sum<'_>| self.fields.ancestors(sum.field.place).next();
        let counted =
            || sums.iter().enumerate().filter(|(_, sum)| sum.recipient.is_some() && !sum.has_payee());
        let totals: HashMap<Position, usize> =
            counted().filter_map(|(index, sum)| Some((object_of(sum)?, index))).collect();
        let mut lines = HashMap::<usize, Vec<usize>>::default();
        for (index, sum) in counted() {
            let total = self.fields.ancestors(sum.field.place).skip(1).find_map(|place| totals.get(&place));
            if let Some(&total) = total.filter(|&&total| sums[total].recipient == sum.recipient) {
                lines.entry(total).or_default().push(index);
            }
        }
        for (total, lines) in lines {
            let amounts = lines.iter().filter_map(|&line| sums[line].amount);
            if Some(amounts.fold(Amount::ZERO, |all, line| all.plus(line.max(Amount::ZERO))))
                <= sums[total].amount
            {
                lines.into_iter().for_each(|line| sums[line].recipient = None);
            }
        }
    }

    /// The amount in `field`, in whole units.
    pub fn amount(&self, field: &Field<'_>) -> Option<Amount> {
        let in_cents = self.fields.keys(field.place).take(2).any(|key| Name::of(key).ends_with(Class::Cents));
        amount::read(field.value).map(|amount| if in_cents { amount.in_whole_units() } else { amount })
    }
}

/// Whether `key` names an amount given only for reference, like `order_total` in `amount: 40, order_total: 900`.
fn is_for_comparison(key: &str) -> bool {
    let firsts = ["original", "previous", "old", "remaining", "order", "invoice"];
    words(key).next().is_some_and(|first| firsts.iter().any(|word| word.eq_ignore_ascii_case(first)))
}

fn is_unit_price(key: &str) -> bool {
    ["price", "unitprice", "unitamount", "unitcost", "priceperunit"].contains(&letters(key).as_str())
}
