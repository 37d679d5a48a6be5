//! Whether a checkpoint would hold what a call is about to delete or overwrite.

use std::path::{Path, PathBuf};

use plangate_check::{Keeper, UnkeptPlace as Place, glob_matches};

use super::{MAX_FILES, Workspace};
use crate::change::{is_open_database, is_sidecar};
use crate::look::names_in;
use crate::{MAX_FILE_BYTES, NodeKind, PathChange, Unkept, git, os, skip};

impl Keeper for Workspace {
    fn why_unkept(&self, path: &str) -> Option<Place> {
        // A write goes through a link at the end of the path, and a delete does not.
        let (entry, target) = (real_folders(Path::new(path)), Path::new(path).canonicalize());
        self.why_not_at(&entry).or_else(|| self.why_not_at(&target.ok()?))
    }

    fn holds(&self, pattern: &str) -> bool {
        expanded(Path::new(pattern)).is_some_and(|paths| {
            paths.iter().all(|path| {
                self.why_unkept(&path.to_string_lossy()).is_none()
                    && !is_open_database(path)
                    && self.holds_below(real_folders(path), false)
            })
        })
    }

    fn holds_repository(&self, folder: &str) -> bool {
        self.top_of(folder).is_some_and(|top| self.holds_below(top, true))
    }

    fn repository_of(&self, folder: &str) -> Option<String> {
        Some(self.top_of(folder)?.to_string_lossy().into_owned())
    }
}

impl Workspace {
    /// Returns an existing skipped folder that a rehearsal's `changes` would alter irreversibly.
    ///
    /// The output of a build does not count, since every build alters it.
    pub fn altered_unkept<'a>(&self, changes: &'a [PathChange]) -> Option<&'a Path> {
        let unkept = changes.iter().filter(|change| change.is_bulk && !change.is_to_a_reflog());
        let mut seen = None::<&Path>;
        unkept.map(|change| change.path.as_path()).find_map(|path| {
            if seen.is_some_and(|folder| path.starts_with(folder)) || skip::is_in_a_tools_cache(path) {
                return None;
            }
            let skipped = path
                .ancestors()
                .take_while(|above| *above != self.root)
                .filter(|above| skip::of_folder(above, above, &self.root).is_some());
            let folder = *seen.insert(skipped.last()?);
            (folder.is_dir() && !skip::is_made_by_a_build(folder)).then_some(folder)
        })
    }

    /// Expands glob patterns into the real paths that a change could affect, with a final symlink followed and not.
    pub fn real_paths(patterns: &[String]) -> Vec<PathBuf> {
        let named = patterns.iter().flat_map(|pattern| expanded(Path::new(pattern)).into_iter().flatten());
        let mut paths = Vec::from_iter(
            named.flat_map(|path| [path.canonicalize().ok(), Some(real_folders(&path))]).flatten(),
        );
        paths.dedup();
        paths
    }

    fn top_of(&self, folder: &str) -> Option<PathBuf> {
        let folder = Path::new(folder).canonicalize().ok()?;
        let top = folder.ancestors().find(|above| git::is_repository(above))?;
        (top.join(git::FOLDER).is_dir() && self.why_not_at(top).is_none()).then(|| top.to_owned())
    }

    fn why_not_at(&self, path: &Path) -> Option<Place> {
        let below_root = || path.ancestors().take_while(|above| *above != self.root);
        let skipped = || below_root().find_map(|above| skip::of_folder(above, above, &self.root));
        if !path.starts_with(&self.root) {
            Some(Place::Outside)
        } else if self.is_own(path)
            || below_root().any(|above| above.ends_with(git::FOLDER)) && !git::is_kept(path)
        {
            Some(Place::Records)
        } else {
            skipped().filter(|why| *why != Unkept::Cache).map(|_| Place::Rebuildable)
        }
    }

    /// Whether a checkpoint would keep everything under `top`. With `for_git`, skipped folders with no tracked files
    /// are allowed, because Git leaves ignored files alone.
    fn holds_below(&self, top: PathBuf, for_git: bool) -> bool {
        let (mut pending, mut seen) = (vec![top.clone()], 0);
        while let Some(path) = pending.pop() {
            let Ok(stat) = os::stat(&path) else { continue };
            let is_held = match stat.kind {
                // The default store folder is ignored by Git.
                _ if self.is_own(&path) => for_git && path.ends_with(".plangate"),
                _ if path.file_name().is_some_and(skip::is_draft) => false,
                NodeKind::File => {
                    stat.size <= MAX_FILE_BYTES
                        && !path.file_name().is_some_and(is_sidecar)
                        && os::open_plain(&path).is_ok()
                }
                NodeKind::Folder if path.ends_with(git::FOLDER) => for_git,
                NodeKind::Folder => {
                    match skip::of_folder(&path, &path, &self.root).filter(|_| path != self.root) {
                        Some(why) => why == Unkept::Cache || for_git && !git::tracks_below(&top, &path),
                        None => names_in(&path)
                            .map(|names| pending.extend(names.iter().map(|name| path.join(name))))
                            .is_ok(),
                    }
                }
                kind => kind == NodeKind::Link,
            };
            seen += 1;
            if !is_held || seen > MAX_FILES {
                return false;
            }
        }
        true
    }
}

/// Resolves symlinks in the existing parent folders of `path`, but not in its last component.
fn real_folders(path: &Path) -> PathBuf {
    let real = |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    path.ancestors().skip(1).find_map(real).unwrap_or_else(|| path.to_owned())
}

/// A superset of the paths that a shell could expand `pattern` to. `None` if there are more than `MAX_FILES`.
fn expanded(pattern: &Path) -> Option<Vec<PathBuf>> {
    let mut paths = vec![PathBuf::new()];
    for part in pattern {
        let text = part.to_string_lossy();
        if !text.contains(['*', '?', '[', '{']) {
            paths.iter_mut().for_each(|path| path.push(part));
            continue;
        }
        let glob = if text.contains(['[', '{']) { "*".to_owned() } else { text.replace('?', "*") };
        let fits = |name: &str| {
            glob_matches(&glob, name) && (text.starts_with(['.', '{']) || !name.starts_with('.'))
        };
        let inside = |folder: &PathBuf| {
            let names =
                names_in(folder).unwrap_or_default().into_iter().filter(|name| fits(&name.to_string_lossy()));
            // Include the literal text too: a shell passes on a pattern that matches nothing.
            Vec::from_iter(names.chain([part.to_owned()]).map(|name| folder.join(name)))
        };
        paths = paths.iter().flat_map(inside).collect();
        if paths.len() as u64 > MAX_FILES {
            return None;
        }
    }
    Some(paths)
}
