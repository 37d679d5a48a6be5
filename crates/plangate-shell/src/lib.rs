//! What a shell command would do, for plangate.

mod path;

pub use path::{ResolvedPath, World};

/// Stands in a text for a value that is not known yet.
pub const UNKNOWN: char = '\u{FFFC}';
