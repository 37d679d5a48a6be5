//! The crate's error type, and a parser for regorus's errors, which are plain text.

use std::fmt;

use regorus::unstable::Span;

/// Why policies could not be loaded or evaluated. The message never quotes a value from the input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    /// The cause, without the location.
    pub message: String,
    /// The name of the module at fault.
    pub file: Option<String>,
    /// The line in that module, from 1.
    pub line: Option<usize>,
    /// The column in that line, from 1.
    pub column: Option<usize>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), file: None, line: None, column: None }
    }

    pub(crate) fn at(span: &Span, message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            file: Some(span.source.file().clone()),
            line: Some(span.line as usize),
            column: Some(span.col as usize),
        }
    }

    /// Parses a regorus error: `--> file:line:column`, three lines of excerpt, then `error: message`. If one such error
    /// wraps another, returns the inner error, which is the cause.
    pub(crate) fn from_regorus(error: &anyhow::Error) -> Self {
        let text = error.to_string();
        let Some((_, located)) = text.rsplit_once("\n--> ") else { return Self::new(text.trim()) };
        let mut lines = located.lines();
        let mut place = lines.next().unwrap_or_default().rsplitn(3, ':');
        let message = lines.nth(3).unwrap_or_default();
        Self {
            message: message.split_once(": ").map_or(message, |(_, cause)| cause).to_owned(),
            column: place.next().and_then(|column| column.parse().ok()),
            line: place.next().and_then(|line| line.parse().ok()),
            file: place.next().map(str::to_owned),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(f, "{file}:")?;
            for number in [self.line, self.column].into_iter().flatten() {
                write!(f, "{number}:")?;
            }
            f.write_str(" ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
