//! The session behind `plangate.Session`, and the stages that each of its calls goes through.

use std::sync::Mutex;

use plangate::session::{Answer, Hold, Reply, Ticket, Turn};
use plangate::{Error, Failure, Outcome};
use plangate_check::numbers;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use crate::drive::Attempt;
use crate::error::{CallFailedError, CallHeldError, CallRefusedError, Result, RunError, released};
use crate::report::Report;
use crate::run::Run;
use crate::value::{self, serialized, to_python};
use crate::{input, lock};

/// A session: the sequence of one agent's calls.
#[pyclass(frozen, module = "plangate._native")]
pub struct Session(plangate::Session);

/// A call that the agent has asked for. Its lock is never held while Python code runs.
#[pyclass(frozen, module = "plangate._native")]
pub struct Request(Mutex<Option<Stage>>);

enum Stage {
    Held(Hold),
    Due(Ticket, Attempt),
    Answered(Answer),
}

impl Session {
    pub fn new(session: plangate::Session) -> Self {
        Self(session)
    }
}

#[pymethods]
impl Session {
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// Declares tools to the session. Returns warnings about names in the policy that look like misspellings of them.
    fn declare(&self, py: Python<'_>, definitions: Vec<Bound<'_, PyAny>>) -> PyResult<Vec<String>> {
        let tools = input::functions(&definitions)?;
        released(py, || {
            self.0.declare(tools)?;
            Ok(self.0.gate().live_checker()?.misspelt_tools())
        })
    }

    fn ask(&self, tool: String, arguments: &Bound<'_, PyAny>) -> PyResult<Request> {
        let given = value::exact(arguments)?;
        released(arguments.py(), || {
            self.0.connect_for(&tool)?;
            Ok(Request(Mutex::new(Some(self.0.ask(&tool, given)?.into()))))
        })
    }

    fn log<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &released(py, || Ok(self.0.log()?.calls))?)
    }

    fn diff<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &released(py, || Ok(self.0.diff()?))?)
    }

    /// Rolls back the session, calling `undo` for each run. An exception from `undo` stops the rollback at that run,
    /// and is re-raised only if it is an interrupt such as Ctrl-C.
    fn roll_back<'py>(
        &self,
        py: Python<'py>,
        by: &str,
        skip: Vec<String>,
        force: bool,
        undo: Py<PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut interrupt = None;
        let rolled = released(py, || {
            Ok(self.0.roll_back(by, &skip, force, |run| {
                Python::attach(|py| {
                    undo.call1(py, (Run::new(run),)).map(drop).map_err(|error| {
                        let failure = Error::Driver(error.value(py).to_string().into());
                        interrupt = Some(error).filter(|error| !error.is_instance_of::<PyException>(py));
                        failure
                    })
                })
            })?)
        })?;
        interrupt.map_or_else(|| serialized(py, &rolled), Err)
    }

    fn flush(&self, py: Python<'_>) -> PyResult<()> {
        released(py, || Ok(self.0.flush()?))
    }
}

#[pymethods]
impl Request {
    /// Returns the seconds to wait before the next `look`, or `None` if the call is not held.
    fn pause(&self) -> Option<f64> {
        matches!(*lock(&self.0), Some(Stage::Held(_))).then(|| Hold::POLL.as_secs_f64())
    }

    /// Checks whether a person has decided on the held call.
    fn look(&self, py: Python<'_>) -> PyResult<()> {
        self.advance(py, |stage| match stage {
            Stage::Held(hold) => Ok(hold.look()?.into()),
            other => Ok(other),
        })
    }

    /// Returns the attempt, if the call should be executed now.
    fn attempt(&self) -> Option<Attempt> {
        match &*lock(&self.0) {
            Some(Stage::Due(_, attempt)) => Some(attempt.clone()),
            _ => None,
        }
    }

    /// Stops waiting, and records the attempt's outcome. A call that was sent and has not ended is in doubt.
    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        self.advance(py, |stage| stage.finish().map(Stage::Answered))
    }

    /// Like `finish`, but discards the answer, because the caller is no longer waiting for it.
    fn abandon(&self, py: Python<'_>) -> PyResult<()> {
        let stage = lock(&self.0).take();
        released(py, || stage.map(Stage::finish).transpose().map(drop))
    }

    /// Marks the answer delivered, and returns the result in a 1-tuple or raises the error for the agent. Returns
    /// `None` if the caller has the tool's own result (`has_result`) and nothing in it was masked.
    fn deliver<'py>(&self, py: Python<'py>, has_result: bool) -> PyResult<Option<(Bound<'py, PyAny>,)>> {
        let stage = self.take()?;
        let Answer { run_id, reply, .. } = released(py, || {
            let answer = stage.finish()?;
            answer.set_delivered(true)?;
            Ok(answer)
        })?;
        let error = reply.error();
        Err(match reply {
            Reply::Result { has_placeholders: false, .. } if has_result => return Ok(None),
            Reply::Result { value, .. } => return Ok(Some((to_python(py, &numbers::shown(&value))?,))),
            Reply::Relayed(json) => {
                CallFailedError::new_err((format!("a proxy's client was owed this answer: {json}"), run_id))
            }
            Reply::Failure { error: own, is_in_doubt } => {
                CallFailedError::new_err((error, run_id, own, is_in_doubt))
            }
            Reply::Refused(report) => CallRefusedError::new_err((error, run_id, Report::new(*report, None))),
            Reply::Stopped(_) => CallRefusedError::new_err((error, run_id)),
            Reply::Waiting(_) => CallHeldError::new_err((error, run_id)),
        })
    }
}

impl Request {
    fn take(&self) -> PyResult<Stage> {
        lock(&self.0).take().ok_or_else(|| RunError::new_err("this call has had its answer"))
    }

    fn advance(&self, py: Python<'_>, next: impl FnOnce(Stage) -> Result<Stage> + Send) -> PyResult<()> {
        let stage = self.take()?;
        let next = released(py, || next(stage))?;
        *lock(&self.0) = Some(next);
        Ok(())
    }
}

/// Finishes a request that nobody collected, as when an asyncio task is cancelled while a worker thread is in `ask`.
impl Drop for Request {
    fn drop(&mut self) {
        let _ = lock(&self.0).take().map(Stage::finish);
    }
}

impl Stage {
    fn finish(self) -> Result<Answer> {
        match self {
            Self::Answered(answer) => Ok(answer),
            Self::Held(hold) => Ok(hold.give_up()),
            Self::Due(ticket, attempt) => {
                let outcome = attempt.close();
                let was_sent = !matches!(outcome, Outcome::Failed(Failure { left: false, .. }));
                let answer = ticket.finish(outcome)?;
                // The call was never sent, so no answer is owed and a repeat of the call should execute it.
                if !was_sent {
                    answer.set_delivered(true)?;
                }
                Ok(answer)
            }
        }
    }
}

impl From<Turn> for Stage {
    fn from(turn: Turn) -> Self {
        match turn {
            Turn::Answer(answer) => Self::Answered(answer),
            Turn::Wait(hold) => Self::Held(hold),
            Turn::Make(ticket) => {
                let attempt = Attempt::new(ticket.call().clone());
                Self::Due(ticket, attempt)
            }
        }
    }
}
