//! Endpoints for listing sessions, reading their calls and diffs, and rolling them back.

use axum::Json;
use axum::extract::{Path, State};
use plangate::session::{SessionCall, SessionRollback};
use plangate::view::Diff;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::Shared;
use super::extract::{JsonBody, Params, Reader, Reviewer};
use crate::problem::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Latest {
    limit: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SessionRollbackBody {
    skip: Vec<String>,
    force: bool,
}

pub(super) async fn list(
    State(app): Shared,
    _: Reader,
    Params(Latest { limit }): Params<Latest>,
) -> Result<Json<Value>> {
    let sessions = block_in_place(|| app.service.gate.store()?.sessions(limit.unwrap_or(50)))?;
    Ok(Json(json!({"sessions": sessions})))
}

pub(super) async fn read(
    State(app): Shared,
    _: Reader,
    Path(name): Path<String>,
    Params(Latest { limit }): Params<Latest>,
) -> Result<Json<Value>> {
    let log = block_in_place(|| app.service.gate.session_log(&name))?;
    let earlier = log.calls.len().saturating_sub(limit.unwrap_or(200) as usize);
    let calls = Vec::from_iter(log.calls.into_iter().skip(earlier).map(SessionCall::brief));
    Ok(Json(json!({"session": log.session, "earlier": earlier, "calls": calls})))
}

pub(super) async fn diff(State(app): Shared, _: Reader, Path(name): Path<String>) -> Result<Json<Diff>> {
    block_in_place(|| app.service.session_diff(&name)).map(Json)
}

pub(super) async fn roll_back(
    State(app): Shared,
    Reviewer(caller): Reviewer,
    Path(name): Path<String>,
    JsonBody(SessionRollbackBody { skip, force }): JsonBody<SessionRollbackBody>,
) -> Result<Json<SessionRollback>> {
    block_in_place(|| app.service.roll_back_session(&caller, &name, &skip, force)).map(Json)
}
