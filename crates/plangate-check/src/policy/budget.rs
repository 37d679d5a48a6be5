//! Budgets, and the calls that a person must be asked about.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::file::read_duration;
use crate::Amount;
use crate::base::text::names_tool;

/// A limit on what some tools pay, or on how often they are called.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// What is used is kept under this name.
    pub name: String,
    /// The tools that it covers; `*` stands for any text. By default all.
    #[serde(default = "all_tools")]
    pub tools: Vec<String>,
    /// The most that they may pay, in each currency.
    pub amount: Option<f64>,
    /// The most calls that they may get.
    pub calls: Option<u32>,
    /// `run`, `session`, or a rolling time such as `24h`.
    #[schemars(with = "Value")]
    pub per: Period,
    /// Gives each recipient, or each agent, a total of its own.
    pub by: Option<Holder>,
    /// The only currency that `amount` covers, such as `USD`.
    pub currency: Option<String>,
}

/// The window over which a budget's usage is summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// A rolling window that ends now.
    Rolling(Duration),
    /// One run.
    Run,
    /// One session. A plan outside any session counts as its own session.
    Session,
}

/// Who has a total of their own in a budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Holder {
    /// Whoever gets the money or the message.
    Recipient,
    /// Whoever asks for the call.
    Agent,
}

/// Calls that need a person's approval, whatever `auto` says.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    /// Their tools; `*` stands for any text. By default all.
    #[serde(default = "all_tools")]
    pub tools: Vec<String>,
    /// Only those that pay more than this, or whose amount is not known.
    pub above: Option<f64>,
}

impl Budget {
    /// The most that may be paid, or the most calls.
    pub fn limit(&self) -> Amount {
        self.amount.or(self.calls.map(f64::from)).unwrap_or_default().into()
    }
}

fn all_tools() -> Vec<String> {
    vec!["*".to_owned()]
}

/// Whether any of `patterns` matches any of a tool's `names`.
pub(crate) fn covers(patterns: &[String], names: &[&str]) -> bool {
    patterns.iter().any(|pattern| names.iter().any(|name| names_tool(pattern, name)))
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(parser)?;
        match value.as_str().map(|word| word.trim().to_lowercase()).as_deref() {
            Some("run") => Ok(Self::Run),
            Some("session") => Ok(Self::Session),
            _ => read_duration(&value).filter(|time| time.as_millis() > 0).map(Self::Rolling).ok_or_else(
                || de::Error::custom("expected `run`, `session`, or a time such as `30m` or `24h`"),
            ),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rolling(time) if time.as_secs() == 24 * 60 * 60 => out.write_str("24h"),
            Self::Rolling(time) => humantime::format_duration(*time).fmt(out),
            Self::Run => out.write_str("run"),
            Self::Session => out.write_str("session"),
        }
    }
}
