//! `plangate verify` and `plangate prune`

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use plangate::{Error, Timestamp, Verified};
use plangate_check::counted;
use serde_json::json;

use super::options::RunOptions;
use super::show;
use crate::Exit;

#[derive(clap::Args)]
pub(crate) struct VerifyArgs {
    /// A head hash from an earlier `verify`, which the chain must pass through
    #[arg(long, value_name = "HASH", value_parser = hash)]
    head: Option<String>,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(clap::Args)]
pub(crate) struct PruneArgs {
    /// Prune the runs that finished before this: 2027-01-31 in local time, or 2027-01-31T12:00Z
    #[arg(long, value_name = "DATE", value_parser = moment)]
    before: Timestamp,
    #[command(flatten)]
    options: RunOptions,
}

impl VerifyArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        match self.options.file_gate()?.store()?.verify(self.head.as_deref()) {
            Ok(Verified { runs, records, head }) => {
                let value =
                    json!({"version": 1, "valid": true, "runs": runs, "records": records, "head": head});
                let counts =
                    format!("{} of {}", counted(records as usize, "record"), counted(runs as usize, "run"));
                self.options.print(&value, || {
                    show::verdict(true, &format!("the chain holds: {counts}")) + &format!("head {head}\n")
                })?;
                Ok(Exit::Done)
            }
            Err(error @ Error::Damaged { .. }) => {
                let error = error.to_string();
                self.options.print(&json!({"version": 1, "valid": false, "error": error}), || {
                    show::verdict(false, &error)
                })?;
                Ok(Exit::Failed)
            }
            Err(error) => Err(error.into()),
        }
    }
}

impl PruneArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let count = self.options.file_gate()?.prune(self.before)?;
        let text = || {
            show::verdict(true, &format!("dropped the results and saved files of {}", counted(count, "run")))
        };
        self.options.print(&json!({"version": 1, "pruned": count}), text)?;
        Ok(Exit::Done)
    }
}

/// Validates the hash's format, so that a copying mistake is not reported as a rewritten chain.
fn hash(text: &str) -> Result<String, &'static str> {
    let is_hash = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then(|| text.to_owned()).ok_or("expected the 64 hex digits that `plangate verify` printed")
}

pub(super) fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let local = || TimeZone::system().to_timestamp(text.parse::<DateTime>()?);
    text.parse().or_else(|_| local()).map_err(|_| "expected a date such as 2027-01-31 or 2027-01-31T12:00Z")
}
