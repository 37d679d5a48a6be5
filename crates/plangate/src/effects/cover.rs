//! Takes a checkpoint before and after each covered call (one whose changes to the workspace are recorded).
//!
//! While the call runs, its first checkpoint is stored under a name made of the attempt and the workspace's path. After
//! a crash, the next holder of the workspace lock (the *turn*) finds these names and takes the missing second
//! checkpoints.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use plangate_changes::{Held, Id, Root, Workspace};
use plangate_tools::WorkspaceLock;

use super::cannot_keep;
use super::masks::hold_secrets_in;
use crate::call::refused;
use crate::{Error, Failure, Gate, Result, Store};

/// How often a running call touches its turn file to show that its process is alive.
const HEARTBEAT: Duration = Duration::from_millis(25);
/// After a crash, how long to wait for a command's watcher to record the command's end in the turn file.
const SETTLING: Duration = Duration::from_millis(300);

/// Manages the workspace lock and the two checkpoints for one attempt at a call.
pub(crate) struct Cover {
    gate: Gate,
    workspace: Arc<Workspace>,
    run: String,
    attempt: AttemptKey,
    /// Describes the call's effects that restoring the workspace cannot undo.
    beyond: Option<String>,
    patience: Duration,
    is_cancelled: Box<dyn Fn() -> bool + Send + Sync>,
    /// The turn file, whose mtime is the last time that the call was known to be running.
    file: PathBuf,
    open: Mutex<Option<Open>>,
}

struct Open {
    before: Id,
    _heartbeat: mpsc::Sender<()>,
    _turn: WorkspaceLock,
}

/// Builds the names under which a run stores the data of one attempt.
pub(super) struct AttemptKey(String);

impl AttemptKey {
    pub fn of(step: usize, attempt: u32) -> Self {
        Self(format!("{step}.{attempt}"))
    }

    pub fn changes(&self) -> &str {
        &self.0
    }

    /// The name for changes made after a crash interrupted the attempt. The entry exists, even if empty, only when the
    /// attempt was interrupted.
    pub fn later_changes(&self) -> String {
        format!("{} later", self.0)
    }

    pub fn beyond(&self) -> String {
        format!("{} beyond", self.0)
    }

    fn checkpoint(&self, workspace: &Workspace) -> String {
        format!("{} in {}", self.0, workspace.root.display())
    }

    fn file(&self, store: &Store, run: &str) -> PathBuf {
        store.contents_folder().join(format!("{run}.{}", self.0))
    }
}

impl Cover {
    pub fn new(
        gate: &Gate,
        run: &str,
        call: &crate::Call,
        beyond: Option<String>,
        is_cancelled: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Option<Self> {
        let (workspace, attempt) =
            (Arc::clone(gate.setup().workspace.as_ref()?), AttemptKey::of(call.id.step, call.attempt));
        Some(Self {
            file: attempt.file(gate.store().ok()?, run),
            gate: gate.clone(),
            workspace,
            run: run.to_owned(),
            attempt,
            beyond,
            patience: call.timeout,
            is_cancelled: Box::new(is_cancelled),
            open: Mutex::default(),
        })
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    /// Waits for the workspace lock, and takes the first checkpoint.
    pub fn begin(&self) -> Result<(), Failure> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        if open.is_none() {
            *open = Some(self.take_turn().map_err(refused)?);
        }
        Ok(())
    }

    /// Takes the second checkpoint and releases the lock. If the checkpoint fails, the lock's next holder takes it.
    pub fn end(&self) {
        let Some(open) = self.open.lock().unwrap_or_else(PoisonError::into_inner).take() else { return };
        if close(&self.gate, &self.workspace, &self.run, &self.attempt, open.before, None).is_ok() {
            let _ = fs::remove_file(&self.file);
        }
        drop(open);
        self.gate.expire_contents();
    }

    fn take_turn(&self) -> Result<Open> {
        let (store, started) = (self.gate.store()?, Instant::now());
        let turn =
            turn(&self.gate, &self.workspace, || started.elapsed() > self.patience || (self.is_cancelled)())?;
        let contents = store.contents()?;
        let keep = || {
            let writer = contents.writer()?;
            let before = self.workspace.checkpoint(&writer)?;
            writer.hold(&self.run, &self.attempt.checkpoint(&self.workspace), Some(Root::Tree(before)));
            let beyond = self.beyond.as_ref().map(|text| writer.put(text.as_bytes())).transpose()?;
            writer.hold(&self.run, &self.attempt.beyond(), beyond.map(Root::Bytes));
            let heartbeat = self.start_heartbeat()?;
            writer.commit().map(|()| (before, heartbeat))
        };
        let (before, heartbeat) = keep().map_err(|error: io::Error| cannot_keep(&self.workspace, error))?;
        // Checkpointing a large folder takes seconds, so the run may have been cancelled in the meantime.
        if (self.is_cancelled)() {
            let _ = close(&self.gate, &self.workspace, &self.run, &self.attempt, before, None);
            return Err(Error::Workspace("the run was cancelled before the call was made".to_owned()));
        }
        Ok(Open { before, _heartbeat: heartbeat, _turn: turn })
    }

    fn start_heartbeat(&self) -> io::Result<mpsc::Sender<()>> {
        let (mut file, (heartbeat, stop)) = (File::create(&self.file)?, mpsc::channel());
        write!(file, "{}\0", self.workspace.root.display())?;
        std::thread::Builder::new().spawn(move || {
            while stop.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = file.set_modified(SystemTime::now());
            }
        })?;
        Ok(heartbeat)
    }
}

