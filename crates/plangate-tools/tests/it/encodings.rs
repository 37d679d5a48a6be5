//! Output that is not plain UTF-8.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use axum::Router;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::routing::get;
use plangate_tools::{CommandTool, Outcome};
use serde_json::json;

use crate::support::*;

async fn fetch(headers: &[(&'static str, &[u8])], body: &'static [u8]) -> Outcome {
    let headers: HeaderMap = headers
        .iter()
        .map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_bytes(value).unwrap()))
        .collect();
    let url = serve(Router::new().route("/", get(async move || (headers, body)))).await;
    Bench::new().await.call("http.request", json!({"url": url})).await
}

#[tokio::test]
async fn a_body_is_read_in_its_charset() {
    for (content_type, body, text) in [
        ("text/plain; charset=ISO-8859-1", &b"caf\xe9"[..], "café"),
        ("text/csv;header=present; Charset=\"windows-1252\"", b"\x80", "€"),
        ("application/xml; charset=Shift_JIS", b"\x93\xfa", "日"),
        ("text/plain; charset=utf-16", b"\xfe\xff\0\xe9", "é"),
        ("text/plain", b"\xff\xfe\xe9\0", "é"),
        ("text/plain; charset=us-ascii", "é".as_bytes(), "é"),
        ("text/plain; charset=no-such", "é".as_bytes(), "é"),
        ("text/plain", "\u{FEFF}\u{FFFD}".as_bytes(), "\u{FEFF}\u{FFFD}"),
    ] {
        assert_eq!(done(fetch(&[("content-type", content_type.as_bytes())], body).await)["body"], text);
    }
    assert_eq!(done(fetch(&[], b"\xef\xbb\xbf[1]").await)["json"], json!([1]));
}

#[tokio::test]
async fn a_response_that_cannot_be_decoded_is_marked() {
    for (name, value, body) in [
        ("content-type", "text/plain", &b"caf\xe9"[..]),
        ("content-type", "text/plain; charset=Shift_JIS", b"\x93"),
        ("content-type", "image/png; charset=ISO-8859-1", b"\x89PNG"),
        ("content-type", "application/octet-stream", b"\xff\xfeab"),
        ("content-encoding", "br", b"happens to be text"),
    ] {
        assert_eq!(lossy(fetch(&[(name, value.as_bytes())], body).await).1, ["body", "json"], "{value}");
    }
    assert_eq!(lossy(fetch(&[("x-name", b"caf\xe9")], b"").await).1, ["headers"]);
}

#[tokio::test]
async fn output_that_is_not_utf8_is_marked() {
    let argv = ["printf", r#"{"id": 7, "name": "caf\351"}"#].map(String::from).into();
    let tool = CommandTool { argv, ..CommandTool::default() };
    let bench = Bench::with(|config| config.commands = [("tool".into(), tool)].into()).await;
    let expected = (json!({"id": 7, "name": "caf\u{FFFD}"}), vec![String::new()]);
    assert_eq!(lossy(bench.call("tool", json!({})).await), expected);
    let command = "echo \u{FFFD}; printf '\\351' >&2";
    assert_eq!(lossy(bench.call("shell.run", json!({"command": command})).await).1, ["stderr"]);
    // Some file systems refuse such a name.
    if std::fs::write(bench.cwd.join(OsStr::from_bytes(b"caf\xe9")), "").is_ok() {
        assert_eq!(lossy(bench.call("fs.list", json!({"path": "."})).await).1, ["entries"]);
    }
}
