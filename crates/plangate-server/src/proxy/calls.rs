//! Handles `tools/call`. The session decides, and the proxy waits if the call is held, executes it and formats the
//! answer.

use std::sync::Arc;

use plangate::Error;
use plangate::interface::Relay;
use plangate::session::{Answer, Hold, Reply, Turn};
use plangate_check::json::as_text;
use plangate_check::numbers;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::message::{INVALID_PARAMS, error, result};
use super::{Client, ClientRequest, Proxy, blocking};
use crate::process::log;

impl Proxy {
    /// Handles one call. Returns a JSON object with a `result` or an `error`, and the `Answer` to mark as delivered.
    pub(super) async fn call(
        &self,
        request: &ClientRequest,
        relay: &Arc<Relay>,
        client: &Client,
    ) -> (String, Option<Answer>) {
        let arguments =
            Some(&request.params["arguments"]).filter(|given| !given.is_null()).cloned().unwrap_or(json!({}));
        let Some(name) = request.params["name"].as_str().filter(|_| arguments.is_object()) else {
            return (
                error(
                    INVALID_PARAMS,
                    "plangate made no call: it needs a `name`, and an object in `arguments`",
                ),
                None,
            );
        };
        let made = match self.fresh_menu(Some(name)).await {
            Ok(menu) => match menu.get(name) {
                Some(entry) => {
                    self.make(&entry.tool, arguments, relay, client).await.map_err(|error| match error {
                        Error::Unrecorded { .. } => {
                            format!("plangate: {error}. Do not make it in another way")
                        }
                        _ => not_made(&error),
                    })
                }
                None => {
                    Err(not_made(&self.missing().unwrap_or_else(|| format!("there is no tool `{name}`"))))
                }
            },
            Err(problem) => Err(not_made(&problem)),
        };
        match made {
            Ok(mut answer) => (body(&mut answer.reply), Some(answer)),
            Err(text) => {
                log(text.trim_start_matches("plangate: "));
                (tool_error(&text), None)
            }
        }
    }

    async fn make(
        &self,
        tool: &str,
        arguments: Value,
        relay: &Arc<Relay>,
        client: &Client,
    ) -> plangate::Result<Answer> {
        let traceparent = relay.meta.get("traceparent").and_then(Value::as_str);
        let (mut turn, started) =
            (blocking(|| self.session.ask_in_trace(tool, arguments, traceparent))?, Instant::now());
        let mut is_announced = false;
        loop {
            turn = match turn {
                Turn::Answer(answer) => return Ok(answer),
                Turn::Make(mut ticket) => {
                    ticket.relay(Arc::clone(relay));
                    let outcome = ticket.call().perform().await;
                    return blocking(|| ticket.finish(outcome));
                }
                Turn::Wait(hold) => {
                    if !std::mem::replace(&mut is_announced, true) {
                        log(&format!(
                            "a call of `{tool}` is waiting as run {}",
                            plangate_check::short_id(hold.run_id())
                        ));
                    }
                    let pause = Hold::POLL.min(self.wait.saturating_sub(started.elapsed()));
                    let is_cancelled = timeout(pause, relay.cancelled()).await.is_ok();
                    // Give up once the agent stops waiting: an approved call is executed only while it is requested.
                    if is_cancelled
                        || pause.is_zero()
                        || client.outbox.is_closed()
                        || !blocking(|| (client.is_present)())
                    {
                        return Ok(hold.give_up());
                    }
                    blocking(|| hold.look())?
                }
            };
        }
    }
}

fn not_made(reason: &dyn std::fmt::Display) -> String {
    format!("plangate made no call: {reason}")
}

fn body(reply: &mut Reply) -> String {
    match reply {
        Reply::Relayed(json) => std::mem::take(json),
        Reply::Result { value, .. } => {
            let mut said = json!({"content": [{"type": "text", "text": as_text(value)}]});
            if value.is_object() {
                said["structuredContent"] = value.take();
            }
            numbers::to_json(&json!({"result": said}))
        }
        other => tool_error(&other.error().unwrap_or_default()),
    }
}

fn tool_error(text: &str) -> String {
    result(json!({"content": [{"type": "text", "text": text}], "isError": true}))
}
