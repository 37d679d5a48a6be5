//! Which files hold sensitive or untrusted data.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use foldhash::HashMap;
use plangate_shell::{FileSource, ResolvedPath, Transfer};
use serde::{Deserialize, Serialize};

use super::file_use::FileUse;
use super::labels::{Labels, Sensitive, SensitiveSource};
use crate::base::key::Sensitivity;
use crate::facts::field::Position;
use crate::facts::{UNKNOWN, path};
use crate::{CallId, glob_matches};

/// The most files that a pattern is compared with, or that a folder copy labels individually. Beyond this, the pattern
/// counts as matching and the whole copy is labelled, which bounds the cost of a call.
const MOST_FILES: usize = 256;
/// Characters that let a path match several files.
const WILDCARDS: [char; 4] = ['*', '?', '[', UNKNOWN];

#[derive(Clone, Default)]
pub(super) struct FileMemory {
    held: Contents,
    /// A logical clock that ticks when a call begins or ends, to order those events.
    clock: u64,
    /// The files that in-flight calls are writing labelled data to, and the files that they are sending.
    writing: BTreeSet<(String, CallId)>,
    sending: BTreeSet<(String, CallId)>,
    /// For each step, the labels of the files that it replaced, which a rollback would bring back.
    displaced: HashMap<usize, Contents>,
}

/// Labels by path: sensitive in the first map, untrusted in the second. With one map per kind, the first entry found in
/// a folder is enough to label the folder.
#[derive(Clone, Default)]
struct Contents([BTreeMap<String, Entry>; 2]);

#[derive(Clone)]
struct Entry {
    labels: Labels,
    /// Whether the labels also apply to every file below this path.
    covers_folder: bool,
    written_at: u64,
}

/// The labels that a session's call put on one path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Written {
    path: String,
    kind: Option<Sensitivity>,
    is_untrusted: bool,
    covers_folder: bool,
}

/// A view of the file labels as they would be after one call.
pub(super) struct FilesAfter<'a> {
    files: &'a FileMemory,
    id: CallId,
    written: Contents,
}

impl FileMemory {
    pub fn is_empty(&self) -> bool {
        self.held.0.iter().all(BTreeMap::is_empty)
    }

    pub fn after(&self, id: CallId, call: &FileUse) -> FilesAfter<'_> {
        let mut outcome = FilesAfter { files: self, id, written: Contents::default() };
        call.transfers.iter().for_each(|(transfer, brought)| outcome.apply(transfer, brought));
        outcome
    }

    /// Records that a call was sent. Its writes count from now, because its outcome may never be known.
    pub fn begin(&mut self, id: CallId, call: &mut FileUse) {
        let written = self.after(id, call).written;
        self.clock += 1;
        call.sent_at = self.clock;
        call.written = written.0.iter().flat_map(BTreeMap::keys).cloned().collect();
        self.writing.extend(call.written.iter().map(|path| (path.clone(), id)));
        self.sending.extend(call.sent.iter().map(|(_, source)| (key(&source.path).into_owned(), id)));
        self.held.extend(written, self.clock);
    }

    /// Records that a call ended, and returns the labels of the files that it read.
    pub fn end(&mut self, id: CallId, call: &FileUse, has_succeeded: bool) -> Labels {
        let outcome = self.after(id, call);
        let (read, written) = (outcome.printed(call), outcome.written);
        call.written.iter().for_each(|path| _ = self.writing.remove(&(path.clone(), id)));
        call.sent
            .iter()
            .for_each(|(_, source)| _ = self.sending.remove(&(key(&source.path).into_owned(), id)));
        for path in call.replaced.iter().filter(|_| has_succeeded) {
            self.clear(id, &key(path), call.sent_at);
        }
        self.clock += 1;
        self.held.extend(written, self.clock);
        read
    }

    /// Labels a file with what a read of it revealed.
    pub fn learn(&mut self, path: &ResolvedPath, labels: &Labels) {
        if !path.as_str().contains(WILDCARDS) {
            self.held.add(&key(path), labels, false, self.clock);
        }
    }

    /// Returns a label for a file found to contain data of this `kind`, unless it is already labelled sensitive.
    pub fn new_label_for(&self, path: &str, kind: Sensitivity) -> Option<Written> {
        let is_new = !self.held.0[0].contains_key(path) && !path.contains(WILDCARDS);
        is_new.then(|| Written {
            path: path.to_owned(),
            kind: Some(kind),
            is_untrusted: false,
            covers_folder: false,
        })
    }

    /// Applies the file changes of a session's earlier `call`.
    pub fn take_in(&mut self, call: usize, replaced: &[String], written: &[Written]) {
        replaced.iter().for_each(|path| self.clear(CallId { step: call, undo: false }, path, self.clock));
        for Written { path, kind, is_untrusted, covers_folder } in written {
            let labels = Labels { untrusted: is_untrusted.then_some(call), ..Labels::default() };
            self.held.add(
                path,
                &labels.with(*kind, || SensitiveSource::Result(call)),
                *covers_folder,
                self.clock,
            );
        }
    }

    /// Whether there are labels at or below `path`.
    pub fn has_labels(&self, path: &str) -> bool {
        self.held.0.iter().any(|entries| at_or_below(entries, path).next().is_some())
    }

    pub fn restore(&mut self, step: usize) {
        self.clock += 1;
        self.held.extend(self.displaced.remove(&step).unwrap_or_default(), self.clock);
    }

    /// Drops the labels at and below `path`, but not those of a write that may have come after `sent_at`.
    fn clear(&mut self, id: CallId, path: &str, sent_at: u64) {
        for (kind, entries) in self.held.0.iter_mut().enumerate() {
            let is_replaced = |(path, entry): &(&String, &Entry)| {
                entry.written_at <= sent_at && claimants(&self.writing, path).next().is_none()
            };
            let replaced: Vec<String> =
                at_or_below(entries, path).filter(is_replaced).map(|(path, _)| path.clone()).collect();
            for entry in replaced.iter().filter_map(|path| entries.remove_entry(path)) {
                self.displaced.entry(id.step).or_default().0[kind].insert(entry.0, entry.1);
            }
        }
    }
}

