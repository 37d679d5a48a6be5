//! Tool calls as the model APIs and MCP write them: one call, a list, a response or a conversation.

use std::ops::Range;

use serde_json::{Value, json};

use super::answers::{self, Exchange, Label};
use super::{Object, control, step, stray, unfinished};
use crate::{InputError, PlannedCall, Step, json, limits};

/// Keys under which responses and messages keep their calls.
const HOLDERS: &[&str] =
    &["choices", "candidates", "messages", "contents", "output", "message", "content", "parts", "tool_calls"];
/// Keys that hold alternative replies, of which at most one is meant to run.
const ALTERNATIVES: &[&str] = &["choices", "candidates"];
/// Keys whose value is one call: OpenAI's, Gemini's in both its spellings, and Bedrock's.
const WRAPPERS: &[&str] = &["function", "function_call", "functionCall", "toolUse"];
const CALL_IDS: &[&str] = &["call_id", "toolUseId", "id"];
/// Keys beside a call's name that hold its namespace or server.
const NAMESPACES: &[&str] = &["namespace", "server_label"];
/// The namespace of the functions that were given none.
const DEFAULT_NAMESPACE: &str = "functions";
/// LangChain's list of the calls that it could not parse.
const INVALID_CALLS: &str = "invalid_tool_calls";
/// Calls that the provider has already made itself.
const ALREADY_RUN: &[&str] = &[
    "server_tool_use",
    "mcp_tool_use",
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
];

/// Whether an item of a list is a provider's message or call, rather than a step.
pub(super) fn is_foreign(item: &Value) -> bool {
    item.as_object().is_some_and(|object| {
        !is_step(object)
            && (["role", "type", "method", "jsonrpc", "name", "text"].iter().chain(HOLDERS).chain(WRAPPERS))
                .any(|key| object.contains_key(*key))
    })
}

/// Whether a sibling key of the plan contains calls of its own.
pub(super) fn holds_calls(key: &str, value: &Value) -> bool {
    if HOLDERS.contains(&key) {
        let mut found = Found::default();
        let is_broken = found.search(value.clone(), json::child("", key)).is_err();
        return found.calls.iter().any(|(step, _)| step.is_ok() || key == "tool_calls")
            || is_broken && key == "tool_calls";
    }
    stray::is_call_entry(key, value)
}

/// The calls in `value` that have no result yet, and the pointer of each.
pub(super) fn read(value: Value) -> Result<(Vec<Step>, Vec<String>), InputError> {
    let misspelt = value.as_object().and_then(|object| {
        object.keys().find(|key| crate::base::text::nearest(key, ["steps"]).is_some()).cloned()
    });
    let mut found = Found::default();
    found.search(value, String::new())?;
    let answered = answers::answered(&found.events, found.calls.len());
    let matters =
        |cut: &Cut| cut.events == found.events.len() || answered[cut.calls.clone()].contains(&false);
    if let Some(cut) = found.cuts.into_iter().rfind(matters) {
        return Err(cut.error);
    }
    if found.calls.is_empty() {
        let error = InputError::new("no plan found");
        return Err(match misspelt {
            Some(key) => error.help(format!("did you mean `steps` for `{key}`?")).at(key),
            None => error.help("write `{\"steps\": [...]}`, a list of steps, or a model's tool calls"),
        });
    }
    let open = found.calls.into_iter().zip(answered).filter(|(_, is_answered)| !is_answered);
    let (steps, pointers): (Vec<_>, _) =
        open.map(|((step, pointer), _)| Ok((step?, pointer))).collect::<Result<_, InputError>>()?;
    match found.stray {
        Some(pointer) => Err(unknown_call(&pointer)),
        None if steps.is_empty() => Err(InputError::new("every call here has already been answered")
            .help("a call with a result is never made again; pass the reply that holds the new calls")),
        None => Ok((steps, pointers)),
    }
}

fn unknown_call(pointer: &str) -> InputError {
    InputError::new("this is a kind of call that plangate does not know")
        .help("write it as `{\"tool\": NAME, \"parameters\": {...}}`")
        .under(pointer)
}

pub(super) fn is_step(object: &Object) -> bool {
    step::TOOL.iter().any(|key| object.get(*key).is_some_and(Value::is_string))
        || object.contains_key("for_each") && object.contains_key("steps")
}

#[derive(Default)]
struct Found {
    /// Each call and its pointer. A call that failed to parse is an error only if it has no result.
    calls: Vec<(Result<Step, InputError>, String)>,
    events: Vec<Exchange>,
    /// How many messages have begun.
    turn: usize,
    cuts: Vec<Cut>,
    /// The first thing that looks like a call and was not read as one.
    stray: Option<String>,
}

