//! A run's journal, which lives in its workflow and is read from there in pages.

use std::time::Duration;

use plangate::History;
use plangate_machine::{Entry, Record, Time};
use serde::{Deserialize, Serialize};
use temporalio_client::Client;
use temporalio_client::errors::WorkflowQueryError;
use temporalio_client::tonic::Code;

use crate::ClusterError;
use crate::workflow::RunWorkflow;

/// JSON escaping can double a page's size, and Temporal limits a payload to 2 MiB.
const PAGE_BYTES: usize = 768 << 10;
/// Long enough for Temporal to hand a dead worker's task to another.
pub(crate) const ANSWER_WITHIN: Duration = Duration::from_secs(30);
/// How many times, and at what interval, to query a run that a worker is still checking.
const READS: u32 = 1_200;
const PAUSE: Duration = Duration::from_millis(100);

/// A position in a journal: `after` whole records, plus `bytes` of the next one.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cursor {
    after: usize,
    bytes: usize,
    /// The timestamp of the last record that the reader has fully or partly read.
    ///
    /// This detects stale reads. A query can see the records of a workflow task that Temporal then discards.
    /// The task that replaces it has a later time, and may process the same outcomes in another order.
    at: Option<Time>,
}

/// A page of the journal, with one line of JSON for each record. It can end in the middle of a line.
#[derive(Serialize, Deserialize)]
pub struct JournalPage {
    text: String,
    next: Option<Cursor>,
}

impl JournalPage {
    /// Returns the page at `from`, or `None` if the records already read are no longer a prefix of the journal.
    pub(crate) fn of(entries: &[Entry], from: Cursor) -> Option<Self> {
        let last_read = if from.bytes > 0 { Some(from.after) } else { from.after.checked_sub(1) };
        if last_read.and_then(|index| entries.get(index)).map(|entry| entry.at) != from.at {
            return None;
        }
        let (mut text, mut skipped) = (String::new(), from.bytes);
        for (after, entry) in entries.iter().enumerate().skip(from.after) {
            let line = serde_json::to_string(entry).unwrap_or_default() + "\n";
            let start = std::mem::take(&mut skipped);
            let end =
                line.ceil_char_boundary(start.saturating_add(PAGE_BYTES.saturating_sub(text.len()).max(1)));
            text.push_str(line.get(start..end)?);
            if end < line.len() {
                return Some(Self { text, next: Some(Cursor { after, bytes: end, at: Some(entry.at) }) });
            }
        }
        Some(Self { text, next: None })
    }
}

/// Whether the run has been started since the record numbered `after`.
pub(crate) fn has_started_since(entries: &[Entry], after: u64) -> bool {
    let mut later = entries.iter().rev().take_while(|entry| entry.seq > after);
    later.any(|entry| matches!(entry.record, Record::Started { .. }))
}

/// Reads a run's whole journal, waiting until a worker has admitted the run.
pub(crate) async fn read(client: &Client, run: &str) -> plangate::Result<History> {
    for _ in 0..READS {
        match entries_from(client, run, Cursor::default()).await? {
            Some(entries) if !entries.is_empty() => return Ok(History::replay(entries)?),
            _ => tokio::time::sleep(PAUSE).await,
        }
    }
    Err(ClusterError::NoAnswer(run.to_owned()).into())
}

/// Appends new records to `history`, or rereads it all if its last records were discarded.
pub(crate) async fn refresh(client: &Client, history: &mut History) -> plangate::Result<()> {
    let from = Cursor { after: history.entries().len(), bytes: 0, at: Some(history.state().updated_at) };
    match entries_from(client, history.id(), from).await? {
        Some(entries) => history.extend(entries)?,
        None => *history = read(client, history.id()).await?,
    }
    Ok(())
}

async fn entries_from(client: &Client, run: &str, from: Cursor) -> plangate::Result<Option<Vec<Entry>>> {
    let (mut text, mut next) = (String::new(), Some(from));
    while let Some(cursor) = next {
        let Some(page) = ask(client, run, cursor).await? else { return Ok(None) };
        text.push_str(&page.text);
        next = page.next;
    }
    let entries = text.lines().map(serde_json::from_str).collect::<Result<_, _>>();
    Ok(Some(entries.map_err(|_| ClusterError::Unreadable(run.to_owned()))?))
}

async fn ask(client: &Client, run: &str, cursor: Cursor) -> plangate::Result<Option<JournalPage>> {
    let workflow = client.get_workflow_handle::<RunWorkflow>(run);
    let asking = workflow.query(RunWorkflow::journal, cursor, Default::default());
    let no_answer = ClusterError::NoAnswer(run.to_owned());
    match tokio::time::timeout(ANSWER_WITHIN, asking).await {
        Ok(Ok(answer)) => Ok(answer.0?),
        Ok(Err(WorkflowQueryError::NotFound(_))) => Err(plangate::Error::NoSuchRun(run.to_owned())),
        Ok(Err(WorkflowQueryError::Rpc(status))) => Err(match status.code() {
            Code::FailedPrecondition | Code::DeadlineExceeded => no_answer.into(),
            _ => ClusterError::server(WorkflowQueryError::Rpc(status)).into(),
        }),
        Ok(Err(error)) => Err(ClusterError::server(error).into()),
        Err(_) => Err(no_answer.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(seq: u64, at: Time, by: &str) -> Entry {
        Entry { seq, at, record: Record::Cancelled { by: by.to_owned() }, result: None }
    }

    #[test]
    fn pages_add_up_to_the_journal_wherever_they_cut() {
        let entries = [entry(1, 5, "a"), entry(2, 6, &"€".repeat(PAGE_BYTES / 2)), entry(3, 7, "b")];
        let first = JournalPage::of(&entries, Cursor::default()).unwrap();
        let second = JournalPage::of(&entries, first.next.unwrap()).unwrap();
        assert!(second.next.is_none());
        let text = first.text + &second.text;
        assert!(text.lines().map(|line| serde_json::from_str::<Entry>(line).unwrap()).eq(entries));
    }

    #[test]
    fn a_reader_of_discarded_records_is_sent_back_to_the_start() {
        let from = Cursor { after: 2, bytes: 0, at: Some(6) };
        assert!(JournalPage::of(&[entry(1, 5, "a"), entry(2, 6, "b")], from).is_some());
        assert!(JournalPage::of(&[entry(1, 5, "a"), entry(2, 7, "c")], from).is_none());
        assert!(JournalPage::of(&[entry(1, 5, "a")], from).is_none());
    }
}