impl FilesAfter<'_> {
    /// Returns the labels that the call's result inherits from the files it reads.
    pub fn printed(&self, call: &FileUse) -> Labels {
        let mut labels = Labels::default();
        call.printed.iter().for_each(|source| labels.add(&self.held_in(source)));
        labels
    }

    /// Returns the labels that the call puts on files.
    pub fn written(self) -> Vec<Written> {
        let written = self.written.0.into_iter().flatten().map(|(path, entry)| Written {
            path,
            kind: entry.labels.sensitive.map(|label| label.kind),
            is_untrusted: entry.labels.untrusted.is_some(),
            covers_folder: entry.covers_folder,
        });
        written.collect()
    }

    /// The sensitive files that the call sends, with their labels. The label is `None` if only the name is sensitive.
    pub fn sent<'c>(&self, call: &'c FileUse) -> Vec<(Position, &'c ResolvedPath, Option<Sensitive>)> {
        let sent =
            call.sent.iter().map(|(place, source)| (*place, &source.path, self.held_in(source).sensitive));
        sent.filter(|(_, path, label)| label.is_some() || path::holds_credentials(path)).collect()
    }

    /// Finds a file that this call writes sensitive data to while another call is sending it. Returns the path and the
    /// other call.
    pub fn raced(&self) -> Option<(&str, CallId)> {
        let sending = &self.files.sending;
        self.written.0[0].iter().filter(|_| !sending.is_empty()).find_map(|(path, entry)| {
            let inside = sending.range((format!("{path}/"), FIRST_CALL)..(format!("{path}0"), FIRST_CALL));
            let inside = inside.map(|(_, id)| *id).take_while(|_| entry.covers_folder);
            let around = folders_of(path).chain([path.as_str()]).flat_map(|path| claimants(sending, path));
            Some((path.as_str(), around.chain(inside).find(|other| other.step != self.id.step)?))
        })
    }

    fn apply(&mut self, transfer: &Transfer, brought: &Labels) {
        match transfer {
            Transfer::Write(write) => {
                let mut labels = brought.clone();
                write.from.iter().for_each(|source| labels.add(&self.read(source)));
                self.write(&key(&write.to), labels, write.may_be_folder);
            }
            Transfer::Copy { from, to } => self.copy(from, to),
        }
    }

    fn copy(&mut self, from: &ResolvedPath, to: &ResolvedPath) {
        let (source, target) = (key(from), key(to));
        let maps = self.files.held.0.iter().chain(&self.written.0);
        let inside: Vec<_> = maps
            .flat_map(|entries| at_or_below(entries, &source))
            .take(MOST_FILES + 1)
            .map(|(path, entry)| (format!("{target}{}", &path[source.len()..]), entry.clone()))
            .collect();
        if source.contains(WILDCARDS) || inside.len() > MOST_FILES {
            return self.write(&target, self.read(&FileSource::new(from.clone(), true)), true);
        }
        let mut around = Labels::default();
        for entries in self.files.held.0.iter().chain(&self.written.0) {
            around.add(&covering(entries, &source).map(|entry| entry.labels.clone()).unwrap_or_default());
        }
        self.write(&target, around, true);
        // A folder such as `.ssh` labels everything below it, but `cp .env out` does not label all of `out`.
        self.write(&target, self.by_name(from), path::is_credential_folder(from));
        inside.into_iter().for_each(|(path, entry)| self.write(&path, entry.labels, entry.covers_folder));
    }

    /// Labels `path`, with this step as the source: a finding should name the step that put the data in the file, since
    /// a repair starts there.
    fn write(&mut self, path: &str, mut labels: Labels, covers_folder: bool) {
        labels.sensitive.iter_mut().for_each(|label| label.source = SensitiveSource::Result(self.id.step));
        self.written.add(path, &labels, covers_folder, 0);
    }

    fn read(&self, source: &FileSource) -> Labels {
        let mut labels = self.held_in(source);
        labels.add(&self.by_name(&source.path));
        labels
    }

    fn by_name(&self, file: &ResolvedPath) -> Labels {
        let kind = path::holds_credentials(file).then_some(Sensitivity::Credential);
        Labels::default().with(kind, || SensitiveSource::Result(self.id.step))
    }

    fn held_in(&self, source: &FileSource) -> Labels {
        let (path, mut labels) = (key(&source.path), Labels::default());
        for entries in self.files.held.0.iter().chain(&self.written.0).filter(|entries| !entries.is_empty()) {
            let own = match path.find(WILDCARDS) {
                Some(wildcard) => matching(entries, &path, wildcard),
                None if source.is_recursive => included(entries, &path, &source.excluded),
                None => None,
            };
            let found = entries.get(path.as_ref()).into_iter().chain(own).chain(covering(entries, &path));
            found.for_each(|entry| labels.add(&entry.labels));
        }
        labels
    }
}

