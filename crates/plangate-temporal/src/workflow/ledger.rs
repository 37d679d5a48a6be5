//! A run's machine and journal, as its workflow lends them to the local activities of the same process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, Weak};

use plangate::machine::{Entry, Machine};

/// Only the workflow writes to it, and never while it awaits a local activity.
pub struct Ledger(RwLock<Book>);

pub(crate) struct Book {
    pub machine: Machine,
    pub entries: Vec<Entry>,
}

/// The ledgers of the workflows that this worker has in memory, by Temporal's id for the execution.
///
/// Passing the state as input would make each check cost as much as the whole run so far.
#[derive(Clone, Default)]
pub struct Ledgers(Arc<Mutex<HashMap<String, Weak<Ledger>>>>);

impl Ledger {
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Book> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn write<T>(&self, change: impl FnOnce(&mut Machine) -> T) -> T {
        let book = &mut *self.0.write().unwrap_or_else(PoisonError::into_inner);
        let changed = change(&mut book.machine);
        book.entries.append(&mut book.machine.take_entries());
        changed
    }
}

impl Ledgers {
    pub(super) fn open(&self, execution: &str, mut machine: Machine) -> Arc<Ledger> {
        let ledger = Arc::new(Ledger(RwLock::new(Book { entries: machine.take_entries(), machine })));
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|_, ledger| ledger.strong_count() > 0);
        open.insert(execution.to_owned(), Arc::downgrade(&ledger));
        ledger
    }

    pub(crate) fn get(&self, execution: &str) -> Option<Arc<Ledger>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(execution)?.upgrade()
    }
}
