//! Evaluates Rego policies for plangate, in process and without I/O.
//!
//! ```
//! use plangate_rego::{Input, Module, Policies};
//!
//! let text = r#"
//!     package plangate.size
//!     deny contains "too many steps" if count(input.steps) > 1
//! "#;
//! let policies = Policies::compile(&[Module { name: "size.rego".into(), text: text.into() }])?;
//! let answers = policies.evaluate(&Input::Json(&serde_json::json!({"steps": [{}, {}]})))?;
//! assert_eq!(answers[0].message, "too many steps");
//! # Ok::<(), plangate_rego::Error>(())
//! ```
//!
//! The interpreter is regorus, which differs from OPA in ways that can drop a finding. So it is never given a policy
//! as written: `parse` parses the files, `catalog` indexes their rules, and `lower` rewrites them in a subset of Rego
//! on which regorus and OPA agree, with every built-in call routed to `builtins`.

mod answer;
mod builtins;
mod catalog;
mod error;
mod input;
mod json;
mod lower;
mod memory;
mod parse;
mod policies;
mod program;
mod recursion;
mod testing;
mod unchecked;

pub use answer::{AnswerKind, PolicyAnswer, StepName};
pub use error::Error;
pub use input::Input;
pub use policies::Policies;
pub use testing::{TestOutcome, TestResult, run_tests};

/// One Rego file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Module {
    /// The file's name, for errors.
    pub name: String,
    /// The source text, in v0 or v1 syntax.
    pub text: String,
}
