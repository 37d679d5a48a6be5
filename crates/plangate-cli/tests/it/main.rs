//! The commands, run as a user runs them.

mod check;
mod plan_lint;
mod project;
mod reference;
