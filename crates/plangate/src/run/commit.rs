//! Commits a run's new journal entries to the store.

use plangate_check::Lesson;
use plangate_machine::{Phase, Record, State, Undo};

use super::{Run, SavedFiles};
use crate::store::{Batch, Note};
use crate::{Error, Gate, History, Result, Store};

impl Run {
    /// Applies `change` to the latest state and commits it, retrying if another writer committed first.
    ///
    /// Any entries that the machine recorded are committed, even if it then refused the change.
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

    pub(crate) fn commit(&mut self) -> Result<()> {
        self.commit_with(true)
    }

    /// Commits the new entries. Without `needs_sync`, they survive a crash of this process, but perhaps not a power
    /// failure.
    pub(crate) fn commit_with(&mut self, needs_sync: bool) -> Result<()> {
        let stored = self.append(needs_sync);
        self.committed(stored)
    }

    pub(super) fn append(&mut self, needs_sync: bool) -> Result<()> {
        let Some(store) = self.store().filter(|_| self.has_unstored()) else { return Ok(()) };
        let mut batch = self.batch(&store)?;
        batch.needs_sync = needs_sync;
        store.append(batch)
    }

    /// Like [`Self::commit`], but yields to other runs, whose entries may then share the transaction.
    pub(super) async fn commit_shared(&mut self) -> Result<()> {
        let stored = match self.store().filter(|_| self.has_unstored()) {
            Some(store) => async { store.append_shared(self.batch(&store)?).await }.await,
            None => Ok(()),
        };
        self.committed(stored)
    }

    pub(crate) fn batch(&mut self, store: &Store) -> Result<Batch> {
        if let Some(proposal) = self.proposal.as_ref().filter(|_| self.new.is_some()) {
            let secrets = proposal.secrets.clone().unwrap_or_else(|| self.gate.secrets());
            self.credentials.masker.learn(secrets.held_in(&(&proposal.plan, &proposal.context)));
        }
        let teller = self.teller();
        let (state, entries) = (self.history.state(), &self.history.entries[self.stored..]);
        let masker = &self.credentials.update(&self.history).masker;
        let mut batch =
            Batch::new(store, masker, &self.history, self.stored, &mut self.unstored_files, self.new.take())?;
        batch.notes.extend(entries.iter().filter_map(|entry| note_on(&entry.record, state)));
        batch.notes.append(&mut self.notes);
        batch.notes.extend(teller.messages_on(&self.history, self.stored, masker));
        Ok(batch)
    }

    /// Marks all entries as stored after a load. The arguments are the sequence numbers of the loaded entries that have
    /// saved files, and of those that are masked.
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

    /// Discards all uncommitted state and stops driving the run, as a crash would.
    pub(super) fn forget_unstored(&mut self) {
        let mut entries = std::mem::take(&mut self.history.entries);
        entries.truncate(self.stored.max(1));
        self.history = History::replay(entries).expect("these entries were replayed or made before");
        (self.drive, self.credentials) = Default::default();
        self.unstored_files.clear();
        self.notes.clear();
    }

    /// Sends the outbox's messages. Errors do not fail the run, since unsent messages stay in the store.
    pub(crate) fn send_messages(&self) {
        let _ = self.home.as_ref().unwrap_or(&self.gate).send_messages();
    }

    /// Returns the gate that sends the run's notifications: the one with the run's own policy, even if a decision was
    /// made through another gate.
    fn teller(&mut self) -> Gate {
        let state = self.history.state();
        if self.home.is_none()
            && self.stored > 0
            && !state.is_hosted()
            && state.terms.policy_paths != self.gate.setup().policy_paths
        {
            self.home = Some(self.gate.home_of(&self.history).unwrap_or_else(|_| self.gate.clone()));
        }
        self.home.as_ref().unwrap_or(&self.gate).clone()
    }

    fn has_unstored(&self) -> bool {
        self.stored < self.history.entries.len()
    }

    pub(super) fn committed(&mut self, stored: Result<()>) -> Result<()> {
        if let Err(error) = stored {
            self.forget_unstored();
            return Err(error);
        }
        let first_new = std::mem::replace(&mut self.stored, self.history.entries.len());
        self.send_messages();
        let Some(drive) = &mut self.drive else { return Ok(()) };
        for (call, seq) in drive.newly_saved.drain(..) {
            self.saved.insert(call, SavedFiles::Stored(seq));
        }
        if let Some(watcher) = &mut drive.on_progress {
            let new = self.history.entries[first_new..].iter();
            new.filter_map(|entry| self.history.progress_of(entry, &mut self.credentials)).for_each(watcher);
        }
        if !self.history.machine.is_driving()
            && let Some(lock) = self.drive.take().and_then(|drive| drive.lock)
        {
            lock.release(self.state());
        }
        Ok(())
    }
}

/// Returns the note that a record calls for: releasing a budget reservation, or telling the session's memory of an
/// undo.
fn note_on(record: &Record, state: &State) -> Option<Note> {
    match record {
        Record::Ended { call, .. } | Record::Resolved { call, .. } if !call.undo => {
            let now = state.call(*call);
            let is_spent = now.in_doubt || matches!(now.phase, Phase::Done | Phase::Running);
            (!is_spent).then_some(Note::Release(call.step))
        }
        Record::Intent { call, .. }
            if call.undo && state.terms.steps[call.step].undo == Some(Undo::Restore) =>
        {
            let session = state.submission.session.as_ref()?;
            Some(Note::lesson(&session.name, 0, &Lesson::of_undo(&state.submission.run_id)))
        }
        _ => None,
    }
}
