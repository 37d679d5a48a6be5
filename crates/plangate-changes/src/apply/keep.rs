//! Copies of what a rollback overwrites against its better knowledge.

use std::fs;
use std::io;
use std::path::Path;

use cap_std::fs::Dir;

use crate::look::names_in;
use crate::os::{self, if_there};
use crate::{NodeKind, naming};

/// Where to keep what is overwritten. What no checkpoint has seen always is.
pub struct Keep<'a> {
    /// It gets them as plain files, under their own paths.
    pub folder: &'a Path,
    /// Whether to go on over paths that have changed, and keep those.
    pub is_forced: bool,
    /// Whether to keep every file, because the changes may not all be the call's.
    pub is_all: bool,
}

/// Keeps the file, link or folder at `path` as `to`, or under a name like it if that is taken. A folder may be moved.
/// False if nothing is there.
pub fn set_aside(path: &Path, to: &Path) -> io::Result<bool> {
    let Some(stat) = if_there(os::stat(path))? else { return Ok(false) };
    let (folder, mut free) = (to.parent().unwrap_or(to), to.to_owned());
    fs::create_dir_all(folder).map_err(naming(folder))?;
    while stat.kind != NodeKind::Folder && free.symlink_metadata().is_ok() {
        free.as_mut_os_string().push("~");
    }
    let root = Dir::open_ambient_dir(folder, cap_std::ambient_authority())?;
    match stat.kind {
        // It is about to be removed, and may be a large one.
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
        // A second name for the file costs no room, and the first is about to be replaced, not written to.
        NodeKind::File if fs::hard_link(path, &free).is_ok() => {}
        NodeKind::File => {
            fs::copy(path, &free).and_then(|_| fs::File::open(&free)?.sync_all()).map_err(naming(path))?
        }
        _ => return Ok(false),
    }
    os::sync_folder(&root, Path::new(".")).map(|()| true)
}
