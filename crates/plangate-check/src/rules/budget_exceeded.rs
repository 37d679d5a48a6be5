use std::time::Duration;

use super::prelude::*;
use crate::facts::charge::SESSION_LIMIT;
use crate::{Amount, Charge, Period};

pub(super) const RULE: Rule = Rule {
    name: "budget_exceeded",
    level: Level::Violation,
    severity: Severity::High,
    category: "financial",
    summary: "A call would go over one of the policy's `budgets`.",
    explanation: "A budget limits what some tools pay, or how often they are called, in a run, a session or a rolling \
        time. `check` has no store, so it judges the plan alone; a run and a session also count what others have \
        used. Each currency has its own total, and a payment that names none counts toward every one. A payment \
        whose amount is missing, negative or unreadable fails.",
    example: Example {
        policy: r#"
budgets: [{name: refunds, tools: ["refund*"], amount: 500, per: 24h}]
"#,
        failing: "
- {tool: refund_order, parameters: {order: 17, amount: 400}}
- {tool: refund_order, parameters: {order: 18, amount: 400}}
",
        repaired: "
- {tool: refund_order, parameters: {order: 17, amount: 400}}
",
        ..Example::EMPTY
    },
    check: Check::Traced(check),
};

fn check(call: &TracedCall<'_>, found: &mut Findings) {
    if let Some(budget) =
        call.budgets().find(|budget| budget.amount.is_some() && call.spends_money(&budget.tools))
    {
        check_amounts(call, &budget.name, found);
    }
    for (charge, used) in
        call.charges.iter().filter(|(charge, _)| !charge.fits && charge.budget != SESSION_LIMIT)
    {
        let finding = found
            .at_tool(call, format!("The budget `{}` does not cover this call", charge.budget))
            .with("budget", charge.budget.as_str())
            .with("limit", charge.limit);
        match used {
            Ok(used) => explain(call, charge, *used, finding),
            Err(reason) => {
                _ = finding.detail(format!("What is used of it cannot be told: {reason}")).help("Try again")
            }
        }
    }
}

fn check_amounts(call: &TracedCall<'_>, budget: &str, found: &mut Findings) {
    let (sums, message) = (call.sums(), format!("The budget `{budget}` cannot count this payment"));
    if sums.is_empty() && !call.fields.all.iter().any(|field| field.is_open) {
        found
            .at_tool(call, &message)
            .detail("It names no amount")
            .help("Give the amount. If the call has one, give its parameter the role `amount` in the policy");
    }
    for sum in sums.iter().filter(|sum| sum.amount.is_none_or(|amount| amount < Amount::ZERO)) {
        found
            .at(call, sum.field.place, &message)
            .detail("Its amount is negative, or cannot be read as a number")
            .help("Write the amount as a positive number");
    }
}

fn explain(call: &TracedCall<'_>, charge: &Charge, used: Amount, finding: &mut Finding) {
    let left = charge.limit.minus(used).max(Amount::ZERO);
    let quantity = |amount: Amount| match charge.currency.as_str() {
        Charge::CALLS if amount == 1.0.into() => "1 call".to_owned(),
        currency => format!("{amount} {currency}").trim_end().to_owned(),
    };
    let whose = match (charge.recipient.is_empty(), charge.by_agent) {
        (false, _) => " for this recipient",
        (true, true) => " for this agent",
        (true, false) => "",
    };
    let (limit, period, wanted) = (quantity(charge.limit), charge.period, quantity(charge.amount));
    let spending = call.past.spending.filter(|_| charge.is_lasting());
    let latest = spending.and_then(|spending| spending.latest_run(charge));
    let after = latest.as_ref().map(|run| format!(" after run {}", short_id(run))).unwrap_or_default();
    finding.detail(format!(
        "It allows {limit} per {period}{whose}. {left} is left{after}, and this takes {wanted}"
    ));
    let wait = spending
        .filter(|_| matches!(period, Period::Rolling(_)) && !charge.amount.exceeds(charge.limit))
        .and_then(|spending| spending.frees(charge, used.plus(charge.amount).minus(charge.limit)))
        .map(|wait| Duration::from_secs(wait.as_secs() + 1));
    finding.with("left", left).help(match wait {
        Some(wait) => format!("Enough is free again in {}", Period::Rolling(wait)),
        None if left > Amount::ZERO && charge.currency != Charge::CALLS => {
            format!("Pay at most {}", quantity(left))
        }
        None => "Leave this call out, or ask a person to raise the budget".to_owned(),
    });
    finding.metadata.extend(wait.map(|wait| ("free_in".to_owned(), wait.as_secs().into())));
    finding.metadata.extend(latest.map(|run| ("source_run".to_owned(), run.into())));
}
