//! What a serving process needs: threads, a way to be stopped, and a log.

use std::io::{self, Write};
use std::sync::Arc;

use plangate_check::visible;
use tokio::runtime::Runtime;
use tokio::sync::Notify;

/// Plans are checked on these threads, which get the stack that the command line has.
const STACK_BYTES: usize = 8 << 20;

/// Asks a server to stop. The first request drains it, and each further one makes it wait for less.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<Notify>);

impl Stop {
    /// Asks once.
    pub fn request(&self) {
        self.0.notify_one();
    }

    pub(crate) async fn requested(&self) {
        self.0.notified().await;
    }

    /// Turns each Ctrl-C and SIGTERM into a request.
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

/// A line for the operator, on standard error.
pub(crate) fn log(message: &str) {
    let _ = writeln!(io::stderr(), "plangate: {}", visible(message));
}
