//! Tool calls as the model APIs and MCP write them: one call, a list, a response or a conversation.

use serde_json::{Value, json};

use super::{Object, step, stray};
use crate::{Call, InputError, Step, json, limits};

/// Keys under which responses and messages keep their calls.
const HOLDERS: &[&str] =
    &["choices", "candidates", "messages", "contents", "output", "message", "content", "parts", "tool_calls"];
/// Holders of replies that are alternatives: at most one of them is meant to run.
const ALTERNATIVES: &[&str] = &["choices", "candidates"];
/// Keys whose value is one call: OpenAI's, Gemini's in both its spellings, and Bedrock's.
const WRAPPERS: &[&str] = &["function", "function_call", "functionCall", "toolUse"];
const CALL_IDS: &[&str] = &["call_id", "toolUseId", "id"];
/// Calls that the provider has already made itself.
const ALREADY_RUN: &[&str] = &[
    "server_tool_use",
    "mcp_tool_use",
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
];

/// Whether an item of a list is a provider's message or call, rather than a step.
pub(super) fn is_foreign(item: &Value) -> bool {
    item.as_object().is_some_and(|object| {
        !is_step(object)
            && (["role", "type", "method", "name", "text"].iter().chain(HOLDERS).chain(WRAPPERS))
                .any(|key| object.contains_key(*key))
    })
}

/// Whether an entry that stands beside a plan holds calls of its own.
pub(super) fn holds_calls(key: &str, value: &Value) -> bool {
    if HOLDERS.contains(&key) {
        let mut found = Found::default();
        let is_broken = found.search(value.clone(), json::child("", key)).is_err();
        return !found.steps.is_empty() || is_broken && key == "tool_calls";
    }
    stray::is_call_entry(key, value)
}

/// The calls in `value`, and the pointer of each.
pub(super) fn read(value: Value) -> Result<(Vec<Step>, Vec<String>), InputError> {
    let misspelt = value.as_object().and_then(|object| {
        object.keys().find(|key| crate::base::text::nearest(key, ["steps"]).is_some()).cloned()
    });
    let mut found = Found::default();
    found.search(value, String::new())?;
    if found.steps.is_empty() {
        let error = InputError::new("no plan found");
        return Err(match misspelt {
            Some(key) => error.help(format!("did you mean `steps` for `{key}`?")).at(key),
            None => error.help("write `{\"steps\": [...]}`, a list of steps, or a model's tool calls"),
        });
    }
    match found.stray {
        Some(pointer) => Err(unknown_call(&pointer)),
        None => Ok((found.steps, found.pointers)),
    }
}

fn unknown_call(pointer: &str) -> InputError {
    InputError::new("this is a kind of call that plangate does not know")
        .help("write it as `{\"tool\": NAME, \"parameters\": {...}}`")
        .under(pointer)
}

pub(super) fn is_step(object: &Object) -> bool {
    step::TOOL.iter().any(|key| object.get(*key).is_some_and(Value::is_string))
}

