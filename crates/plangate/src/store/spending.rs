//! Tracks spending against budgets that span runs.

use std::time::Duration;

use plangate_check::{Amount, Budget, Charge, Holder, Period, Spending};
use plangate_machine::{Submission, Time};
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::Serialize;

use super::Store;
use crate::digest::{hash, hex};
use crate::time::now;
use crate::{Error, Result};

/// The agent, session and run that a call is charged to.
#[derive(Clone, Default)]
pub(crate) struct Spender {
    pub agent: String,
    pub session: String,
    /// Empty if the run is not stored yet.
    pub run: String,
}

/// A view of the budgets for one spender at one moment.
pub(crate) struct Tally<'a> {
    pub books: Books<'a>,
    pub spender: Spender,
    pub now: Time,
}

#[derive(Clone, Copy)]
pub(crate) enum Books<'a> {
    Store(&'a Store),
    Scratch(&'a Scratch),
}

/// An in-memory database of spending, for rechecking recorded calls.
pub(crate) struct Scratch(Connection);

/// The usage of one budget.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BudgetUse {
    /// The budget's name.
    pub name: String,
    /// The maximum amount, or the maximum number of calls.
    pub limit: Amount,
    /// The budget's period: `run`, `session` or a duration.
    pub per: String,
    /// The highest of the budget's totals.
    pub used: Amount,
    /// How much is left under the limit for that highest total.
    pub left: Amount,
    /// The non-zero totals, highest first.
    pub totals: Vec<Total>,
}

/// The usage of a budget in one currency, by one agent, session or recipient if the budget is split that way.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Total {
    /// The agent, if the budget is per agent.
    pub agent: Option<String>,
    /// The session, if the budget is per session.
    pub session: Option<String>,
    /// The recipient, if the budget is per recipient. It is masked if it may be a secret.
    pub recipient: Option<String>,
    /// A currency code such as `USD`, the word `calls`, or empty if the payments named no currency.
    pub currency: String,
    /// How much is used.
    pub used: Amount,
    /// How much is left.
    pub left: Amount,
}

impl Spender {
    pub fn of(submission: &Submission) -> Self {
        Self {
            agent: submission.submitter.clone().unwrap_or_default(),
            session: submission.session.as_ref().map(|session| session.name.clone()).unwrap_or_default(),
            run: submission.run_id.clone(),
        }
    }

    fn holders(&self, charge: &Charge) -> (Option<&str>, Option<&str>) {
        (charge.by_agent.then_some(&self.agent), charge.by_session.then_some(&self.session))
    }

    fn account(&self, charge: &Charge) -> String {
        let whose = serde_json::json!([charge.budget, self.holders(charge), charge.recipient]);
        hex(&hash(&[whose.to_string().as_bytes()])[..16])
    }
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let open = || {
            let connection = Connection::open_in_memory()?;
            connection.execute_batch(include_str!("spending.sql")).map(|()| Self(connection))
        };
        open().map_err(Self::error)
    }

    pub fn reserve(&self, spender: &Spender, step: usize, charges: &[Charge], at: Time) -> Result<()> {
        reserve(&self.0, spender, step, charges, at).map(drop).map_err(Self::error)
    }

    fn error(error: rusqlite::Error) -> Error {
        Error::system("count the budgets")(std::io::Error::other(error))
    }
}

impl Tally<'_> {
    fn read<T: Default>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        match self.books {
            Books::Store(store) => {
                store.read_sessions(|connection| Ok(query(&*connection.unchecked_transaction()?)?))
            }
            Books::Scratch(scratch) => query(&scratch.0).map_err(Scratch::error),
        }
    }
}

