//! Classifies a call as done, failed or unknown from the server's response, or the lack of one.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::content;
use super::trouble::{INTERNAL_ERROR, Trouble};
use crate::text::{parse_json, text_of, with_tail};
use crate::{Failure, Outcome};

/// Error codes that mean the tool never ran: JSON-RPC's own, then MCP's for headers, capabilities and versions. Any
/// other, like HTTP 5xx, can come after the tool has acted.
const REFUSALS: [i64; 7] = [-32700, -32600, -32601, -32602, -32020, -32021, -32022];

/// The statuses with which a server or a proxy gives up on a request that may be under way.
const GAVE_UP: [u16; 2] = [408, 499];

/// How SDKs say that a call's arguments were refused. What follows may quote anything.
const BEFORE_THE_TOOL: [&str; 3] =
    ["input validation error", "invalid arguments", "invalid tools/call request"];

/// How SDKs say that a tool ran, and that they could not pass its result on.
const AFTER_THE_TOOL: [&str; 26] = [
    "output validation",
    "output schema",
    "output_schema",
    "outputschema",
    "structured content",
    "structured_content",
    "structuredcontent",
    "structured output",
    "invalid tools/call result",
    "invalid task creation result",
    "returned an invalid result",
    "unexpected return type",
    "validating tool output",
    "marshaling output",
    "unable to serialize",
    "error serializing",
    "failed to serialize",
    "not json serializable",
    "serialize a bigint",
    "circular structure",
    "circular reference detected",
    "surrogates not allowed",
    // The Python SDK says this of any value that a handler could not build. Our own requests are well formed.
    "invalid request parameters",
    // A proxy lost the server behind it.
    "mcp error -32001",
    "mcp error -32000: connection closed",
    "timed out while waiting for response",
];

/// The result of `tools/call`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CallResult<'a> {
    #[serde(default, rename = "_meta")]
    pub meta: Value,
    content: Option<Vec<Value>>,
    #[serde(borrow)]
    structured_content: Option<&'a RawValue>,
    is_error: Option<bool>,
    result_type: Option<String>,
    task: Option<Value>,
    input_requests: Option<serde_json::Map<String, Value>>,
    request_state: Option<String>,
}

impl CallResult<'_> {
    /// The `requestState` to send back, if the server paused the call and needs no input to continue.
    pub(super) fn state_to_return(&self) -> Option<&str> {
        let asks_nothing = self.input_requests.as_ref().is_none_or(|requests| requests.is_empty());
        self.request_state
            .as_deref()
            .filter(|_| self.result_type.as_deref() == Some("input_required") && asks_nothing)
    }

    /// Returns the outcome, and any content of the response that the outcome omits (or null).
    pub(super) fn outcome(self) -> Result<(Outcome, Value), Trouble> {
        if self.task.is_some() || self.result_type.is_some_and(|kind| kind != "complete") {
            return Err(Trouble::Lost("it left the call unfinished, as a task or to ask for input".into()));
        }
        let read =
            |json: &RawValue| parse_json(json.get()).map_or_else(|| serde_json::from_str(json.get()), Ok);
        let structured =
            self.structured_content.map(read).transpose().map_err(|error| Trouble::unreadable(&error))?;
        let blocks = self.content.unwrap_or_default();
        if self.is_error != Some(true) {
            let caption = content::caption(&blocks).filter(|_| structured.is_some()).map(Value::from);
            return Ok((Outcome::Done(content::result_of(blocks, structured)), caption.unwrap_or_default()));
        }
        let whole = serde_json::json!([content::joined_text(&blocks), structured]);
        let said = match (content::joined_text(&blocks), structured) {
            (text, Some(structured)) if text.is_empty() => text_of(&structured).into_owned(),
            (text, _) => text,
        };
        let outcome = if came_after_the_tool(&said) {
            Outcome::unknown(with_tail(
                "the tool may have acted before its server reported an error".into(),
                &said,
            ))
        } else {
            Failure::reported(with_tail("the tool reported an error".into(), &said)).into()
        };
        Ok((outcome, whole))
    }
}

/// Converts `trouble` into an outcome, with `error` as its message.
pub(super) fn of_trouble(trouble: &Trouble, error: String) -> Outcome {
    match *trouble {
        Trouble::Unsent(_) => Failure::unsent(error).into(),
        Trouble::Status { retry_after, .. } if was_turned_away(trouble) => {
            Failure { retry_after, ..Failure::reported(error) }.into()
        }
        Trouble::Status { retry_after, .. } => Outcome::Unknown { error, result: None, retry_after },
        _ if was_turned_away(trouble) => Failure::reported(error).into(),
        _ => Outcome::unknown(error),
    }
}

/// Whether the server refused the call before its tool could act.
pub(super) fn was_turned_away(trouble: &Trouble) -> bool {
    let is_refused = match trouble {
        Trouble::Error(error) => REFUSALS.contains(&error.code),
        Trouble::Status { status, .. } => (400..500).contains(status) && !GAVE_UP.contains(status),
        Trouble::Unsent(_) | Trouble::Lost(_) => false,
    };
    is_refused
        && !trouble
            .error()
            .is_some_and(|error| error.code == INTERNAL_ERROR || came_after_the_tool(&error.message))
}

/// Whether an error message shows that the tool had already run. MCP has no code for this, so it matches phrases. The
/// earliest match wins, since it is the SDK's own text.
fn came_after_the_tool(said: &str) -> bool {
    let said = said.to_lowercase();
    // Python's SDKs name the tool and no more if it crashed, or if its result did not fit its schema.
    let last_clause = said.rsplit(": ").next().unwrap_or_default().trim();
    let mut names = ["error executing tool ", "error calling tool "]
        .into_iter()
        .filter_map(|start| last_clause.strip_prefix(start));
    if names.any(|name| !name.contains(' ')) {
        return true;
    }
    let first = |signs: &[&str]| signs.iter().filter_map(|sign| said.find(sign)).min();
    let mut signs = vec![(first(&BEFORE_THE_TOOL), false), (first(&AFTER_THE_TOOL), true)];
    // Pydantic names the model that failed validation. FastMCP's argument models are `TOOLArguments` and `call[TOOL]`.
    for sign in [" validation error for ", " validation errors for "] {
        let model =
            said.split_once(sign).and_then(|(_, rest)| rest.split_whitespace().next()).unwrap_or_default();
        signs.push((said.find(sign), !model.ends_with("arguments") && !model.starts_with("call[")));
    }
    let found = signs.into_iter().filter_map(|(place, is_after)| Some((place?, is_after)));
    found.min().is_some_and(|(_, is_after)| is_after)
}
