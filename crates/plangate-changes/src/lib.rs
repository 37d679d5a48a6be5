//! Changes to files. A [`PathChange`] records one path's state before and after.
//!
//! A [`Workspace`] finds changes by comparing two checkpoints, and a [`View`] by simulating them without writing to the
//! disk. Either way, [`Patch`] renders them, [`Apply`] applies them, and [`reversed`] inverts them.

mod apply;
mod change;
mod checkpoint;
mod contents;
mod git;
#[cfg(target_os = "linux")]
mod layer;
mod look;
mod node;
pub mod os;
mod patch;
mod skip;
mod view;

pub use apply::{Applied, Apply, ApplyError, Forecast, Keep, set_aside};
pub use change::{Irreversible, PathChange, composed, reversed};
pub use checkpoint::{MAX_FILES, MAX_TOTAL_BYTES, Workspace};
pub use contents::{ContentSource, ContentWriter, Contents, Held, Inline, Root, leave_short_log};
pub use git::{is_repository, main_repository};
#[cfg(target_os = "linux")]
pub use layer::Layer;
pub use node::{Id, MAX_FILE_BYTES, Node, NodeKind, Owner, Unkept};
pub use patch::{MAX_SHOWN_BYTES, Patch, Section};
pub use view::View;

/// Adds the path to an error's text.
fn naming(path: &std::path::Path) -> impl Fn(std::io::Error) -> std::io::Error {
    move |error| std::io::Error::new(error.kind(), format!("`{}`: {error}", path.display()))
}
