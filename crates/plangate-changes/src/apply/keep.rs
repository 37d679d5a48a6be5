//! Backs up files that a rollback overwrites and that might otherwise be lost.

use std::fs;
use std::io;
use std::path::Path;

use cap_std::fs::Dir;

use crate::look::names_in;
use crate::os::{self, if_there};
use crate::{NodeKind, naming};

/// Where and when to back up overwritten files. Large files and rebuildable folders are always backed up, because no
/// checkpoint has them.
pub struct Keep<'a> {
    /// The backup folder. Backups are plain files, under their own relative paths.
    pub folder: &'a Path,
    /// Whether to overwrite paths that have changed unexpectedly, after backing them up.
    pub is_forced: bool,
    /// Whether to back up every file, because some of the changes may not be the call's.
    pub is_all: bool,
}

/// Backs up the file, link or folder at `path` to `to`, or to a similar name if that is taken. A folder may be moved
/// instead of copied. Returns false if there is nothing to back up.
pub fn set_aside(path: &Path, to: &Path) -> io::Result<bool> {
    let Some(stat) = if_there(os::stat(path))? else { return Ok(false) };
    let (folder, mut free) = (to.parent().unwrap_or(to), to.to_owned());
    fs::create_dir_all(folder).map_err(naming(folder))?;
    while stat.kind != NodeKind::Folder && free.symlink_metadata().is_ok() {
        free.as_mut_os_string().push("~");
    }
    let root = Dir::open_ambient_dir(folder, cap_std::ambient_authority())?;
    match stat.kind {
        // Move the folder if possible: it is about to be removed, and may be large.
        NodeKind::Folder if fs::rename(path, to).is_ok() => {}
        NodeKind::Folder => {
            fs::create_dir_all(to)?;
            names_in(path)?
                .iter()
                .try_for_each(|name| set_aside(&path.join(name), &to.join(name)).map(drop))?;
        }
        NodeKind::Link => os::create_link(
            &root,
            &path.read_link()?,
            &Path::new(".").join(free.file_name().unwrap_or_default()),
            None,
        )?,
        // A hard link costs no space, and is safe because the original will be replaced, not written to.
        NodeKind::File if fs::hard_link(path, &free).is_ok() => {}
        NodeKind::File => {
            fs::copy(path, &free).and_then(|_| fs::File::open(&free)?.sync_all()).map_err(naming(path))?
        }
        _ => return Ok(false),
    }
    os::sync_folder(&root, Path::new(".")).map(|()| true)
}
