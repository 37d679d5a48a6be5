//! A call that the run has handed to Python, and the progress of that call.

use std::sync::{Arc, Mutex, mpsc};

use plangate::{Call, Failure, Outcome};
use pyo3::prelude::*;

use crate::error::RunError;
use crate::lock;
use crate::value::{self, to_python};

/// One attempt at a call. It can begin only once, and any thread may end it.
#[pyclass(frozen, skip_from_py_object, module = "plangate._native")]
#[derive(Clone)]
pub struct Attempt(Arc<Shared>);

struct Shared {
    call: Call,
    stage: Mutex<Stage>,
}

enum Stage {
    Waiting,
    Begun,
    Ended(Outcome),
    /// The outcome has been handed to the run. Any later outcome is ignored.
    Closed,
}

impl Attempt {
    pub fn new(call: Call) -> Self {
        Self(Arc::new(Shared { call, stage: Mutex::new(Stage::Waiting) }))
    }

    pub fn call(&self) -> &Call {
        &self.0.call
    }

    /// Marks the call as sent, after which it may have had its effect. Fails if the attempt has begun or ended.
    pub fn leave(&self) -> PyResult<()> {
        let mut stage = lock(&self.0.stage);
        if !matches!(*stage, Stage::Waiting) {
            return Err(RunError::new_err("the run stopped before this call could leave"));
        }
        *stage = Stage::Begun;
        Ok(())
    }

    pub fn end(&self, outcome: Outcome) {
        let mut stage = lock(&self.0.stage);
        if matches!(*stage, Stage::Waiting | Stage::Begun) {
            *stage = Stage::Ended(outcome);
        }
    }

    /// Executes the call on the gate's own threads, and signals `ended` when it finishes.
    pub(super) fn spawn(&self, ended: mpsc::Sender<()>) -> PyResult<()> {
        self.leave()?;
        let attempt = self.clone();
        self.call().clone().spawn(move |_, outcome| {
            attempt.end(outcome);
            let _ = ended.send(());
        });
        Ok(())
    }

    /// Whether the gate's own threads are still making the call.
    pub(super) fn is_spawned(&self) -> bool {
        matches!(*lock(&self.0.stage), Stage::Begun) && !self.call().is_delegated()
    }

    /// Returns the outcome and closes the attempt, if the call has ended.
    pub fn take(&self) -> Option<Outcome> {
        let has_ended = matches!(*lock(&self.0.stage), Stage::Ended(_));
        has_ended.then(|| self.close())
    }

    /// Closes the attempt and returns its outcome. An unsent call has failed, and a call in flight is in doubt.
    pub fn close(&self) -> Outcome {
        match std::mem::replace(&mut *lock(&self.0.stage), Stage::Closed) {
            Stage::Ended(outcome) => outcome,
            Stage::Waiting => failure("the run was interrupted before the call was sent".to_owned(), false),
            Stage::Begun | Stage::Closed => unknown("the call was interrupted".to_owned()),
        }
    }
}

#[pymethods]
impl Attempt {
    #[getter]
    fn tool(&self) -> &str {
        &self.call().tool
    }

    #[getter]
    fn timeout(&self) -> f64 {
        self.call().timeout.as_secs_f64()
    }

    /// Whether the tool is a Python function.
    #[getter]
    fn is_delegated(&self) -> bool {
        self.call().is_delegated()
    }

    /// Returns the fields of a `plangate.Call`.
    fn describe(&self) -> (&str, u32, &str, bool, f64) {
        let call = self.call();
        (&call.step_id, call.attempt, &call.idempotency_key, call.id.undo, self.timeout())
    }

    /// Whether the call is covered by workspace checkpoints, and so may have to wait for the workspace lock.
    #[getter]
    fn is_covered(&self) -> bool {
        self.call().is_covered()
    }

    /// Locks the workspace and checkpoints it, if it covers the call. An error also fails the attempt.
    fn take_turn(&self, py: Python<'_>) -> PyResult<()> {
        let taken = if self.is_covered() { py.detach(|| self.call().take_turn()) } else { Ok(()) };
        taken.map_err(|failure| {
            let error = RunError::new_err(failure.error.clone());
            self.end(failure.into());
            error
        })
    }

    /// Marks the call as sent, and returns its parameters.
    fn begin<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.take_turn(py)?;
        let parameters = to_python(py, &self.call().parameters)?;
        self.leave()?;
        Ok(parameters)
    }

    fn succeed(&self, result: &Bound<'_, PyAny>) -> PyResult<()> {
        self.end(Outcome::Done(value::recorded(result)?));
        Ok(())
    }

    pub fn fail(&self, error: &Bound<'_, PyAny>, is_in_doubt: bool) -> PyResult<()> {
        let error = value::recorded(error)?.as_str().unwrap_or_default().to_owned();
        self.end(if is_in_doubt { unknown(error) } else { failure(error, true) });
        Ok(())
    }

    /// Calls a tool that is not a Python function, and waits for the call to end.
    fn perform(&self, py: Python<'_>) -> PyResult<()> {
        let (ended, wait) = mpsc::channel();
        self.spawn(ended)?;
        let _ = py.detach(move || wait.recv());
        Ok(())
    }
}

fn failure(error: String, left: bool) -> Outcome {
    Failure { error, result: None, left, retry_after: None }.into()
}

fn unknown(error: String) -> Outcome {
    Outcome::Unknown { error, result: None, retry_after: None }
}
