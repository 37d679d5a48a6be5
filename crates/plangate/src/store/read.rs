//! Finds runs and reads their records, checking each record against its hash.

use plangate_machine::{Entry, Record};
use plangate_tools::Saved;
use rusqlite::{OptionalExtension, params};

use super::chain::{ChainLink, LINK, Tip};
use super::seal::{Opened, Sealer};
use super::{Fault, Store};
use crate::digest::Hash;
use crate::secrets::Secrets;
use crate::{Error, InputError, Result};

pub(super) const LATEST_OF_JOB: &str = "SELECT id FROM runs WHERE job = ? ORDER BY number DESC LIMIT 1";

#[derive(Default)]
pub(crate) struct StoredRun {
    pub entries: Vec<Entry>,
    /// The `seq` of each entry that has saved files.
    pub saved: Vec<u64>,
    /// The `seq` of each entry that could not be decrypted, and so is only a masked copy.
    pub masked: Vec<u64>,
}

impl Store {
    /// Resolves an ID, a unique prefix of one, or `last` to a run's full ID.
    pub fn find(&self, run: &str) -> Result<String> {
        let mut ids: Vec<String> = match run {
            "" => Vec::new(),
            "last" => self.ids("SELECT id FROM runs ORDER BY number DESC LIMIT 1", [])?,
            _ => self.ids(
                "SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || 'g' AND instr(id, ?1) = 1 LIMIT 2",
                [run],
            )?,
        };
        match ids.pop() {
            Some(id) if ids.is_empty() => Ok(id),
            Some(_) => Err(Error::AmbiguousRun(run.to_owned())),
            None => Err(Error::NoSuchRun(run.to_owned())),
        }
    }

    pub(crate) fn latest_of_plan(&self, plan: &str) -> Result<Option<String>> {
        Ok(self.ids("SELECT id FROM runs WHERE plan = ? ORDER BY number DESC LIMIT 1", [plan])?.pop())
    }

    pub(crate) fn latest_of_job(&self, job: &str) -> Result<Option<String>> {
        Ok(self.ids(LATEST_OF_JOB, [job])?.pop())
    }

    pub(crate) fn with_key(&self, key: &str) -> Result<Option<String>> {
        Ok(self.ids("SELECT id FROM runs WHERE key = ?", [key])?.pop())
    }

    pub(crate) fn finished_before(&self, time: u64) -> Result<Vec<String>> {
        let query = "SELECT id FROM runs WHERE updated_at < ? AND NOT pruned \
                     AND status IN ('completed', 'rolled_back', 'partly_rolled_back', 'failed', 'cancelled')";
        self.ids(query, [time as i64])
    }

