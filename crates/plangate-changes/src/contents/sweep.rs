//! Garbage collection: frees the space of objects that no root reaches.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};

use rusqlite::params;

use super::frames::FRAME_BYTES;
use super::writer::insert;
use super::{Contents, Root, Span};
use crate::checkpoint::entries_of;
use crate::{Id, os};

/// The objects that some roots reach.
#[derive(Default)]
struct Marks {
    spans: HashMap<Id, Span>,
    /// The trees already traversed. Separate from `spans`, because a file can have the same bytes as a tree.
    followed: HashSet<Id>,
    bytes: u64,
}

impl Contents {
    /// Returns a running total of the bytes needed by the latest checkpoints plus each of `owners` in turn.
    pub fn needs<'a>(&self, owners: impl Iterator<Item = &'a str>) -> io::Result<Vec<u64>> {
        let mut marks = Marks::default();
        let mut add = |owner: &str| {
            self.select("owner = ?", params![owner])?
                .iter()
                .try_for_each(|held| marks.add(self, held.root))?;
            Ok(marks.bytes)
        };
        add("")?;
        owners.map(add).collect()
    }

    /// Copies the reachable objects to a new pack, if that frees at least `least_share` of the old one.
    pub fn sweep(&self, least_share: f64) -> io::Result<()> {
        let (writer, mut marks) = (self.writer()?, Marks::default());
        self.select("1", params![])?.iter().try_for_each(|held| marks.add(self, held.root))?;
        let (size, number) = (self.size()?, writer.number + 1);
        let is_worth_it = marks.bytes < size && (size - marks.bytes) as f64 >= size as f64 * least_share;
        let Some((old, new)) =
            self.pack_path(writer.number).zip(self.pack_path(number)).filter(|_| is_worth_it)
        else {
            return Ok(());
        };
        let mut kept = Vec::from_iter(marks.spans.iter().map(|(id, span)| (self.cipher.name_of(id), *span)));
        kept.sort_unstable_by_key(|(_, span)| span.offset);
        let copied = File::create(&new).and_then(|file| {
            copy(&writer.pack, &mut kept, &file)?;
            self.sync(&file, true)
        });
        copied.inspect_err(|_| _ = fs::remove_file(&new))?;
        self.query(|index| {
            let transaction = index.transaction()?;
            transaction.execute("DELETE FROM objects", [])?;
            insert(&transaction, &kept, number, marks.bytes)?;
            transaction.commit()
        })?;
        // Also remove the pack before the old one, which a crash may have left.
        let _ = self.pack_path(writer.number - 1).map(fs::remove_file);
        fs::remove_file(old)
    }
}

impl Marks {
    fn add(&mut self, contents: &Contents, root: Root) -> io::Result<()> {
        let mut pending = vec![root];
        while let Some(root) = pending.pop() {
            // A change may name contents that were too large to show, and so were never added.
            let Some((_, span)) = contents.find(&root.id())? else { continue };
            self.bytes += self.spans.insert(root.id(), span).map_or(span.length, |_| 0);
            let nodes = match root {
                Root::Tree(id) if self.followed.insert(id) => {
                    entries_of(contents, &id)?.into_iter().map(|entry| entry.node).collect()
                }
                Root::Changes(id) => {
                    contents.changes(&id)?.iter().flat_map(|change| change.nodes().copied()).collect()
                }
                _ => Vec::new(),
            };
            let (folders, others): (Vec<_>, Vec<_>) = nodes.into_iter().partition(|node| node.is_folder());
            pending.extend(folders.into_iter().map(|folder| Root::Tree(folder.id)));
            let is_new = |node: &crate::Node| node.has_contents() && !self.spans.contains_key(&node.id);
            pending.extend(others.into_iter().filter(is_new).map(|node| Root::Bytes(node.id)));
        }
        Ok(())
    }
}

/// Copies `objects` from the old pack to the new one, and updates each span's offset.
fn copy(old: &File, objects: &mut [([u8; 16], Span)], new: &File) -> io::Result<()> {
    let (mut out, mut written, mut chunk) =
        (BufWriter::with_capacity(FRAME_BYTES, new), 0, vec![0; FRAME_BYTES]);
    for (_, span) in objects {
        for start in (0..span.length).step_by(FRAME_BYTES) {
            let part = &mut chunk[..(span.length - start).min(FRAME_BYTES as u64) as usize];
            os::read_at(old, part, span.offset + start)?;
            out.write_all(part)?;
        }
        (span.offset, written) = (written, written + span.length);
    }
    out.flush()
}
