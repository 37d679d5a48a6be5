//! The folders that a checkpoint does not keep.

use std::ffi::OsStr;
use std::path::Path;

use crate::Unkept;

const CACHES: [&str; 4] = ["__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"];
const REBUILDABLE: [&str; 4] = ["node_modules", ".venv", ".tox", ".nox"];
/// A folder that contains one of these is rebuildable.
const MARKERS: [&str; 3] = ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"];
/// Beside one of these, `target` is the output of a build. Elsewhere it may be anything, such as a module.
const BUILD_FILES: [&str; 3] = ["Cargo.toml", "pom.xml", "build.sbt"];

/// Returns why checkpoints skip `folder`, judging by its name and not by marker files.
pub(crate) fn by_name(folder: &Path, root: &Path) -> Option<Unkept> {
    let (name, above) = (folder.file_name()?.to_str()?, folder.parent()?);
    let is_built = || above == root || BUILD_FILES.iter().any(|file| above.join(file).exists());
    let is_rebuildable = REBUILDABLE.contains(&name) || name == "target" && is_built();
    CACHES.contains(&name).then_some(Unkept::Cache).or(is_rebuildable.then_some(Unkept::Rebuildable))
}

pub(crate) fn is_marker(name: &OsStr) -> bool {
    MARKERS.iter().any(|marker| name == *marker)
}

/// Returns why checkpoints skip `folder`, judging by its name or by marker files in `on_disk`.
pub(crate) fn of_folder(folder: &Path, on_disk: &Path, root: &Path) -> Option<Unkept> {
    let is_marked = || MARKERS.iter().any(|marker| on_disk.join(marker).exists());
    by_name(folder, root).or_else(|| is_marked().then_some(Unkept::Rebuildable))
}

/// Whether a skipped folder holds a build's output or a cache, and not installed packages.
pub(crate) fn is_made_by_a_build(folder: &Path) -> bool {
    let is_built =
        folder.ends_with("target") && BUILD_FILES.iter().any(|file| folder.with_file_name(file).exists());
    let is_a_cache = folder.join("CACHEDIR.TAG").exists() && !folder.join("pyvenv.cfg").exists();
    is_built || is_a_cache || CACHES.iter().any(|name| folder.ends_with(name))
}

/// Whether `path` is in a cache that a test runner or bundler keeps inside `node_modules`.
pub(crate) fn is_in_a_tools_cache(path: &Path) -> bool {
    path.ancestors().any(|above| {
        ["node_modules/.cache", "node_modules/.vite", "node_modules/.vite-temp"]
            .iter()
            .any(|cache| above.ends_with(cache))
    })
}

/// Whether `name` is one of plangate's temporary staging files or folders.
pub(crate) fn is_draft(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    name.starts_with(b".plangate-") && name.ends_with(b".tmp")
}
