//! Ctrl-C and SIGTERM, which stop the run that this process drives.

use std::io;
use std::sync::{Mutex, PoisonError};

use plangate::Canceller;

use super::options::user;
use super::show::Live;

/// The exit code that shells report for a program ended by Ctrl-C.
pub(super) const INTERRUPTED: i32 = 130;

/// The run that a signal cancels. It is global because handlers last for the whole process, and `main` may run again.
static DRIVEN: Mutex<Option<(Canceller, Live)>> = Mutex::new(None);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Request {
    CtrlC,
    /// SIGTERM. A repeat never aborts calls in flight, because `timeout` sends it twice. SIGKILL forces an exit.
    #[cfg(unix)]
    Terminate,
}

/// From now on, a signal cancels this run.
pub(super) fn cancel_on_signals(canceller: Canceller, live: Live) -> io::Result<()> {
    let earlier = DRIVEN.lock().unwrap_or_else(PoisonError::into_inner).replace((canceller, live));
    if earlier.is_none() { listen() } else { Ok(()) }
}

/// Listens for signals on a separate thread, so that a second Ctrl-C is handled even while the run is busy.
fn listen() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let _context = runtime.enter();
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [
            (signal(SignalKind::interrupt())?, Request::CtrlC),
            (signal(SignalKind::terminate())?, Request::Terminate),
        ]
    };
    #[cfg(windows)]
    let signals = [(tokio::signal::windows::ctrl_c()?, Request::CtrlC)];
    for (mut signal, request) in signals {
        runtime.spawn(async move {
            while signal.recv().await.is_some() {
                heed(request);
            }
        });
    }
    std::thread::Builder::new().spawn(move || runtime.block_on(std::future::pending::<()>())).map(drop)
}

fn heed(request: Request) {
    let Some((canceller, live)) = &*DRIVEN.lock().unwrap_or_else(PoisonError::into_inner) else { return };
    if canceller.cancelled_by().is_none() {
        canceller.cancel(&user());
        live.note("stopping once the calls under way have ended; Ctrl-C again leaves at once");
    } else if request == Request::CtrlC {
        live.clear();
        std::process::exit(INTERRUPTED);
    }
}
