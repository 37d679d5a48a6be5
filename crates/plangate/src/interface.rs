//! Items needed only by plangate's own command line, server and Python package.
//!
//! This module, `hook` and every method marked `#[doc(hidden)]` may change in any release.

pub use plangate_tools::{ListedTool, McpHost, Relay, Relayed, share_open_files};

pub use crate::effects::without_rehearsed_values;
pub use crate::gate::{Homes, ToolSnapshot};
pub use crate::outbox::Unsent;
pub use crate::replay::{Difference, Replay};
pub use crate::store::{Activity, BudgetUse, Refused, SessionListing, Total};
pub use crate::stream::{RecordStream, StoreEvent, StoreRecord};
pub use crate::view::SMALL_RESULT_BYTES;
