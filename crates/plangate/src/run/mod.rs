//! The handle to one run: its journal, people's decisions about it, and its calls.

mod budgets;
mod commit;
mod drive;
mod effects;
mod files;
mod pull;
mod room;
mod sealed;
mod single;
mod upkeep;

use std::collections::{BTreeSet, HashMap};
use std::ops::Deref;
use std::sync::Arc;

use plangate_changes::Contents;
use plangate_machine::{Event, Machine};

pub use pull::{Canceller, Start};

use crate::call::Executor;
use crate::effects::{DraftRun, Manifest};
use crate::store::{NewRun, Note, RunLock};
use crate::time::now;
use crate::view::Credentials;
use crate::{Approver, CallId, Decision, Gate, History, LogLine, Proposal, Result, Store, Submit};

/// A handle to one run. It derefs to its [`History`], which is current as of the last method call that took
/// `&mut self`.
///
/// Dropping the handle while calls are in flight acts like a crash: a resume finds those calls in doubt.
pub struct Run {
    gate: Gate,
    /// A gate with the run's own policy, if that differs from `gate`'s. Built on first use.
    home: Option<Gate>,
    history: History,
    /// How many of the entries are in the store.
    stored: usize,
    /// The plan as checked by this gate. Built on first use.
    proposal: Option<Arc<Proposal>>,
    /// For each `fs.*` call, the saved copy of the files that it replaced.
    saved: HashMap<CallId, SavedFiles>,
    /// Saved copies that are waiting to be stored with their intents, keyed by the intent's sequence number.
    unstored_files: HashMap<u64, Vec<u8>>,
    /// The sequence numbers of the entries that are only masked copies, because the store's key could not decrypt them.
    masked: BTreeSet<u64>,
    credentials: Credentials,
    drive: Option<pull::Driving>,
    /// The preconditions for creating the run in the store. `None` once it is stored.
    new: Option<NewRun>,
    /// Notes to store with the next commit.
    notes: Vec<Note>,
    /// Temporary storage for the run's predicted changes. Set only if the gate has no store.
    contents: Option<Arc<Contents>>,
    /// The manifest of the run's rehearsal. Loaded on first use.
    manifest: Option<Manifest>,
}

enum SavedFiles {
    /// In the store, attached to the intent with this sequence number.
    Stored(u64),
    InMemory(Vec<u8>),
}

impl Run {
    pub(crate) fn create(
        proposal: &Arc<Proposal>,
        draft: &DraftRun,
        how: &Submit,
        new: Option<NewRun>,
    ) -> Result<Self> {
        let mut run = Self::unstored(proposal, proposal.machine_in(draft, None, how)?, new);
        run.contents.clone_from(&draft.contents);
        run.commit().map(|()| run)
    }

    /// Builds a run in memory. Its first commit creates it in the store.
    pub(crate) fn unstored(proposal: &Arc<Proposal>, mut machine: Machine, new: Option<NewRun>) -> Self {
        let history = History { entries: machine.take_entries(), machine };
        Self { proposal: Some(Arc::clone(proposal)), new, ..Self::with(&proposal.gate, history) }
    }

    pub(crate) fn load(gate: &Gate, id: String) -> Result<Self> {
        let store = gate.store()?;
        let loaded = store.load(&id, 0)?;
        let history = History::replay(loaded.entries).map_err(|refusal| store.damaged_run(&id, refusal))?;
        let mut run = Self::with(gate, history);
        run.note_stored(loaded.saved, loaded.masked);
        Ok(run)
    }

    fn with(gate: &Gate, history: History) -> Self {
        let (saved, unstored_files, masked, credentials) = Default::default();
        Self {
            gate: gate.clone(),
            history,
            stored: 0,
            proposal: None,
            saved,
            unstored_files,
            masked,
            credentials,
            drive: None,
            new: None,
            notes: Vec::new(),
            contents: None,
            manifest: None,
            home: None,
        }
    }

    /// Approves the run as `by`. The caller is responsible for authenticating that person.
    pub fn approve(&mut self, by: &str) -> Result<()> {
        self.decide(Decision::Approve { by: Approver::Name(by.to_owned()), digest: None })
    }

