//! The fenced block in a model's reply that holds the plan.

use std::ops::Range;

use crate::base::source::{Content, Syntax, Text};
use crate::{InputError, Location};

pub(super) struct Block {
    pub range: Range<usize>,
    pub syntax: Syntax,
    pub first_line: usize,
}

impl Block {
    pub fn text<'a>(&self, whole: &'a str) -> Text<'a> {
        Text { text: &whole[self.range.clone()], syntax: self.syntax, first_line: self.first_line }
    }

    /// Whether the block may be a plan. One that fails to parse counts, since it may be a plan with a typo.
    fn may_be_plan(&self, reply: &str) -> bool {
        self.text(reply).parse_as(Content::Plan).map_or(true, |value| {
            super::plan(value).map_or_else(|error| error.message != "no plan found", |_| true)
        })
    }
}

/// Returns the reply's JSON or YAML block, if any. Fails if several blocks could be the plan.
pub(super) fn plan_block(reply: &str) -> Result<Option<Block>, InputError> {
    let mut blocks = data_blocks(reply);
    if blocks.len() > 1 && blocks.iter().any(|block| block.may_be_plan(reply)) {
        blocks.retain(|block| block.may_be_plan(reply));
        if let [first, second, ..] = &blocks[..] {
            let message =
                format!("the reply holds several fenced plans, the first at line {}", first.first_line);
            let location = Some(Location { line: second.first_line, column: 1 });
            return Err(InputError {
                location,
                ..InputError::new(message).help("keep the one that is to run")
            });
        }
    }
    Ok(blocks.into_iter().next())
}

fn data_blocks(reply: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut open: Option<(&str, &str, usize, usize)> = None;
    let mut close = |language: &str, range: Range<usize>, first_line| {
        let syntax = match language.to_lowercase().as_str() {
            "yaml" | "yml" => Syntax::Yaml,
            "json" | "jsonc" | "json5" => Syntax::Json,
            _ if reply[range.clone()].trim_start().starts_with(['{', '[']) => Syntax::Json,
            "" if reply[range.clone()].trim_start().starts_with("steps:") => Syntax::Yaml,
            _ => return,
        };
        blocks.push(Block { range, syntax, first_line });
    };
    let mut offset = 0;
    for (index, line) in reply.split_inclusive('\n').enumerate() {
        let trimmed = line.trim();
        let (fence, language) =
            trimmed.split_at(trimmed.len() - trimmed.trim_start_matches(['`', '~']).len());
        match open {
            None if fence.len() >= 3 => open = Some((fence, language.trim(), offset + line.len(), index + 2)),
            Some((opening, opened_as, start, first_line))
                if fence.starts_with(opening) && language.is_empty() =>
            {
                close(opened_as, start..offset, first_line);
                open = None;
            }
            _ => {}
        }
        offset += line.len();
    }
    if let Some((_, language, start, first_line)) = open {
        close(language, start..reply.len(), first_line);
    }
    blocks
}
