//! Pages of runs.

use plangate_check::MASK;
use plangate_machine::State;
use rusqlite::types::{Type, Value};
use rusqlite::{Row, params_from_iter};
use serde::{Deserialize, Serialize};

use super::Store;
use crate::time::timestamp;
use crate::{Result, RunStatus, Timestamp};

/// Which runs to list. Each field that is set narrows the list.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only those with this status.
    pub status: Option<RunStatus>,
    /// Only those that this party handed in.
    pub submitter: Option<String>,
    /// Only those that this driver last had.
    pub driver: Option<String>,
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
}

impl Listing {
    /// The line for a run that no store counts. Its number is the time at which it was handed in.
    pub fn of(run: &State) -> Self {
        Self {
            number: run.created_at,
            run_id: run.submission.run_id.clone(),
            status: run.status,
            title: title(run),
            steps: run.terms.outline.listed().count().try_into().unwrap_or(u32::MAX),
            submitter: run.submission.submitter.clone(),
            driver: run.driver.clone(),
            created_at: timestamp(run.created_at),
            updated_at: timestamp(run.updated_at),
        }
    }
}

impl Store {
    /// Runs, the latest first.
    pub fn list(&self, filter: &Filter) -> Result<Vec<Listing>> {
        let (condition, mut values) = filter.condition();
        values.push(filter.limit.map_or(-1, i64::from).into());
        let query = format!(
            "SELECT number, id, status, title, steps, submitter, driver, created_at, updated_at \
             FROM runs WHERE {condition} ORDER BY number DESC LIMIT ?"
        );
        let mut runs: Vec<Listing> = self.read(|connection| {
            Ok(connection
                .prepare_cached(&query)?
                .query_map(params_from_iter(values), listing)?
                .collect::<Result<_, _>>()?)
        })?;
        for run in runs.iter_mut().filter(|run| run.title.as_ref().is_some_and(|title| title.contains(MASK)))
        {
            run.title = self.unsealed_title(&run.run_id)?.or(run.title.take());
        }
        Ok(runs)
    }

    /// How many runs [`Self::list`] would give without a limit.
    pub fn count(&self, filter: &Filter) -> Result<u32> {
        let (condition, values) = filter.condition();
        self.read(|connection| {
            let mut query =
                connection.prepare_cached(&format!("SELECT count(*) FROM runs WHERE {condition}"))?;
            Ok(query.query_row(params_from_iter(values), |row| row.get(0))?)
        })
    }
}

impl Filter {
    fn condition(&self) -> (String, Vec<Value>) {
        let before = self.before.and_then(|number| i64::try_from(number).ok()).unwrap_or(i64::MAX);
        let conditions = [
            ("number < ?", Some(Value::from(before))),
            ("status = ?", self.status.map(|status| status.as_str().to_owned().into())),
            ("submitter = ?", self.submitter.clone().map(Value::from)),
            ("driver = ?", self.driver.clone().map(Value::from)),
        ];
        let (tests, values): (Vec<_>, Vec<_>) =
            conditions.into_iter().filter_map(|(test, value)| Some((test, value?))).unzip();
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
    })
}
