//! Pairs the results in a conversation with their calls, so that a call that was made is not made again.

use std::ops::Range;

use foldhash::HashMap;
use serde_json::Value;

use super::Object;
use crate::json;

/// The keys under which providers put a result's call id.
const CALL_IDS: &[&str] =
    &["tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "call_id", "callId", "approval_request_id"];
const NAMES: &[&str] = &["name", "tool_name", "toolName"];
/// Keys whose value is one result: Gemini's in both its spellings, and Bedrock's.
const WRAPPERS: &[&str] = &["functionResponse", "function_response", "toolResult"];

/// The id and tool name used to pair a result with its call.
#[derive(Clone, Default)]
pub(super) struct Label {
    pub id: Option<String>,
    pub name: Option<String>,
}

/// A call or a result, in the order of the conversation.
pub(super) enum Exchange {
    /// `steps` are the indexes of the steps read from the call, and `turn` counts the messages before it.
    Call {
        label: Label,
        turn: usize,
        steps: Range<usize>,
    },
    Answer(Label),
}

/// Returns the labels of the results in `object`, or `None` if it is not a result.
pub(super) fn read(object: &Object) -> Option<Vec<Label>> {
    let word = |key| object.get(key).and_then(Value::as_str).unwrap_or_default();
    let (role, kind) = (word("role"), word("type"));
    let label = |object: &Object, own_id: &[&str]| Label {
        id: first(object, CALL_IDS).or_else(|| first(object, own_id)),
        name: first(object, NAMES),
    };
    let is_message = matches!(role, "tool" | "function" | "ipython")
        || matches!(kind, "tool" | "function") && object.contains_key("content");
    let is_response = !object.contains_key("method")
        && object.contains_key("id")
        && (object.contains_key("jsonrpc") || object.len() == 2)
        && (object.contains_key("result") || object.contains_key("error"));
    if is_message {
        let own = label(object, &[]);
        let parts = ["parts", "content"].iter().filter_map(|key| object.get(*key)?.as_array()).flatten();
        let inner: Vec<_> = parts.filter_map(|part| read(part.as_object()?)).flatten().collect();
        Some(if own.id.is_some() || inner.is_empty() { vec![own] } else { inner })
    } else if is_response || ["result", "output", "approval_response"].iter().any(|end| kind.ends_with(end)) {
        Some(vec![label(object, &["id"])])
    } else if kind == "mcp_call" {
        Some(first(object, CALL_IDS).map(|id| Label { id: Some(id), name: None }).into_iter().collect())
    } else {
        let wrapped = WRAPPERS.iter().find_map(|key| object.get(*key)?.as_object())?;
        Some(vec![label(wrapped, &["id"])])
    }
}

/// Returns the first non-empty string or number under one of `keys`.
pub(super) fn first(object: &Object, keys: &[&str]) -> Option<String> {
    let is_filled = |value: &&Value| value.is_number() || value.as_str().is_some_and(|text| !text.is_empty());
    keys.iter()
        .find_map(|key| object.get(*key).filter(is_filled))
        .map(|value| json::as_text(value).into_owned())
}

/// The keys by which a result looks up its call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Id(&'a str),
    /// Calls to this tool. `None` matches any call.
    Name(Option<&'a str>),
    /// As `Name`, among the calls that have no id.
    NameWithoutId(Option<&'a str>),
}

/// The calls of one message that match a `Key`. `passed` counts those already scanned.
struct Turn {
    number: usize,
    calls: Vec<Range<usize>>,
    passed: usize,
}

/// Returns whether each of `count` steps already has a result.
///
/// Some providers reuse ids and some give none, so a result goes to the latest message that has a call
/// waiting for it. Within a message, results without an id come in the order of the calls.
pub(super) fn answered(events: &[Exchange], count: usize) -> Vec<bool> {
    let mut answered = vec![false; count];
    if !events.iter().any(|event| matches!(event, Exchange::Answer(_))) {
        return answered;
    }
    let mut waiting: HashMap<Key<'_>, Vec<Turn>> = HashMap::default();
    // Counts results that arrived before their call, by id, as in a newest-first list.
    let mut early: HashMap<&str, usize> = HashMap::default();
    for event in events {
        match event {
            Exchange::Call { label, turn, steps } => {
                let (id, name) = (label.id.as_deref(), label.name.as_deref());
                if let Some(left @ 1..) = id.and_then(|id| early.get_mut(id)) {
                    *left -= 1;
                    answered[steps.clone()].fill(true);
                }
                let own = match id {
                    Some(id) => [Some(Key::Id(id)), None],
                    None => [Some(Key::NameWithoutId(None)), name.map(|name| Key::NameWithoutId(Some(name)))],
                };
                let by_name = [Some(Key::Name(None)), name.map(|name| Key::Name(Some(name)))];
                for key in own.into_iter().chain(by_name).flatten() {
                    let turns = waiting.entry(key).or_default();
                    match turns.last_mut().filter(|last| last.number == *turn) {
                        Some(last) => last.calls.push(steps.clone()),
                        None => turns.push(Turn { number: *turn, calls: vec![steps.clone()], passed: 0 }),
                    }
                }
            }
            Exchange::Answer(Label { id: None, name }) => {
                answer_next(waiting.get_mut(&Key::Name(name.as_deref())), &mut answered);
            }
            Exchange::Answer(Label { id: Some(id), name }) => match waiting.get_mut(&Key::Id(id)) {
                // A message may hold one call twice, in its provider's form and in its framework's.
                Some(turns) => turns
                    .pop()
                    .into_iter()
                    .flat_map(|turn| turn.calls)
                    .for_each(|steps| answered[steps].fill(true)),
                None => {
                    if !answer_next(waiting.get_mut(&Key::NameWithoutId(name.as_deref())), &mut answered) {
                        *early.entry(id).or_default() += 1;
                    }
                }
            },
        }
    }
    answered
}

/// Marks the first unanswered call of the latest message that has one. Returns false if there is none.
fn answer_next(turns: Option<&mut Vec<Turn>>, answered: &mut [bool]) -> bool {
    let Some(turns) = turns else { return false };
    while let Some(turn) = turns.last_mut() {
        while let Some(steps) = turn.calls.get(turn.passed).cloned() {
            turn.passed += 1;
            if answered[steps.clone()].contains(&false) {
                answered[steps].fill(true);
                return true;
            }
        }
        turns.pop();
    }
    false
}
