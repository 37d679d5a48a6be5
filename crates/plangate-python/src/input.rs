//! Plans, contexts and catalogs, from whichever form the caller has them in.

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

/// A plan that is out of Python's hands, and not yet read.
pub enum GivenPlan {
    Data(Value),
    Text(String),
    File(PathBuf),
}

/// A plan, with its text if it had any.
pub enum ReadPlan {
    Data(Plan),
    Text(Box<Document>),
}

impl GivenPlan {
    /// A string is always the plan's text: a model's reply must never be taken for a file's name.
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

    /// The report that the command line would give. `default_policy` is the file that nobody named.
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

    /// Points the findings of a report on this plan into its text.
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

/// The context in a mapping or a file.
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

/// The tools in a list of definitions or a file.
pub fn catalog(given: Option<&Bound<'_, PyAny>>) -> PyResult<Option<Catalog>> {
    let Some(given) = given else { return Ok(None) };
    Ok(Some(match path(given)? {
        Some(path) => files::read_catalog(&path).map_err(|error| Raise::reading(&[path], error))?,
        None => Catalog::from_value(value::exact(given)?).map_err(Raise::from)?,
    }))
}

/// The path, if this is a string or an `os.PathLike`.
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

/// The tools that Python functions are declared as.
pub fn functions(definitions: &[Bound<'_, PyAny>]) -> PyResult<Vec<plangate::Tool>> {
    let read =
        |definition| Ok(plangate::Tool::from_definition(value::exact(definition)?).map_err(Raise::from)?);
    definitions.iter().map(read).collect()
}
