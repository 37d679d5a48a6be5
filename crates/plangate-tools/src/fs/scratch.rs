//! The `.plangate-*.tmp` scratch path next to a target. It holds staged contents, or an entry that is being deleted.

use std::io;
use std::path::{Path, PathBuf};

use super::bounds::{BoundedPath, Bounds};
use super::lock::{FolderLocks, PATIENCE};
use super::os;
use super::saved::Saved;
use super::tree::{Tree, sha256};

/// The key for a restore's scratch path. A call uses its idempotency key instead.
pub(super) const RESTORE_KEY: &str = "restore";
/// The key for the folder in which a restore stages its files.
pub(super) const DRAFTS_KEY: &str = "drafts";

/// The scratch path for `place`, relative to its root. It is the same on every attempt, so it is found after a crash.
pub(super) fn path(place: &BoundedPath, key: &str) -> PathBuf {
    let digest = sha256(format!("{key}\0{}", place.real.display()).as_bytes());
    place.folder().join(format!(".plangate-{}.tmp", &digest[..16]))
}

/// Removes an earlier attempt's leftovers at `scratch`. Fails if a delete moved files there that `saved` lacks.
pub(super) fn clear(place: &BoundedPath, scratch: &Path, saved: Option<&Saved>) -> io::Result<()> {
    if let Some(deleted) = saved.filter(|saved| saved.header.after.is_none())
        && place.root.symlink_metadata(scratch).is_ok()
        && !Tree::scan_below(&place.root, scratch, None)?.is_part_of(&deleted.header.before)
    {
        let name = scratch.file_name().unwrap_or_default().display();
        return Err(io::Error::other(format!(
            "`{name}` beside it holds files that are not saved: move it away"
        )));
    }
    os::erase(&place.root, scratch)
}

impl Saved {
    /// Removes the scratch files that the call with this idempotency key, or its restore, left in a crash. Blocks.
    ///
    /// It needs no toolbox, because a step can be resolved without its policy.
    pub fn clear_scratch(&self, cwd: &Path, idempotency_key: &str) -> io::Result<()> {
        let folder = cwd.canonicalize()?.join(self.path()).with_file_name("");
        let place = Bounds::new(cwd, &[folder], &[]).saved_entry(self.path())?;
        for (key, saved) in [(RESTORE_KEY, None), (DRAFTS_KEY, None), (idempotency_key, Some(self))] {
            let scratch = path(&place, key);
            if place.root.symlink_metadata(&scratch).is_ok() {
                let _locks = FolderLocks::take(&[&place], PATIENCE)?;
                clear(&place, &scratch, saved)?;
            }
        }
        Ok(())
    }
}