/// Takes the workspace lock, and records the changes of any calls that a crash left without a second checkpoint.
pub(crate) fn turn(gate: &Gate, workspace: &Workspace, gives_up: impl Fn() -> bool) -> Result<WorkspaceLock> {
    let store = gate.store()?;
    let in_use =
        || Error::Workspace(format!("the workspace {} is in use by another call", workspace.root.display()));
    let (turn, contents) =
        (WorkspaceLock::take(&workspace.root, &gives_up).map_err(|_| in_use())?, store.contents()?);
    let open = if turn.is_shared { Vec::new() } else { contents.held_trees().map_err(super::unreadable)? };
    for Held { owner, name, root, .. } in open {
        let attempt = AttemptKey(name.split(' ').next().unwrap_or_default().to_owned());
        if name != attempt.checkpoint(workspace) {
            continue;
        }
        while store.has_running_command(&owner) {
            if gives_up() {
                return Err(in_use());
            }
            std::thread::sleep(HEARTBEAT);
        }
        let file = attempt.file(store, &owner);
        close(gate, workspace, &owner, &attempt, root.id(), Some(end_of(&file)))
            .map_err(|error| cannot_keep(workspace, error))?;
        let _ = fs::remove_file(file);
    }
    Ok(turn)
}

/// Returns the latest time at which a crashed process's call may still have been running, from its turn file.
fn end_of(file: &Path) -> SystemTime {
    let started = Instant::now();
    loop {
        // A power failure may have lost the file. In that case, attribute no write to the call.
        let Ok((said, time)) = fs::read(file).and_then(|said| Ok((said, file.metadata()?.modified()?)))
        else {
            return UNIX_EPOCH;
        };
        if said.ends_with(b"\n") {
            return time;
        } else if started.elapsed() > SETTLING {
            return time + 2 * HEARTBEAT;
        }
        std::thread::sleep(HEARTBEAT / 5);
    }
}

/// Takes the second checkpoint and stores the attempt's changes. Files written after `ended` are stored separately,
/// because a person may have written them.
fn close(
    gate: &Gate,
    workspace: &Workspace,
    run: &str,
    attempt: &AttemptKey,
    before: Id,
    ended: Option<SystemTime>,
) -> io::Result<()> {
    let contents = gate.store().and_then(Store::contents).map_err(io::Error::other)?;
    let writer = contents.writer()?;
    let after = workspace.checkpoint_after(&writer)?;
    let mut changes = workspace.changes(&writer, before, after)?;
    hold_secrets_in(&changes, &gate.secrets(), run, &writer)?;
    if let Some(ended) = ended {
        let later = Workspace::written_after(&changes, ended);
        let later =
            Vec::from_iter(changes.extract_if(.., |change| later.binary_search(&change.path).is_ok()));
        writer.hold(run, &attempt.later_changes(), Some(Root::Changes(writer.put_changes(&later)?)));
    }
    writer.hold(run, attempt.changes(), Some(Root::Changes(writer.put_changes(&changes)?)));
    writer.hold(run, &attempt.checkpoint(workspace), None);
    writer.commit()
}
