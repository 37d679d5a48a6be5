//! People's decisions about a run.

use axum::Json;
use axum::extract::State;
use plangate::{Approver, Decision, Resolution};
use serde::Deserialize;
use serde_json::Value;
use tokio::task::block_in_place;

use super::extract::{Fields, Reviewer, RunId};
use super::{App, Shared};
use crate::Caller;
use crate::problem::{Problem, Result};
use crate::service::Standing;

type Answer = Result<Json<Standing>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Approve {
    digest: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Reject {
    reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Resolve {
    step: String,
    resolution: Resolution,
    result: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RollBack {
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
    Fields(Approve { digest }): Fields<Approve>,
) -> Answer {
    decide(&app, &caller, &id, |by| Decision::Approve { by: Approver::Name(by), digest: Some(digest) })
}

pub(super) async fn reject(
    State(app): Shared,
    Reviewer(caller): Reviewer,
    RunId(id): RunId,
    Fields(Reject { reason }): Fields<Reject>,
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
    Fields(Resolve { step, resolution, result }): Fields<Resolve>,
) -> Answer {
    decide(&app, &caller, &id, |by| Decision::Resolve { by: Approver::Name(by), step, resolution, result })
}

pub(super) async fn roll_back(
    State(app): Shared,
    Reviewer(caller): Reviewer,
    RunId(id): RunId,
    Fields(RollBack { to, skip, force }): Fields<RollBack>,
) -> Answer {
    decide(&app, &caller, &id, |by| Decision::Rollback { by, to, skip, force })
}

fn decide(app: &App, caller: &Caller, id: &str, decision: impl FnOnce(String) -> Decision) -> Answer {
    block_in_place(|| app.service.decide(caller, id, decision(caller.name.clone()))).map(Json)
}
