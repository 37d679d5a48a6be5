//! Drives a started run until it stops, either from an asyncio loop or from a blocking loop on the caller's thread.

mod attempt;

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use plangate::{Canceller, Options, Progress, Start};
use pyo3::prelude::*;

pub use attempt::Attempt;

use crate::error::{Result, released};
use crate::lock;
use crate::value::serialized;

/// How long to wait between checks for Ctrl-C or a cancellation.
const POLL: Duration = Duration::from_millis(50);
/// The name that the journal records as cancelling a run that an exception interrupted.
const INTERRUPT: &str = "interrupt";

/// A started run.
#[pyclass(frozen, module = "plangate._native")]
pub struct Drive {
    run: Arc<Mutex<plangate::Run>>,
    canceller: Canceller,
    /// The calls handed out whose outcomes the run has not yet received. `None` once the run has stopped.
    under_way: Mutex<Option<Vec<Attempt>>>,
    events: Arc<Mutex<Vec<Progress>>>,
}

/// The calls that are due, and the longest time to wait before asking for more.
type Turn = (Vec<Attempt>, Duration);

impl Drive {
    pub fn start(run: Arc<Mutex<plangate::Run>>, options: Options, is_watched: bool) -> Result<Self> {
        let (canceller, events) = (Canceller::default(), Arc::<Mutex<Vec<Progress>>>::default());
        let queue = Arc::clone(&events);
        lock(&run).start(Start {
            options: Some(options),
            canceller: canceller.clone(),
            on_progress: is_watched.then(|| Box::new(move |event| lock(&queue).push(event)) as _),
            ..Start::default()
        })?;
        Ok(Self { run, canceller, under_way: Mutex::new(Some(Vec::new())), events })
    }

    /// Drives the run until it stops. `invoke` makes the calls to Python functions, on this thread.
    ///
    /// An exception from `invoke` or `watch`, or a Ctrl-C, stops the run cleanly and is then re-raised.
    pub fn finish_with(
        &self,
        py: Python<'_>,
        mut invoke: impl FnMut(&Attempt) -> PyResult<()>,
        mut watch: impl FnMut(&Progress) -> PyResult<()>,
    ) -> PyResult<()> {
        let (ended, wait) = mpsc::channel();
        let wait = Mutex::new(wait);
        let mut take_turn = || {
            let turn = released(py, || self.turn())?;
            let events = std::mem::take(&mut *lock(&self.events));
            events.iter().try_for_each(&mut watch)?;
            let Some((due, patience)) = turn else { return Ok(false) };
            if due.is_empty() {
                let _ = py.detach(|| lock(&wait).recv_timeout(patience));
            }
            py.check_signals()?;
            for attempt in due {
                if attempt.call().is_delegated() {
                    invoke(&attempt)?
                } else {
                    attempt.spawn(ended.clone())?
                }
            }
            Ok(true)
        };
        loop {
            match take_turn() {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(stop) => return self.wind_down(py, &wait).and(Err(stop)),
            }
        }
    }

    /// Cancels the run, and waits for commands and requests in flight. A second Ctrl-C ends the wait.
    fn wind_down(&self, py: Python<'_>, wait: &Mutex<mpsc::Receiver<()>>) -> PyResult<()> {
        self.canceller.cancel(INTERRUPT);
        let outcome_of = |attempt: &Attempt| (!attempt.is_spawned()).then(|| attempt.close());
        while released(py, || self.turn_with(outcome_of))?.is_some() && py.check_signals().is_ok() {
            let _ = py.detach(|| lock(wait).recv_timeout(POLL));
        }
        self.abandon(py)
    }

    /// Records the finished calls, and returns the calls that are due. Returns `None` once the run has stopped.
    fn turn(&self) -> Result<Option<Turn>> {
        self.turn_with(Attempt::take)
    }

    fn turn_with(&self, outcome_of: impl Fn(&Attempt) -> Option<plangate::Outcome>) -> Result<Option<Turn>> {
        let (mut slot, mut run) = (lock(&self.under_way), lock(&self.run));
        let Some(given_out) = slot.take() else { return Ok(None) };
        let mut under_way = Vec::new();
        for attempt in given_out {
            match outcome_of(&attempt) {
                Some(outcome) => run.complete(attempt.call(), outcome)?,
                None => under_way.push(attempt),
            }
        }
        let due: Vec<_> = run.next_calls()?.into_iter().map(Attempt::new).collect();
        under_way.extend_from_slice(&due);
        *slot = run.is_running().then_some(under_way);
        Ok(run.is_running().then(|| (due, run.retry_in().unwrap_or(POLL))))
    }
}

#[pymethods]
impl Drive {
    fn finish(&self, py: Python<'_>, invoke: &Bound<'_, PyAny>, watch: &Bound<'_, PyAny>) -> PyResult<()> {
        self.finish_with(
            py,
            |attempt| invoke.call1((attempt.clone(),)).map(drop),
            |event| watch.call1((serialized(py, event)?,)).map(drop),
        )
    }

    /// Returns the calls that are due and the most seconds to wait, or `None` once the run has stopped.
    fn advance(&self, py: Python<'_>) -> PyResult<Option<(Vec<Attempt>, f64)>> {
        Ok(released(py, || self.turn())?.map(|(due, patience)| (due, patience.as_secs_f64())))
    }

    /// Returns the progress events since the last call to this method.
    fn events<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let events = std::mem::take(&mut *lock(&self.events));
        serialized(py, &events)
    }

    /// Cancels the run now, unless it has stopped. A call that was sent and has not ended is in doubt.
    fn abandon(&self, py: Python<'_>) -> PyResult<()> {
        self.canceller.cancel(INTERRUPT);
        released(py, || self.turn_with(|attempt| Some(attempt.close())).map(drop))
    }
}
