//! Streams a run's journal as server-sent events.

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use axum::Extension;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use plangate::interface::{Activity, SMALL_RESULT_BYTES};
use plangate::{History, Listing, LogLine, Run, RunStatus, StepStatus};
use plangate_machine::Record;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::block_in_place;

use super::extract::{Params, RunId};
use super::{App, Pass, Shared};
use crate::Caller;
use crate::problem::Result;

/// The most records to prepare for a client in one batch, however far behind the client is.
const AT_ONCE: usize = 64;
const STEPS_AT_ONCE: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Since {
    after: Option<u64>,
}

/// The runs that have open streams. All streams of a run share one in-memory copy.
#[derive(Default)]
pub(super) struct Followed(Mutex<HashMap<String, Weak<Mutex<Run>>>>);

struct Follower {
    app: Arc<App>,
    pass: Pass,
    id: String,
    run: Arc<Mutex<Run>>,
    /// The sequence number of the last record that the client has.
    after: u64,
    /// The steps mentioned by the records sent since the last `progress` event.
    touched: BTreeSet<usize>,
    /// The position in the last complete `progress` event sent to the client.
    told: Option<Position>,
}

#[derive(Clone, PartialEq, Serialize)]
struct Position {
    seq: u64,
    status: RunStatus,
    stalled: Option<String>,
    activity: Option<Activity>,
}

#[derive(Serialize)]
struct Progress<'a> {
    #[serde(flatten)]
    position: &'a Position,
    steps: Vec<StepProgress<'a>>,
    /// Whether the list of steps continues in the next `progress` event.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    more: bool,
}

#[derive(Serialize)]
struct StepProgress<'a> {
    id: &'a str,
    status: StepStatus,
    attempts: u32,
}

pub(super) async fn stream(
    State(app): Shared,
    Extension(pass): Extension<Pass>,
    RunId(id): RunId,
    Params(Since { after }): Params<Since>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok());
    let (run, after) =
        (block_in_place(|| shared_run(&app, &pass.caller, &id))?, resumed.or(after).unwrap_or_default());
    let follower = Follower { app, pass, id, run, after, touched: BTreeSet::new(), told: None };
    let batches = stream::unfold(follower, |mut follower| async { Some((follower.next().await?, follower)) });
    Ok(Sse::new(batches.flat_map(stream::iter).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()))
}

fn shared_run(app: &App, caller: &Caller, id: &str) -> Result<Arc<Mutex<Run>>> {
    let mut followed = app.followed.0.lock().unwrap_or_else(PoisonError::into_inner);
    followed.retain(|_, run| run.strong_count() > 0);
    let open = followed.get(id).and_then(Weak::upgrade);
    if let Some(run) = open.filter(|run| caller.may_see(&run.lock().unwrap_or_else(PoisonError::into_inner)))
    {
        return Ok(run);
    }
    let run = Arc::new(Mutex::new(app.service.open(caller, id)?));
    followed.insert(id.to_owned(), Arc::downgrade(&run));
    Ok(run)
}

impl Follower {
    /// Waits for the next batch of events. Returns `None` once the run finishes, the server stops or the token is
    /// revoked.
    async fn next(&mut self) -> Option<Vec<Event>> {
        while !self.told.as_ref().is_some_and(|told| told.status.is_finished()) {
            self.app.tokens.holder(&self.pass.token).ok()??;
            let changes = self.app.service.drivers.changes(&self.id);
            let news = block_in_place(|| self.news()).ok()?;
            if !news.is_empty() {
                return Some(news);
            }
            self.app.service.pause(changes).await.then_some(())?;
        }
        None
    }

    /// Returns the next batch of records. Once the client has caught up, adds a `progress` event with the status of the
    /// run and of the steps that changed.
    fn news(&mut self) -> Result<Vec<Event>> {
        let mut run = self.run.lock().unwrap_or_else(PoisonError::into_inner);
        if self.after + AT_ONCE as u64 >= run.state().seq {
            run.refresh()?;
        }
        let mut events = Vec::new();
        if self.after == 0 {
            events.push(submitted(&run));
            self.after = 1;
        }
        let (lines, state) = (run.lines(self.after, AT_ONCE, SMALL_RESULT_BYTES), run.state());
        self.touched.extend(lines.iter().filter_map(|line| line.record.step()));
        self.after = lines.last().map_or(self.after, |line| line.seq);
        events.extend(lines.iter().map(record));
        if lines.len() == AT_ONCE {
            return Ok(events);
        }
        let stalled = self.app.service.drivers.stalled(&run);
        let position = Position { seq: state.seq, status: state.status, stalled, activity: run.activity() };
        if self.told.as_ref() != Some(&position) || !self.touched.is_empty() {
            let step = |index: usize| StepProgress {
                id: &state.terms.steps[index].id,
                status: state.step_status(index),
                attempts: state.steps[index].call.attempts,
            };
            // A second rehearsal may have removed loop items, so skip steps that no longer exist. Include each item's
            // loop, whose status depends on its items.
            let touched = std::iter::from_fn(|| self.touched.pop_first())
                .take(STEPS_AT_ONCE)
                .filter_map(|index| Some((index, state.terms.outline.steps.get(index)?)));
            let with_loops = BTreeSet::from_iter(
                touched.flat_map(|(index, step)| [index, step.in_loop.map_or(index, |place| place.owner)]),
            );
            let (steps, more) = (with_loops.into_iter().map(step).collect(), !self.touched.is_empty());
            let progress = Progress { position: &position, steps, more };
            events.extend(Event::default().event("progress").json_data(progress));
            self.told = (!more).then_some(position);
        }
        Ok(events)
    }
}

/// Builds the `submitted` event without the plan, context and terms. Those are large and not meant for agents, so only
/// the review endpoint returns them.
fn submitted(run: &History) -> Event {
    let terms = if let Record::Submitted { terms, .. } = &run.entries()[0].record {
        terms
    } else {
        &run.state().terms
    };
    let Listing { created_at, submitter, .. } = Listing::of(run.state());
    let data =
        json!({"seq": 1, "at": created_at, "kind": "submitted", "by": submitter, "digest": terms.digest});
    Event::default().event("record").id("1").data(data.to_string())
}

fn record(line: &LogLine) -> Event {
    let LogLine { seq, at, .. } = line;
    let data = match &line.record {
        Record::Reopened { reason, .. } => {
            json!({"seq": seq, "at": at, "kind": "reopened", "reason": reason})
        }
        _ => json!(line),
    };
    Event::default().event("record").id(seq.to_string()).data(data.to_string())
}
