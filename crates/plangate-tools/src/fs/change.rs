//! Writes, moves and deletes, each applied only if the disk still matches its saved copy.

use std::io;
use std::time::Duration;

use super::bounds::{BoundedPath, Bounds};
use super::disk::{self, DiskError};
use super::lock::FolderLocks;
use super::saved::{Header, Saved, VERSION};
use super::tree::{Tree, utf8};
use super::{os, scratch};

/// A change whose paths are within bounds.
pub(super) enum FileOperation {
    Write(BoundedPath, String),
    Move { from: BoundedPath, to: BoundedPath },
    Delete(BoundedPath),
}

/// How the disk compares with a saved copy.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Disk {
    AsBefore,
    /// As an earlier attempt of the same call would have left it.
    AsAfter,
    Changed,
}

impl FileOperation {
    /// Copies what the change would replace.
    pub(super) fn save(&self, bounds: &Bounds) -> io::Result<Saved> {
        self.validate()?;
        let (path, moved_from) = self.names(bounds)?;
        let mut contents = Vec::new();
        let before = Tree::scan(self.place(), Some(&mut contents))?;
        let left = match self {
            Self::Write(_, content) => {
                Tree::of_file(content.as_bytes(), before.mode().map_or(0o644, |mode| mode & 0o777))
            }
            Self::Move { from, .. } => Tree::scan(from, None)?,
            Self::Delete(_) => Tree::default(),
        };
        let header = Header {
            version: VERSION,
            path,
            moved_from,
            created_folders: self.place().missing_folders().count(),
            after: left.digest(),
            earlier_after: Vec::new(),
            before,
            left: Some(left),
        };
        Ok(Saved { header, contents })
    }

    /// Adapts the saved copy of an attempt in doubt for a retry. `None` if something else has changed the disk since.
    pub(super) fn reuse(&self, bounds: &Bounds, mut saved: Saved) -> Option<Saved> {
        let Header { after, earlier_after, .. } = &mut saved.header;
        if !earlier_after.contains(after) {
            earlier_after.push(after.clone());
        }
        // The content differs between attempts if it holds a secret that has been changed.
        if let Self::Write(_, content) = self {
            *after = Tree::digest_of_file(content.as_bytes());
        }
        self.compare(bounds, &saved).is_ok_and(|disk| disk != Disk::Changed).then_some(saved)
    }

    /// Applies the change. With `saved`, it fails if it would destroy anything that the saved copy lacks.
    pub(super) fn make(
        &self,
        bounds: &Bounds,
        saved: Option<&Saved>,
        key: &str,
        time_left: impl Fn() -> Duration,
    ) -> Result<(), DiskError> {
        let places = Vec::from_iter([self.place()].into_iter().chain(self.source()));
        let _locks =
            FolderLocks::take(&places, time_left().min(bounds.patience)).map_err(DiskError::Contended)?;
        // The caller has given up on this attempt, and may have rolled the step back since.
        if time_left().is_zero() {
            return Err(DiskError::Contended(io::Error::other("the call timed out before it began")));
        }
        let check = || match saved.map_or(Ok(Disk::AsBefore), |saved| self.compare(bounds, saved))? {
            Disk::Changed => Err(DiskError::Contended(io::Error::other("it has changed since it was saved"))),
            disk => Ok(disk),
        };
        let scratch = scratch::path(self.place(), key);
        scratch::clear(self.place(), &scratch, saved)?;
        match self {
            Self::Write(place, content) => {
                self.validate()?;
                disk::write(place, content.as_bytes(), &scratch, || check().map(drop))
            }
            _ if check()? == Disk::AsAfter => places.into_iter().try_for_each(disk::sync_folder_of),
            Self::Move { from, to } => {
                self.validate()?;
                disk::rename(from, to)
            }
            Self::Delete(place) => {
                self.validate()?;
                disk::remove(place, &scratch)
            }
        }
    }

    fn compare(&self, bounds: &Bounds, saved: &Saved) -> io::Result<Disk> {
        let Header { path, moved_from, after, earlier_after, before, .. } = &saved.header;
        // A symlink in the path may have changed since the copy was saved.
        if self.names(bounds)? != (path.clone(), moved_from.clone()) {
            return Ok(Disk::Changed);
        }
        let (now, source) = (Tree::digest_at(self.place())?, self.source().map(Tree::digest_at).transpose()?);
        Ok(if now == before.digest() && source.as_ref().is_none_or(|source| source == after) {
            Disk::AsBefore
        } else if earlier_after.contains(&now) && source.flatten().is_none() {
            Disk::AsAfter
        } else {
            Disk::Changed
        })
    }

    /// Checks that the change is possible in the disk's current state.
    fn validate(&self) -> io::Result<()> {
        let existing =
            |place: &BoundedPath| place.metadata()?.ok_or_else(|| io::Error::other("it does not exist"));
        let fault = match self {
            Self::Write(place, _) => {
                let is_other =
                    place.is_named_as_folder || place.metadata()?.is_some_and(|found| !found.is_file());
                is_other.then_some("it is not a file")
            }
            Self::Delete(place) => existing(place).map(|_| None)?,
            Self::Move { from, to } => match (existing(from)?, to.metadata()?) {
                _ if to.real.starts_with(&from.real) => Some("the destination is the source or inside it"),
                (source, found)
                    if found
                        .as_ref()
                        .map_or(to.is_named_as_folder && !source.is_dir(), |found| found.is_dir()) =>
                {
                    Some("the destination is a folder: give the whole new path")
                }
                // Renaming a hard link onto its twin would succeed and do nothing.
                (source, Some(found)) if os::is_same_file(&source, &found) => {
                    Some("the destination is the same file")
                }
                _ => None,
            },
        };
        fault.map_or(Ok(()), |fault| Err(io::Error::other(fault)))
    }

    /// The path that is written, deleted or moved to.
    pub(super) fn place(&self) -> &BoundedPath {
        let (Self::Write(place, _) | Self::Move { to: place, .. } | Self::Delete(place)) = self;
        place
    }

    fn source(&self) -> Option<&BoundedPath> {
        if let Self::Move { from, .. } = self { Some(from) } else { None }
    }

    /// The target path and a move's source path, as a saved copy stores them.
    fn names(&self, bounds: &Bounds) -> io::Result<(String, Option<String>)> {
        let name = |place: &BoundedPath| utf8(&bounds.shorten(&place.real)?).map(str::to_owned);
        Ok((name(self.place())?, self.source().map(name).transpose()?))
    }
}
