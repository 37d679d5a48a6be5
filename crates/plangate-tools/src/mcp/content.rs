//! The result that later steps get from a tool's content blocks and its structured content.

use plangate_check::numbers::approximated;
use serde_json::{Value, json};

use super::message::mend_surrogates;
use crate::text::{parse_json, parse_output};

/// Where a structured result has the blocks that came with it.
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

/// One short line of text beside structured content says the same in words.
pub(super) fn caption(blocks: &[Value]) -> Option<&str> {
    let [block] = blocks else { return None };
    text_in(block).filter(|text| text.len() <= LONGEST_CAPTION && !text.trim().contains('\n'))
}

/// SDKs repeat the whole of the structured content, one of its fields, or a list with a block for each item.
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

/// What a block may be a copy of: itself, its text, or the JSON in its text.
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

/// An SDK writes the text from what the tool returned, and then converts those fields and adds defaults.
fn has_fields_of(structured: &Value, returned: &Value) -> bool {
    let both = structured.as_object().zip(returned.as_object());
    both.is_some_and(|(structured, returned)| returned.keys().all(|key| structured.contains_key(key)))
}