    /// Records a decision without calling any tool. The run acts on the decision when it is next started.
    pub fn decide(&mut self, decision: Decision) -> Result<()> {
        let lock = match (self.store().filter(|_| !self.is_running()), &decision) {
            (Some(store), Decision::Cancel { by }) => match store.lock_or_cancel(self.id(), by)? {
                None => return Ok(()),
                lock => lock,
            },
            (Some(store), Decision::Resolve { .. } | Decision::Rollback { .. }) => {
                Some(store.lock(self.id())?)
            }
            // Other decisions need no lock: they are refused while the run is being driven, and lose any race with a
            // start.
            _ => None,
        };

        self.record_found_cancel(lock.as_ref().filter(|_| !matches!(decision, Decision::Cancel { .. })))?;

        let decided = self.update(|run| {
            run.require_key_for(&decision)?;
            let event = decision.clone().into_event(run.state(), &run.gate, now())?;
            if let Event::Rollback { to, skip, force, .. } = &event {
                Self::require_unchanged(&[(run, run.state().rollback_to(*to, skip)?)], *force)?;
            }
            Ok(run.history.handle(event, now())?)
        });
        if let Some(lock) = lock {
            self.clear_scratch();
            lock.release(self.state());
        }
        decided
    }

    /// Records a cancel request that the run's last driver died before seeing, so that the run does not continue past
    /// it.
    fn record_found_cancel(&mut self, lock: Option<&RunLock>) -> Result<()> {
        let Some((lock, by)) = lock.and_then(|lock| Some((lock, lock.found_cancel()?))) else {
            return Ok(());
        };
        self.update(|run| match run.state().is_cancelled || run.status().is_finished() {
            true => Ok(()),
            false => Ok(run.history.handle(Event::Cancel { by: by.to_owned() }, now())?),
        })?;
        lock.forget_cancel();
        Ok(())
    }

    /// Reads what others have recorded since the run was opened.
    pub fn refresh(&mut self) -> Result<()> {
        let Some(store) = self.store().filter(|_| !self.is_running()) else { return Ok(()) };
        let loaded = store.load(self.id(), self.state().seq)?;
        if let Err(refusal) = self.history.machine.catch_up(&loaded.entries) {
            self.forget_unstored();
            return Err(store.damaged_run(self.id(), refusal));
        }
        self.history.entries.extend(loaded.entries);
        self.note_stored(loaded.saved, loaded.masked);
        Ok(())
    }

    /// Refreshes the run, and returns the records with a sequence number above `after`. The cost depends only on those
    /// records.
    #[doc(hidden)]
    pub fn follow(&mut self, after: u64) -> Result<Vec<LogLine>> {
        self.refresh()?;
        Ok(self.lines(after, usize::MAX, usize::MAX))
    }

    /// Returns up to `count` of the loaded records with a sequence number above `after`. Omits any result larger than
    /// `result_bytes`.
    #[doc(hidden)]
    pub fn lines(&mut self, after: u64, count: usize, result_bytes: usize) -> Vec<LogLine> {
        let (stored, credentials) =
            (&self.history.entries[..self.stored], self.credentials.update(&self.history));
        let later = &stored[stored.partition_point(|entry| entry.seq <= after)..];
        later.iter().take(count).map(|entry| self.history.line(entry, credentials, result_bytes)).collect()
    }

    /// Converts the run into its read-only journal and state.
    pub fn into_history(self) -> History {
        self.history
    }

    fn store(&self) -> Option<Store> {
        self.gate.store().ok().cloned()
    }

    fn has_items_of(&self, proposal: &Proposal) -> bool {
        proposal.terms.outline.unrolled() == self.state().terms.outline.unrolled()
    }

    /// Builds an executor, after checking the plan against the live tools and checking that its secrets are available.
    fn executor(&mut self) -> Result<Executor> {
        self.require_plan()?;
        let proposal = match self.proposal.take() {
            // A rollback's remaining calls change as it proceeds, so never reuse the proposal during a rollback.
            Some(proposal)
                if self.state().rollback.is_none()
                    && self.has_items_of(&proposal)
                    && proposal.is_current()? =>
            {
                proposal
            }
            _ => Arc::new(self.gate.propose_again(self.history.state())?),
        };
        self.proposal = Some(Arc::clone(&proposal));
        proposal.require_secrets_of(self.state())?;
        Executor::new(proposal, self.id())
    }
}

impl Deref for Run {
    type Target = History;

    fn deref(&self) -> &History {
        &self.history
    }
}
