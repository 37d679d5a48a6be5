//! Refused plans and calls. Each is stored as one record in the hash chain, and has no run.

use std::path::PathBuf;

use plangate_check::{Context, Report};
use plangate_machine::Time;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::batch::Row;
use super::chain::{ChainLink, LINK, Tip};
use super::format::RefusedLine;
use super::seal::{Sealer, encode};
use super::{Batch, Member, Note, Store};
use crate::digest::{Hash, hex, random};
use crate::time::{time_of, timestamp};
use crate::{Result, Timestamp};

const COLUMN: &str = "refused";

/// A plan or a call that was refused.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Refused {
    /// The refusal's ID, which is not a run ID.
    pub id: String,
    /// When it was refused.
    pub at: Timestamp,
    /// Who submitted the plan or call.
    pub submitter: Option<String>,
    /// The session, if it was a call.
    pub session: Option<String>,
    /// The tools that it would have called.
    pub tools: Vec<String>,
    /// The report that explains the refusal.
    pub report: Report,
    /// The original request. `None` if it was pruned or the key is missing.
    #[serde(skip)]
    pub(crate) asked: Option<Asked>,
}

/// The refused request, which is stored encrypted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Asked {
    pub plan: Value,
    pub context: Context,
    pub cwd: PathBuf,
    pub setup: String,
}

impl Store {
    /// Records a refusal under a new random ID, ignoring `refused.id`.
    pub(crate) fn record_refusal(&self, refused: Refused, policy: &str) -> Result<()> {
        let Refused { at, submitter, session, tools, report, asked, .. } = refused;
        let (id, at) = (hex(&random::<16>()?), time_of(at));
        let sealed = json!({"sealed": Sealer::new(self, &id).seal_value(COLUMN, &asked)?});
        let (agent, policy) = (submitter.clone(), policy.to_owned());
        let notes = vec![Note::Member(Member {
            session: session.clone().unwrap_or_default(),
            agent,
            policy,
            at,
            is_refused: true,
        })];
        let line = encode(&RefusedLine { seq: 1, at, submitter, session, tools, report });
        let row = Row::new(&id, 1, (line, Some(sealed.to_string())), None);
        self.append(Batch::of_rows(id, vec![row], notes))
    }

    /// Lists the most recent refusals, newest first.
    #[doc(hidden)]
    pub fn refusals(&self, limit: u32) -> Result<Vec<Refused>> {
        let query = "SELECT id FROM members WHERE is_refused ORDER BY record DESC LIMIT ?";
        self.session_ids(query, [limit])?.iter().filter_map(|id| self.refusal(id).transpose()).collect()
    }

    pub(crate) fn refusal(&self, id: &str) -> Result<Option<Refused>> {
        let found = self.read(|connection| {
            let mut query = connection.prepare_cached(&format!(
                "SELECT {LINK}, (SELECT hash FROM records AS earlier WHERE id = records.id - 1) \
                 FROM records WHERE run = ? AND seq = 1"
            ))?;
            let mut rows = query.query([id])?;
            let Some(row) = rows.next()? else { return Ok(None) };
            let (link, earlier) = (ChainLink::read(row)?, row.get::<_, Option<Hash>>(7)?);
            link.follows(earlier.map(|hash| Tip { id: link.id - 1, hash }).unwrap_or_default())?;
            let line: RefusedLine =
                serde_json::from_slice(link.entry).map_err(|_| link.fault("cannot be read"))?;
            Ok(Some((line, link.result.and_then(|result| serde_json::from_slice::<Value>(result).ok()))))
        })?;
        Ok(found.map(|(RefusedLine { at, submitter, session, tools, report, .. }, result)| {
            let asked = result
                .and_then(|result| Sealer::new(self, id).open_value(COLUMN, result["sealed"].as_str()?));
            Refused { id: id.to_owned(), at: timestamp(at), submitter, session, tools, report, asked }
        }))
    }

    /// Deletes the stored requests of the refusals older than `before`, and returns how many it deleted.
    pub(crate) fn prune_refusals(&self, before: Time, now: Time) -> Result<usize> {
        let query = "SELECT id FROM members WHERE is_refused AND at < ? \
                     AND NOT EXISTS (SELECT 1 FROM records WHERE run = members.id AND seq = 2)";
        let ids = self.session_ids(query, params![before as i64])?;
        let line = json!({"seq": 2, "at": now, "kind": "pruned"}).to_string();
        let prune = |id: &String| {
            Batch::of_rows(id.clone(), vec![Row::new(id, 2, (line.clone(), None), None)], vec![Note::Pruned])
        };
        self.append_all(ids.iter().map(prune)).map(|()| ids.len())
    }
}
