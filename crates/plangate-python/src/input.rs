//! Converts the Python forms of plans, contexts and catalogs into Rust values.

use std::path::PathBuf;

use plangate::{Catalog, Context, InputError, Plan, files};
use plangate_check::{Checker, Document, Source};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use serde_json::Value;

use crate::error::{Raise, Result};
use crate::report::Report;
use crate::value;

const TEXT_NAME: &str = "<string>";
const FILE_ENDINGS: [&str; 4] = [".json", ".yaml", ".yml", ".md"];

/// A plan copied out of Python but not yet parsed, so that parsing can run without the GIL.
pub enum GivenPlan {
    Data(Value),
    Text(String),
    File(PathBuf),
}

/// A parsed plan, with its source text if it had any.
pub enum ReadPlan {
    Data(Plan),
    Text(Box<Document>),
}

impl GivenPlan {
    /// Extracts a plan. A string is always the plan's text, so that a model's reply is never treated as a file name.
    pub fn of(plan: &Bound<'_, PyAny>) -> PyResult<Self> {
        let is_text = plan.is_instance_of::<PyString>();
        if !is_text && let Some(path) = path(plan)? {
            return Ok(Self::File(path));
        }
        match value::exact(plan)? {
            Value::String(text) if is_text => Ok(Self::Text(text)),
            data @ (Value::Object(_) | Value::Array(_)) => Ok(Self::Data(data)),
            _ => Err(wrong_type("a plan is a dict, a list, a string, a path or a model's response", plan)),
        }
    }

    pub fn read(self) -> Result<ReadPlan> {
        let document = match self {
            Self::Data(data) => return Ok(ReadPlan::Data(Plan::from_value(data)?)),
            Self::File(path) => {
                Document::read(files::read_source(&path).map_err(|error| Raise::reading(&[path], error))?)
            }
            Self::Text(text) => {
                let is_a_name =
                    !text.contains('\n') && FILE_ENDINGS.iter().any(|ending| text.ends_with(ending));
                Document::read(Source::new(TEXT_NAME, text)).map_err(|error| match is_a_name {
                    true => error.help("a string is the plan's text: give a file as a `pathlib.Path`"),
                    false => error,
                })
            }
        };
        Ok(ReadPlan::Text(Box::new(document?)))
    }
}

impl ReadPlan {
    pub fn plan(&self) -> &Plan {
        match self {
            Self::Data(plan) => plan,
            Self::Text(document) => &document.plan,
        }
    }

    /// Checks the plan as the command line would. `default_policy` names the policy file if it was used by default.
    pub fn check(
        self,
        checker: &Checker,
        context: Option<&Context>,
        default_policy: Option<&String>,
    ) -> Result<Report> {
        let mut report = checker.check(self.plan(), context).map_err(|error| self.place(error))?;
        report.policy = default_policy.cloned();
        Ok(self.locate(report))
    }

    /// Adds source locations to the report's findings, if the plan was given as text.
    pub fn locate(self, mut report: plangate::Report) -> Report {
        let Self::Text(document) = self else { return Report::new(report, None) };
        document.locate(&mut report);
        let excerpted = (!report.is_clean()).then_some(document);
        Report::new(report, excerpted)
    }

    fn place(&self, error: InputError) -> InputError {
        match self {
            Self::Data(_) => error,
            Self::Text(document) => document.place(error),
        }
    }
}

/// Reads a context from a mapping or a file.
pub fn context(given: Option<&Bound<'_, PyAny>>) -> PyResult<Option<Context>> {
    let Some(given) = given else { return Ok(None) };
    if let Some(path) = path(given)? {
        return Ok(Some(files::read_context(&path).map_err(|error| Raise::reading(&[path], error))?));
    }
    match value::exact(given)? {
        Value::Object(context) => Ok(Some(context)),
        _ => Err(wrong_type("a context is a dict or a path", given)),
    }
}

/// Reads a catalog from a list of tool definitions or a file.
pub fn catalog(given: Option<&Bound<'_, PyAny>>) -> PyResult<Option<Catalog>> {
    let Some(given) = given else { return Ok(None) };
    Ok(Some(match path(given)? {
        Some(path) => files::read_catalog(&path).map_err(|error| Raise::reading(&[path], error))?,
        None => Catalog::from_value(value::exact(given)?).map_err(Raise::from)?,
    }))
}

/// Returns `given` as a path if it is a string or an `os.PathLike`.
pub fn path(given: &Bound<'_, PyAny>) -> PyResult<Option<PathBuf>> {
    let is_data = given.is_instance_of::<PyDict>() || given.is_instance_of::<PyList>();
    let is_path = !is_data
        && (given.is_instance_of::<PyString>() || given.hasattr(intern!(given.py(), "__fspath__"))?);
    is_path.then(|| given.extract()).transpose()
}

pub fn wrong_type(wanted: &str, found: &Bound<'_, PyAny>) -> PyErr {
    found
        .get_type()
        .name()
        .map_or_else(|error| error, |name| PyTypeError::new_err(format!("{wanted}, not {name}")))
}

/// Converts the definitions of Python functions into tools.
pub fn functions(definitions: &[Bound<'_, PyAny>]) -> PyResult<Vec<plangate::Tool>> {
    let read =
        |definition| Ok(plangate::Tool::from_definition(value::exact(definition)?).map_err(Raise::from)?);
    definitions.iter().map(read).collect()
}
