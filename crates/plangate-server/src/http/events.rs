//! A run's journal as server-sent events.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use plangate::machine::Record;
use plangate::{LogLine, Run};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::extract::{Params, RunId};
use super::{App, Pass, Shared};
use crate::problem::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Since {
    after: Option<u64>,
}

struct Follower {
    app: Arc<App>,
    pass: Pass,
    run: Run,
    /// The last record that the client has.
    after: u64,
    /// The last `progress` that it was sent, without the steps.
    told: Option<Value>,
}

pub(super) async fn stream(
    State(app): Shared,
    Extension(pass): Extension<Pass>,
    RunId(id): RunId,
    Params(Since { after }): Params<Since>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok());
    let run = block_in_place(|| app.service.open(&pass.caller, &id))?;
    let follower = Follower { app, pass, run, after: resumed.or(after).unwrap_or_default(), told: None };
    let batches = stream::unfold(follower, |mut follower| async { Some((follower.next().await?, follower)) });
    Ok(Sse::new(batches.flat_map(stream::iter).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()))
}

impl Follower {
    /// The stream ends with the run, the server or the token.
    async fn next(&mut self) -> Option<Vec<Event>> {
        if self.told.is_some() {
            let goes_on =
                !self.run.status().is_finished() && self.app.service.catch_up(&mut self.run).await.ok()?;
            self.app.tokens.holder(&self.pass.token).ok()?.filter(|_| goes_on)?;
        }
        block_in_place(|| self.news()).ok()
    }

    /// The new records, and then where they leave the run and the steps that they are about.
    fn news(&mut self) -> Result<Vec<Event>> {
        let lines = self.run.follow(self.after)?;
        let state = self.run.state();
        let stalled = self.app.service.drivers.stalled(&self.run);
        let mut progress = json!({"seq": state.seq, "status": state.status, "stalled": stalled, "activity": self.run.activity()});
        if self.told.replace(progress.clone()).as_ref() == Some(&progress) {
            return Ok(Vec::new());
        }
        let touched: BTreeSet<_> = lines.iter().filter_map(|line| line.record.step()).collect();
        let step = |index: usize| {
            let (status, attempts) = (state.step_status(index), state.steps[index].call.attempts);
            json!({"id": state.terms.steps[index].id, "status": status, "attempts": attempts})
        };
        progress["steps"] = touched.into_iter().map(step).collect();
        self.after = self.after.max(state.seq);
        let last = Event::default().event("progress").data(progress.to_string());
        Ok(lines.iter().map(record).chain([last]).collect())
    }
}

/// The plan, the context and the terms are the review's to give: they are large, and not for an agent.
fn record(line: &LogLine) -> Event {
    let LogLine { seq, at, .. } = line;
    let data = match &line.record {
        Record::Submitted { submission, terms } => {
            json!({"seq": seq, "at": at, "kind": "submitted", "by": submission.submitter, "digest": terms.digest})
        }
        Record::Reopened { reason, .. } => {
            json!({"seq": seq, "at": at, "kind": "reopened", "reason": reason})
        }
        _ => json!(line),
    };
    Event::default().event("record").id(seq.to_string()).data(data.to_string())
}
