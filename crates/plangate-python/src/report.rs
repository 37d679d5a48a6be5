//! The `Report` and `Finding` classes. Their Python objects are created lazily, on access.

use plangate_check::{Document, json, render};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyType};

use crate::error::Raise;
use crate::value::serialized;

/// The verdict on one plan. It is truthy if the plan is valid, and prints as it does on the command line.
#[pyclass(frozen, module = "plangate")]
pub struct Report {
    report: plangate::Report,
    document: Option<Box<Document>>,
    violations: PyOnceLock<Py<PyList>>,
    warnings: PyOnceLock<Py<PyList>>,
}

/// One thing that a rule found.
#[pyclass(frozen, eq, module = "plangate")]
#[derive(PartialEq)]
pub struct Finding(plangate::Finding);

/// The result of `__reduce__`: the callable that `pickle` uses to rebuild an object, and its arguments.
type Reduced<'py> = (Bound<'py, PyAny>, (String,));

impl Report {
    pub fn new(report: plangate::Report, document: Option<Box<Document>>) -> Self {
        Self { report, document, violations: PyOnceLock::new(), warnings: PyOnceLock::new() }
    }
}

#[pymethods]
impl Report {
    /// Whether the plan may be approved and run.
    #[getter]
    fn valid(&self) -> bool {
        self.report.valid
    }

    fn _as_plan_lint<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &plangate_cli::plan_lint::result(&self.report))
    }

    /// An alias of `valid`, under Plan-Lint's name.
    #[getter]
    fn is_valid(&self) -> bool {
        self.report.valid
    }

    /// The risk score: the sum of one weight for each rule that fired, capped at 1.
    #[getter]
    fn risk_score(&self) -> f64 {
        self.report.risk_score
    }

    /// The file that the plan came from.
    #[getter]
    fn source(&self) -> Option<&str> {
        self.report.source.as_deref()
    }

    /// Findings that make the plan invalid.
    #[getter]
    fn violations(&self, py: Python<'_>) -> PyResult<&Py<PyList>> {
        self.violations.get_or_try_init(py, || listed(py, &self.report.violations))
    }

    /// Findings that a person should see before approving.
    #[getter]
    fn warnings(&self, py: Python<'_>) -> PyResult<&Py<PyList>> {
        self.warnings.get_or_try_init(py, || listed(py, &self.report.warnings))
    }

    /// Returns the findings as plain text that tells a model how to repair its plan.
    fn feedback(&self) -> String {
        render::repair(&self.report)
    }

    /// Returns the object that `plangate check --format json` prints.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &self.report)
    }

    /// Returns `to_dict()` as one line of JSON.
    fn to_json(&self) -> String {
        json::to_line(&self.report)
    }

    /// Parses a report written by `to_json` or the command line.
    #[staticmethod]
    fn from_json(text: String) -> PyResult<Self> {
        Ok(Self::new(serde_json::from_str(&text).map_err(Raise::from)?, None))
    }

    fn _repr_html_(this: &Bound<'_, Self>) -> PyResult<String> {
        let verdict = render::verdict(&this.get().report);
        this.py().import("plangate._notebook")?.call_method1("report_html", (this, verdict))?.extract()
    }

    fn __bool__(&self) -> bool {
        self.report.valid
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.report == other.report
    }

    fn __str__(&self) -> String {
        render::text(&self.report, self.document.as_deref(), false).trim_end().to_owned()
    }

    fn __repr__(&self) -> String {
        format!("<Report {}>", render::verdict(&self.report))
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Reduced<'py>> {
        Ok((this.get_type().getattr("from_json")?, (this.get().to_json(),)))
    }
}

#[pymethods]
impl Finding {
    /// The rule's name.
    #[getter]
    fn rule(&self) -> &str {
        &self.0.rule
    }

    /// `"low"`, `"medium"`, `"high"` or `"critical"`.
    #[getter]
    fn severity(&self) -> &'static str {
        self.0.severity.as_str()
    }

    /// The kind of concern, such as `"security"`.
    #[getter]
    fn category(&self) -> &str {
        &self.0.category
    }

    /// The id of the step, or `None` if the finding is about the whole plan.
    #[getter]
    fn step_id(&self) -> Option<&str> {
        self.0.step_id.as_deref()
    }

    /// What is wrong.
    #[getter]
    fn message(&self) -> &str {
        &self.0.message
    }

    /// Why it is wrong, in terms of this plan.
    #[getter]
    fn detail(&self) -> &str {
        &self.0.detail
    }

    /// How to repair the plan.
    #[getter]
    fn help(&self) -> &str {
        &self.0.help
    }

    /// The value in question, as a JSON pointer into the plan's canonical form.
    #[getter]
    fn path(&self) -> &str {
        &self.0.path
    }

    /// The `line` and `column` of the value at `path`, if the plan was given as text.
    #[getter]
    fn location<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &self.0.location)
    }

    /// More facts, which depend on the rule.
    #[getter]
    fn metadata<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &self.0.metadata)
    }

    /// Returns the finding as it appears in the JSON report.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        serialized(py, &self.0)
    }

    #[classmethod]
    fn _unpickle(_class: &Bound<'_, PyType>, text: String) -> PyResult<Self> {
        Ok(Self(serde_json::from_str(&text).map_err(Raise::from)?))
    }

    fn __str__(&self) -> String {
        plangate_check::visible(&format!("{}: {}", self.0.rule, render::sentences(&self.0))).into_owned()
    }

    fn __repr__(&self) -> String {
        let plangate::Finding { rule, severity, step_id, message, .. } = &self.0;
        let step = step_id.as_ref().map(|id| format!(" in {id}")).unwrap_or_default();
        plangate_check::visible(&format!("<Finding {rule} ({severity}){step}: {message}>")).into_owned()
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Reduced<'py>> {
        Ok((this.get_type().getattr("_unpickle")?, (json::to_line(&this.get().0),)))
    }
}

fn listed(py: Python<'_>, findings: &[plangate::Finding]) -> PyResult<Py<PyList>> {
    Ok(PyList::new(py, findings.iter().cloned().map(Finding))?.unbind())
}
