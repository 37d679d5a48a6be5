//! Lists, filters and counts runs.

use plangate_check::{MASK, Masker, json};
use plangate_machine::State;
use plangate_machine::{Approval, Entry, Record};
use rusqlite::types::{Type, Value};
use rusqlite::{Connection, OptionalExtension, Row, params, params_from_iter};
use serde::{Deserialize, Serialize};

use super::{Store, migrate};
use crate::time::{time_of, timestamp};
use crate::{Result, RunStatus, Timestamp};

/// The approximate size of the searchable text that is kept for a run's calls.
const WORDS_BYTES: usize = 300;
/// The `activity` of a call that a coding agent executes itself. Such a run holds no lock, but is not interrupted.
const HOSTED: &str = "hosted";

/// Which runs to list. Each field that is set narrows the list.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only runs with this status.
    pub status: Option<RunStatus>,
    /// Only runs from this submitter.
    pub submitter: Option<String>,
    /// Only runs whose latest driver was this one.
    pub driver: Option<String>,
    /// Only runs that this person approved.
    pub approver: Option<String>,
    /// Only runs with each of these words in their ID, title, submitter, approver or first calls.
    pub text: Option<String>,
    /// Only runs of plans, not calls in a session.
    pub plans_only: bool,
    /// Only runs submitted at or after this time.
    pub since: Option<Timestamp>,
    /// Only runs submitted before this time.
    pub until: Option<Timestamp>,
    /// Only runs with a lower [`Listing::number`]. Pass the last number of a page to get the next page.
    pub before: Option<u64>,
    /// The maximum number of runs to return.
    pub limit: Option<u32>,
}

/// One line of a list of runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// The run's position in the store, counting from 1.
    pub number: u64,
    /// The run's ID.
    pub run_id: String,
    /// The run's status.
    pub status: RunStatus,
    /// The plan's title or, for a session's call, its tool.
    pub title: Option<String>,
    /// The number of steps.
    pub steps: u32,
    /// Who submitted the run.
    pub submitter: Option<String>,
    /// The run's latest driver.
    pub driver: Option<String>,
    /// When the run was submitted.
    pub created_at: Timestamp,
    /// When the run last started or stopped, or a decision on it was recorded.
    pub updated_at: Timestamp,
    /// Who approved the run, separated by commas. An automatic approval by the policy is not listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approver: Option<String>,
    /// More detail on a run that is `running`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub activity: Option<Activity>,
}

/// More detail on the state of a run that is `running`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    /// The process that was driving the run has exited.
    Interrupted,
    /// The run will stop once the calls in progress have ended.
    Cancelling,
    /// The run is being rolled back.
    RollingBack,
}

impl Listing {
    /// Builds a listing without a store. Its `number` is the time at which the run was submitted.
    pub fn of(run: &State) -> Self {
        Self {
            number: run.created_at,
            run_id: run.submission.run_id.clone(),
            status: run.status,
            title: title(run),
            steps: step_count(run).try_into().unwrap_or(u32::MAX),
            submitter: run.submission.submitter.clone(),
            driver: run.driver.clone(),
            created_at: timestamp(run.created_at),
            updated_at: timestamp(run.updated_at),
            approver: None,
            activity: None,
        }
    }
}

impl Store {
    /// Lists the runs that match `filter`, newest first.
    pub fn list(&self, filter: &Filter) -> Result<Vec<Listing>> {
        let (condition, mut values) = filter.condition();
        values.push(filter.limit.map_or(-1, i64::from).into());
        let found: Vec<(Listing, Option<String>)> = self.read(|connection| {
            let query = format!(
                "SELECT number, id, status, title, steps, submitter, driver, created_at, updated_at, approver, activity \
                 FROM {} WHERE {condition} ORDER BY number DESC LIMIT ?",
                table(connection)?
            );
            let read = |row: &Row<'_>| Ok((listing(row)?, row.get(10)?));
            Ok(connection.prepare_cached(&query)?.query_map(params_from_iter(values), read)?.collect::<Result<_, _>>()?)
        })?;
        let with_activity = |(run, recorded): (Listing, Option<String>)| Listing {
            activity: self.activity(&run.run_id, run.status, recorded.as_deref()),
            ..run
        };
        let mut runs = Vec::from_iter(found.into_iter().map(with_activity));
        for run in runs.iter_mut().filter(|run| run.title.as_ref().is_some_and(|title| title.contains(MASK)))
        {
            run.title = self.unsealed_title(&run.run_id)?.or(run.title.take());
        }
        Ok(runs)
    }

