//! Classifies what deleting a path would lose: a system, a disk, work or nothing.

use crate::pattern::{fits, listed};
use crate::tables::words::{
    DISKS, HOME_PARENTS, SCRATCH_EXTENSIONS, SCRATCH_FOLDERS, SCRATCH_NAMES, SYSTEM_FOLDERS, WINDOWS_FOLDERS,
};
use crate::{ResolvedPath, World};

fn is_everything(name: &str) -> bool {
    matches!(name, "*" | "**" | "*.*" | ".*" | ".[!.]*" | ".??*")
}

/// Whether the path ends in a glob for all that a folder holds.
pub(super) fn names_everything(path: &ResolvedPath) -> bool {
    path.components().next_back().is_some_and(is_everything)
}

/// If `path` is the root, a home or a top-level system folder, or a glob for all of one, describes it for messages.
pub(super) fn vital(path: &ResolvedPath, world: &World) -> Option<String> {
    let mut names: Vec<_> = path.components().collect();
    while names.pop_if(|name| is_everything(name)).is_some() {}
    if !names.is_empty() && names.iter().copied().eq(world.home.components()) {
        return Some("the home folder".to_owned());
    }
    // Git Bash, WSL and Cygwin each expose a Windows drive as a folder.
    if let ["mnt" | "cygdrive", drive, below @ ..] | [drive, below @ ..] = names.as_slice()
        && matches!(drive.as_bytes(), [b'c'..=b'z'])
    {
        return vital(&world.resolve(&format!("{drive}:/{}", below.join("/"))), world);
    }
    let is_home_parent = |name| listed(HOME_PARENTS, name, true);
    match (path.is_windows(), names.as_slice()) {
        (false, []) => Some("the root folder".to_owned()),
        (true, [drive]) => Some(format!("the drive {drive}")),
        (false, [top] | ["private", top]) => {
            SYSTEM_FOLDERS.iter().find(|folder| globs(top, folder)).map(|folder| format!("/{folder}"))
        }
        (true, [drive, top]) => {
            let folder = WINDOWS_FOLDERS.iter().find(|folder| folder.eq_ignore_ascii_case(top))?;
            Some(format!(r"{drive}\{folder}"))
        }
        (true, [drive, top, "System32" | "system32"]) if top.eq_ignore_ascii_case("windows") => {
            Some(format!(r"{drive}\Windows\System32"))
        }
        (false, [parent, _]) | (true, [_, parent, _]) if is_home_parent(parent) => {
            Some("a home folder".to_owned())
        }
        _ => None,
    }
}

/// Whether a shell glob would match `name`.
fn globs(glob: &str, name: &str) -> bool {
    fits(glob, '*', name)
        || glob.len() == name.len()
            && glob.bytes().zip(name.bytes()).all(|(wanted, byte)| wanted == byte || wanted == b'?')
}

pub(super) fn is_disk(path: &ResolvedPath) -> bool {
    let text = path.as_str();
    let is_device =
        |device: &str| device.starts_with('*') || DISKS.iter().any(|disk| device.starts_with(disk));
    text.strip_prefix("/dev/").is_some_and(is_device) || text.starts_with("/PhysicalDrive")
}

/// Whether `path` holds only what is temporary or can be built again.
///
/// The starting directory is assumed to contain real work even if it is under `/tmp` or `build`, so for paths
/// inside it only the components below it count.
pub(super) fn is_scratch(path: &ResolvedPath, written: &str, start: &World) -> bool {
    if start.cwd.is_within(path) {
        return false;
    }
    let is_temporary = |path: &ResolvedPath| {
        let mut folders = SCRATCH_FOLDERS.iter().map(|folder| start.resolve(folder));
        folders.any(|folder| path.is_within(&folder) && *path != folder)
    };
    let in_project = path.is_within(&start.cwd);
    let is_work =
        in_project && (is_temporary(&start.cwd) || start.cwd.as_str() == "/tmp" && !written.starts_with('/'));
    let shared =
        path.components().zip(start.cwd.components()).take_while(|(own, other)| own == other).count();
    let extension = path.as_str().rsplit_once('.').map_or("", |(_, extension)| extension);
    !is_work && is_temporary(path)
        || listed(SCRATCH_EXTENSIONS, extension, false)
        || path.components().skip(shared).any(|name| listed(SCRATCH_NAMES, name, false))
}
