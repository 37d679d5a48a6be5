//! Endpoints for decisions about a run: approve, reject, cancel, resume, resolve and roll back.

use axum::Json;
use axum::extract::State;
use plangate::{Approver, Decision, Resolution};
use serde::Deserialize;
use serde_json::Value;
use tokio::task::block_in_place;

use super::extract::{JsonBody, Reviewer, RunId};
use super::{App, Shared};
use crate::Caller;
use crate::problem::{Problem, Result};
use crate::service::RunOverview;

type Answer = Result<Json<RunOverview>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ApproveBody {
    digest: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RejectBody {
    reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ResolveBody {
    step: String,
    resolution: Resolution,
    result: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RollbackBody {
    to: Option<String>,
    #[serde(default)]
    skip: Vec<String>,
    #[serde(default)]
    force: bool,
}

pub(super) async fn approve(
    State(app): Shared,
    Reviewer(caller): Reviewer,
    RunId(id): RunId,
    JsonBody(ApproveBody { digest }): JsonBody<ApproveBody>,
) -> Answer {
    decide(&app, &caller, &id, |by| Decision::Approve { by: Approver::Name(by), digest: Some(digest) })
}

pub(super) async fn reject(
    State(app): Shared,
    Reviewer(caller): Reviewer,
    RunId(id): RunId,
    JsonBody(RejectBody { reason }): JsonBody<RejectBody>,
) -> Answer {
    if reason.trim().is_empty() {
        return Err(Problem::bad_request("give a reason: the agent writes its next plan from it"));
    }
    decide(&app, &caller, &id, |by| Decision::Reject { by, reason })
}

pub(super) async fn cancel(State(app): Shared, caller: Caller, RunId(id): RunId) -> Answer {
    decide(&app, &caller, &id, |by| Decision::Cancel { by })
}

pub(super) async fn resume(State(app): Shared, Reviewer(caller): Reviewer, RunId(id): RunId) -> Answer {
    block_in_place(|| app.service.resume(&caller, &id)).map(Json)
}

pub(super) async fn resolve(
    State(app): Shared,
    Reviewer(caller): Reviewer,
    RunId(id): RunId,
    JsonBody(ResolveBody { step, resolution, result }): JsonBody<ResolveBody>,
) -> Answer {
    decide(&app, &caller, &id, |by| Decision::Resolve { by: Approver::Name(by), step, resolution, result })
}

pub(super) async fn roll_back(
    State(app): Shared,
    Reviewer(caller): Reviewer,
    RunId(id): RunId,
    JsonBody(RollbackBody { to, skip, force }): JsonBody<RollbackBody>,
) -> Answer {
    decide(&app, &caller, &id, |by| Decision::Rollback { by, to, skip, force })
}

fn decide(app: &App, caller: &Caller, id: &str, decision: impl FnOnce(String) -> Decision) -> Answer {
    block_in_place(|| app.service.decide(caller, id, decision(caller.name.clone()))).map(Json)
}
