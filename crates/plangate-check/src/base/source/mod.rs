//! Parses source text as JSON or YAML, and computes positions on demand.

mod literals;
mod spans;
mod strict;

use std::cell::Cell;

use serde::de::DeserializeSeed;
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;

pub use literals::is_text_key;
pub(crate) use spans::Spans;
use strict::Strict;

use crate::{InputError, Location, json, limits};

/// A named text: a file, standard input or a string.
#[derive(Clone, Debug)]
pub struct Source {
    /// The name shown in reports and errors. A `.json`, `.yaml` or `.yml` extension determines the syntax.
    pub name: String,
    /// The text.
    pub text: String,
}

impl Source {
    /// A source from its name and text.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text: String = text.into();
        if text.starts_with('\u{FEFF}') {
            text.remove(0);
        }
        Self { name: name.into(), text }
    }

    /// Parses the source as JSON or YAML data, such as a catalog.
    pub fn parse(&self) -> Result<Value, InputError> {
        self.whole().parse().map_err(|error| error.in_file(&self.name))
    }

    /// Like [`Self::parse`], for a context. A number whose spelling matters is refused, as it is in a plan.
    pub fn parse_context(&self) -> Result<Value, InputError> {
        self.whole().parse_as(Content::Parameters).map_err(|error| error.in_file(&self.name))
    }

    /// Adds this source's file name, and the line and column of the error's pointer.
    pub(crate) fn place(&self, error: InputError) -> InputError {
        self.whole().place(error).in_file(&self.name)
    }

    pub(crate) fn has_ending(&self, endings: &[&str]) -> bool {
        let ending = self.name.rsplit_once('.').map_or("", |(_, ending)| ending);
        endings.iter().any(|wanted| ending.eq_ignore_ascii_case(wanted))
    }

    pub(crate) fn whole(&self) -> Text<'_> {
        let is_json = self.has_ending(&["json"])
            || !self.has_ending(&["yaml", "yml"]) && self.text.trim_start().starts_with(['{', '[']);
        Text { text: &self.text, syntax: if is_json { Syntax::Json } else { Syntax::Yaml }, first_line: 1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Json,
    Yaml,
}

/// The kind of content being parsed, which determines the extra checks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Content {
    Data,
    /// Values that are passed to tools. Numbers that would lose meaning when reformatted are rejected.
    Parameters,
    /// Like `Parameters`, and also limits the number of steps.
    Plan,
}

/// The part of a source that holds one value. It starts at the start of a line.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub text: &'a str,
    pub syntax: Syntax,
    pub first_line: usize,
}

