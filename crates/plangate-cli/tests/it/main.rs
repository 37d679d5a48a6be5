//! The commands, run as a user runs them.

mod check;
mod hook;
mod plan_lint;
mod project;
mod reference;
