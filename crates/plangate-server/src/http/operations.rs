//! What the server says about itself: health, metrics and the OpenAPI document.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use plangate::check::{Format, Source};
use plangate::{Filter, RunStatus};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::Shared;
use crate::problem::Result;

static OPENAPI: LazyLock<String> = LazyLock::new(|| {
    let mut document = Source::new("openapi.yaml", include_str!("openapi.yaml")).parse().expect("it is YAML");
    document["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    let schemas = &mut document["components"]["schemas"];
    for (name, format) in [("Plan", Format::Plan), ("Report", Format::Report)] {
        let mut schema = format.schema();
        for (part, definition) in schema["$defs"].take().as_object().into_iter().flatten() {
            schemas[part] = definition.clone();
        }
        schema.as_object_mut().expect("it is an object").retain(|key, _| !key.starts_with('$'));
        schemas[name] = schema;
    }
    document.to_string().replace("#/$defs/", "#/components/schemas/")
});

/// For each status code, how many answers had it and how long they took in all.
#[derive(Default)]
pub(super) struct Metrics(Mutex<BTreeMap<u16, (u64, Duration)>>);

impl Metrics {
    pub fn count(&self, status: StatusCode, took: Duration) {
        let mut answers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (count, total) = answers.entry(status.as_u16()).or_default();
        (*count, *total) = (*count + 1, *total + took);
    }
}

/// The guard has just read the store, so it works if it is still in its place.
pub(super) async fn health(State(app): Shared) -> Result<Json<Value>> {
    app.service.gate.store()?.require_present()?;
    Ok(Json(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")})))
}

pub(super) async fn metrics(State(app): Shared) -> Result<impl IntoResponse> {
    let mut text = "# HELP plangate_runs Runs in the store.\n# TYPE plangate_runs gauge\n".to_owned();
    for status in RunStatus::ALL {
        let filter = Filter { status: Some(status), ..Filter::default() };
        let count = block_in_place(|| app.service.gate.store()?.count(&filter))?;
        let _ = writeln!(text, "plangate_runs{{status=\"{}\"}} {count}", status.as_str());
    }
    let name = "plangate_http_request_duration_seconds";
    let _ = writeln!(text, "# HELP {name} Time until the answer's head.\n# TYPE {name} summary");
    for (code, (count, total)) in app.metrics.0.lock().unwrap_or_else(PoisonError::into_inner).iter() {
        let _ = writeln!(text, "{name}_sum{{code=\"{code}\"}} {}", total.as_secs_f64());
        let _ = writeln!(text, "{name}_count{{code=\"{code}\"}} {count}");
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text))
}

pub(super) async fn openapi() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], OPENAPI.as_str())
}
