//! The result that later steps get from a tool's content blocks and its structured content.

use plangate_check::numbers::approximated;
use serde_json::{Value, json};

use super::message::mend_surrogates;
use crate::text::{parse_json, parse_output};

/// The key under which content blocks are added to a structured result.
const BLOCKS_KEY: &str = "_content";

/// A longer line may be data, such as a minified file.
const LONGEST_CAPTION: usize = 200;

pub(super) fn result_of(blocks: Vec<Value>, structured: Option<Value>) -> Value {
    match structured {
        Some(structured) if caption(&blocks).is_some() || are_copies(&blocks, &structured) => structured,
        Some(Value::Object(mut fields)) if !fields.contains_key(BLOCKS_KEY) => {
            fields.insert(BLOCKS_KEY.into(), blocks.into());
            fields.into()
        }
        Some(structured) => json!({"structuredContent": structured, BLOCKS_KEY: blocks}),
        None if blocks.is_empty() => Value::Null,
        None if blocks.iter().all(|block| text_in(block).is_some()) => {
            let text = joined_text(&blocks);
            parse_output(&mend_surrogates(&text)).unwrap_or(Value::String(text))
        }
        None => blocks.into(),
    }
}

pub(super) fn joined_text(blocks: &[Value]) -> String {
    blocks.iter().filter_map(text_in).collect::<Vec<_>>().join("\n")
}

fn text_in(block: &Value) -> Option<&str> {
    block["text"].as_str().filter(|_| block["type"] == "text")
}

/// Returns the text if `blocks` is one short line. Next to structured content, such a line is taken as a summary.
pub(super) fn caption(blocks: &[Value]) -> Option<&str> {
    let [block] = blocks else { return None };
    text_in(block).filter(|text| text.len() <= LONGEST_CAPTION && !text.trim().contains('\n'))
}

/// Whether `blocks` only duplicate `structured`. SDKs repeat all of it, one field, or a list as one block per item.
fn are_copies(blocks: &[Value], structured: &Value) -> bool {
    let fields = structured.as_object().into_iter().flat_map(|fields| fields.values());
    let parts: Vec<_> = std::iter::once(structured).chain(fields).collect();
    let is_itemised = |part: &&Value| {
        part.as_array().is_some_and(|items| {
            items.len() == blocks.len()
                && blocks.iter().zip(items).all(|(block, item)| Forms::of(block).has(item))
        })
    };
    parts.iter().any(is_itemised)
        || blocks.iter().map(Forms::of).all(|forms| parts.iter().any(|part| forms.has(part)))
}

/// The forms in which a block may duplicate a value: the block itself, its text, or its text parsed as JSON.
struct Forms<'a> {
    block: &'a Value,
    json: Option<Value>,
}

impl<'a> Forms<'a> {
    fn of(block: &'a Value) -> Self {
        Self { block, json: text_in(block).and_then(|text| parse_json(&mend_surrogates(text))) }
    }

    fn has(&self, value: &Value) -> bool {
        self.block == value
            || self
                .json
                .as_ref()
                .is_some_and(|json| has_fields_of(value, json) || approximated(json) == approximated(value))
            || text_in(self.block).is_some_and(|text| value == text)
    }
}

/// Compares only keys, because an SDK converts fields and adds defaults after writing the tool's return value as text.
fn has_fields_of(structured: &Value, returned: &Value) -> bool {
    let both = structured.as_object().zip(returned.as_object());
    both.is_some_and(|(structured, returned)| returned.keys().all(|key| structured.contains_key(key)))
}
