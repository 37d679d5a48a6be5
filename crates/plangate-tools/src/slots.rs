//! How many calls this process can have under way before it runs out of open files.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The descriptors used by a command, the costliest kind of call: its pipes, its watcher's, and their copies.
const FILES_PER_CALL: usize = 10;

/// A server raises its open-file limit no higher than this, because the commands that it starts inherit the limit.
const WANTED_BY_SERVER: u64 = 8192;

static CAPACITY: OnceLock<usize> = OnceLock::new();
static TAKEN: AtomicUsize = AtomicUsize::new(0);

/// A reservation of file descriptors for one call, released on drop.
pub struct Slot(());

impl Slot {
    /// Reserves a slot, or returns `None` if all are taken.
    pub fn take() -> Option<Self> {
        let capacity = *CAPACITY.get_or_init(|| calls_within(file_limit(0) / 8 * 7));
        let slot = Self(());
        (TAKEN.fetch_add(1, Ordering::Relaxed) < capacity).then_some(slot)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        TAKEN.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Raises the open-file limit if allowed, reserves half for calls, and returns the size of the other half. A server
/// calls this before its first tool call.
pub fn share_open_files() -> usize {
    let half = file_limit(WANTED_BY_SERVER) / 2;
    CAPACITY.get_or_init(|| calls_within(half));
    half
}

fn calls_within(files: usize) -> usize {
    (files / FILES_PER_CALL).max(1)
}

/// The limit on open files, after raising it toward `wanted`.
#[cfg(unix)]
fn file_limit(wanted: u64) -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (limit, raised) = (current.unwrap_or(u64::MAX), wanted.min(maximum.unwrap_or(u64::MAX)));
    let is_raised =
        raised > limit && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }).is_ok();
    usize::try_from(if is_raised { raised } else { limit }).unwrap_or(usize::MAX)
}

#[cfg(not(unix))]
fn file_limit(_wanted: u64) -> usize {
    usize::MAX
}
