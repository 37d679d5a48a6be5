//! Pages of runs.

use plangate_check::{MASK, Masker, json};
use plangate_machine::State;
use plangate_machine::{Approval, Entry, Record};
use rusqlite::types::{Type, Value};
use rusqlite::{Connection, OptionalExtension, Row, params, params_from_iter};
use serde::{Deserialize, Serialize};

use super::{Store, migrate};
use crate::time::{time_of, timestamp};
use crate::{Result, RunStatus, Timestamp};

/// How much of a run's calls a search looks at.
const WORDS_BYTES: usize = 300;
/// Stands in the index for a call that a coding agent makes itself, and takes no lock for.
const HOSTED: &str = "hosted";

/// Which runs to list. Each field that is set narrows the list.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only those with this status.
    pub status: Option<RunStatus>,
    /// Only those that this party handed in.
    pub submitter: Option<String>,
    /// Only those that this driver last had.
    pub driver: Option<String>,
    /// Only those that this party approved.
    pub approver: Option<String>,
    /// Only those with each of these words in their id, title, submitter, approver or first calls.
    pub text: Option<String>,
    /// Only those that are no call of a session.
    pub plans_only: bool,
    /// Only those that were handed in at this time or later.
    pub since: Option<Timestamp>,
    /// Only those that were handed in before this time.
    pub until: Option<Timestamp>,
    /// Only those with a lower [`Listing::number`]: give a page's last to get the next page.
    pub before: Option<u64>,
    /// At most this many.
    pub limit: Option<u32>,
}

/// One line of a list of runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// Counts the store's runs from 1.
    pub number: u64,
    /// The run.
    pub run_id: String,
    /// Where it stands.
    pub status: RunStatus,
    /// What its plan says that it is for.
    pub title: Option<String>,
    /// How many steps it has.
    pub steps: u32,
    /// Who handed it in.
    pub submitter: Option<String>,
    /// Who last drove it.
    pub driver: Option<String>,
    /// When it was handed in.
    pub created_at: Timestamp,
    /// When it last started or stopped, or someone decided about it.
    pub updated_at: Timestamp,
    /// Who approved it, unless that was the policy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approver: Option<String>,
    /// What more there is to say, if it is `running`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub activity: Option<Activity>,
}

/// What more there is to say of a run that is `running`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    /// The process that drove it has ended.
    Interrupted,
    /// It will stop once the calls under way have ended.
    Cancelling,
    /// It goes backward.
    RollingBack,
}

impl Listing {
    /// The line for a run that no store counts. Its number is the time at which it was handed in.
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
    /// Runs, the latest first.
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

    /// How many runs [`Self::list`] would give without a limit.
    #[doc(hidden)]
    pub fn count(&self, filter: &Filter) -> Result<u32> {
        let (condition, values) = filter.condition();
        self.read(|connection| {
            let mut query = connection
                .prepare_cached(&format!("SELECT count(*) FROM {} WHERE {condition}", table(connection)?))?;
            Ok(query.query_row(params_from_iter(values), |row| row.get(0))?)
        })
    }

    /// The latest other run of the same plan that has begun, and that was handed in after `since`.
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

    /// The run's title without the secrets that were known when it was handed in. None if it is not stored yet.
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

/// A store of an earlier format lacks some columns until its first write.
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

/// The run's session, its tools and the short values of its calls, as far as they fit.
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

/// Everyone who has approved the run, including those whose approval became void after it had let calls through.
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
