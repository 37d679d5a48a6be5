//! The run behind `plangate.Run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use plangate::{ApprovalRequest, Approver, Decision, Error, InputError, Options, Refusal, SigningKey};
use pyo3::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::drive::Drive;
use crate::error::{Raise, Result, released};
use crate::lock;
use crate::report::Report;
use crate::value::{self, serialized, to_python};

/// One run. Its lock is taken only with the GIL released, and is never held while Python code runs.
#[pyclass(frozen, module = "plangate._native")]
pub struct Run {
    #[pyo3(get)]
    id: String,
    pub run: Arc<Mutex<plangate::Run>>,
}

/// Identifies an approver by exactly one of: a name, a private key file, or a signature.
#[derive(FromPyObject)]
struct Who(Option<String>, Option<PathBuf>, Option<String>);

impl Run {
    pub fn new(run: plangate::Run) -> Self {
        Self { id: run.id().to_owned(), run: Arc::new(Mutex::new(run)) }
    }

    /// Refreshes the run from the store, and then calls `view` on it.
    pub fn view<T: Send>(
        &self,
        py: Python<'_>,
        view: impl FnOnce(&plangate::Run) -> T + Send,
    ) -> PyResult<T> {
        released(py, || {
            let mut run = lock(&self.run);
            run.refresh()?;
            Ok(view(&run))
        })
    }

    fn show<'py, T: Serialize + Send>(
        &self,
        py: Python<'py>,
        view: impl FnOnce(&plangate::Run) -> T + Send,
    ) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &self.view(py, view)?)
    }

    fn decide(&self, py: Python<'_>, decision: impl FnOnce() -> Result<Decision> + Send) -> PyResult<()> {
        released(py, || Ok(lock(&self.run).decide(decision()?)?))
    }
}

#[pymethods]
impl Run {
    fn status(&self, py: Python<'_>) -> PyResult<&'static str> {
        self.view(py, |run| run.status().as_str())
    }

    fn is_approved(&self, py: Python<'_>) -> PyResult<bool> {
        self.view(py, |run| run.state().is_approved(plangate::driver::now()))
    }

    fn report(&self, py: Python<'_>) -> PyResult<Report> {
        self.view(py, |run| Report::new(run.state().terms.report.clone(), None))
    }

    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.show(py, |run| run.summary())
    }

    fn review<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.show(py, |run| run.review())
    }

    fn diff<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &self.view(py, plangate::Run::diff)?.map_err(Raise::from)?)
    }

    fn log<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.show(py, |run| run.log(0))
    }

    fn results<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let results: Map<String, Value> = self.view(py, |run| {
            let (state, terms) = (run.state(), &run.state().terms);
            let of_call = |step: usize| {
                Some(plangate_check::numbers::shown(&state.steps[step].result.as_ref()?.value).into_owned())
            };
            let result = |step: usize| match terms.outline.is_call(step) {
                true => of_call(step),
                false => of_call(step)
                    .and_then(|_| terms.outline.gather(step, |written| &terms.steps[written].id, of_call)),
            };
            terms
                .outline
                .listed()
                .filter_map(|step| Some((terms.steps[step].id.clone(), result(step)?)))
                .collect()
        })?;
        to_python(py, &results.into())
    }

    fn request(&self, py: Python<'_>) -> PyResult<String> {
        if self.view(py, |run| ApprovalRequest::is_stale(run.state(), plangate::driver::now()))? {
            self.decide(py, || Ok(Decision::Renew))?;
        }
        self.view(py, |run| ApprovalRequest::to_approve(run.state()).text())
    }

    fn approve(&self, py: Python<'_>, who: Who, digest: Option<String>) -> PyResult<()> {
        self.decide(py, || Ok(Decision::Approve { by: who.approver()?, digest }))
    }

    fn reject(&self, py: Python<'_>, by: String, reason: String) -> PyResult<()> {
        self.decide(py, || Ok(Decision::Reject { by, reason }))
    }

    fn resolve(
        &self,
        py: Python<'_>,
        who: Who,
        step: String,
        resolution: String,
        result: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let result = result.map(value::exact).transpose()?;
        self.decide(py, || {
            let resolution = serde_json::from_value(resolution.into())?;
            Ok(Decision::Resolve { by: who.approver()?, step, resolution, result })
        })
    }

    fn cancel(&self, py: Python<'_>, by: String) -> PyResult<()> {
        self.decide(py, || Ok(Decision::Cancel { by }))
    }

    /// Records a request for a rollback. Returns whether there are undo calls, which `start` then makes.
    fn turn_back(
        &self,
        py: Python<'_>,
        by: String,
        to: Option<String>,
        skip: Vec<String>,
        force: bool,
    ) -> PyResult<bool> {
        released(py, || match lock(&self.run).decide(Decision::Rollback { by, to, skip, force }) {
            Err(Error::Refused(Refusal::NothingToUndo)) => Ok(false),
            decided => Ok(decided.map(|()| true)?),
        })
    }

    /// Starts or resumes the run. An option that is `None` keeps the run's previous value.
    fn start(
        &self,
        py: Python<'_>,
        jobs: NonZeroUsize,
        keep_going: Option<bool>,
        rollback_on_error: Option<bool>,
        is_watched: bool,
    ) -> PyResult<Drive> {
        let options = self.view(py, |run| {
            let last = run.state().options.clone();
            Options {
                jobs,
                keep_going: keep_going.unwrap_or(last.keep_going),
                rollback_on_error: rollback_on_error.unwrap_or(last.rollback_on_error),
                ..last
            }
        })?;
        released(py, || Drive::start(Arc::clone(&self.run), options, is_watched))
    }
}

impl Who {
    fn approver(self) -> Result<Approver> {
        match self {
            Self(Some(name), None, None) => Ok(Approver::Name(name)),
            Self(None, Some(key), None) => Ok(Approver::Key(SigningKey::read(&key)?)),
            Self(None, None, Some(signature)) => Ok(Approver::Signature(signature)),
            _ => Err(InputError::new("give one of `by`, `key` and `signature`").into()),
        }
    }
}