#[derive(Default)]
struct Found {
    steps: Vec<Step>,
    pointers: Vec<String>,
    /// The first thing that looks like a call and was not read as one.
    stray: Option<String>,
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
        let at_start = self.steps.len();
        for (index, item) in items.into_iter().enumerate() {
            let (before, item_pointer) = (self.steps.len(), format!("{pointer}/{index}"));
            self.search(item, item_pointer.clone())?;
            let has_calls = self.steps.len() > before;
            if only_calls && !has_calls {
                return Err(unknown_call(&item_pointer));
            }
            if has_calls && before > at_start && ALTERNATIVES.contains(&key) {
                let error = InputError::new(format!("several `{key}` hold calls"));
                return Err(error.help("pass the one to be run").under(pointer));
            }
        }
        Ok(())
    }

    fn search_object(&mut self, mut object: Object, pointer: String) -> Result<(), InputError> {
        let text = |key| object.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (kind, method, role) = (text("type"), text("method"), text("role"));
        let has_parameters = step::PARAMETERS.iter().any(|key| object.contains_key(*key));
        match kind.as_str() {
            _ if is_step(&object) => self.push(step::read(object.into(), false), pointer),
            _ if method == "tools/call" => self.push_wrapped(&mut object, "params", &pointer),
            _ if matches!(role.as_str(), "tool" | "function") => Ok(()),
            "tool_use" | "function_call" | "tool_call" | "mcp_approval_request" => {
                self.push(named_call(object, None), pointer)
            }
            "shell_call" | "local_shell_call" => self.push_shell_calls(object, &pointer),
            "" if role.is_empty() && has_parameters && object.contains_key("name") => {
                self.push(named_call(object, None), pointer)
            }
            kind if ALREADY_RUN.contains(&kind) || kind.ends_with("result") || kind.ends_with("output") => {
                Ok(())
            }
            kind if kind.ends_with("call") || kind.ends_with("_use") || kind == "custom" => {
                let message = format!("`{kind}` is a kind of call that plangate does not know");
                Err(InputError::new(message).at("type").under(&pointer))
            }
            "" if role.is_empty() && has_parameters => self.push(step::read(object.into(), false), pointer),
            _ => self.search_inside(object, &pointer),
        }
    }

    fn search_inside(&mut self, mut object: Object, pointer: &str) -> Result<(), InputError> {
        let before = self.steps.len();
        for key in WRAPPERS {
            self.push_wrapped(&mut object, key, pointer)?;
        }
        let (holders, rest): (Object, Object) =
            object.into_iter().partition(|(key, _)| HOLDERS.contains(&key.as_str()));
        for (key, value) in holders {
            self.search(value, json::child(pointer, &key))?;
        }
        // A message that gave calls may keep a copy of them in its provider's form.
        if self.steps.len() == before && self.stray.is_none() && stray::looks_like_call(&rest) {
            self.stray = Some(pointer.to_owned());
        }
        Ok(())
    }

    fn push_wrapped(&mut self, object: &mut Object, key: &str, pointer: &str) -> Result<(), InputError> {
        match object.shift_remove(key) {
            None | Some(Value::Null) => Ok(()),
            Some(Value::Object(call)) => {
                self.push(named_call(call, take_id(object)), json::child(pointer, key))
            }
            Some(other) => Err(super::wrong_type(key, "an object", &other).under(pointer)),
        }
    }

    /// Each command of a `shell_call` is run by a shell of its own, so each is a step.
    fn push_shell_calls(&mut self, mut object: Object, pointer: &str) -> Result<(), InputError> {
        let id = take_id(&mut object).map(|id| json::as_text(&id).into_owned()).unwrap_or_default();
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
            let call = Call { tool: "shell.run".to_owned(), parameters };
            self.push(
                Ok(Step { id, call, timeout, ..Step::default() }),
                format!("{pointer}/action/{place}"),
            )?;
        }
        Ok(())
    }

    fn push(&mut self, step: Result<Step, InputError>, pointer: String) -> Result<(), InputError> {
        if self.steps.len() == limits::STEPS {
            return Err(InputError::new(limits::TOO_MANY_STEPS));
        }
        self.steps.push(step.map_err(|error| error.under(&pointer))?);
        self.pointers.push(pointer);
        Ok(())
    }
}

fn take_id(object: &mut Object) -> Option<Value> {
    let ids: Vec<Value> = CALL_IDS.iter().filter_map(|key| object.shift_remove(*key)).collect();
    ids.into_iter().find(|id| !id.is_null())
}

/// `{name, arguments}` in any provider's spelling: a step whose tool is called `name`.
fn named_call(mut object: Object, outer_id: Option<Value>) -> Result<Step, InputError> {
    let name = object.shift_remove("name").ok_or_else(|| InputError::new("this call has no `name`"))?;
    let name = step::string("name", name)?;
    if let Some(id) = take_id(&mut object).or(outer_id) {
        object.insert("id".to_owned(), id);
    }
    object.retain(|key, _| !matches!(key.as_str(), "type" | "status" | "caller" | "index" | "_meta"));
    object.insert("tool".to_owned(), name.as_str().into());
    step::read(object.into(), false).map_err(|error| InputError {
        message: format!("in the call to `{name}`: {}", error.message),
        ..error
    })
}
