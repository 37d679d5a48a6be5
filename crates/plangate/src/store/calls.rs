//! The index of the calls that runs have made.

use plangate_machine::{State, Time};
use rusqlite::{OptionalExtension, params};

use super::Store;
use super::migrate::{self, FIRST_VERSION};
use crate::repeats::{CallKey, made_calls};
use crate::{Result, RunStatus};

const INDEXED: &str = "SELECT id, updated_at, calls FROM runs WHERE calls IS NOT x'' AND status != 'completed' AND updated_at > ?";
const UNINDEXED: &str =
    "SELECT id, updated_at, NULL FROM runs WHERE status != 'completed' AND updated_at > ?";
const COMPLETED_AFTER: &str = "SELECT id, calls FROM runs WHERE number > (SELECT number FROM runs WHERE id = ?1) - 1000 \
    AND +status = 'completed' AND calls != x'' AND updated_at > ?2 AND plan IS NOT ?3";
const LAST_COMPLETED: &str = "SELECT created_at FROM runs INDEXED BY runs_by_plan WHERE plan = ? AND status = 'completed' ORDER BY number DESC LIMIT 1";

/// A run's id, and its calls if the index has them.
type RunCalls = (String, Option<Vec<CallKey>>);

/// Returns a run's value for the `calls` column. It is `None` while the run is running, because the index is not
/// updated after each call.
pub(super) fn column(run: &State) -> Option<Vec<u8>> {
    let keys = (run.status != RunStatus::Running).then(|| made_calls(run, false))?;
    Some(keys.into_iter().flat_map(CallKey::to_be_bytes).collect())
}

impl Store {
    /// Returns the calls of the runs that have not completed and were updated after `time`.
    ///
    /// Omits runs last updated before `plan`'s latest completed run was created, since a person has moved on from them.
    pub(crate) fn calls_since(&self, time: Time, plan: &str) -> Result<Vec<RunCalls>> {
        self.read(|connection| {
            let query = if migrate::version(connection)? == FIRST_VERSION { UNINDEXED } else { INDEXED };
            let runs: Vec<(String, i64, Option<Vec<u8>>)> = connection
                .prepare_cached(query)?
                .query_map([time as i64], |row| row.try_into())?
                .collect::<Result<_, _>>()?;
            if runs.is_empty() {
                return Ok(Vec::new());
            }
            let passed: Option<i64> =
                connection.prepare_cached(LAST_COMPLETED)?.query_row([plan], |row| row.get(0)).optional()?;
            let later = runs.into_iter().filter(|(_, updated_at, _)| Some(*updated_at) > passed);
            Ok(later.map(|(id, _, calls)| (id, calls.map(keys))).collect())
        })
    }

    /// Returns the calls of the runs that completed after `time`, except runs of the plan `exempt`. Looks back at most
    /// 1,000 runs before `run`.
    pub(crate) fn calls_completed_after(
        &self,
        run: &str,
        time: Time,
        exempt: Option<&str>,
    ) -> Result<Vec<(String, Vec<CallKey>)>> {
        self.read(|connection| {
            if migrate::version(connection)? == FIRST_VERSION {
                return Ok(Vec::new());
            }
            let mut query = connection.prepare_cached(COMPLETED_AFTER)?;
            let runs = query
                .query_map(params![run, time as i64, exempt], |row| Ok((row.get(0)?, keys(row.get(1)?))))?;
            Ok(runs.collect::<Result<_, _>>()?)
        })
    }
}

fn keys(column: Vec<u8>) -> Vec<CallKey> {
    column.as_chunks().0.iter().copied().map(CallKey::from_be_bytes).collect()
}