impl Spending for Tally<'_> {
    fn totals(&self, charge: &Charge, step: usize) -> Result<Vec<(String, Amount)>, String> {
        let (account, since) = (self.spender.account(charge), cutoff(charge.period, self.now));
        let read = |connection: &Connection| {
            let mut totals = totals(connection, &account, since)?;
            let mut own = connection.prepare_cached(
                "SELECT currency, amount FROM spending WHERE run = ? AND step = ? AND +account = ? AND at > ?",
            )?;
            let mut rows = own.query(params![self.spender.run, step as i64, account, since])?;
            while let Some(row) = rows.next()? {
                totals.push((row.get(0)?, Amount::ZERO.minus(amount(row, 1)?)));
            }
            Ok(totals)
        };
        self.read(read).map_err(|error| error.to_string())
    }

    fn latest_run(&self, charge: &Charge) -> Option<String> {
        let query =
            "SELECT run FROM spending WHERE account = ? AND at > ? ORDER BY at DESC, rowid DESC LIMIT 1";
        let values = (self.spender.account(charge), cutoff(charge.period, self.now));
        self.read(|connection| {
            connection.prepare_cached(query)?.query_row(values, |row| row.get(0)).optional()
        })
        .ok()?
    }

    fn frees(&self, charge: &Charge, wanted: Amount) -> Option<Duration> {
        let since = cutoff(charge.period, self.now);
        let read = |connection: &Connection| {
            let mut oldest = connection.prepare_cached(
                "SELECT currency, amount, at FROM spending WHERE account = ? AND at > ? ORDER BY at",
            )?;
            let (mut rows, mut freed) =
                (oldest.query(params![self.spender.account(charge), since])?, Amount::ZERO);
            while let Some(row) = rows.next()? {
                if charge.may_share(row.get_ref(0)?.as_str()?) {
                    freed = freed.plus(amount(row, 1)?);
                }
                if freed >= wanted {
                    return Ok(Some(Duration::from_millis(row.get::<_, i64>(2)?.abs_diff(since))));
                }
            }
            Ok(None)
        };
        self.read(read).ok()?
    }
}

impl Store {
    /// Returns the current view of the budgets for `spender`.
    pub(crate) fn tally(&self, spender: Spender) -> Tally<'_> {
        Tally { books: Books::Store(self), spender, now: now() }
    }

    /// Returns the current usage of `budget`.
    #[doc(hidden)]
    pub fn used(&self, budget: &Budget) -> Result<BudgetUse> {
        let (since, limit) = (cutoff(budget.per, now()), budget.limit());
        let mut all: Vec<Total> = self.read_sessions(|connection| {
            let (snapshot, mut all) = (connection.unchecked_transaction()?, Vec::new());
            let mut query = snapshot.prepare(
                "SELECT currency, since, total, account, agent, session, recipient FROM totals WHERE budget = ?",
            )?;
            let mut rows = query.query([&budget.name])?;
            while let Some(row) = rows.next()? {
                let (currency, used) = total_since(&snapshot, row, &row.get::<_, String>(3)?, since)?;
                let (agent, session, recipient, left) = (row.get(4)?, row.get(5)?, row.get(6)?, limit.minus(used));
                all.push(Total { agent, session, recipient, currency, used, left: left.max(Amount::ZERO) });
            }
            Ok(all)
        })?;
        // Drop totals that are zero, or that are left over from an earlier definition of the budget.
        all.retain(|total| {
            total.used > Amount::ZERO
                && budget.per != Period::Run
                && total.agent.is_some() == (budget.by == Some(Holder::Agent))
                && total.session.is_some() == (budget.per == Period::Session)
                && (total.recipient.is_none() || budget.by == Some(Holder::Recipient))
                && (total.currency == Charge::CALLS) == budget.calls.is_some()
        });
        all.sort_by_key(|total| std::cmp::Reverse(total.used));
        let (used, left) = all.first().map_or((Amount::ZERO, limit), |total| (total.used, total.left));
        Ok(BudgetUse {
            name: budget.name.clone(),
            limit,
            per: budget.per.to_string(),
            used,
            left,
            totals: all,
        })
    }
}

