//! Deletes the checkpoints of finished runs once they are old or use too much disk space.

use std::fs::{self, File};
use std::time::Duration;

use super::unreadable;
use crate::{Error, Gate, Result, Run};

const HOUR: Duration = Duration::from_secs(60 * 60);
const LIFETIME: Duration = HOUR.saturating_mul(14 * 24);
const MOST_BYTES: u64 = 2 << 30;
/// The size to shrink to when over `MOST_BYTES`, leaving headroom so that the limit is not hit again at once.
const ENOUGH_BYTES: u64 = MOST_BYTES / 4 * 3;
/// The pack file is compacted only if that frees at least this fraction of it.
const LEAST_SHARE: f64 = 0.2;
/// The file whose mtime records when expiry last ran.
const STAMP: &str = "expired";

impl Gate {
    /// Deletes expired checkpoints, at most once an hour, or once a minute when over the size limit. Errors are
    /// ignored: they must not fail a call, and expiry runs again later.
    pub(crate) fn expire_contents(&self) {
        let Ok((store, contents)) = self.store().and_then(|store| Ok((store, store.contents()?))) else {
            return;
        };
        let (stamp, is_full) =
            (store.contents_folder().join(STAMP), contents.size().is_ok_and(|size| size > MOST_BYTES));
        let since = stamp
            .metadata()
            .and_then(|found| found.modified())
            .ok()
            .map(|time| time.elapsed().unwrap_or(HOUR));
        let is_due = since.is_some_and(|since| since >= if is_full { HOUR / 60 } else { HOUR });
        if (is_due || since.is_none()) && File::create(stamp).is_ok() && (is_due || is_full) {
            let _ = self.drop_expired(is_full);
        }
    }

    /// Deletes the checkpoints, changes and backups stored for these runs outside the database.
    pub(crate) fn drop_contents_of(&self, runs: &[String]) -> Result<()> {
        let store = self.store()?;
        runs.iter().for_each(|run| _ = fs::remove_dir_all(store.kept_folder(run)));
        if runs.is_empty() || !store.contents_folder().exists() { Ok(()) } else { self.release(runs, 0.0) }
    }

    fn drop_expired(&self, is_full: bool) -> Result<()> {
        let (contents, mut dropped) = (self.store()?.contents()?, Vec::new());
        let mut owners = contents.owners().map_err(unreadable)?;
        owners.reverse();
        let needs = if is_full {
            contents.needs(owners.iter().map(|(run, _)| run.as_str())).map_err(unreadable)?
        } else {
            Vec::new()
        };
        for (place, (id, age)) in owners.into_iter().enumerate() {
            if age < LIFETIME && (place == 0 || needs.get(place).is_none_or(|bytes| *bytes <= ENOUGH_BYTES)) {
                continue;
            }
            match self.store()?.find(&id).and_then(|id| Run::load(self, id)) {
                // A coding agent never reports the end of a denied call, so such a run never finishes. Expire it by age
                // alone.
                Ok(run) if run.state().is_hosted() && !run.status().is_finished() => {
                    dropped.extend((age >= LIFETIME).then_some(id))
                }
                Ok(run) if !run.status().is_finished() => {}
                Ok(run) if run.state().terms.workspace.is_none() => dropped.push(id),
                Ok(mut run) => dropped.extend(run.drop_changes().ok().map(|()| id)),
                // A rehearsal stores its changes before its run is recorded, and the run may never have been recorded.
                Err(Error::NoSuchRun(_)) if age > HOUR * 24 => dropped.push(id),
                Err(_) => {}
            }
        }
        self.release(&dropped, LEAST_SHARE)
    }

    fn release(&self, runs: &[String], least_share: f64) -> Result<()> {
        let contents = self.store()?.contents()?;
        let writer = contents.writer().map_err(unreadable)?;
        runs.iter().for_each(|run| writer.release(run));
        writer.commit().and_then(|()| contents.sweep(least_share)).map_err(unreadable)
    }
}