impl Contents {
    fn add(&mut self, path: &str, labels: &Labels, covers_folder: bool, written_at: u64) {
        let kinds = [
            labels.sensitive.clone().map(|label| Labels { sensitive: Some(label), ..Labels::default() }),
            labels.untrusted.map(|step| Labels { untrusted: Some(step), ..Labels::default() }),
        ];
        for (entries, labels) in self.0.iter_mut().zip(kinds) {
            let Some(labels) = labels else { continue };
            let entry = entries.entry(path.to_owned()).or_insert(Entry {
                labels: Labels::default(),
                covers_folder,
                written_at,
            });
            entry.labels.add(&labels);
            (entry.covers_folder, entry.written_at) = (entry.covers_folder || covers_folder, written_at);
        }
    }

    fn extend(&mut self, other: Self, written_at: u64) {
        for (path, entry) in other.0.into_iter().flatten() {
            self.add(&path, &entry.labels, entry.covers_folder, written_at);
        }
    }
}

const FIRST_CALL: CallId = CallId { step: 0, undo: false };

/// Normalises a path into a map key. The root is the empty string, so `{key}/{name}` works for every key.
pub(super) fn key(path: &ResolvedPath) -> Cow<'_, str> {
    let text = path.as_str().trim_end_matches('/');
    if path.is_windows() || cfg!(target_os = "macos") { text.to_lowercase().into() } else { text.into() }
}

fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

fn covering<'e>(entries: &'e BTreeMap<String, Entry>, path: &str) -> Option<&'e Entry> {
    folders_of(path).filter_map(|folder| entries.get(folder)).find(|entry| entry.covers_folder)
}

fn at_or_below<'e>(
    entries: &'e BTreeMap<String, Entry>,
    path: &str,
) -> impl Iterator<Item = (&'e String, &'e Entry)> + use<'e> {
    // `0` is the character after `/`.
    entries.get_key_value(path).into_iter().chain(entries.range(format!("{path}/")..format!("{path}0")))
}

/// Returns an entry at or below `folder` whose path has no component matching `excluded`.
fn included<'e>(
    entries: &'e BTreeMap<String, Entry>,
    folder: &str,
    excluded: &[String],
) -> Option<&'e Entry> {
    let is_excluded = |name: &str| !name.is_empty() && excluded.iter().any(|glob| glob_matches(glob, name));
    at_or_below(entries, folder)
        .enumerate()
        .find(|(count, (path, _))| *count == MOST_FILES || !path[folder.len()..].split('/').any(is_excluded))
        .map(|(_, (_, entry))| entry)
}

/// Returns an entry for a file that `pattern` may match, or that is inside a folder it may match.
fn matching<'e>(entries: &'e BTreeMap<String, Entry>, pattern: &str, wildcard: usize) -> Option<&'e Entry> {
    let start = &pattern[..wildcard];
    let glob = match pattern.find('[') {
        Some(class) => format!("{}*", &pattern[..class]),
        None => pattern.to_owned(),
    };
    // A computed part may be any number of folders, or none. A `*` stays within one name.
    let (is_computed, depth) = (pattern.contains(UNKNOWN), pattern.matches('/').count());
    let glob = glob.replace("\u{FFFC}/", "*").replace(WILDCARDS, "*");
    let after = entries.range::<str, _>((Bound::Included(start), Bound::Unbounded));
    let mut candidates = after.take_while(|(path, _)| path.starts_with(start)).enumerate();
    let fits = |path: &str| {
        folders_of(path)
            .chain([path])
            .any(|path| (is_computed || path.matches('/').count() == depth) && glob_matches(&glob, path))
    };
    candidates.find(|(count, (path, _))| *count == MOST_FILES || fits(path)).map(|(_, (_, entry))| entry)
}

fn claimants<'c>(claims: &'c BTreeSet<(String, CallId)>, path: &'c str) -> impl Iterator<Item = CallId> {
    claims.range((path.to_owned(), FIRST_CALL)..).take_while(move |(own, _)| own == path).map(|(_, id)| *id)
}
