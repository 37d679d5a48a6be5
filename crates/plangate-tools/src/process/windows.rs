//! Process trees on Windows. Nothing here acts when we die: a server then only sees its stdin close.

use std::io::{self, PipeReader};
use std::os::windows::io::{BorrowedHandle, OwnedHandle};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use tokio::process::{Child, Command};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

const NEEDED_VARIABLES: [&str; 11] = [
    "APPDATA",
    "COMSPEC",
    "LOCALAPPDATA",
    "PATH",
    "PATHEXT",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERPROFILE",
    "WINDIR",
];

pub(super) fn needs_variable(name: &str) -> bool {
    NEEDED_VARIABLES.iter().any(|needed| needed.eq_ignore_ascii_case(name))
}

/// Whether `code` is how bash reports that a signal ended its child: 128 and the signal's number.
pub(crate) fn is_death_by_signal(code: i32) -> bool {
    (129..=143).contains(&code)
}

/// Whether a command that was given `lock` is still running. On Windows it holds no lock, so nobody can tell.
pub fn is_command_running(_lock: &Path) -> io::Result<bool> {
    Ok(false)
}

/// Windows has no SIGPIPE, so a command survives the loss of its reader.
pub(super) struct Drain;

impl Drain {
    pub(super) fn start(_pipes: [Arc<PipeReader>; 2], _turn: Option<&Path>) -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) fn has_writers(&self) -> bool {
        true
    }

    pub(super) async fn dismiss(self) {}
}

/// A child and everything that it starts, out of reach of the terminal's Ctrl-C.
pub(super) struct ProcessGroup {
    id: u32,
    /// While this is open, the id cannot pass to another process.
    _handle: OwnedHandle,
}

impl ProcessGroup {
    /// A lock belongs to the process that took it, so the child cannot hold it for us.
    pub(super) fn start_lasting(command: Command, _lock: Option<&Path>) -> io::Result<(Self, Child)> {
        Self::start_tied(command)
    }

    pub(super) fn start_tied(mut command: Command) -> io::Result<(Self, Child)> {
        let child = command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn()?;
        let (id, handle) = child.id().zip(child.raw_handle()).ok_or(io::ErrorKind::NotFound)?;
        #[expect(unsafe_code, reason = "tokio gives only a raw handle")]
        // SAFETY: `child` keeps the handle open for longer than this borrow.
        let handle = unsafe { BorrowedHandle::borrow_raw(handle) }.try_clone_to_owned()?;
        Ok((Self { id, _handle: handle }, child))
    }

    /// Kills the group, because a console program has no graceful equivalent of SIGTERM.
    pub(super) fn ask_to_end(&self) {
        self.kill();
    }

    pub(super) fn kill(&self) {
        let mut taskkill = std::process::Command::new("taskkill");
        taskkill.args(["/T", "/F", "/PID", &self.id.to_string()]);
        let _ = taskkill.stdout(Stdio::null()).stderr(Stdio::null()).status();
    }
}
