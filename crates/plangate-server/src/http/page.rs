//! Serves the review page's static files, which are embedded in the binary.

use axum::extract::Request;
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../page/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "graph/draw.js",
    "graph/fold.js",
    "graph/layout.js",
    "icon.svg",
    "inbox/filters.js",
    "inbox/list.js",
    "index.html",
    "keys.js",
    "lib/api.js",
    "lib/dialog.js",
    "lib/dom.js",
    "lib/empty.js",
    "lib/icons.js",
    "lib/text.js",
    "lib/words.js",
    "main.js",
    "run/actions.js",
    "run/changes.js",
    "run/doubts.js",
    "run/follow.js",
    "run/header.js",
    "run/impact.js",
    "run/model.js",
    "run/payments.js",
    "run/rollback.js",
    "run/step.js",
    "run/steps.js",
    "run/trail.js",
    "run/values.js",
    "run/view.js",
    "session.js",
    "sign-in.js",
    "style/changes.css",
    "style/controls.css",
    "style/graph.css",
    "style/impact.css",
    "style/run.css",
    "style/shell.css",
    "style/steps.css",
    "style/theme.css",
];

const TYPES: [(&str, &str); 4] = [
    (".html", "text/html; charset=utf-8"),
    (".css", "text/css; charset=utf-8"),
    (".js", "text/javascript; charset=utf-8"),
    (".svg", "image/svg+xml"),
];

pub(super) fn file(request: &Request) -> Option<Response> {
    let path = request.uri().path();
    let asked = if path == "/" { "index.html" } else { path.strip_prefix("/page/")? };
    let (name, text) = FILES.iter().find(|(name, _)| *name == asked)?;
    let (_, kind) = TYPES.iter().find(|(ending, _)| name.ends_with(ending))?;
    matches!(*request.method(), Method::GET | Method::HEAD)
        .then(|| ([(header::CONTENT_TYPE, *kind)], *text).into_response())
}
