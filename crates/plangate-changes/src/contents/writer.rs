//! Adds contents. There is one writer at a time, which several threads can share.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::params;
use sha2::{Digest, Sha256};

use super::frames::FRAME_BYTES;
use super::{ContentSource, Contents, Root, Span, lock};
use crate::look::look_into;
use crate::{Id, Node, PathChange, os};

/// Adds objects and roots. Nothing is durable until it [commits](Self::commit).
pub struct ContentWriter<'a> {
    pub(super) contents: &'a Contents,
    pub(super) number: i64,
    pub(super) pack: Arc<File>,
    /// The length of the pack when this writer was created.
    start: u64,
    tail: Mutex<Tail>,
    holds: Mutex<Vec<Hold>>,
    _turn: Option<File>,
}

/// A pending update: the owner, the name (`None` for all its names), and the new root (`None` to release it).
type Hold = (String, Option<String>, Option<Root>);

struct Tail {
    written: u64,
    buffer: Vec<u8>,
    added: HashMap<Id, Span>,
}

impl Contents {
    /// Returns a writer, after waiting for any other writer to finish.
    pub fn writer(&self) -> io::Result<ContentWriter<'_>> {
        self.writer_within(None)
    }

    /// Like `writer`, but gives up after `patience`.
    pub fn writer_within(&self, patience: Option<Duration>) -> io::Result<ContentWriter<'_>> {
        let (turn, (number, start)) = (self.lock_for_writing(patience)?, self.tip()?);
        let pack = self.pack(number, start == 0)?;
        let tail = Mutex::new(Tail { written: start, buffer: Vec::new(), added: HashMap::new() });
        Ok(ContentWriter { contents: self, number, pack, start, tail, holds: Mutex::default(), _turn: turn })
    }
}

impl ContentWriter<'_> {
    /// What has been committed so far.
    pub fn contents(&self) -> &Contents {
        self.contents
    }

    /// Adds these bytes, unless they are there.
    pub fn put(&self, bytes: &[u8]) -> io::Result<Id> {
        if bytes.len() > FRAME_BYTES {
            return Ok(self.put_long(bytes)?.0);
        }
        let id = Id::of(bytes);
        if !self.has(&id)? {
            let frame = self.contents.cipher.frame(bytes)?;
            let mut tail = lock(&self.tail);
            if !tail.added.contains_key(&id) {
                let span = Span { offset: tail.end(), length: frame.len() as u64 };
                tail.append(&self.pack, &frame)?;
                tail.added.insert(id, span);
            }
        }
        Ok(id)
    }

    /// Adds a list of changes. The contents that it names are the caller's to add.
    pub fn put_changes(&self, changes: &[PathChange]) -> io::Result<Id> {
        self.put(&PathChange::encode(changes))
    }

    /// Adds what is at `path` now. Of a folder, that is only the folder itself.
    pub fn put_path(&self, path: &Path) -> io::Result<Option<Node>> {
        look_into(path, Some(self))
    }

    /// Adds a file of about `size` bytes, and returns its id and actual size.
    pub(crate) fn put_file(&self, mut file: File, size: u64) -> io::Result<(Id, u64)> {
        let mut start = Vec::with_capacity((size as usize).min(FRAME_BYTES) + 1);
        if (&mut file).take(FRAME_BYTES as u64 + 1).read_to_end(&mut start)? > FRAME_BYTES {
            return self.put_long(start.chain(file));
        }
        Ok((self.put(&start)?, start.len() as u64))
    }

    /// Whether `id` is already committed, or was added by this writer.
    pub fn has(&self, id: &Id) -> io::Result<bool> {
        Ok(lock(&self.tail).added.contains_key(id) || self.was_there(id)?)
    }

    /// On commit, sets the root that `owner` holds under `name`, or releases it if `root` is `None`.
    pub fn hold(&self, owner: &str, name: &str, root: Option<Root>) {
        lock(&self.holds).push((owner.to_owned(), Some(name.to_owned()), root));
    }

    /// On commit, releases every root that `owner` holds.
    pub fn release(&self, owner: &str) {
        lock(&self.holds).push((owner.to_owned(), None, None));
    }

    /// Commits the added objects and roots, and returns once they are synced to disk.
    pub fn commit(self) -> io::Result<()> {
        let (mut tail, holds) = (lock(&self.tail), lock(&self.holds));
        if tail.added.is_empty() && holds.is_empty() {
            return Ok(());
        }
        if !tail.added.is_empty() {
            tail.flush(&self.pack)?;
            self.contents.sync(&self.pack, self.start == 0)?;
        }
        let mut added =
            Vec::from_iter(tail.added.iter().map(|(id, span)| (self.contents.cipher.name_of(id), *span)));
        added.sort_unstable_by_key(|(name, _)| *name);
        self.contents.query(|index| {
            let transaction = index.transaction()?;
            insert(&transaction, &added, self.number, tail.written)?;
            for (owner, name, root) in holds.iter() {
                let kind = root.map(|root| match root {
                    Root::Bytes(_) => "bytes",
                    Root::Tree(_) => "tree",
                    Root::Changes(_) => "changes",
                });
                let (statement, values) = match root {
                    Some(root) => (
                        "INSERT OR REPLACE INTO held VALUES (NULL, ?, ?, ?, ?, unixepoch())",
                        params![owner, name, kind, root.id().0],
                    ),
                    None if name.is_some() => {
                        ("DELETE FROM held WHERE owner = ? AND name = ?", params![owner, name])
                    }
                    None => ("DELETE FROM held WHERE owner = ?", params![owner]),
                };
                transaction.prepare_cached(statement)?.execute(values)?;
            }
            transaction.commit()
        })
    }

    fn was_there(&self, id: &Id) -> io::Result<bool> {
        Ok(self.start > 0 && self.contents.find(id)?.is_some())
    }

    /// Streams a multi-frame object into the pack, locking out other threads so that its frames are contiguous. Its id
    /// is known only at the end, so a duplicate is discarded then.
    fn put_long(&self, mut input: impl Read) -> io::Result<(Id, u64)> {
        let (mut tail, mut hasher, mut chunk, mut size) = (lock(&self.tail), Sha256::new(), Vec::new(), 0);
        tail.flush(&self.pack)?;
        let offset = tail.written;
        while (&mut input).take(FRAME_BYTES as u64).read_to_end(&mut chunk)? > 0 {
            hasher.update(&chunk);
            size += chunk.len() as u64;
            tail.append(&self.pack, &self.contents.cipher.frame(&chunk)?)?;
            chunk.clear();
        }
        let (id, length) = (Id(hasher.finalize().into()), tail.end() - offset);
        if tail.added.contains_key(&id) || self.was_there(&id)? {
            (tail.written, tail.buffer) = (offset, Vec::new());
        } else {
            tail.added.insert(id, Span { offset, length });
        }
        Ok((id, size))
    }
}