/// Reserves a step's charges, replacing its earlier reservation. Returns false if a charge that fitted its budget when
/// checked no longer does. The caller must then roll back these writes.
pub(super) fn reserve(
    connection: &Connection,
    spender: &Spender,
    step: usize,
    charges: &[Charge],
    at: Time,
) -> rusqlite::Result<bool> {
    release(connection, &spender.run, step)?;
    for charge in charges.iter().filter(|charge| charge.is_lasting() && !charge.amount.is_too_large()) {
        let (account, since) = (spender.account(charge), cutoff(charge.period, at));
        let totals = totals(connection, &account, since)?;
        let used = charge.used(totals.iter().map(|(currency, total)| (currency.as_str(), *total)));
        if charge.fits && used.plus(charge.amount).exceeds(charge.limit) {
            return Ok(false);
        }
        let own = totals.iter().find(|(currency, _)| *currency == charge.currency).map(|(_, total)| *total);
        let ((agent, session), total) =
            (spender.holders(charge), own.unwrap_or_default().plus(charge.amount));
        let shown = if charge.shown.is_empty() { plangate_check::MASK } else { &charge.shown };
        let recipient = (!charge.recipient.is_empty()).then_some(shown);
        connection.prepare_cached("INSERT OR REPLACE INTO totals VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?.execute(
            params![
                account,
                charge.currency,
                since,
                total.to_string(),
                charge.budget,
                agent,
                session,
                recipient
            ],
        )?;
        connection.prepare_cached("INSERT INTO spending VALUES (?, ?, ?, ?, ?, ?)")?.execute(params![
            account,
            charge.currency,
            at as i64,
            spender.run,
            step as i64,
            charge.amount.to_string()
        ])?;
    }
    Ok(true)
}

pub(super) fn release(connection: &Connection, run: &str, step: usize) -> rusqlite::Result<()> {
    let mut delete = connection.prepare_cached(
        "DELETE FROM spending WHERE run = ? AND step = ? RETURNING account, currency, at, amount",
    )?;
    let given_back = delete.query_map(params![run, step as i64], |row| {
        Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?, row.get::<_, i64>(2)?, amount(row, 3)?))
    })?;
    for (account, currency, at, given) in given_back.collect::<Result<Vec<_>, _>>()? {
        let mut counting = connection
            .prepare_cached("SELECT total FROM totals WHERE account = ? AND currency = ? AND since < ?")?;
        if let Some(total) =
            counting.query_row(params![account, currency, at], |row| amount(row, 0)).optional()?
        {
            let mut update = connection
                .prepare_cached("UPDATE totals SET total = ? WHERE account = ? AND currency = ?")?;
            update.execute(params![total.minus(given).to_string(), account, currency])?;
        }
    }
    Ok(())
}

/// Returns the start of the period: only spending after this time counts.
fn cutoff(period: Period, now: Time) -> i64 {
    match period {
        Period::Rolling(time) => u128::from(now).saturating_sub(time.as_millis()) as i64,
        Period::Run | Period::Session => 0,
    }
}

fn totals(connection: &Connection, account: &str, since: i64) -> rusqlite::Result<Vec<(String, Amount)>> {
    let mut query =
        connection.prepare_cached("SELECT currency, since, total FROM totals WHERE account = ?")?;
    query.query_map([account], |row| total_since(connection, row, account, since))?.collect()
}

/// Returns the currency and total of a `totals` row, adjusted to count from `since`. That can be earlier than the row's
/// own start if the policy has lengthened the period.
fn total_since(
    connection: &Connection,
    row: &Row<'_>,
    account: &str,
    since: i64,
) -> rusqlite::Result<(String, Amount)> {
    let (currency, stored, total): (String, i64, _) = (row.get(0)?, row.get(1)?, amount(row, 2)?);
    let mut between = connection.prepare_cached(
        "SELECT amount FROM spending WHERE account = ? AND at > ? AND at <= ? AND currency = ?",
    )?;
    let change = if since > stored { Amount::minus } else { Amount::plus };
    let mut amounts = between
        .query_map(params![account, since.min(stored), since.max(stored), currency], |row| amount(row, 0))?;
    let total = amounts.try_fold(total, |total, amount| amount.map(|amount| change(total, amount)))?;
    Ok((currency, total))
}

fn amount(row: &Row<'_>, column: usize) -> rusqlite::Result<Amount> {
    let parsed = row.get_ref(column)?.as_str()?.parse::<Amount>();
    parsed.map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.to_string().into())
    })
}
