//! Renders runs as styled text. `print` strips the styles when the output does not support colour.

mod changes;
mod lists;
mod live;
mod log;
mod run;
mod sessions;
mod sheet;
mod table;
mod undo;

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};
use jiff::tz::TimeZone;
use plangate::Timestamp;
pub(super) use plangate_check::short_id;
use plangate_check::{json, visible};
use serde_json::Value;

pub(super) use changes::patch;
pub(super) use lists::{reasons, runs, tools};
pub(super) use live::Live;
pub(super) use log::{log, record};
pub(super) use run::{on_hold, run};
pub(super) use sessions::{budgets, refusals, replay, session, session_rollback, sessions};
pub(super) use sheet::{question, signed, steps, warnings, workspace};

pub(super) use undo::{undo, undone, unended};

use crate::output;

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default();
const BAD: Style = AnsiColor::Red.on_default();
const CAUTION: Style = AnsiColor::Yellow.on_default();
const ACTIVE: Style = AnsiColor::Cyan.on_default();

/// How many characters of a result are shown beside its step.
const GLIMPSE: usize = 60;

pub(crate) fn print(styled: &str) -> std::io::Result<()> {
    if output::has_color() {
        output::print(styled)
    } else {
        output::print(&anstream::adapter::strip_str(styled).to_string())
    }
}

/// Renders `text` as a line with a success or failure mark.
pub(crate) fn verdict(is_good: bool, text: &str) -> String {
    format!("{} {}\n", if is_good { paint(GOOD.bold(), "✔") } else { paint(BAD.bold(), "✘") }, visible(text))
}

/// Shell-quotes `word` for a suggested command. Words such as step IDs come from the plan, so they can be anything.
pub(crate) fn shell_word(word: &str) -> Cow<'_, str> {
    let is_plain =
        !word.is_empty() && word.chars().all(|letter| letter.is_alphanumeric() || "_-./:@".contains(letter));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")).into() }
}

/// Styles `text` and escapes its control characters, so that text from a plan or a tool cannot control the terminal.
fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", visible(text))
}

/// A one-line preview of a result, truncated to `GLIMPSE` characters.
fn glimpse(value: &Value) -> String {
    if value.is_null() { String::new() } else { shorten(&json::to_line(value), GLIMPSE) }
}

fn shorten(text: &str, length: usize) -> String {
    text.char_indices().nth(length).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

fn local_time(time: Timestamp, format: &str) -> String {
    TimeZone::system().to_datetime(time).strftime(format).to_string()
}
