//! Converts Rust errors and panics into the exceptions of `plangate._errors`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use plangate::Refusal;
use pyo3::exceptions::PyFileNotFoundError;
use pyo3::import_exception;
use pyo3::prelude::*;

use crate::report::Report;

import_exception!(plangate._errors, CallFailedError);
import_exception!(plangate._errors, CallHeldError);
import_exception!(plangate._errors, CallRefusedError);
import_exception!(plangate._errors, Error);
import_exception!(plangate._errors, InputError);
import_exception!(plangate._errors, InvalidPlanError);
import_exception!(plangate._errors, NoSuchRunError);
import_exception!(plangate._errors, NotApprovedError);
import_exception!(plangate._errors, RunError);
import_exception!(plangate._errors, StoreError);
import_exception!(plangate._errors, UnfinishedRunError);

const ENOENT: i32 = 2;

/// A Python exception that can be created without the GIL, and from Rust errors with `?`.
pub struct Raise(PyErr);

/// A result whose error becomes an exception.
pub type Result<T> = std::result::Result<T, Raise>;

/// Runs `work` with the GIL released. A panic becomes an ordinary exception.
pub fn released<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    match py.detach(|| catch_unwind(AssertUnwindSafe(work))) {
        Ok(ended) => Ok(ended?),
        Err(_) => Err(Error::new_err("a bug in plangate stopped this call; standard error has the details")),
    }
}

impl Raise {
    /// Converts an error from reading `paths`. A missing path raises `FileNotFoundError`, as is usual in Python.
    pub fn reading(paths: &[impl AsRef<Path>], error: plangate::InputError) -> Self {
        match paths.iter().map(AsRef::as_ref).find(|path| matches!(path.try_exists(), Ok(false))) {
            Some(path) => Self(PyFileNotFoundError::new_err((
                ENOENT,
                "No such file or directory",
                path.as_os_str().to_owned(),
            ))),
            None => error.into(),
        }
    }
}

impl From<Report> for Raise {
    fn from(report: Report) -> Self {
        Self(InvalidPlanError::new_err((report,)))
    }
}

impl From<plangate::Error> for Raise {
    fn from(error: plangate::Error) -> Self {
        use plangate::Error::*;
        let message = error.to_string();
        Self(match error {
            Invalid(report) => return Report::new(*report, None).into(),
            Input(_) => InputError::new_err(message),
            Refused(Refusal::NotApproved) => NotApprovedError::new_err(message),
            Changed(_) => {
                RunError::new_err(message + "; `force=True` puts it back all the same, and keeps a copy")
            }
            Refused(_) | Workspace(_) | AgentsCall(_) | Busy(_) | Conflict(_) | Signature(_)
            | KeyReused(_) => RunError::new_err(message),
            Unfinished { run_id, .. } => UnfinishedRunError::new_err((message, run_id)),
            NoSuchRun(_) | AmbiguousRun(_) | NoSuchSession(_) | SeveralWaiting(_) => {
                NoSuchRunError::new_err(message)
            }
            NoStore
            | NeedsStore(_)
            | BudgetNeedsStore(_)
            | Unrecorded { .. }
            | Store { .. }
            | Key { .. }
            | Damaged { .. }
            | NewerStore { .. } => StoreError::new_err(message),
            _ => Error::new_err(message),
        })
    }
}

impl From<plangate::InputError> for Raise {
    fn from(error: plangate::InputError) -> Self {
        Self(InputError::new_err(error.to_string()))
    }
}

impl From<serde_json::Error> for Raise {
    fn from(error: serde_json::Error) -> Self {
        plangate::InputError::new(error.to_string()).into()
    }
}

impl From<std::io::Error> for Raise {
    fn from(error: std::io::Error) -> Self {
        Self(error.into())
    }
}

impl From<PyErr> for Raise {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Raise> for PyErr {
    fn from(Raise(error): Raise) -> Self {
        error
    }
}
