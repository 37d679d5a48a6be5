//! Two folders beside the database: contents for checkpoints and diffs, and files that a forced rollback overwrote.

use std::path::PathBuf;
use std::sync::Arc;

use plangate_changes::Contents;

use super::Store;
use super::open::private_folder;
use crate::{Error, Result};

/// The suffixes added to the database's path for the two folders.
pub(super) const FOLDER: &str = "-contents";
pub(super) const KEPT: &str = "-kept";

impl Store {
    /// Opens the store of file contents, creating its folder, the database and the key if needed.
    pub(crate) fn contents(&self) -> Result<Arc<Contents>> {
        if let Some(contents) = self.0.contents.get() {
            return Ok(Arc::clone(contents));
        }
        let (key, folder) = (self.key_to_seal()?, self.contents_folder());
        let opened = private_folder(&folder).and_then(|()| Contents::open(&folder, &key.for_contents));
        let opened = opened.map_err(|error| Error::store(&folder, error))?;
        Ok(Arc::clone(self.0.contents.get_or_init(|| Arc::new(opened))))
    }

    pub(crate) fn contents_folder(&self) -> PathBuf {
        self.sibling(FOLDER)
    }

    /// The folder where a rollback of `run` saves the files that it overwrites. Its parent has owner-only permissions.
    pub(crate) fn kept_folder(&self, run: &str) -> PathBuf {
        self.sibling(KEPT).join(plangate_check::short_id(run))
    }

    pub(crate) fn make_room_to_keep(&self) -> std::io::Result<()> {
        private_folder(&self.sibling(KEPT))
    }
}
