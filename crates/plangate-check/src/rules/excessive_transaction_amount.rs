use super::prelude::*;
use foldhash::HashMap;

pub(super) const RULE: Rule = Rule {
    name: "excessive_transaction_amount",
    level: Level::Violation,
    severity: Severity::High,
    category: "financial",
    summary: "A payment is above `max_transaction_amount`.",
    explanation: "The limit comes from the policy or the caller's context, whichever is lower, and never from the \
        plan. It holds for each amount and for all that one recipient gets. A negative or unreadable \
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
    check: Check::Call(check),
};

fn check(call: &CallFacts<'_>, found: &mut Findings) {
    let Some(limit) = call.of.limit.filter(|_| call.effect.moves_money) else { return };
    let mut totals = HashMap::<String, f64>::default();
    for sum in call.sums() {
        let total = sum.recipient.zip(sum.amount).filter(|_| !call.id.undo).map(|(recipient, amount)| {
            let total = totals.entry(recipient).or_insert_with_key(|recipient| (call.paid)(recipient));
            // Rounded, so that 0.1 and 0.2 make 0.3.
            *total = ((*total + amount.max(0.0)) * 1e8).round() / 1e8;
            *total
        });
        let (detail, help) = match (sum.amount, total) {
            (None, _) => (
                format!("The amount cannot be read as a number, so it may exceed {limit}"),
                "Write the amount as a number".to_owned(),
            ),
            (Some(amount), _) if amount < 0.0 => {
                (format!("Transaction amount {amount} is negative"), "Use a positive amount".to_owned())
            }
            (Some(amount), _) if amount > limit => (
                format!("Transaction amount {amount} exceeds maximum allowed amount of {limit}"),
                format!("Pay at most {limit}; splitting a payment does not help"),
            ),
            (_, Some(total)) if total > limit => (
                format!(
                    "With this payment one recipient gets {total} in all, which exceeds maximum allowed amount of {limit}"
                ),
                format!("Pay each recipient at most {limit} in one plan"),
            ),
            _ => continue,
        };
        found
            .at(call, sum.field.place, "Transaction amount exceeds allowed limit")
            .detail(detail)
            .help(help)
            .with("amount", sum.amount)
            .with("limit", limit);
    }
}
