//! Parses the JSON event that a host (a coding agent) sends to its hook.

use std::path::{Path, PathBuf};

use anyhow::Context;
use plangate::hook::HostCall;
use plangate_check::{PlannedCall, json};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::host::Host;

const UNREADABLE: &str = "the hook's input needs `tool_name` and an object in `tool_input`, as Claude Code, Codex and Gemini CLI send them";

pub(super) struct HookEvent {
    pub call: HostCall,
    pub stage: Moment,
    pub transcript: Option<PathBuf>,
}

pub(super) enum Moment {
    Before,
    After { answer: Value, has_failed: bool },
}

#[derive(Deserialize)]
struct Payload<'a> {
    hook_event_name: Option<String>,
    session_id: Option<String>,
    transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    parent_tool_use_id: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

impl HookEvent {
    /// Parses an event. `start` is the folder in which the host was started.
    pub fn read(text: &str, start: &Path) -> anyhow::Result<Self> {
        let payload: Payload<'_> = serde_json::from_str(text).context("the hook's input")?;
        let (tool, input) = payload.tool_name.zip(payload.tool_input).context(UNREADABLE)?;
        let input = Some(json::parse(input.get()).context("the hook's input")?)
            .filter(Value::is_object)
            .context(UNREADABLE)?;
        let event = payload.hook_event_name.unwrap_or_default();
        let is_after = Host::ALL
            .iter()
            .flat_map(|host| host.events_after())
            .any(|name| name.eq_ignore_ascii_case(&event));
        let stage = match payload.tool_response.or(payload.error) {
            _ if !is_after => Moment::Before,
            said => {
                // Hosts may truncate long output in the middle of a character, so fall back to the raw text.
                let answer = said
                    .map(|said| serde_json::from_str(said.get()).unwrap_or_else(|_| Value::from(said.get())));
                let answer = answer.unwrap_or_default();
                Moment::After { has_failed: payload.error.is_some() || answer["error"].is_object(), answer }
            }
        };
        // Gemini sends no call ID, so derive one. Prefer the path, since the user can change an edit's text before it
        // runs.
        let id = payload.tool_use_id.unwrap_or_else(|| {
            format!("{tool} {}", json::canonical(input.get("file_path").unwrap_or(&input)))
        });
        let call = HostCall {
            session: payload
                .session_id
                .filter(|name| !name.trim().is_empty())
                .unwrap_or_else(|| "unnamed".to_owned()),
            id,
            // Codex reports a patch passed to its shell twice: as the shell call, and as a nested `apply_patch`.
            part_of: payload.parent_tool_use_id.filter(|_| tool == "apply_patch"),
            folder: start.join(payload.cwd.unwrap_or_default()),
            call: PlannedCall { parameters: parameters(&tool, input), tool },
        };
        Ok(Self { call, stage, transcript: payload.transcript_path })
    }
}

/// Returns the call's parameters, adding the names that the checker recognises: `urls` for the URLs in a `web_fetch`
/// prompt, and `cwd` for a shell command's `dir_path`.
fn parameters(tool: &str, mut input: Value) -> Value {
    match (tool, input["prompt"].as_str(), input.get("dir_path")) {
        ("web_fetch", Some(prompt), _) => {
            let urls = prompt.split_whitespace().filter(|word| word.contains("://"));
            input["urls"] =
                urls.map(|url| url.trim_matches(['"', '\'', '(', ')', '<', '>', ',', '.'])).collect();
        }
        ("run_shell_command", _, Some(folder)) => input["cwd"] = folder.clone(),
        _ => {}
    }
    input
}