/// A truncated reply. It is ignored if its calls were answered and the conversation continued.
struct Cut {
    error: InputError,
    calls: Range<usize>,
    /// The length of `Found::events` when the reply ended.
    events: usize,
}

impl Found {
    fn search(&mut self, value: Value, pointer: String) -> Result<(), InputError> {
        match value {
            Value::Array(items) => self.search_list(items, &pointer),
            Value::Object(object) => self.search_object(object, pointer),
            _ => Ok(()),
        }
    }

    fn search_list(&mut self, items: Vec<Value>, pointer: &str) -> Result<(), InputError> {
        let key = pointer.rsplit('/').next().unwrap_or_default();
        let only_calls = key == "tool_calls"
            || pointer.is_empty() && items.iter().filter_map(Value::as_object).any(is_step);
        let at_start = self.calls.len();
        for (index, item) in items.into_iter().enumerate() {
            let (before, item_pointer) = (self.calls.len(), format!("{pointer}/{index}"));
            let (events, cuts) = (self.events.len(), self.cuts.len());
            self.search(item, item_pointer.clone())?;
            let has_calls = self.calls.len() > before;
            if only_calls && self.events.len() == events {
                return Err(unknown_call(&item_pointer));
            }
            if ALTERNATIVES.contains(&key) && before > at_start {
                if has_calls {
                    let error = InputError::new(format!("several `{key}` hold calls"));
                    return Err(error.help("pass the one to be run").under(pointer));
                }
                // Ignore truncation of an alternative that has no calls.
                self.cuts.truncate(cuts);
            }
        }
        Ok(())
    }

    fn search_object(&mut self, object: Object, pointer: String) -> Result<(), InputError> {
        let word = |key| object.get(key).and_then(Value::as_str).unwrap_or_default();
        if is_step(&object) && !matches!(word("role"), "tool" | "function") {
            return self.push_step(step::read(object.into(), false), pointer);
        }
        self.turn += usize::from(object.contains_key("role") || matches!(word("type"), "ai" | "human"));
        if let Some(labels) = answers::read(&object) {
            self.turn += 1;
            self.events.extend(labels.into_iter().map(Exchange::Answer));
            return Ok(());
        }
        if ALREADY_RUN.contains(&word("type")) {
            return Ok(());
        }
        let (cut, control, before) = (unfinished::error(&object), control::refuse(&object), self.calls.len());
        self.search_reply(object, &pointer)?;
        self.note_cut(cut, before, &pointer);
        if self.calls.len() > before { control.map_err(|error| error.under(&pointer)) } else { Ok(()) }
    }

    /// Reads a call, or a response or message that may hold some.
    fn search_reply(&mut self, mut object: Object, pointer: &str) -> Result<(), InputError> {
        let text = |key| object.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (kind, method, role) = (text("type"), text("method"), text("role"));
        let has_parameters = step::PARAMETERS.iter().any(|key| object.contains_key(*key));
        match kind.as_str() {
            // A request to the Responses API keeps its conversation in `input`.
            "" if object.get("input").is_some_and(Value::is_array) && !object.contains_key("name") => {
                self.search(object.shift_remove("input").unwrap_or_default(), json::child(pointer, "input"))?;
                self.search_inside(object, pointer)
            }
            _ if method == "tools/call" => self.push_wrapped(&mut object, "params", pointer),
            // Record other JSON-RPC requests too, so a response to one is not paired with a call that has its id.
            _ if !method.is_empty() && object.contains_key("jsonrpc") => {
                self.note_call(label(&object), self.calls.len());
                Ok(())
            }
            "tool_use" | "function_call" | "tool_call" | "mcp_approval_request" => {
                self.push_named(object, pointer)
            }
            "tool-call" if object.get("providerExecuted") == Some(&Value::Bool(true)) => Ok(()),
            "tool-call" => {
                for (theirs, ours) in [("toolName", "name"), ("toolCallId", "id")] {
                    let value = object.shift_remove(theirs);
                    object.extend(value.map(|value| (ours.to_owned(), value)));
                }
                object.retain(|key, _| !key.starts_with("provider"));
                self.push_named(object, pointer)
            }
            "custom_tool_call" => self.push_named(with_free_text(object), pointer),
            "custom" if let Some(Value::Object(call)) = object.get_mut("custom") => {
                *call = with_free_text(std::mem::take(call));
                self.push_wrapped(&mut object, "custom", pointer)
            }
            "apply_patch_call" => {
                let operation = object.shift_remove("operation").unwrap_or_default();
                object
                    .extend([("name".to_owned(), "apply_patch".into()), ("arguments".to_owned(), operation)]);
                self.push_named(object, pointer)
            }
            "shell_call" | "local_shell_call" => self.push_shell_calls(object, pointer),
            "" if role.is_empty() && has_parameters && object.contains_key("name") => {
                self.push_named(object, pointer)
            }
            kind if kind.ends_with("call") || kind.ends_with("_use") || kind == "custom" => {
                let message = format!("`{kind}` is a kind of call that plangate does not know");
                self.push_call(label(&object), Err(InputError::new(message).at("type")), pointer.to_owned())
            }
            "" if role.is_empty() && has_parameters => {
                self.push_step(step::read(object.into(), false), pointer.to_owned())
            }
            _ => self.search_inside(object, pointer),
        }
    }