/// Reads this writer's uncommitted objects as well as committed ones.
impl ContentSource for ContentWriter<'_> {
    fn copy(&self, id: &Id, to: &mut dyn io::Write) -> io::Result<()> {
        let mut tail = lock(&self.tail);
        let Some(span) = tail.added.get(id).copied() else { return self.contents.copy(id, to) };
        tail.flush(&self.pack)?;
        self.contents.cipher.open(&self.pack, span, id, to)
    }
}

/// Truncates uncommitted data to free its space at once, since the disk may be full.
impl Drop for ContentWriter<'_> {
    fn drop(&mut self) {
        if let (Ok((number, length)), Ok(found)) = (self.contents.tip(), self.pack.metadata())
            && number == self.number
            && found.len() > length
        {
            let _ = self.pack.set_len(length);
        }
    }
}

impl Contents {
    pub(super) fn sync(&self, pack: &File, is_new: bool) -> io::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        pack.sync_data()?;
        // Windows can neither open nor sync a folder.
        let folders = folder.ancestors().take(if is_new && cfg!(unix) { 2 } else { 0 });
        folders.into_iter().try_for_each(|folder| File::open(folder)?.sync_all())
    }
}

pub(super) fn insert(
    index: &rusqlite::Connection,
    objects: &[([u8; 16], Span)],
    number: i64,
    length: u64,
) -> rusqlite::Result<()> {
    let mut insert = index.prepare_cached("INSERT INTO objects VALUES (?, ?, ?)")?;
    for (name, span) in objects {
        insert.execute(params![name, span.offset as i64, span.length as i64])?;
    }
    index.prepare_cached("UPDATE pack SET number = ?, length = ?")?.execute([number, length as i64]).map(drop)
}

impl Tail {
    fn end(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }

    fn append(&mut self, pack: &File, frame: &[u8]) -> io::Result<()> {
        self.buffer.extend(frame);
        if self.buffer.len() >= FRAME_BYTES { self.flush(pack) } else { Ok(()) }
    }

    fn flush(&mut self, pack: &File) -> io::Result<()> {
        os::write_at(pack, &self.buffer, self.written)?;
        self.written = self.end();
        self.buffer.clear();
        Ok(())
    }
}
