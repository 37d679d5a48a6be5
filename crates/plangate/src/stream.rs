//! Streams all the records of a store, in the order in which they were written.

use std::collections::HashMap;

use serde::Serialize;

use crate::store::Refused;
use crate::{Error, Gate, LogLine, Result, Run};

const AT_ONCE: u32 = 256;
/// How many runs stay loaded in case they have more records. An evicted run is simply loaded again.
const OPEN_RUNS: usize = 256;

/// Reads a store's records from a given point onward, masked as in `plangate log`.
pub struct RecordStream {
    gate: Gate,
    after: u64,
    runs: HashMap<String, Run>,
}

/// One record of the store.
#[derive(Serialize)]
pub struct StoreRecord<'a> {
    /// The record's number in the store, starting at 1.
    pub id: u64,
    /// The id of the run or of the refusal.
    pub run_id: &'a str,
    /// What happened.
    #[serde(flatten)]
    pub event: StoreEvent<'a>,
}

/// What a record of the store says.
#[derive(Serialize)]
#[serde(untagged)]
pub enum StoreEvent<'a> {
    /// Something happened to a run.
    OfRun {
        /// The record.
        #[serde(flatten)]
        line: Box<LogLine>,
        /// The run in its latest loaded state, which may be later than this record.
        #[serde(skip)]
        run: &'a Run,
    },
    /// A plan or a call was refused, or the stored contents of a refusal were later pruned.
    OfRefusal {
        /// `refused` or `pruned`.
        kind: &'static str,
        /// When, who, what and why.
        #[serde(flatten, serialize_with = "without_id")]
        refused: &'a Refused,
    },
}

impl Gate {
    /// Returns a stream of the store's records after the one with id `after`. Pass 0 for all of them.
    #[doc(hidden)]
    pub fn records(&self, after: u64) -> RecordStream {
        RecordStream { gate: self.clone(), after, runs: HashMap::new() }
    }
}

impl RecordStream {
    /// Calls `visit` with each record written since the previous call.
    pub fn read<E: From<Error>>(
        &mut self,
        mut visit: impl FnMut(StoreRecord<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let store = self.gate.store()?.clone();
        loop {
            let places = store.records_after(self.after, AT_ONCE)?;
            if places.is_empty() {
                return Ok(());
            }
            for (id, run_id, seq) in places {
                let is_a_run = self.runs.contains_key(&run_id) || store.standing_of(&run_id)?.is_some();
                if is_a_run {
                    self.visit_run(id, &run_id, seq, &mut visit)?;
                } else if let Some(refused) = store.refusal(&run_id)? {
                    let kind = if seq == 1 { "refused" } else { "pruned" };
                    visit(StoreRecord {
                        id,
                        run_id: &run_id,
                        event: StoreEvent::OfRefusal { kind, refused: &refused },
                    })?;
                }
                self.after = id;
            }
        }
    }

    fn visit_run<E: From<Error>>(
        &mut self,
        id: u64,
        run_id: &str,
        seq: u64,
        visit: &mut impl FnMut(StoreRecord<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut run =
            self.runs.remove(run_id).map_or_else(|| Run::load(&self.gate, run_id.to_owned()), Ok)?;
        if run.state().seq < seq {
            run.refresh()?;
        }
        if let Some(line) = run.lines(seq - 1, 1, usize::MAX).pop() {
            visit(StoreRecord { id, run_id, event: StoreEvent::OfRun { line: Box::new(line), run: &run } })?;
        }
        if self.runs.len() >= OPEN_RUNS {
            self.runs.clear();
        }
        if seq < run.state().seq || run.status() == crate::RunStatus::Running {
            self.runs.insert(run_id.to_owned(), run);
        }
        Ok(())
    }
}

fn without_id<S: serde::Serializer>(refused: &&Refused, output: S) -> Result<S::Ok, S::Error> {
    let Refused { at, submitter, session, tools, report, .. } = refused;
    serde_json::json!({"at": at, "submitter": submitter, "session": session, "tools": tools, "report": report}).serialize(output)
}
