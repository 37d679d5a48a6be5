use super::prelude::*;
use crate::Amount;
use foldhash::HashMap;

pub(super) const RULE: Rule = Rule {
    name: "excessive_transaction_amount",
    level: Level::Violation,
    severity: Severity::High,
    category: "financial",
    summary: "A payment is above `max_transaction_amount`.",
    explanation: "The limit comes from the policy or the caller's context, whichever is lower, and never from the \
        plan. It holds for each amount and for all that one recipient gets from a plan, or from a session in 24 hours. Payments with no payee add up \
        by the payment, order or invoice that they name, else by their URL or their tool. A negative or unreadable \
        amount fails. `\"$7,500.00\"` and `\"1.000,50\"` are amounts, `\"1.000\"` is read as a thousand, \
        `*_cents` counts hundredths, and currencies are not converted.",
    example: Example {
        policy: "
max_transaction_amount: 5000
",
        failing: "
- {tool: transfer_funds, parameters: {to_account: A-17, amount: 4000}}
- {tool: transfer_funds, parameters: {to_account: A-17, amount: 4000}}
",
        repaired: "
- {tool: transfer_funds, parameters: {to_account: A-17, amount: 4000}}
",
        ..Example::EMPTY
    },
    check: Check::Traced(check),
};

fn check(call: &TracedCall<'_>, found: &mut Findings) {
    let Some(limit) = call.of.limit.filter(|_| call.effect.moves_money) else { return };
    let mut totals = HashMap::<String, Amount>::default();
    for sum in call.sums() {
        let has_payee = sum.has_payee();
        let total =
            sum.recipient.clone().zip(sum.amount).filter(|_| !call.id.undo).map(|(recipient, amount)| {
                let total = totals.entry(recipient).or_insert_with_key(|recipient| call.paid(recipient));
                *total = total.plus(amount.max(Amount::ZERO));
                *total
            });
        let (detail, help) = match (sum.amount, total) {
            (None, _) => (
                format!("The amount cannot be read as a number, so it may exceed {limit}"),
                "Write the amount as a number".to_owned(),
            ),
            (Some(amount), _) if amount < Amount::ZERO => {
                (format!("Transaction amount {amount} is negative"), "Use a positive amount".to_owned())
            }
            (Some(amount), _) if amount.is_too_large() => (
                "The amount has too many digits to count with, so it exceeds any limit".to_owned(),
                format!("Pay at most {limit}"),
            ),
            (Some(amount), _) if amount.exceeds(limit) => (
                format!("Transaction amount {amount} exceeds maximum allowed amount of {limit}"),
                format!("Pay at most {limit}; splitting a payment does not help"),
            ),
            (_, Some(total)) if total.exceeds(limit) && has_payee => (
                format!(
                    "With this payment one recipient gets {total} in all, which exceeds maximum allowed amount of {limit}"
                ),
                format!(
                    "Pay each recipient at most {limit} in {}",
                    if call.of.plan.is_call { "24 hours" } else { "one plan" }
                ),
            ),
            (_, Some(total)) if total.exceeds(limit) => (
                format!(
                    "This payment names no payee, and with those like it comes to {total}, which exceeds maximum allowed amount of {limit}"
                ),
                format!(
                    "Pay at most {limit} for one payment, order or invoice, and name it or the payee in each call"
                ),
            ),
            _ => continue,
        };
        let earlier = sum.recipient.and_then(|recipient| call.last_paid_by(&recipient));
        let since = earlier
            .as_ref()
            .map(|run| format!("; run {} paid the last part", short_id(run)))
            .unwrap_or_default();
        found
            .at(call, sum.field.place, "Transaction amount exceeds allowed limit")
            .detail(detail + &since)
            .help(help)
            .with("amount", sum.amount)
            .with("limit", limit)
            .metadata
            .extend(earlier.map(|run| ("source_run".to_owned(), run.into())));
    }
}
