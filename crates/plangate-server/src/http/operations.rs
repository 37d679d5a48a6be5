//! The health and OpenAPI endpoints.

use std::sync::LazyLock;

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use plangate_check::{Format, Source};

use serde_json::{Value, json};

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

/// Reports health. The guard has just read the store, so this only checks that the store's files are still in place.
pub(super) async fn health(State(app): Shared) -> Result<Json<Value>> {
    app.service.gate.store()?.require_present()?;
    Ok(Json(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")})))
}

pub(super) async fn openapi() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], OPENAPI.as_str())
}
