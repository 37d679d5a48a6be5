//! Ctrl-C and SIGTERM, which stop the run that this process drives.

use std::io;
use std::sync::{Mutex, PoisonError};

use plangate::Canceller;

use super::options::user;
use super::show::Live;

/// What shells report for a program that Ctrl-C ended.
pub(super) const INTERRUPTED: i32 = 130;

/// A handler lasts as long as the process, and `main` may be called again, so it looks the run up.
static DRIVEN: Mutex<Option<(Canceller, Live)>> = Mutex::new(None);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Request {
    CtrlC,
    /// Never cuts calls short: `timeout` sends it twice, and whoever cannot wait has SIGKILL.
    #[cfg(unix)]
    Terminate,
}

/// From now on, a signal cancels this run.
pub(super) fn cancel_on_signals(canceller: Canceller, live: Live) -> io::Result<()> {
    let earlier = DRIVEN.lock().unwrap_or_else(PoisonError::into_inner).replace((canceller, live));
    if earlier.is_none() { listen() } else { Ok(()) }
}

/// On a thread of its own, so that a second Ctrl-C is heard whatever the run is busy with.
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