    fn search_inside(&mut self, mut object: Object, pointer: &str) -> Result<(), InputError> {
        let before = self.calls.len();
        for key in WRAPPERS {
            self.push_wrapped(&mut object, key, pointer)?;
        }
        for (index, call) in
            object.get(INVALID_CALLS).and_then(Value::as_array).into_iter().flatten().enumerate()
        {
            let error =
                InputError::new(format!("the reply has a call that is not whole, in `{INVALID_CALLS}`"));
            let (label, place) = (call.as_object().map(label), format!("{pointer}/{INVALID_CALLS}/{index}"));
            self.push_call(label.unwrap_or_default(), Err(error.help("ask the model again")), place)?;
        }
        drop_copies_of_calls(&mut object);
        let (holders, rest): (Object, Object) =
            object.into_iter().partition(|(key, _)| HOLDERS.contains(&key.as_str()));
        for (key, value) in holders {
            self.search(value, json::child(pointer, &key))?;
        }
        // Look for unrecognized calls only if none were read, as a message may keep provider-format copies.
        if self.calls.len() == before && self.stray.is_none() && stray::looks_like_call(&rest) {
            self.stray = Some(pointer.to_owned());
        }
        Ok(())
    }

    fn push_wrapped(&mut self, object: &mut Object, key: &str, pointer: &str) -> Result<(), InputError> {
        let mut call = match object.shift_remove(key) {
            None | Some(Value::Null) => return Ok(()),
            Some(Value::Object(call)) => call,
            Some(other) => return Err(super::wrong_type(key, "an object", &other).under(pointer)),
        };
        // Fall back to the outer object's id and namespace, but never use a message's id as the call's.
        let id = take_id(&mut call).or_else(|| take_id(object).filter(|_| !object.contains_key("role")));
        call.extend(id.map(|id| ("id".to_owned(), id)));
        if prefix(&call).is_none() {
            call.extend(NAMESPACES.iter().filter_map(|key| object.shift_remove_entry(*key)));
        }
        let (cut, before, pointer) = (unfinished::error(&call), self.calls.len(), json::child(pointer, key));
        self.push_named(call, &pointer)?;
        self.note_cut(cut, before, &pointer);
        Ok(())
    }

    fn push_named(&mut self, call: Object, pointer: &str) -> Result<(), InputError> {
        self.push_call(label(&call), named_call(call), pointer.to_owned())
    }

    /// Each command of a `shell_call` is run by a shell of its own, so each is a step.
    fn push_shell_calls(&mut self, object: Object, pointer: &str) -> Result<(), InputError> {
        let (label, before) = (label(&object), self.calls.len());
        let id = label.id.clone().unwrap_or_default();
        let action = object.get("action").unwrap_or(&Value::Null);
        let commands: Vec<(String, &Value)> = match (action["commands"].as_array(), action.get("command")) {
            (Some(lines), None) => {
                lines.iter().enumerate().map(|(at, line)| (format!("commands/{at}"), line)).collect()
            }
            (None, Some(argv)) => vec![("command".to_owned(), argv)],
            _ => return Err(InputError::new("a shell call needs `action.commands`").under(pointer)),
        };
        for (index, (place, command)) in commands.iter().enumerate() {
            let id = if index == 0 || id.is_empty() { id.clone() } else { format!("{id}-{}", index + 1) };
            let mut parameters = json!({ "command": command });
            for (theirs, ours) in [("working_directory", "cwd"), ("env", "env")] {
                if let Some(value) =
                    action.get(theirs).filter(|value| !value.is_null() && **value != json!({}))
                {
                    parameters[ours] = value.clone();
                }
            }
            let timeout =
                action["timeout_ms"].as_f64().filter(|ms| (1.0..1e12).contains(ms)).map(|ms| ms / 1000.0);
            let call = PlannedCall { tool: "shell.run".to_owned(), parameters };
            self.push(
                Ok(Step { id, call, timeout, ..Step::default() }),
                format!("{pointer}/action/{place}"),
            )?;
        }
        self.note_call(label, before);
        Ok(())
    }

