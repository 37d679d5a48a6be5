//! Converts a final HTTP response into an `Outcome`.

use std::time::{Duration, SystemTime};

use reqwest::Response;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::{Value, json};

use super::{body, describe};
use crate::outcome::{TOO_LARGE, decode_utf8};
use crate::text::{parse_json, with_tail};
use crate::{Failure, MAX_RESULT_BYTES, Mask, Outcome, Undecodable};

/// The outcome, and the fields of its result that could not be decoded.
pub(super) async fn judge(mut response: Response, mask: Mask<'_>) -> Result<(Outcome, Undecodable), String> {
    let bytes = read_body(&mut response).await?;
    let (status, headers) = (response.status(), response.headers());
    let (body, loss) = body::decode(&bytes, headers);
    let json = parse_json(body.trim_start_matches('\u{FEFF}'));
    let mut undecodable = Undecodable::new();
    if let Some(reason) = loss {
        undecodable.extend(["body", "json"].map(|field| (field.to_owned(), reason.clone())));
    }
    let header_values = header_object(headers, &mut undecodable);
    // Only the start of a result is displayed, so the most useful fields come first.
    let result = json!({"status": status.as_u16(), "json": json, "body": body, "headers": header_values});
    if status.as_u16() < 400 {
        return Ok((Outcome::Done(result), undecodable));
    }
    let error = with_tail(format!("the server answered {status}"), &mask(&body));
    let retry_after = headers.get(RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?));
    let outcome = if status.is_client_error() {
        Failure { error, result: Some(result), left: true, retry_after }.into()
    } else {
        Outcome::Unknown { error, result: Some(result), retry_after }
    };
    Ok((outcome, undecodable))
}

/// The wait that a `Retry-After` header asks for, in seconds or as a date.
pub(crate) fn retry_after(header: &str) -> Option<Duration> {
    if let Ok(seconds) = header.parse() {
        return Some(Duration::from_secs(seconds));
    }
    Some(httpdate::parse_http_date(header).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
}

async fn read_body(response: &mut Response) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    let cut_off = |error| format!("the response was cut off: {}", describe(&error));
    while let Some(chunk) = response.chunk().await.map_err(cut_off)? {
        if body.len() + chunk.len() > MAX_RESULT_BYTES {
            return Err(format!("the response is {TOO_LARGE}"));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Names are in lower case, and the values of a repeated header are joined with commas.
fn header_object(headers: &HeaderMap, undecodable: &mut Undecodable) -> Value {
    let mut joined = |name| {
        let values =
            headers.get_all(name).iter().map(|value| decode_utf8(value.as_bytes(), "headers", undecodable));
        values.collect::<Vec<_>>().join(", ")
    };
    headers.keys().map(|name| (name.as_str(), joined(name))).collect()
}
