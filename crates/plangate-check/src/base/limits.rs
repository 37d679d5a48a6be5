//! Limits on inputs.

/// Bytes in one plan, and in all that its references expand to.
pub const PLAN_BYTES: usize = 64 << 20;
/// Steps in one plan.
pub const STEPS: usize = 100_000;
/// Loops in one plan.
pub const LOOPS: usize = 100;
/// Items in a loop that does not set `max_items`.
pub const DEFAULT_ITEMS: usize = 100;
/// Bytes in one expression.
pub const EXPRESSION_BYTES: usize = 4 << 10;
/// Levels of lists and objects.
pub const NESTING: usize = 128;
/// Bytes in one SQL text or shell command.
pub const CODE_BYTES: usize = plangate_shell::MAX_LENGTH;
/// The one object key that no value may have. `serde_json` reserves it, and would read a stored object that has it back
/// as some other value.
pub const RESERVED_KEY: &str = "$serde_json::private::RawValue";

pub(crate) const TOO_LARGE: &str = "the plan is larger than the limit of 64 MiB";
pub(crate) const TOO_MANY_STEPS: &str = "the plan has more steps than the limit of 100,000";
pub(crate) const TOO_DEEP: &str = "nesting is deeper than the limit of 128";
pub(crate) const CODE_TOO_LARGE: &str = "a SQL text or command is larger than the limit of 1 MiB";