    fn push_step(&mut self, step: Result<Step, InputError>, pointer: String) -> Result<(), InputError> {
        let label = step.as_ref().map(|step| Label {
            id: Some(step.id.clone()).filter(|id| !id.is_empty()),
            name: Some(step.call.tool.clone()),
        });
        self.push_call(label.unwrap_or_default(), step, pointer)
    }

    fn push_call(
        &mut self,
        label: Label,
        step: Result<Step, InputError>,
        pointer: String,
    ) -> Result<(), InputError> {
        self.push(step, pointer)?;
        self.note_call(label, self.calls.len() - 1);
        Ok(())
    }

    fn push(&mut self, step: Result<Step, InputError>, pointer: String) -> Result<(), InputError> {
        if self.calls.len() == limits::STEPS {
            return Err(InputError::new(limits::TOO_MANY_STEPS));
        }
        self.calls.push((step.map_err(|error| error.under(&pointer)), pointer));
        Ok(())
    }

    /// Records that one call produced the steps from index `first` on.
    fn note_call(&mut self, label: Label, first: usize) {
        self.events.push(Exchange::Call { label, turn: self.turn, steps: first..self.calls.len() });
    }

    /// If there is an `error`, records that the reply with the calls from index `first` on is truncated.
    fn note_cut(&mut self, error: Option<InputError>, first: usize, pointer: &str) {
        let (calls, events) = (first..self.calls.len(), self.events.len());
        self.cuts.extend(error.map(|error| Cut { error: error.under(pointer), calls, events }));
    }
}

/// Wraps a custom tool's free-text `input`, which is not JSON, as `{"input": text}`.
fn with_free_text(mut call: Object) -> Object {
    if let Some(text @ Value::String(_)) = call.get_mut("input") {
        *text = json!({ "input": text.take() });
    }
    call
}

/// Removes duplicates of `tool_calls` from `content`, where LangChain keeps the provider's own form of them.
fn drop_copies_of_calls(message: &mut Object) {
    let calls = message.get("tool_calls").and_then(Value::as_array).into_iter().flatten();
    let ids: foldhash::HashSet<_> =
        calls.filter_map(|call| Some(call.get("id")?.as_str()?.to_owned())).collect();
    for block in message.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten() {
        if CALL_IDS
            .iter()
            .any(|key| block.get(key).and_then(Value::as_str).is_some_and(|id| ids.contains(id)))
        {
            block.take();
        }
    }
}

fn label(call: &Object) -> Label {
    Label { id: answers::first(call, CALL_IDS), name: answers::first(call, &["name"]) }
}

/// Returns the prefix that the call's namespace adds to its tool name.
pub(super) fn prefix(call: &Object) -> Option<String> {
    let namespace = answers::first(call, NAMESPACES).filter(|namespace| namespace != DEFAULT_NAMESPACE)?;
    Some(if namespace.ends_with("__") { namespace } else { namespace + "." })
}

fn take_id(object: &mut Object) -> Option<Value> {
    let ids: Vec<Value> = CALL_IDS.iter().filter_map(|key| object.shift_remove(*key)).collect();
    ids.into_iter().find(|id| !id.is_null())
}

/// Parses `{name, arguments}`, in any provider's spelling, into a step that calls the namespaced `name`.
fn named_call(mut object: Object) -> Result<Step, InputError> {
    let name = object.shift_remove("name").ok_or_else(|| InputError::new("this call has no `name`"))?;
    let mut name = step::string("name", name)?;
    if let Some(prefix) = prefix(&object).filter(|prefix| !name.starts_with(prefix)) {
        name.insert_str(0, &prefix);
    }
    if let Some(id) = take_id(&mut object) {
        object.insert("id".to_owned(), id);
    }
    object.retain(|key, _| !matches!(key.as_str(), "type" | "status" | "caller" | "index" | "_meta"));
    object.insert("tool".to_owned(), name.as_str().into());
    step::read(object.into(), false).map_err(|error| InputError {
        message: format!("in the call to `{name}`: {}", error.message),
        ..error
    })
}
