//! Process groups on Unix, and the watchers that act when we die.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FlockOperation, Mode, OFlags};
use rustix::io::FdFlags;
use rustix::process::{FlockType, Pid, Signal, fcntl_getlk, kill_process_group};
use tokio::process::{Child, Command};

/// Above the descriptors that scripts and shells take for themselves.
const LOWEST_LOCK_DESCRIPTOR: i32 = 100;

/// Unless dismissed, drains the two pipes that it holds as descriptors 1 and 2. It then appends a line to the turn
/// file, whose mtime separates the command's changes from later ones.
const DRAIN: &str = r#"read -r _ && exit; exec 3<&1 4<&2 >/dev/null 2>&1; cat <&3 & cat <&4; wait; [ -f "$1" ] && echo >> "$1""#;

/// Once its stdin closes, terminates and then kills the process group that it leads.
const END_GROUP: &str = "trap '' TERM; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0";

pub(super) fn needs_variable(_name: &str) -> bool {
    false
}

/// Whether `code` is how a shell reports that a signal ended its child: 128 and the signal's number.
pub(crate) fn is_death_by_signal(code: i32) -> bool {
    use Signal as S;
    let never_kills = [S::CHILD, S::CONT, S::STOP, S::TSTP, S::TTIN, S::TTOU, S::URG, S::WINCH];
    (129..=192).contains(&code) && never_kills.iter().all(|signal| signal.as_raw() != code - 128)
}

/// Whether a command that was given `lock` in its [`ToolRequest`](crate::ToolRequest) is still running.
///
/// Do not ask while starting such a command: it would inherit the file, and lose its lock when that is closed.
pub fn is_command_running(lock: &Path) -> io::Result<bool> {
    match File::open(lock) {
        Ok(file) => Ok(fcntl_getlk(&file, &FlockType::WriteLock.into())?.is_some()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

/// Takes a POSIX record lock for the rest of this process's life.
///
/// Such a lock survives `exec`, but a child does not inherit it, so what a command leaves in the background
/// does not hold it. Closing any descriptor of the file drops it, so the spare one is closed first.
fn lock_until_exit(path: &CStr) -> io::Result<()> {
    let opened = rustix::fs::open(path, OFlags::RDONLY | OFlags::CREATE, Mode::RUSR | Mode::WUSR)?;
    let file = rustix::io::fcntl_dupfd_cloexec(opened, LOWEST_LOCK_DESCRIPTOR)?;
    rustix::io::fcntl_setfd(&file, FdFlags::empty())?;
    rustix::fs::fcntl_lock(&file, FlockOperation::NonBlockingLockShared)?;
    let _ = file.into_raw_fd();
    Ok(())
}

/// A shell that detects our exit by waiting on a pipe from us, which closes even on SIGKILL.
struct Watcher {
    shell: Child,
    lifeline: PipeWriter,
}

impl Watcher {
    fn start(script: &str, file: Option<&Path>, stdout: Stdio, stderr: Stdio) -> io::Result<Self> {
        let (stdin, lifeline) = io::pipe()?;
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", script, "sh"])
            .args(file)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let shell = command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0).spawn();
        let shell = shell.map_err(|error| io::Error::new(error.kind(), format!("/bin/sh: {error}")))?;
        Ok(Self { shell, lifeline })
    }
}

/// Takes over reading a command's output when we die or drop it. With no reader, the command's next write
/// would kill it halfway through its work.
pub(super) struct Drain {
    watcher: Watcher,
    pipes: [Arc<PipeReader>; 2],
}

impl Drain {
    pub(super) fn start(pipes: [Arc<PipeReader>; 2], turn: Option<&Path>) -> io::Result<Self> {
        let watcher =
            Watcher::start(DRAIN, turn, pipes[0].try_clone()?.into(), pipes[1].try_clone()?.into())?;
        Ok(Self { watcher, pipes })
    }

    /// Whether any process may still write to the pipes.
    pub(super) fn has_writers(&self) -> bool {
        let mut pipes = self.pipes.each_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN));
        poll(&mut pipes, Some(&Timespec::default())).is_err()
            || pipes.iter().any(|pipe| !pipe.revents().contains(PollFlags::HUP))
    }

    /// Stops the watcher. Call this only when nothing can write to the pipes any more.
    pub(super) async fn dismiss(mut self) {
        if self.watcher.lifeline.write_all(b"\n").is_ok() {
            let _ = self.watcher.shell.wait().await;
        }
    }
}

/// A child and everything that it starts, out of reach of the terminal's Ctrl-C.
pub(super) struct ProcessGroup {
    id: Pid,
    _watcher: Option<Watcher>,
}

impl ProcessGroup {
    /// Starts a group that outlives us. Its first process holds `lock` until it ends.
    pub(super) fn start_lasting(mut command: Command, lock: Option<&Path>) -> io::Result<(Self, Child)> {
        if let Some(lock) = lock {
            let path = CString::new(std::path::absolute(lock)?.as_os_str().as_bytes())?;
            #[expect(unsafe_code, reason = "only the child itself can take a lock that is its alone")]
            // SAFETY: the closure makes only system calls that are safe after a fork, and allocates nothing.
            unsafe {
                command.pre_exec(move || lock_until_exit(&path));
            }
        }
        let child = command.process_group(0).spawn()?;
        Ok((Self { id: id_of(&child)?, _watcher: None }, child))
    }

    /// Starts a group that ends when we do.
    pub(super) fn start_tied(mut command: Command) -> io::Result<(Self, Child)> {
        let mut watcher = Watcher::start(END_GROUP, None, Stdio::null(), Stdio::null())?;
        let id = id_of(&watcher.shell)?;
        let child = command.process_group(id.as_raw_pid()).spawn().inspect_err(|_| {
            let _ = watcher.shell.start_kill();
        })?;
        Ok((Self { id, _watcher: Some(watcher) }, child))
    }

    pub(super) fn ask_to_end(&self) {
        let _ = kill_process_group(self.id, Signal::TERM);
    }

    pub(super) fn kill(&self) {
        let _ = kill_process_group(self.id, Signal::KILL);
    }
}

fn id_of(child: &Child) -> io::Result<Pid> {
    let id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    id.ok_or_else(|| io::Error::other("the process has no id"))
}
