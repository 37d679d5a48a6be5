//! `http.request`. Redirects are followed here, so that each hop is guarded and judged.

mod body;
mod client;
mod hop;
mod response;

use plangate_check::HttpCall;
use reqwest::{Method, Response};

use crate::{Failure, Outcome, ToolRequest, Undecodable};
use hop::Hop;

pub use client::post;
pub(crate) use client::{builder, describe, header_map, parse_url};
pub(crate) use response::retry_after;

const MAX_REDIRECTS: usize = 10;

/// How far a call has progressed, which decides whether an error means unsent, failed or unknown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    Unsent,
    /// A server has redirected it without acting on it.
    Redirected,
    /// A server may have acted on a write, and has redirected us to its result.
    Taken,
}

enum Mishap {
    /// This hop's request was not sent.
    Unsent(String),
    /// It was sent, or may have been.
    Lost(String),
}

fn only_reads(method: &Method) -> bool {
    [Method::GET, Method::HEAD].contains(method)
}

pub(crate) async fn call(call: HttpCall<'_>, request: ToolRequest<'_>) -> Result<Outcome, Failure> {
    let first = Hop::first(&call, request).map_err(Failure::unsent)?;
    let mut progress = Progress::Unsent;
    let answer = tokio::time::timeout(request.timeout, follow(first, request, &mut progress)).await;
    let timed_out = |_| Err(Mishap::Lost(format!("the request timed out after {:?}", request.timeout)));
    let (outcome, undecodable) = answer.unwrap_or_else(timed_out).unwrap_or_else(|mishap| {
        let outcome = match mishap {
            Mishap::Unsent(error) => {
                Failure { left: progress > Progress::Unsent, ..Failure::unsent(error) }.into()
            }
            Mishap::Lost(error) => Outcome::unknown(error),
        };
        (outcome, Undecodable::new())
    });
    let outcome = match outcome {
        Outcome::Failed(Failure { error, result, retry_after, .. }) if progress == Progress::Taken => {
            let error = format!("the request was taken and redirected, and then {error}");
            Outcome::Unknown { error, result, retry_after }
        }
        outcome => outcome,
    };
    Ok(outcome.marked(undecodable))
}

async fn follow(
    mut hop: Hop,
    request: ToolRequest<'_>,
    progress: &mut Progress,
) -> Result<(Outcome, Undecodable), Mishap> {
    for _ in 0..=MAX_REDIRECTS {
        let response = send(&hop, request).await?;
        if !hop::is_redirect(&response) {
            return response::judge(response, request.mask).await.map_err(Mishap::Lost);
        }
        let reached = if hop.was_taken(response.status()) { Progress::Taken } else { Progress::Redirected };
        *progress = reached.max(*progress);
        hop = hop.redirected(&response, request.mask).map_err(Mishap::Unsent)?;
    }
    Err(Mishap::Unsent(format!("there were more than {MAX_REDIRECTS} redirects")))
}

async fn send(hop: &Hop, request: ToolRequest<'_>) -> Result<Response, Mishap> {
    // Ends before the call's own time does, so that a host that never answers counts as not reached.
    let limit = (request.timeout / 10 * 9).min(client::CONNECT_LIMIT);
    let client = client::guarded(&hop.url, request.url_guard, limit).await.map_err(Mishap::Unsent)?;
    let mut builder = client.request(hop.method.clone(), hop.url.clone()).headers(hop.headers.clone());
    if let Some(body) = &hop.body {
        builder = builder.body(body.clone());
    }
    builder.send().await.map_err(|error| {
        let (origin, cause) = (client::origin(&hop.url), describe(&error));
        if error.is_connect() || error.is_builder() {
            Mishap::Unsent(format!("cannot connect to {origin}: {cause}"))
        } else {
            Mishap::Lost(format!("the connection to {origin} was lost: {cause}"))
        }
    })
}