impl Text<'_> {
    pub fn parse(self) -> Result<Value, InputError> {
        self.parse_as(Content::Data)
    }

    pub fn parse_as(self, content: Content) -> Result<Value, InputError> {
        let largest_float = Cell::new(None);
        let seed = Strict::new(content == Content::Plan, &largest_float);
        let value = match self.syntax {
            Syntax::Json => {
                let mut parser = serde_json::Deserializer::from_str(self.text);
                parser.disable_recursion_limit();
                let parsed = seed.deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
                parsed.map_err(|error| self.json_error(&error))?
            }
            Syntax::Yaml => {
                serde_saphyr::with_deserializer_from_str_with_options(self.text, yaml_options(), |parser| {
                    seed.deserialize(parser)
                })
                .map_err(|error| self.yaml_error(&error))?
            }
        };
        if largest_float.get().is_some_and(|float| strict::is_huge(&float.into())) {
            self.refuse_rounded_integers(&value)?;
        }
        if content != Content::Data {
            self.refuse_changed_numbers(&value, largest_float.get().is_some())?;
        }
        Ok(value)
    }

    /// Adds the line and column of the error's pointer.
    pub fn place(self, error: InputError) -> InputError {
        let offset = Spans::of(self).find(json::keys(&error.pointer)).start;
        InputError { location: error.location.or(self.locations(&[offset]).pop()), ..error }
    }

    /// The location of each offset, in one pass over the text.
    pub fn locations(self, offsets: &[usize]) -> Vec<Location> {
        let mut by_offset: Vec<usize> = (0..offsets.len()).collect();
        by_offset.sort_by_key(|&index| offsets[index]);
        let (mut reached, mut here) = (0, Location { line: self.first_line, column: 1 });
        let mut found = vec![here; offsets.len()];
        for index in by_offset {
            let offset = self.text.floor_char_boundary(offsets[index]);
            let passed = &self.text[reached..offset];
            here.line += memchr::memchr_iter(b'\n', passed.as_bytes()).count();
            here.column = match passed.rsplit_once('\n') {
                Some((_, line)) => 1 + line.chars().count(),
                None => here.column + passed.chars().count(),
            };
            (reached, found[index]) = (offset, here);
        }
        found
    }

    /// Rejects integers beyond 64 bits. Parsers return them as floats, so only the source text can identify them.
    fn refuse_rounded_integers(self, value: &Value) -> Result<(), InputError> {
        let spans = Spans::of(self);
        let rounded = json::pointers_to(value, &strict::is_huge).into_iter().find(|pointer| {
            let written = self.text.get(spans.find(json::keys(pointer))).unwrap_or_default();
            !written.contains(['.', 'e', 'E'])
        });
        rounded.map_or(Ok(()), |pointer| {
            let error = InputError::new("an integer does not fit in 64 bits").help("write it as a string");
            Err(self.place(error.under(&pointer)))
        })
    }

    fn json_error(self, error: &serde_json::Error) -> InputError {
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let line_start: usize =
            self.text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let offset = self.text.floor_char_boundary(line_start + error.column().saturating_sub(1));
        let placed = |error| InputError { location: self.locations(&[offset]).pop(), ..error };
        if error.is_data() {
            return placed(InputError::new(message));
        }
        if self.text.trim().is_empty() {
            return InputError::new("there is no text");
        }
        let help = if error.is_eof() {
            Some("the text is cut off")
        } else {
            syntax_help(message, &self.text[offset..])
        };
        placed(InputError {
            help: help.map(Into::into),
            ..InputError::new(format!("not valid JSON: {message}"))
        })
    }

    fn yaml_error(self, error: &serde_saphyr::Error) -> InputError {
        let message = error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
        let message = match error.budget_breach() {
            Some(BudgetBreach::Depth { .. }) => limits::TOO_DEEP,
            Some(_) => "its aliases or documents are past the parser's limits",
            None => message.split(" at line ").next().unwrap_or_default(),
        };
        let location = error.location().map(|place| Location {
            line: (place.line() as usize + self.first_line).saturating_sub(1),
            column: place.column() as usize,
        });
        let help = self
            .text
            .contains('\u{A0}')
            .then(|| "the text has a no-break space, which YAML does not count as a space".into());
        InputError { location, help, ..InputError::new(format!("not valid YAML: {message}")) }
    }
}

fn syntax_help(message: &str, rest: &str) -> Option<&'static str> {
    Some(match rest.chars().next()? {
        '+' => {
            "JSON cannot join strings with `+`: write one string, and pass values as parameters (`?` and `params`)"
        }
        '\'' | '“' | '”' => "write strings and keys in straight double quotes",
        '\u{A0}' => "replace the no-break space with an ordinary one",
        '`' => "remove the Markdown fence",
        '/' | '#' => "JSON has no comments: remove it, or use YAML",
        _ if message == "trailing comma" => "remove the comma before this bracket",
        _ if message == "trailing characters" => "for one plan on each line, name the file `.jsonl`",
        _ if message.starts_with("control character") => "write a line break in a string as `\\n`",
        _ if message == "invalid escape" => "write a backslash as `\\\\`",
        first if first.is_alphabetic() && !message.contains("`,`") => {
            "a bare name is not JSON: quote it, or write a reference such as \"{{context.name}}\""
        }
        _ => return None,
    })
}

/// Replaces the parser's default limits with plangate's own, except for the limits on aliases.
fn yaml_options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_events: limits::PLAN_BYTES,
            max_recorded_anchor_events: 250_000,
            max_nodes: limits::PLAN_BYTES,
            max_total_scalar_bytes: limits::PLAN_BYTES,
            max_depth: limits::NESTING + 1,
            enforce_alias_anchor_ratio: false,
        },
    }
}
