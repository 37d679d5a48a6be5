//! Shared building blocks: errors, findings, JSON and text helpers, and classification of names and values.

pub(crate) mod amount;
mod dictionary;
pub(crate) mod effect;
pub(crate) mod error;
pub(crate) mod expression;
pub(crate) mod finding;
pub(crate) mod host;
pub mod json;
pub(crate) mod key;
pub mod limits;
pub mod numbers;
pub(crate) mod reference;
pub(crate) mod schema;
pub(crate) mod secrets;
pub(crate) mod source;
pub(crate) mod tables;
pub(crate) mod text;
pub(crate) mod url;
pub(crate) mod words;
