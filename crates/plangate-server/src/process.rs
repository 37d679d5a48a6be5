//! Process-level support for a server: the tokio runtime, shutdown requests and logging.

use std::io::{self, Write};
use std::sync::Arc;

use plangate_check::visible;
use tokio::runtime::Runtime;
use tokio::sync::Notify;

/// The stack size of runtime threads. They check plans, so they get as much stack as the command line does.
const STACK_BYTES: usize = 8 << 20;

/// A handle that stops a server. The first request starts a graceful drain, and each further one cuts the wait shorter.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<Notify>);

impl Stop {
    /// Sends one stop request.
    pub fn request(&self) {
        self.0.notify_one();
    }

    pub(crate) async fn requested(&self) {
        self.0.notified().await;
    }

    /// Turns each Ctrl-C and SIGTERM into a stop request.
    pub(crate) fn on_signals(&self, runtime: &Runtime) -> io::Result<()> {
        let _entered = runtime.enter();
        #[cfg(unix)]
        let signals = {
            use tokio::signal::unix::{SignalKind, signal};
            [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]
        };
        #[cfg(windows)]
        let signals = [tokio::signal::windows::ctrl_c()?];
        for mut signal in signals {
            let stop = self.clone();
            runtime.spawn(async move {
                while signal.recv().await.is_some() {
                    stop.request();
                }
            });
        }
        Ok(())
    }
}

pub(crate) fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_BYTES).enable_all().build()
}

/// Writes a line for the operator to standard error.
pub(crate) fn log(message: &str) {
    let _ = writeln!(io::stderr(), "plangate: {}", visible(message));
}
