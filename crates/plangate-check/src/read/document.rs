//! A plan together with the text that it came from, so that findings can point into it.

use std::ops::Range;

use super::fence::{self, Block};
use super::{Origins, step};
use crate::base::source::{Content, Spans, Syntax, Text};
use crate::{InputError, Location, Plan, Source, json, limits};

/// A plan that was read from text.
pub struct Document {
    /// The plan.
    pub plan: Plan,
    source: Source,
    block: Block,
    origins: Origins,
    /// Its line number, if it came from a `.jsonl` file.
    line: Option<usize>,
    /// Byte ranges of the plan's text that excerpts must mask.
    hidden: Vec<Range<usize>>,
}

impl Document {
    /// Reads the one plan in a source: JSON, YAML, or a model's reply with a fenced block.
    pub fn read(source: Source) -> Result<Self, InputError> {
        let whole = Block { range: 0..source.text.len(), syntax: source.whole().syntax, first_line: 1 };
        let as_whole = read_block(&source, &whole);
        let fenced = match &as_whole {
            Err(_) if source.text.len() <= limits::PLAN_BYTES && !is_yaml_plan(&source) => {
                fence::plan_block(&source.text).map_err(|error| error.in_file(&source.name))?
            }
            _ => None,
        };
        let ((plan, origins), block) = match fenced {
            Some(block) => (read_block(&source, &block)?, block),
            None => (as_whole?, whole),
        };
        Ok(Self { plan, source, block, origins, line: None, hidden: Vec::new() })
    }

    /// Reads the plan on one line of a `.jsonl` file. Lines count from 1.
    pub fn read_line(source: Source, line: usize) -> Result<Self, InputError> {
        let block = Block { range: 0..source.text.len(), syntax: Syntax::Json, first_line: line };
        let (plan, origins) = read_block(&source, &block).map_err(|error| InputError {
            location: error.location.or(Some(Location { line, column: 1 })),
            ..error
        })?;
        Ok(Self { plan, source, block, origins, line: Some(line), hidden: Vec::new() })
    }

    /// The name of the source.
    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// Adds the file, line and column to an error about this plan, such as an exceeded limit.
    pub fn place(&self, error: InputError) -> InputError {
        if error.source.is_some() {
            return error;
        }
        let offset = self.span(&self.spans(), &error.pointer).start;
        InputError { location: self.text().locations(&[offset]).pop(), ..error }.in_file(self.name())
    }

    /// Masks more of the plan's text in excerpts: the byte ranges that `find` returns for it. This is for secrets that
    /// the checker cannot recognise, since it does not know their values.
    pub fn hide(&mut self, find: impl FnOnce(&str) -> Vec<Range<usize>>) {
        self.hidden = find(self.text().text);
    }

    pub(crate) fn hidden(&self) -> &[Range<usize>] {
        &self.hidden
    }

    pub(crate) fn line(&self) -> Option<usize> {
        self.line
    }

    pub(crate) fn text(&self) -> Text<'_> {
        self.block.text(&self.source.text)
    }

    pub(crate) fn spans(&self) -> Spans<'_> {
        Spans::of(self.text())
    }

    /// Maps a pointer into the canonical plan to a range of the source, allowing for alternative key names.
    pub(crate) fn span(&self, spans: &Spans<'_>, pointer: &str) -> Range<usize> {
        let mut keys = json::keys(pointer).peekable();
        let index = keys.next_if(|key| key == "steps").and_then(|_| keys.next()?.parse().ok());
        let Some(index) = index else {
            return spans.descend(json::keys(&self.origins.plan)).find(json::keys(pointer));
        };
        let mut here = spans.descend(json::keys(&self.origins.step(index)));
        if keys.next_if(|key| key == "undo").is_some() {
            let Some(undo) = here.child("undo") else { return here.range() };
            here = undo;
        }
        let spellings = match keys.peek().map(AsRef::as_ref) {
            Some("id") => step::ID,
            Some("tool") => &["tool", "action", "name"],
            Some("parameters") => step::PARAMETERS,
            _ => return here.find(keys),
        };
        spellings
            .iter()
            .find_map(|key| here.child(key))
            .map_or(here.range(), |field| field.find(keys.skip(1)))
    }
}

fn read_block(source: &Source, block: &Block) -> Result<(Plan, Origins), InputError> {
    let text = block.text(&source.text);
    let read = if text.text.len() > limits::PLAN_BYTES {
        Err(InputError::new(limits::TOO_LARGE))
    } else {
        text.parse_as(Content::Plan).and_then(|value| super::plan(value).map_err(|error| text.place(error)))
    };
    read.map_err(|error| error.in_file(&source.name))
}

/// Whether the source looks like a plan and not a reply, so a broken plan's strings are not searched for fences.
fn is_yaml_plan(source: &Source) -> bool {
    let before_fence = source.text.split("```").next().unwrap_or_default();
    let starts_plan = |line: &str| {
        ["steps:", "plan:", "- tool:", "- id:", "- action:"].iter().any(|key| line.starts_with(key))
    };
    source.has_ending(&["yaml", "yml"]) && !before_fence.trim().is_empty()
        || before_fence.trim_start().starts_with(['{', '['])
        || before_fence.lines().any(starts_plan)
}
