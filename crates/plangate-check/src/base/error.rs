//! Why an input could not be used.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::text::visible;

/// A place in a text. Both numbers start at 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Location {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

/// A plan, policy, context or catalog that cannot be used, with the cause and a likely fix.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InputError {
    /// The file's name, if the input had one.
    pub source: Option<Box<str>>,
    /// Where in the file.
    pub location: Option<Location>,
    /// Where in the data, as a JSON pointer.
    pub pointer: Box<str>,
    /// What is wrong.
    pub message: String,
    /// A suggested fix.
    pub help: Option<Box<str>>,
}

impl InputError {
    /// Creates an error with no file or position.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Sets the file name.
    pub fn in_file(self, name: &str) -> Self {
        Self { source: Some(name.into()), ..self }
    }

    /// Adds a likely fix.
    pub fn help(self, help: impl Into<Box<str>>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Prefixes the error's pointer with `parent`, a JSON pointer.
    pub(crate) fn under(self, parent: &str) -> Self {
        Self { pointer: format!("{parent}{}", self.pointer).into(), ..self }
    }

    /// Prefixes the error's pointer with one key or index.
    pub fn at(self, key: impl fmt::Display) -> Self {
        self.under(&crate::json::child("", &key.to_string()))
    }

    pub(crate) fn suggest<'a>(self, wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match crate::base::text::nearest(wrong, known) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = match (&self.source, self.location) {
            (Some(name), Some(Location { line, column })) => format!("{name}:{line}:{column}: "),
            (None, Some(Location { line, column })) => format!("line {line}, column {column}: "),
            (Some(name), None) => format!("{name}: "),
            (None, None) if self.pointer.is_empty() => String::new(),
            (None, None) => format!("{}: ", self.pointer),
        };
        let help = self.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        let text = format!("{place}{}{help}", self.message);
        out.write_str(&visible(&crate::Masker::default().text(&text)))
    }
}

impl std::error::Error for InputError {}

impl From<plangate_rego::Error> for InputError {
    fn from(error: plangate_rego::Error) -> Self {
        Self {
            source: error.file.map(Into::into),
            location: error.line.map(|line| Location { line, column: error.column.unwrap_or(1) }),
            ..Self::new(error.message)
        }
    }
}
