//! The hash chain over all records, and its verification.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension, Row};
use serde::{Deserialize, Serialize};

use super::{Fault, Store};
use crate::digest::{Hash, hash, hex};
use crate::{Error, Result};

/// The columns of `records` that [`ChainLink::read`] expects, in order.
pub(super) const LINK: &str = "id, run, seq, hash, attached, entry, result";

/// The summary of a successful verification.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Verified {
    /// The number of runs.
    pub runs: u64,
    /// The number of records.
    pub records: u64,
    /// The hash of the latest record. Save it elsewhere to detect later that the chain was truncated or rewritten.
    pub head: String,
}

/// The end of the chain.
#[derive(Clone, Copy, Default)]
pub(super) struct Tip {
    pub id: i64,
    pub hash: Hash,
}

/// One stored record.
pub(super) struct ChainLink<'a> {
    pub id: i64,
    pub run: &'a str,
    pub seq: i64,
    hash: &'a [u8],
    pub attached: Option<&'a [u8]>,
    pub entry: &'a [u8],
    pub result: Option<&'a [u8]>,
}

#[derive(Deserialize)]
struct Heading {
    seq: i64,
    kind: String,
}

impl Tip {
    pub fn of(connection: &Connection) -> rusqlite::Result<Self> {
        let mut last = connection.prepare_cached("SELECT id, hash FROM records ORDER BY id DESC LIMIT 1")?;
        Ok(last
            .query_row([], |row| Ok(Self { id: row.get(0)?, hash: row.get(1)? }))
            .optional()?
            .unwrap_or_default())
    }

    pub fn followed_by(&self, payload: &Hash) -> Self {
        Self { id: self.id + 1, hash: hash(&[&self.hash, payload]) }
    }
}

/// Hashes a record's contents. Newlines are safe separators, since neither a run ID nor a line of JSON contains one.
pub(super) fn payload_hash(run: &str, entry: &[u8], attached: Option<&[u8]>) -> Hash {
    hash(&[run.as_bytes(), b"\n", entry, b"\n", attached.unwrap_or_default()])
}

impl<'a> ChainLink<'a> {
    pub fn read(row: &'a Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            run: row.get_ref(1)?.as_str()?,
            seq: row.get(2)?,
            hash: row.get_ref(3)?.as_bytes()?,
            attached: row.get_ref(4)?.as_bytes_or_null()?,
            entry: row.get_ref(5)?.as_bytes()?,
            result: row.get_ref(6)?.as_bytes_or_null()?,
        })
    }

    /// Checks that this record directly follows `tip` and is unmodified, and returns the new tip.
    pub fn follows(&self, tip: Tip) -> Result<Tip, Fault> {
        let next = tip.followed_by(&payload_hash(self.run, self.entry, self.attached));
        if next.id != self.id {
            return Err(self.fault("follows a record that was removed"));
        }
        if next.hash != self.hash {
            return Err(self.fault("was edited"));
        }
        self.result.map_or(Ok(()), |result| self.holds(result))?;
        Ok(next)
    }

    pub fn holds(&self, attachment: &[u8]) -> Result<(), Fault> {
        if self.attached == Some(&hash(&[attachment])) {
            Ok(())
        } else {
            Err(self.fault("has an edited result or saved file"))
        }
    }

    pub fn fault(&self, what: &str) -> Fault {
        Fault::Damaged(format!("record {} of run {} {what}", self.seq, self.run))
    }
}

impl Store {
    /// Checks every record against the hash chain. Returns [`Error::Damaged`] if a record was edited or removed, or if
    /// `head` is given and no record has that hash.
    pub fn verify(&self, head: Option<&str>) -> Result<Verified> {
        if !self.path().exists() {
            return Err(Error::store(self.path(), "there is no such file"));
        }
        self.read(|connection| {
            let snapshot = connection.unchecked_transaction()?;
            let integrity: String = snapshot.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
            if integrity != "ok" {
                return Err(Fault::Damaged(integrity));
            }
            let tip = walk(&snapshot, head)?;
            Ok(Verified {
                runs: count_runs(&snapshot)?,
                records: tip.id.unsigned_abs(),
                head: hex(&tip.hash),
            })
        })
    }
}

fn walk(connection: &Connection, mut head: Option<&str>) -> Result<Tip, Fault> {
    let mut statement = connection.prepare(&format!("SELECT {LINK}, saved FROM records ORDER BY id"))?;
    let (mut rows, mut tip) = (statement.query([])?, Tip::default());
    // An error for each run with a missing attachment. A later `pruned` record explains the loss and clears it.
    let mut losses = HashMap::new();
    head.take_if(|head| *head == hex(&tip.hash));
    while let Some(row) = rows.next()? {
        let (link, saved) =
            (ChainLink::read(row)?, row.get_ref(7)?.as_bytes_or_null().map_err(rusqlite::Error::from)?);
        tip = link.follows(tip)?;
        saved.map_or(Ok(()), |saved| link.holds(saved))?;
        let heading =
            serde_json::from_slice::<Heading>(link.entry).ok().filter(|heading| heading.seq == link.seq);
        if heading.ok_or_else(|| link.fault("was edited"))?.kind == "pruned" {
            losses.remove(link.run);
        } else if link.attached.is_some() && link.result.is_none() && saved.is_none() {
            losses
                .entry(link.run.to_owned())
                .or_insert_with(|| link.fault("has lost its result or saved file"));
        }
        head.take_if(|head| head.eq_ignore_ascii_case(&hex(&tip.hash)));
    }
    let cut = head
        .map(|_| Fault::Damaged("no record has the given hash: the chain was cut or rewritten".to_owned()));
    losses.into_values().next().or(cut).map_or(Ok(tip), Err)
}

/// Counts the runs, and checks that the `runs` index and the journal agree on which exist.
fn count_runs(connection: &Connection) -> Result<u64, Fault> {
    let strays = "SELECT id FROM runs WHERE NOT EXISTS (SELECT 1 FROM records WHERE run = runs.id AND seq = runs.seq) \
                  UNION ALL SELECT run FROM records WHERE seq = 1 AND run NOT IN (SELECT id FROM runs) \
                  AND entry ->> 'kind' != 'refused' LIMIT 1";
    if let Some(run) = connection.query_row(strays, [], |row| row.get::<_, String>(0)).optional()? {
        return Err(Fault::Damaged(format!("part of run {run} was removed")));
    }
    Ok(connection.query_row("SELECT count(*) FROM runs", [], |row| row.get::<_, i64>(0))?.unsigned_abs())
}
