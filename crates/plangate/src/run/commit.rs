//! Getting a run's new entries onto the disk.

use plangate_machine::Record;

use super::{Run, SavedFiles};
use crate::store::{Batch, NewRun};
use crate::{Error, History, Result, Store};

impl Run {
    /// Makes a change to the latest state and stores it, starting over if someone else got in between.
    ///
    /// What the machine recorded is stored even if it then refused the change.
    pub(super) fn update(&mut self, mut change: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let was_running = self.is_running();
        loop {
            self.refresh()?;
            let changed = change(self);
            match self.commit() {
                Err(Error::Conflict(_)) if !was_running => {}
                committed => return committed.and(changed),
            }
        }
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        let stored = match self.store().filter(|_| self.has_unstored()) {
            Some(store) => self.batch(&store, None).and_then(|batch| store.append(batch)),
            None => Ok(()),
        };
        self.committed(stored)
    }

    /// Like [`Self::commit`], but leaves the thread to other runs, whose entries may then share the commit.
    pub(super) async fn commit_shared(&mut self) -> Result<()> {
        let stored = match self.store().filter(|_| self.has_unstored()) {
            Some(store) => async { store.append_shared(self.batch(&store, None)?).await }.await,
            None => Ok(()),
        };
        self.committed(stored)
    }

    pub(super) fn batch(&mut self, store: &Store, new: Option<NewRun>) -> Result<Batch> {
        let (masker, entries) =
            (&self.credentials.update(&self.history).masker, &self.history.entries[self.stored..]);
        Batch::new(store, masker, self.history.state(), entries, &mut self.unstored_files, new)
    }

    /// Takes note of entries that came from the store, and of those among them that have saved files or are masked.
    pub(super) fn note_stored(&mut self, with_saved_files: Vec<u64>, masked: Vec<u64>) {
        self.masked.extend(masked);
        self.stored = self.history.entries.len();
        for seq in with_saved_files {
            if let Some(Record::Intent { call, .. }) =
                self.history.entries.get(seq as usize - 1).map(|entry| &entry.record)
            {
                self.saved.insert(*call, SavedFiles::Stored(seq));
            }
        }
    }

    /// Goes back to what the store holds, as a crash would.
    pub(super) fn forget_unstored(&mut self) {
        let mut entries = std::mem::take(&mut self.history.entries);
        entries.truncate(self.stored);
        self.history = History::replay(entries).expect("these entries were replayed or made before");
        (self.session, self.credentials) = Default::default();
        self.unstored_files.clear();
    }

    fn has_unstored(&self) -> bool {
        self.stored < self.history.entries.len()
    }

    fn committed(&mut self, stored: Result<()>) -> Result<()> {
        if let Err(error) = stored {
            self.forget_unstored();
            return Err(error);
        }
        let first_new = std::mem::replace(&mut self.stored, self.history.entries.len());
        let Some(session) = &mut self.session else { return Ok(()) };
        for (call, seq) in session.newly_saved.drain(..) {
            self.saved.insert(call, SavedFiles::Stored(seq));
        }
        if let Some(watcher) = &mut session.on_progress {
            let new = self.history.entries[first_new..].iter();
            new.filter_map(|entry| self.history.progress_of(entry, &mut self.credentials)).for_each(watcher);
        }
        if !self.history.machine.is_driving()
            && let Some(lock) = self.session.take().and_then(|session| session.lock)
        {
            lock.release(self.state());
        }
        Ok(())
    }
}