    /// Counts the runs that [`Self::list`] would return without a limit.
    #[doc(hidden)]
    pub fn count(&self, filter: &Filter) -> Result<u32> {
        let (condition, values) = filter.condition();
        self.read(|connection| {
            let mut query = connection
                .prepare_cached(&format!("SELECT count(*) FROM {} WHERE {condition}", table(connection)?))?;
            Ok(query.query_row(params_from_iter(values), |row| row.get(0))?)
        })
    }

    /// Returns the latest other run of the same plan that has started and was submitted after `since`.
    pub fn earlier_run(&self, run: &str, since: Timestamp) -> Result<Option<Listing>> {
        self.read(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT number, id, status, NULL, steps, submitter, driver, created_at, updated_at, NULL FROM runs \
                 WHERE plan = (SELECT plan FROM runs WHERE id = ?1 AND plan != '') AND id != ?1 AND created_at > ?2 \
                 AND (status IN ('running', 'needs_review', 'completed', 'failed', 'partly_rolled_back') \
                 OR status = 'cancelled' AND length(calls) > 0) \
                 ORDER BY number DESC LIMIT 1",
            )?;
            Ok(query.query_row(params![run, time_of(since) as i64], listing).optional()?)
        })
    }

    /// Returns the run's title, with the secrets known at submission masked. The outer `None` means that the run is not
    /// stored yet.
    pub(crate) fn masked_title(&self, run: &str) -> Result<Option<Option<String>>> {
        self.read(|connection| {
            Ok(connection
                .prepare_cached("SELECT title FROM runs WHERE id = ?")?
                .query_row([run], |row| row.get(0))
                .optional()?)
        })
    }

    pub(crate) fn activity_of(&self, run: &State) -> Option<Activity> {
        self.activity(&run.submission.run_id, run.status, recorded_activity(run))
    }

    fn activity(&self, run: &str, status: RunStatus, recorded: Option<&str>) -> Option<Activity> {
        match recorded {
            _ if status != RunStatus::Running => None,
            Some(HOSTED) => None,
            _ if !self.is_locked(run) => Some(Activity::Interrupted),
            _ if recorded == Some("cancelling") || self.cancelled_by(run).is_some() => {
                Some(Activity::Cancelling)
            }
            Some(_) => Some(Activity::RollingBack),
            None => None,
        }
    }
}

/// Returns the table to list runs from. An older store lacks some columns until its first write, so they read as null.
fn table(connection: &Connection) -> rusqlite::Result<&'static str> {
    let is_current = migrate::version(connection)? >= migrate::WITH_SESSIONS;
    Ok(if is_current {
        "runs"
    } else {
        "(SELECT *, NULL AS session, NULL AS approver, NULL AS words, NULL AS activity FROM runs)"
    })
}

