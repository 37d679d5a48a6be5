//! What can go wrong outside a call.

use std::io;
use std::path::PathBuf;

/// Why a toolbox could not be made, or saved files could not be read back.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The working directory is missing.
    #[error("cannot use the working directory {}: {reason}", path.display())]
    WorkingDirectory {
        /// The directory.
        path: PathBuf,
        /// The OS error.
        reason: io::Error,
    },
    /// An MCP server did not start or list its tools.
    #[error("MCP server `{name}` is not available: {reason}")]
    Server {
        /// The server.
        name: String,
        /// What happened, with the end of its stderr.
        reason: String,
    },
    /// Two tools have one name.
    #[error("two tools are named `{0}`: rename the command, the function or the server")]
    NameTaken(String),
    /// Bytes given to [`Saved::from_bytes`](crate::Saved::from_bytes) are not what `to_bytes` wrote.
    #[error("the saved copy of a file is damaged")]
    SavedDamaged,
    /// Bytes given to [`Saved::from_bytes`](crate::Saved::from_bytes) have another version of the format.
    #[error("the saved copy of a file has format version {0}, which this plangate cannot read")]
    SavedVersion(u64),
}