    /// Lists the records after record `id`, each as its ID, its run and its `seq` in that run.
    pub(crate) fn records_after(&self, id: u64, limit: u32) -> Result<Vec<(u64, String, u64)>> {
        self.read(|connection| {
            let mut query = connection
                .prepare_cached("SELECT id, run, seq FROM records WHERE id > ? ORDER BY id LIMIT ?")?;
            let read = |row: &rusqlite::Row<'_>| {
                Ok((row.get::<_, i64>(0)?.unsigned_abs(), row.get(1)?, row.get::<_, i64>(2)?.unsigned_abs()))
            };
            Ok(query.query_map(params![id as i64, limit], read)?.collect::<Result<_, _>>()?)
        })
    }

    /// Returns the ID of the latest record in the store.
    #[doc(hidden)]
    pub fn last_record(&self) -> Result<u64> {
        self.read(|connection| Ok(Tip::of(connection)?.id.unsigned_abs()))
    }

    /// Loads the run's entries whose `seq` is greater than `after`.
    pub(crate) fn load(&self, run: &str, after: u64) -> Result<StoredRun> {
        self.load_with(run, after, &|_, _| ())
    }

    /// Like `load`, but lets `change` edit each entry. `change` also receives the entries loaded before that one.
    pub(crate) fn load_with(
        &self,
        run: &str,
        after: u64,
        change: &dyn Fn(&mut Entry, &[Entry]),
    ) -> Result<StoredRun> {
        let sealer = Sealer::new(self, run);
        self.read(|connection| {
            // Read the index first, so that a record appended meanwhile cannot make the run look truncated.
            let mut indexed = connection.prepare_cached("SELECT seq FROM runs WHERE id = ?")?;
            let expected: i64 = indexed.query_row([run], |row| row.get(0)).optional()?.unwrap_or_default();
            let mut statement = connection.prepare_cached(&format!(
                "SELECT {LINK}, typeof(saved) = 'blob', (SELECT hash FROM records AS earlier WHERE id = records.id - 1) \
                 FROM records WHERE run = ? AND seq > ? ORDER BY seq"
            ))?;
            let (mut rows, mut loaded, mut loss) = (statement.query(params![run, after as i64])?, StoredRun::default(), None);
            while let Some(row) = rows.next()? {
                let (link, has_saved, earlier) = (ChainLink::read(row)?, row.get(7)?, row.get::<_, Option<Hash>>(8)?);
                link.follows(earlier.map(|hash| Tip { id: link.id - 1, hash }).unwrap_or_default())?;
                let Opened { mut entry, is_masked } = sealer.entry(link.entry, link.result).map_err(|_| link.fault("cannot be read"))?;
                loaded.masked.extend(is_masked.then_some(entry.seq));
                if has_saved {
                    loaded.saved.push(entry.seq);
                } else if entry.record == Record::Pruned {
                    loss = None;
                } else if link.attached.is_some() && link.result.is_none() {
                    loss = Some(link.fault("has lost its result or saved file"));
                }
                change(&mut entry, &loaded.entries);
                loaded.entries.push(entry);
            }
            let is_cut = loaded.entries.last().map_or(after, |entry| entry.seq) < expected.unsigned_abs();
            let cut = is_cut.then(|| Fault::Damaged(format!("part of run {run} was removed")));
            loss.or(cut).map_or(Ok(loaded), Err)
        })
    }

    /// Returns the files saved with an intent. A copy in format 1 has placeholders, which are filled in from `secrets`.
    pub(crate) fn saved_files(&self, run: &str, seq: u64, secrets: &Secrets) -> Result<Vec<u8>> {
        let column = self.read(|connection| {
            let mut statement = connection
                .prepare_cached(&format!("SELECT {LINK}, saved FROM records WHERE run = ? AND seq = ?"))?;
            let mut rows = statement.query(params![run, seq as i64])?;
            let row = rows.next()?.ok_or(rusqlite::Error::QueryReturnedNoRows)?;
            let saved: Vec<u8> = row.get(7)?;
            ChainLink::read(row)?.holds(&saved).map(|()| saved)
        })?;
        Sealer::new(self, run).saved_files(seq, &column).unwrap_or_else(|| {
            let files = secrets.reveal_bytes(&column)?;
            // The stored bytes match their hash, so only the secrets that were filled in can be wrong.
            let changed = "the saved copy holds a secret that has changed since: set it as it was";
            Saved::from_bytes(&files).map_err(|_| InputError::new(changed))?;
            Ok(files)
        })
    }

    /// Reads the title from the run's first record, decrypting it if possible. The index has only the masked title.
    pub(super) fn unsealed_title(&self, run: &str) -> Result<Option<String>> {
        let line: Vec<u8> = self.read(|connection| {
            let mut first =
                connection.prepare_cached("SELECT entry FROM records WHERE run = ? AND seq = 1")?;
            Ok(first.query_row([run], |row| row.get::<_, String>(0)).optional()?.unwrap_or_default().into())
        })?;
        Ok(match Sealer::new(self, run).entry(&line, None).map(|opened| opened.entry.record) {
            Ok(Record::Submitted { submission, .. }) => crate::view::shown_prose(&submission.plan["title"]),
            _ => None,
        })
    }

    fn ids(&self, query: &str, parameters: impl rusqlite::Params) -> Result<Vec<String>> {
        self.read(|connection| {
            Ok(connection
                .prepare_cached(query)?
                .query_map(parameters, |row| row.get(0))?
                .collect::<Result<_, _>>()?)
        })
    }
}