impl Filter {
    fn condition(&self) -> (String, Vec<Value>) {
        let before = self.before.and_then(|number| i64::try_from(number).ok()).unwrap_or(i64::MAX);
        let conditions = [
            ("number < ?", Some(Value::from(before))),
            ("status = ?", self.status.map(|status| status.as_str().to_owned().into())),
            ("submitter = ?", self.submitter.clone().map(Value::from)),
            ("driver = ?", self.driver.clone().map(Value::from)),
            (
                "instr(', ' || approver || ', ', ?)",
                self.approver.as_ref().map(|name| format!(", {name}, ").into()),
            ),
            ("(session IS NULL) = ?", self.plans_only.then_some(1.into())),
            ("created_at >= ?", self.since.map(|time| Value::from(time_of(time) as i64))),
            ("created_at < ?", self.until.map(|time| Value::from(time_of(time) as i64))),
        ];
        let has_word = self.text.iter().flat_map(|text| text.split_whitespace()).take(8).map(|word| {
            let pattern = format!("%{}%", word.replace('!', "!!").replace('%', "!%").replace('_', "!_"));
            (
                "concat_ws(' ', id, title, submitter, approver, words) LIKE ? ESCAPE '!'",
                Some(Value::from(pattern)),
            )
        });
        let (tests, values): (Vec<_>, Vec<_>) =
            conditions.into_iter().chain(has_word).filter_map(|(test, value)| Some((test, value?))).unzip();
        (tests.join(" AND "), values)
    }
}

pub(super) fn title(run: &State) -> Option<String> {
    let plan = &run.submission.plan;
    crate::view::shown_prose(if run.submission.session.is_some() {
        &plan["steps"][0]["tool"]
    } else {
        &plan["title"]
    })
}

/// Builds a run's searchable text: its session, its tools and their short arguments, as far as they fit.
pub(super) fn words(run: &State, masker: &Masker) -> String {
    let mut words = run.submission.session.as_ref().map(|session| session.name.clone()).unwrap_or_default();
    for call in run.terms.previews.iter().take(WORDS_BYTES / 10).map(|step| &step.call) {
        let values = call.parameters.as_object().into_iter().flatten().map(|(_, value)| value);
        let is_short = |value: &&serde_json::Value| {
            value.is_number() || value.as_str().is_some_and(|text| text.len() < WORDS_BYTES / 2)
        };
        for word in
            std::iter::once(call.tool.as_str().into()).chain(values.filter(is_short).map(json::as_text))
        {
            if words.len() + word.len() < WORDS_BYTES && !words.contains(&*word) {
                words.extend([" ", &masker.text(&word)]);
            }
        }
    }
    words
}

/// Lists everyone who has approved the run. Voided approvals count too, since they may already have let calls through.
pub(super) fn approvers(entries: &[Entry]) -> Option<String> {
    let mut names = Vec::new();
    for entry in entries {
        if let Record::Approved(Approval { by: Some(by), .. }) = &entry.record
            && !names.contains(&by.name.as_str())
        {
            names.push(by.name.as_str());
        }
    }
    (!names.is_empty()).then(|| names.join(", "))
}

/// The number of steps that make calls. A loop counts as its items, or as its body until those are known.
pub(super) fn step_count(run: &State) -> usize {
    run.terms.outline.listed().filter(|&step| run.terms.outline.stands_for_calls(step)).count()
}

pub(super) fn recorded_activity(run: &State) -> Option<&'static str> {
    match run.rollback {
        _ if run.is_hosted() && run.waits_for_agent() => Some(HOSTED),
        _ if run.is_cancelled => Some("cancelling"),
        Some(_) => Some("rolling_back"),
        None => None,
    }
}

fn listing(row: &Row<'_>) -> rusqlite::Result<Listing> {
    let count = |column| row.get(column).map(i64::unsigned_abs);
    let status = row.get_ref(2)?.as_str()?.parse();
    Ok(Listing {
        number: count(0)?,
        run_id: row.get(1)?,
        status: status
            .map_err(|error| rusqlite::Error::FromSqlConversionFailure(2, Type::Text, Box::new(error)))?,
        title: row.get(3)?,
        steps: row.get(4)?,
        submitter: row.get(5)?,
        driver: row.get(6)?,
        created_at: timestamp(count(7)?),
        updated_at: timestamp(count(8)?),
        approver: row.get(9)?,
        activity: None,
    })
}
